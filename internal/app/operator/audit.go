package operator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/migrate"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Audit lists the selectors that an upgrade of filterd, or a move from Starlight or back, could affect.
type Audit struct {
	Topics    int       `json:"topics"`
	Selectors int       `json:"selectors"`
	Findings  []Finding `json:"findings"`
	// Reading counts the selectors that may read a payload's fields, listed or not. Each may select more than it did.
	Reading int `json:"readingPayloads"`
}

// Finding is one selector, and what is doubtful about it.
type Finding struct {
	Topic        string             `json:"topic"`
	Subscription string             `json:"subscription"`
	Consumer     string             `json:"consumer,omitempty"` // if the selector is a connected consumer's
	Selector     string             `json:"selector"`
	Active       bool               `json:"active"`
	Dialect      string             `json:"dialect"`         // in force, or unknown
	Error        *selector.Error    `json:"error,omitempty"` // if it compiles in neither dialect
	Warnings     []selector.Warning `json:"warnings"`
	Changes      []migrate.Change   `json:"changes"` // by which it may now drop what it selected

	properties map[string]string // the subscription's
}

// Concern is what an audit looks for. The zero Concern is an upgrade, and Starlight where that is in play.
type Concern string

// The concerns.
const (
	OfUpgrade   Concern = "upgrade"
	OfStarlight Concern = "starlight"
	OfAll       Concern = "all"
)

// Audit looks at each selector of some topics and namespaces, or of the whole cluster.
// It reads only their text, and covers those that are switched off too. One that it does not list
// can still select more after an upgrade, or drop a miss that was undecided, by reading the payload.
func (c *Cluster) Audit(ctx context.Context, scopes []string, only Concern) (Audit, error) {
	topics, err := c.topicsIn(ctx, scopes)
	if err != nil {
		return Audit{}, err
	}
	audit, rules := Audit{Topics: len(topics), Findings: []Finding{}}, c.brokerRules(ctx, partitionsOf(topics))
	isEverywhere := only != "" || c.runsStarlight(ctx)
	for _, t := range topics {
		isInPlay := isEverywhere || t.hasStarlightConsumer()
		for _, name := range t.subscriptionNames() {
			for _, f := range t.selectors(name, rules) {
				audit.Selectors++
				f.Warnings, f.Changes = []selector.Warning{}, []migrate.Change{}
				if only != OfUpgrade {
					f.examine()
				}
				if !isInPlay && f.Dialect == selector.Default.String() {
					f.Warnings = slices.DeleteFunc(f.Warnings, func(w selector.Warning) bool { return w.Kind > selector.Slip && w.Kind != selector.DefaultRefuses })
				}
				if only != OfStarlight && f.Dialect != selector.Starlight.String() {
					f.Changes = append(f.Changes, Changes(f.Selector, f.properties)...)
					if f.readsFields() {
						audit.Reading++
					}
				}
				if f.Error != nil || len(f.Warnings) > 0 || len(f.Changes) > 0 {
					audit.Findings = append(audit.Findings, f)
				}
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(audit.Findings), Finding.isNowRefused)
	audit.Findings = append(slices.DeleteFunc(audit.Findings, func(f Finding) bool { return !f.isNowRefused() }), others...)
	return audit, nil
}

// runsStarlight holds if Starlight's filter has judged entries, or if the broker has a filter that is not ours.
func (c *Cluster) runsStarlight(ctx context.Context) bool {
	p, err := pluginOfBroker(ctx, c.admin)
	if err != nil || p.version != "" {
		return p.starlightDispatches || p.starlightPublishes
	}
	settings, _ := c.admin.Configuration(ctx)
	return len(members(settings["entryFilterNames"])) > 0
}

// selectors gives each once, however many partitions or consumers have it.
func (t topic) selectors(name string, rules brokerRules) (selectors []Finding) {
	add := func(f Finding) {
		isSame := func(g Finding) bool {
			return f.Selector == g.Selector && f.Dialect == g.Dialect && f.Active == g.Active && (f.Consumer == "") == (g.Consumer == "") &&
				f.properties[jms.KeyPlainNames] == g.properties[jms.KeyPlainNames]
		}
		if strings.TrimSpace(f.Selector) != "" && !slices.ContainsFunc(selectors, isSame) {
			f.Topic, f.Subscription = t.name, name
			selectors = append(selectors, f)
		}
	}
	for _, p := range t.partitions {
		found := p.subscriptions[name]
		setup, dialect := setupOf(found.Properties), rules.dialectName(found.Properties)
		add(Finding{Selector: setup.Selector, Active: setup.Active, Dialect: dialect, properties: found.Properties})
		for _, consumer := range found.Consumers {
			// The selector of Starlight's own client is always judged in its dialect.
			if _, isStarlight := consumer.Metadata[jms.KeyAcknowledgeMode]; !isStarlight {
				add(Finding{
					Consumer: consumerName(consumer), Selector: consumer.Metadata[jms.KeySelector], Active: setup.Active || asksForFiltering(consumer),
					Dialect: dialect, properties: found.Properties,
				})
			}
		}
	}
	return selectors
}

func (f Finding) isNowRefused() bool {
	return len(f.Changes) > 0 && f.Changes[0].Kind == migrate.NowRefused
}

func (f Finding) readsFields() bool {
	rule, err := subscription.NewConsumerRule(subscription.Scope{}, map[string]string{jms.KeySelector: f.Selector, jms.KeyPlainNames: f.properties[jms.KeyPlainNames]})
	return err == nil && (rule.Reads().Fields || rule.Reads().Payload)
}

func (f *Finding) examine() {
	first := selector.Default // whose warnings name each difference too
	_ = first.UnmarshalText([]byte(f.Dialect))
	_, err := first.Compile(f.Selector)
	for _, dialect := range []selector.Dialect{first, selector.Default, selector.Starlight} {
		if compiled, err := dialect.Compile(f.Selector); err == nil {
			f.Warnings = append(f.Warnings, subscription.Warnings(compiled)...)
			return
		}
	}
	f.Error, _ = errors.AsType[*selector.Error](err)
}

const unlessArray = "unless it is an array"

var kindTitles = map[selector.WarningKind]string{
	selector.NeverTrue:         "never true",
	selector.Slip:              "may be a mistake",
	selector.StarlightRefuses:  "Starlight cannot parse it",
	selector.DefaultRefuses:    "only Starlight can parse it",
	selector.Differs:           "could differ",
	selector.DiffersIfMistyped: "could differ on another type",
	selector.DiffersIfUntyped:  "could differ on a message not from JMS",
	selector.DiffersRarely:     "could differ on a rare value",
}

// Print leaves out a selector's rare differences if it has others.
func (a Audit) Print(w io.Writer) {
	for _, f := range a.Findings {
		owner := fmt.Sprintf("%s, subscription %s", shortName(f.Topic), f.Subscription)
		if f.Consumer != "" {
			owner += ", consumer " + f.Consumer
		}
		state := fmt.Sprint("now in the ", f.Dialect, " dialect")
		if !f.Active {
			state = "not active"
		} else if f.Dialect == unknownDialect {
			state = "now in the broker's dialect, which is not known"
		}
		fmt.Fprintf(w, "%s (%s)\n  %s\n", lineBreaks.Replace(owner), state, lineBreaks.Replace(shortened(f.Selector, 300)))
		show := func(title string, e selector.Error) {
			fmt.Fprintf(w, "  %d:%d: %s: %s\n", e.Line, e.Column, title, e.Message)
			if e.Hint != "" {
				fmt.Fprintln(w, "    hint:", e.Hint)
			}
		}
		if f.isNowRefused() {
			show(fmt.Sprintf("no longer compiles, which holds its messages (%s)", migrate.NowRefused), f.Changes[0].Error)
			fmt.Fprintln(w)
			continue
		}
		if f.Error != nil {
			show("neither dialect can parse it", *f.Error)
		}
		for _, change := range f.Changes {
			show(fmt.Sprintf("may drop more (%s)", change.Kind), change.Error)
		}
		for _, warning := range f.Warnings {
			if warning.Kind == selector.NeverTrue && strings.Contains(warning.Hint, unlessArray) { // an audit sees no message
				warning.Message = strings.TrimPrefix(warning.Message, "can never be true: ")
				show("never true, "+unlessArray, warning.Error)
			} else if warning.Kind != selector.DiffersRarely || f.Warnings[0].Kind == selector.DiffersRarely {
				show(kindTitles[warning.Kind], warning.Error)
			}
		}
		fmt.Fprintln(w)
	}
	if a.Reading > 0 {
		fmt.Fprintf(w, "%s the payload, now also JSON with no schema. So more may be selected,\nand a miss that was delivered as undecided may be dropped (now-readable).\n",
			counted(a.Reading, "selector may read", "selectors may read"))
	}
	fmt.Fprintf(w, "%s on %s: %d listed.\n", counted(a.Selectors, "selector", "selectors"), counted(a.Topics, "topic", "topics"), len(a.Findings))
}
