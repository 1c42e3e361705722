package operator

import (
	"cmp"
	"fmt"
	"io"
	"time"
)

// Print shows the plan.
func (r Replay) Print(w io.Writer) {
	t := newTable(w)
	t.row("topic", r.Topic)
	t.row("subscription", r.Name)
	t.row("selector", Difference{Setup: r.Standing}.describe())
	if r.To > 0 {
		t.row("back to", fmt.Sprintf("where selector %d began: %s", r.To, r.Selectors[r.To-1].describe()))
	} else {
		t.row("back to", "the oldest stored message")
	}
	t.row("to judge again", counted(r.Entries, "entry", "entries"))
	if len(r.Selectors) > 0 {
		t.row()
		t.row("NUMBER", "APPLIED SINCE", "SELECTOR")
	}
	for _, s := range r.Selectors {
		if s.Stands {
			t.row(s.Number, s.Since.Format(time.RFC3339), s.describe()+"  (stands)")
		} else {
			t.row(s.Number, s.Since.Format(time.RFC3339), s.describe())
		}
	}
	t.row()
	t.row("PARTITION", "CURSOR", "BACK TO", "STILL STORED", "GONE FOR GOOD")
	for _, p := range r.Partitions {
		if r.To > 0 && p.Began == "" {
			t.row(shortName(p.Topic), "-", "-", "(no record)", "-")
		} else {
			t.row(shortName(p.Topic), p.Previous, cmp.Or(p.To, "-"), counted(p.Entries, "entry", "entries"), p.loss())
		}
	}
	t.end()
	printNotes(w, r.Notes)
}

func (s PastSelector) describe() string {
	text := Difference{Setup: Setup{Selector: cmp.Or(s.Selector, "(none, or a dry run)"), Active: true, Dialect: s.Dialect}}.describe()
	if s.PlainNames != "" {
		text += "  [plain names " + s.PlainNames + "]"
	}
	return text
}

// loss cannot count, since Pulsar keeps no trace of a ledger that it has deleted.
func (p PartitionReplay) loss() string {
	switch {
	case p.Began == "":
		return "anything older"
	case !p.Gone:
		return "nothing"
	case p.To == "":
		return "all from " + p.Began
	}
	return "all from " + p.Began + " to before " + p.To
}

// ReplayOutcome is a replay whose plan has been printed already.
type ReplayOutcome struct {
	Replay
	DryRun bool `json:"dryRun"`
}

// Print says what was changed.
func (r ReplayOutcome) Print(w io.Writer) {
	var reset int
	var entries int64
	for _, p := range r.Partitions {
		if p.Reset {
			reset, entries = reset+1, entries+p.Entries
		}
	}
	switch {
	case reset == 0:
		fmt.Fprintln(w, "\nNothing was changed.")
	case len(r.Partitions) == 1:
		fmt.Fprintf(w, "\nTook the subscription back, with %s to judge again.\n", counted(entries, "entry", "entries"))
	default:
		fmt.Fprintf(w, "\nTook %d of %d partitions back, with %s to judge again.\n", reset, len(r.Partitions), counted(entries, "entry", "entries"))
	}
}
