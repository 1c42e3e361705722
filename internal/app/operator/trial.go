package operator

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Trial is what a selector made of stored messages. Each message is in one of its four groups.
type Trial struct {
	Topic        string `json:"topic"`
	Selector     string `json:"selector"`
	Dialect      string `json:"dialect"` // unknown only if the topic stores nothing
	Entries      int64  `json:"entries"` // stored, or in the backlog
	EntriesRead  int64  `json:"entriesRead"`
	EmptyEntries int64  `json:"emptyEntries"` // of those read
	CutShort     bool   `json:"cutShort"`
	Messages     int64  `json:"messages"`
	Selected     Group  `json:"selected"`
	Undecided    Group  `json:"undecided"`
	Missed       Group  `json:"missed"`
	Expired      Group  `json:"expired"` // of those that it does not miss
	Tally
	Mistakes []Mistake          `json:"mistakes"`
	Warnings []selector.Warning `json:"warnings"`
	Backlog  *Backlog           `json:"backlog,omitempty"`
	Notes    []string           `json:"notes"`

	samples int
}

// Backlog compares the selector that is tried with the one that a subscription has.
type Backlog struct {
	Subscription string `json:"subscription"`
	Selector     string `json:"selector"`
	Filtered     int64  `json:"filtered"` // the messages that it keeps
	NewlyDropped Group  `json:"newlyDropped"`
	NewlyKept    Group  `json:"newlyKept"`

	isChange bool
}

// Group counts messages, and shows the first few.
type Group struct {
	Count   int64         `json:"count"`
	Samples []TrialSample `json:"samples"`
}

// TrialSample is a message of a group.
type TrialSample struct {
	Sample
	Fields map[string]string `json:"fields,omitempty"` // what the selector read in the payload
	Reason string            `json:"reason"`
}

func trialSampleOf(m stored.Message, e subscription.Explanation) TrialSample {
	s := TrialSample{sampleOf(m), map[string]string{}, e.Reason}
	if e.Subscription == nil {
		return s
	}
	for _, id := range e.Subscription.Identifiers {
		if id.InPayload && isSet(id) {
			s.Fields[id.Name] = id.Value
		}
	}
	isCause := func(c selector.Clause) bool { return c.Result == selector.Undecided && c.Reason != "" }
	if at := slices.IndexFunc(e.Subscription.Clauses, isCause); at >= 0 && e.Subscription.Clauses[0].Result == selector.Undecided {
		s.Reason = e.Subscription.Clauses[at].Reason
	}
	return s
}

// values spells the fields among some names, and then the properties. With neither, it gives the start of a JSON payload.
func (s TrialSample) values(names []string) string {
	var pairs []string
	for _, name := range names {
		if value, isField := s.Fields[name]; isField {
			pairs = append(pairs, name+"="+value)
		}
	}
	if len(pairs)+len(s.Properties) == 0 && strings.HasPrefix(s.Payload, "{") {
		return s.Payload
	}
	if len(pairs) == 0 || len(s.Properties) > 0 {
		pairs = append(pairs, s.properties(names, 120))
	}
	return shortened(strings.Join(pairs, " "), 200)
}

func newGroup() Group { return Group{Samples: []TrialSample{}} }

func (t *Trial) count(part trialPart, m stored.Message, now time.Time) {
	messages, e := int64(max(1, m.Sealed)), explainStored(part.tried, m, now)
	addTo := func(g *Group) {
		if g.Count += messages; len(g.Samples) < t.samples {
			g.Samples = append(g.Samples, trialSampleOf(m, e))
		}
	}
	t.Messages += messages
	switch {
	case e.Outcome == subscription.Delivered:
		addTo(&t.Selected)
	case e.Outcome == subscription.Undecided:
		addTo(&t.Undecided)
	case e.Subscription != nil && slices.Contains([]selector.Result{selector.False, selector.Unknown}, e.Subscription.Clauses[0].Result):
		addTo(&t.Missed)
	default:
		addTo(&t.Expired)
	}
	if part.isUsual {
		t.add(e, m)
	}
	if t.Backlog == nil {
		return
	}
	isKept, wouldBeKept := keeps(part.present, m, now), e.Outcome != subscription.Dropped
	if isKept {
		t.Backlog.Filtered += messages
	}
	if isKept && !wouldBeKept {
		addTo(&t.Backlog.NewlyDropped)
	} else if wouldBeKept && !isKept {
		addTo(&t.Backlog.NewlyKept)
	}
}

func (t *Trial) cutShort(why string) { t.CutShort, t.Notes = true, append(t.Notes, why) }

func (t *Trial) share(count int64) string { return shareText(count, t.Messages) }

// Print shows the counts first, and the samples last.
func (t *Trial) Print(w io.Writer) {
	defer func() { printNotes(w, t.Notes) }()
	source := shortName(t.Topic)
	if t.Backlog != nil {
		source = fmt.Sprintf("the backlog of %s on %s", t.Backlog.Subscription, source)
	}
	read := counted(t.Entries, "entry", "entries")
	if t.EntriesRead < t.Entries {
		read = fmt.Sprintf("%d of its %s", t.EntriesRead, read)
	}
	fmt.Fprintf(w, "Read %s from %s (%s), and acknowledged none.\n", counted(t.Messages, "message", "messages"), lineBreaks.Replace(source), read)
	if t.EmptyEntries > 0 {
		fmt.Fprintf(w, "%s gave no message: markers, chunks before the last, or aborted, corrupt or unfinished messages.\n", counted(t.EmptyEntries, "entry", "entries"))
	}
	if t.Messages == 0 {
		return
	}

	const undecidedTitle = "undecided, and so delivered"
	type row struct {
		title  string
		group  Group
		always bool
	}
	rows := []row{{"selected", t.Selected, true}, {undecidedTitle, t.Undecided, false}, {"missed", t.Missed, true}, {"expired", t.Expired, false}}
	counts := newTable(w)
	printRows := func(rows []row) {
		for _, r := range rows {
			if r.always || r.group.Count > 0 {
				counts.row("  "+r.title, r.group.Count, t.share(r.group.Count))
			}
		}
	}
	counts.row()
	counts.row(fmt.Sprintf("Selector, in the %v dialect: %s", t.Dialect, shortened(cmp.Or(t.Selector, "(none)"), 300)))
	printRows(rows)
	if b := t.Backlog; b != nil {
		if b.isChange {
			counts.row()
			counts.row("Present selector: " + shortened(cmp.Or(b.Selector, "(none)"), 300))
		}
		counts.row("  filtered backlog", b.Filtered, t.share(b.Filtered))
		if b.isChange {
			changes := []row{{"kept now, and would be dropped", b.NewlyDropped, true}, {"dropped now, and would be kept", b.NewlyKept, true}}
			printRows(changes)
			rows = append(rows, changes...)
		}
	}
	counts.end()
	t.print(w, t.share)

	var names []string
	for _, p := range t.Properties {
		names = append(names, p.Name)
	}

	for _, r := range rows {
		if len(r.group.Samples) > 0 {
			fmt.Fprintf(w, "\nSamples: %s\n", r.title)
		}
		samples := newTable(w)
		for _, s := range r.group.Samples {
			if r.title != undecidedTitle {
				s.Reason = ""
			}
			samples.row("  "+s.ID, s.values(names), s.Reason)
		}
		samples.end()
	}
}
