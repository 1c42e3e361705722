package operator

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// The states of a subscription. Of several, the first here is shown.
const (
	stateDryRun    = "dry run"
	stateHeld      = "held"
	stateParked    = "parked"
	stateDropping  = "dropping everything"
	stateUndecided = "undecided"
	stateUnknown   = "unknown" // its broker's plugin cannot be asked
	stateNotExact  = "not exact"
	stateOK        = "ok"
)

var states = []string{stateDryRun, stateHeld, stateParked, stateDropping, stateUndecided, stateUnknown, stateNotExact, stateOK}

// chosen is the reason of a state that a setting asks for.
const chosen = "chosen"

// byPolicy is the reason for a topic whose policy names other entry filters.
const byPolicy = "policy"

// Health is the state of one filtered subscription, over all partitions.
type Health struct {
	Topic        string `json:"topic"`
	Subscription string `json:"subscription"`
	Selector     string `json:"selector"` // empty if only its consumers have one
	Declared     bool   `json:"declared"`
	Consumers    int    `json:"consumers"`
	State        string `json:"state"`
	Trouble      bool   `json:"trouble"` // it is not ok, and no setting asks for that
	Cause        string `json:"cause,omitempty"`
	Remedy       string `json:"remedy,omitempty"`

	// These count messages, in about the last minute that had any.
	Selected int64    `json:"selected"`
	Missed   int64    `json:"missed"`
	Share    *float64 `json:"selectedShare"` // nil if there were none

	MatchingBacklog *int64 `json:"matchingBacklog"` // nil if it is not kept

	reason string
}

// finding is a state, with why.
type finding struct{ state, reason, cause string }

func (f finding) isTrouble() bool { return f.state != stateOK && f.reason != chosen }

// note keeps the finding that matters most: trouble, and then by the order of the states.
func (h *Health) note(f finding) {
	if h.State != "" && (h.Trouble && !f.isTrouble() || h.Trouble == f.isTrouble() && slices.Index(states, f.state) >= slices.Index(states, h.State)) {
		return
	}
	h.State, h.Trouble, h.Cause, h.reason = f.state, f.isTrouble(), f.cause, f.reason
	subject := shortName(h.Topic) + " " + h.Subscription
	h.Remedy = strings.NewReplacer("TOPIC SUBSCRIPTION", subject, "TOPIC -s SUBSCRIPTION", shortName(h.Topic)+" -s "+h.Subscription).Replace(remedies[f.reason])
}

var remedies = map[string]string{
	"daemon_away":  `start the daemon, or see "filterd" in the broker's log for why it does not answer; nothing is lost, and delivery resumes by itself`,
	"daemon_late":  "give the daemon more cores, or raise filterdTimeoutMillis",
	"schema_late":  "check the bookies and the metadata store, which hold the topic's schema",
	"no_model":     "put the model in the daemon's directory; filterd model list shows what is wrong with it",
	"bad_selector": "correct the selector; filterd check explains the fault",
	"rule_limit":   "remove or shorten some of the tenant's selectors",
	"no_taker":     "use a Shared subscription, or give the consumer jms.selector.reject.action=drop",
	"not_recorded": "check the metadata store",
	"unreadable":   "have the consumer check for itself, or stop batching what is encrypted",
	"bad_value":    "mend the producer or the selector; filterd try TOPIC -s SUBSCRIPTION shows such messages",
	"unwanted":     "start a consumer that selects them, or widen the selector of one",
	"misses":       "check the selector with filterd try; after a correction, filterd sub replay TOPIC SUBSCRIPTION brings back what retention has kept",
	"obstacle":     "change what the cause names; until then consumers get the other members of a batch too",
	"partitions":   "filterd sub get TOPIC SUBSCRIPTION shows how they differ, and filterd sub set makes them alike",
	"no_filter":    "load the plugin on every broker",
	byPolicy:       "name jms among the policy's entry filters, or remove the policy",
	"unasked":      "run it as a role that may consume, with --url behind a proxy; and upgrade the plugin if it is older than this command",
}

// Healths lists filtered subscriptions.
type Healths []Health

// AreWell reports whether none is in trouble.
func (all Healths) AreWell() bool {
	return !slices.ContainsFunc(all, func(h Health) bool { return h.Trouble })
}

// Status gives the health of each filtered subscription of some topics and namespaces, or of all.
func (c *Cluster) Status(ctx context.Context, scopes []string) (Healths, error) {
	listed, err := c.listTopics(ctx, scopes)
	if err != nil {
		return nil, err
	}
	topics, err := c.topics(ctx, listed)
	if err != nil {
		return nil, err
	}
	brokers, err := c.visitBrokers(ctx, partitionsOf(topics), 0)
	if err != nil {
		return nil, err
	}
	return c.healthOf(ctx, scopes, topics, brokers)
}

func (c *Cluster) healthOf(ctx context.Context, scopes []string, topics []topic, brokers []broker) (Healths, error) {
	reports, err := c.gatherReports(ctx, topics, brokers)
	all, rules := Healths{}, c.rulesAmong(brokers)
	for _, t := range topics {
		for _, name := range t.filteredNames() {
			h := t.health(name, reports, rules)
			if h.MatchingBacklog == nil && h.Share == nil { // as when the plugin is not shown the topic
				var checks []Check
				if c.examinePolicy(ctx, t.name, brokers, findings{checks: &checks}); len(checks) > 0 && checks[0].Status != Unknown {
					h.note(finding{stateUndecided, byPolicy, checks[0].Detail})
				}
			}
			all = append(all, h)
		}
	}
	return append(all, reports.ofScalableTopics(scopes)...), err
}

// isFiltered holds for a selector on the subscription, or a consumer that asks for filtering.
func isFiltered(name string, found admin.Subscription) bool {
	return !isInternal(name, found) && (jms.ActiveSelector(found.Properties) != "" || slices.ContainsFunc(found.Consumers, asksForFiltering))
}

func (t topic) filteredNames() []string {
	return slices.DeleteFunc(t.subscriptionNames(), func(name string) bool {
		return !slices.ContainsFunc(t.partitions, func(p partition) bool { return isFiltered(name, p.subscriptions[name]) })
	})
}

func (t topic) health(name string, reports *reports, rules brokerRules) Health {
	s := t.subscription(name)
	h := Health{Topic: t.name, Subscription: name, Selector: s.activeSelector(), Declared: s.Declared, Consumers: s.Consumers}
	var lines []report
	for _, p := range t.partitions {
		if line, isKnown := reports.lines[[2]string{p.name, name}]; isKnown {
			lines = append(lines, line)
		} else if lack := reports.lacks[p.name]; lack.state != "" && isFiltered(name, p.subscriptions[name]) {
			h.note(lack)
		}
	}
	h.add(lines)

	// The plugin finds these only with a message, or sees a partition alone.
	if s.DryRun {
		h.note(finding{stateDryRun, chosen, "it has " + jms.KeyDryRun + ", so consumers get every message"})
	} else if status, err := rules.compile(settingsOf(t.name, rules.policies[0], admin.Subscription{Properties: s.Properties})); status == Failed {
		h.note(finding{stateHeld, "bad_selector", "the selector does not compile: " + err.Error()})
	}
	if i := slices.IndexFunc(s.Differing, func(d Difference) bool { return !d.Missing }); i >= 0 {
		h.note(finding{stateNotExact, "partitions", fmt.Sprintf("partition %d has %s", s.Differing[i].Partition, shortened(s.Differing[i].describe(), 80))})
	}
	return h
}

// add takes the reports of a subscription's partitions. Where keys pick the partition, one may rightly have no match.
func (h *Health) add(lines []report) {
	h.note(finding{state: stateOK})
	for _, line := range lines {
		if h.Selected, h.Missed = h.Selected+line.selected, h.Missed+line.missed; line.backlog >= 0 {
			h.MatchingBacklog = new(*cmp.Or(h.MatchingBacklog, new(int64)) + line.backlog)
		}
	}
	for _, line := range lines {
		if line.state != stateDropping {
			h.note(line.finding)
		} else if h.Selected == 0 {
			h.note(finding{line.state, line.reason, fmt.Sprintf("none of the last %d messages matches", h.Missed)})
		}
	}
	if judged := h.Selected + h.Missed; judged > 0 && h.State != stateParked { // what is parked is in neither count
		h.Share = new(float64(h.Selected) / float64(judged))
	}
}

// Print gives each a line, and then says why for each that is not ok.
func (all Healths) Print(w io.Writer) {
	if len(all) == 0 {
		fmt.Fprintln(w, "No subscription is filtered.")
		return
	}
	t := newTable(w)
	t.row("TOPIC", "SUBSCRIPTION", "STATE", "SELECTED", "BACKLOG", "CONSUMERS", "SELECTOR")
	for _, h := range all {
		share, backlog := "-", "-"
		if h.Share != nil {
			share = shareText(h.Selected, h.Selected+h.Missed)
		}
		if h.MatchingBacklog != nil {
			backlog = fmt.Sprint(*h.MatchingBacklog)
		}
		t.row(shortName(h.Topic), h.Subscription, h.State, share, backlog, h.Consumers, shortened(cmp.Or(h.Selector, "-"), 80))
	}
	t.end()
	for _, h := range all {
		if h.State != stateOK {
			fmt.Fprintf(w, "\n%s\n", lineBreaks.Replace(fmt.Sprintf("%s on %s, %s: %s", h.Subscription, shortName(h.Topic), h.State, h.Cause)))
		}
		if h.Remedy != "" {
			fmt.Fprintln(w, "  remedy:", lineBreaks.Replace(h.Remedy))
		}
	}
}
