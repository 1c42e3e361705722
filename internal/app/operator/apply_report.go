package operator

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/app/declare"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Applied is the difference between a file and the declarations that there were.
type Applied struct {
	DryRun    bool             `json:"dryRun"`
	Changes   []DeclaredChange `json:"changes"`
	Unchanged int              `json:"unchanged"`
	Behind    []string         `json:"behind"` // subscriptions that no broker has brought in line
	Warnings  []string         `json:"warnings"`
	Notes     []string         `json:"notes"`
}

// DeclaredChange is a declaration that is added, changed or removed, or one whose subscription is created.
type DeclaredChange struct {
	Action        string   `json:"action"`            // add, change, remove or create
	Cluster       string   `json:"cluster,omitempty"` // if it is another
	Topic         string   `json:"topic"`
	Subscription  string   `json:"subscription"`
	Before        *Setup   `json:"before,omitempty"`
	After         *Setup   `json:"after,omitempty"`
	Subscriptions int      `json:"subscriptions"`      // that exist, and that it matches
	Replaces      []string `json:"replaces,omitempty"` // selectors that subscriptions had of their own
	Creates       []string `json:"creates,omitempty"`  // the topics that get the subscription
}

// IsDone reports whether every subscription is as it is declared.
func (a *Applied) IsDone() bool { return len(a.Behind) == 0 }

func (a *Applied) warnOf(where string, v *Vetting) {
	if v == nil {
		return
	}
	for _, mistake := range v.Mistakes {
		a.Warnings = append(a.Warnings, where+": "+mistake.Message)
	}
	for _, w := range v.Warnings {
		if w.Kind <= selector.Differs {
			a.Warnings = append(a.Warnings, where+": "+w.Message)
		}
	}
}

func (p *plan) describe(report *Applied) {
	for _, e := range p.entries {
		change := p.change(e.Declaration, formOf(p.before, e.Declaration), e.Properties)
		switch change.Creates = p.missing(e); {
		case change.Before == nil:
			change.Action = "add"
		case *change.Before != *change.After:
			change.Action = "change"
		case len(change.Creates) > 0:
			change.Action = "create"
		default:
			report.Unchanged++
			continue
		}
		report.Changes = append(report.Changes, change)
	}
	for _, d := range p.removed() {
		change := p.change(d, d.Properties, nil)
		change.Action = "remove"
		report.Changes = append(report.Changes, change)
	}
	if kept := len(p.after) - len(p.entries); kept > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("%s has %s that the file lacks; --prune removes what the file lacks.", p.name(), counted(kept, "declaration", "declarations")))
	}
}

func (p *plan) change(d declare.Declaration, before, after map[string]string) DeclaredChange {
	change := DeclaredChange{Cluster: p.cluster, Topic: d.Namespace + "/" + string(d.Topic), Subscription: string(d.Subscription)}
	if before != nil {
		change.Before = new(setupOf(before))
	}
	if after != nil {
		change.After = new(setupOf(after))
	}
	for _, t := range p.topics {
		names := map[string]bool{}
		for name, found := range t.matching(d) {
			own := setupOf(found.Properties)
			if names[name] = true; after != nil && own.Active && !own.Declared && own != *change.After {
				change.Replaces = append(change.Replaces, fmt.Sprintf("%s on %s: %s", name, shortName(t.name), shortened(own.describe(), 200)))
			}
		}
		change.Subscriptions += len(names)
	}
	slices.Sort(change.Replaces)
	change.Replaces = slices.Compact(change.Replaces)
	return change
}

// Print shows each change as a diff does.
func (a *Applied) Print(w io.Writer) {
	counts := map[string]int{}
	line := func(format string, args ...any) { fmt.Fprintln(w, lineBreaks.Replace(fmt.Sprintf(format, args...))) }
	for _, change := range a.Changes {
		counts[change.Action]++
		subject := fmt.Sprintf("%s %s on %s", change.Action, change.Subscription, change.Topic)
		if change.Cluster != "" {
			subject += " in the cluster " + change.Cluster
		}
		line("%s (%s now)", subject, counted(change.Subscriptions, "subscription", "subscriptions"))
		if change.Before != nil && change.Action != "create" {
			line("  - %s", change.Before.describe())
		}
		if change.After != nil && change.Action != "create" {
			line("  + %s", change.After.describe())
		}
		for _, own := range change.Replaces {
			line("  replaces the selector of %s", own)
		}
		for _, topic := range change.Creates {
			line("  creates the subscription on %s", shortName(topic))
		}
	}
	summary := fmt.Sprintf("%d added, %d changed, %d removed, %d unchanged.", counts["add"], counts["change"], counts["remove"], a.Unchanged+counts["create"])
	if a.DryRun {
		summary += " This is a dry run, and nothing was stored."
	}
	line("%s", summary)
	printNotes(w, a.Notes)
	if !a.IsDone() {
		fmt.Fprintln(w)
		line("It is stored, but no broker has applied it to %s: %s", counted(len(a.Behind), "subscription", "subscriptions"), shortened(strings.Join(a.Behind, ", "), 300))
		line("hint: filterd doctor shows whether each broker has the plugin, with the feature declarations")
	}
}
