package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// Besides a selector's number, a replay can go to these.
const (
	ToSuspect = 0  // the newest selector that has been replaced, or else the one that stands
	ToOldest  = -1 // the oldest stored message
)

// Replay is the plan to take a subscription back, and then its outcome.
type Replay struct {
	Topic      string            `json:"topic"`
	Name       string            `json:"subscription"`
	Standing   Setup             `json:"standing"`
	Selectors  []PastSelector    `json:"selectors"` // oldest first
	To         int               `json:"to"`        // a selector's number, or 0 for the oldest stored message
	Partitions []PartitionReplay `json:"partitions"`
	Entries    int64             `json:"entries"`
	Warnings   []string          `json:"warnings"`
	Notes      []string          `json:"notes"`
}

// PastSelector is a selector that has applied. An empty one stands for none, or a dry run.
type PastSelector struct {
	Number     int       `json:"number"`
	Since      time.Time `json:"since"`
	Selector   string    `json:"selector"`
	Dialect    string    `json:"dialect"`
	PlainNames string    `json:"plainNames"`
	Stands     bool      `json:"stands"`
}

// PartitionReplay is one partition's part in a replay.
type PartitionReplay struct {
	Topic    string `json:"topic"`
	Began    string `json:"began"`    // where the selector did, if that is recorded
	Previous string `json:"previous"` // where the cursor was
	To       string `json:"to"`       // empty if it is left alone
	Entries  int64  `json:"entries"`  // to be judged again
	Gone     bool   `json:"gone"`     // what lay at Began is stored no more
	Reset    bool   `json:"reset"`
	Error    string `json:"error,omitempty"`

	to    stored.Position
	older int64 // stored entries that it does not go back to
}

// PlanReplay changes nothing. Where no selector is recorded, ToSuspect plans for the oldest stored message.
func (c *Cluster) PlanReplay(ctx context.Context, topicName, name string, to int) (Replay, error) {
	t, err := c.topicWith(ctx, topicName, name)
	if err != nil {
		return Replay{}, err
	}
	partitions := slices.DeleteFunc(slices.Clone(t.partitions), func(p partition) bool { return !p.subscriptions[name].Durable })
	if len(partitions) == 0 {
		return Replay{}, badInput("%.100q is not durable: have its reader seek", name)
	}
	records, err := each(ctx, partitions, func(ctx context.Context, p partition) ([]record, error) {
		properties, err := c.admin.TopicProperties(ctx, p.name)
		return recordsOf(properties[keyHistory], name), err
	})
	if err != nil {
		return Replay{}, err
	}
	logs, err := each(ctx, partitions, func(ctx context.Context, p partition) (*stored.Log, error) {
		return stored.Describe(ctx, c.admin, p.name)
	})
	if err != nil {
		return Replay{}, err
	}
	standing := make([]choice, len(partitions))
	for i, p := range partitions {
		standing[i] = choiceOf(p.subscriptions[name].Properties)
	}
	periods := periodsOf(records)
	chosen, err := choose(periods, to, standing)
	if err != nil {
		return Replay{}, err
	}
	r := Replay{Topic: t.name, Name: name, Standing: t.subscription(name).Setup, Selectors: []PastSelector{}, To: chosen + 1, Warnings: []string{}}
	for i, p := range periods {
		stands := slices.Contains(standing, p.choice) && !slices.ContainsFunc(periods[i+1:], func(later period) bool { return later.choice == p.choice })
		r.Selectors = append(r.Selectors, PastSelector{i + 1, p.since, p.selector, p.dialect, p.plainNames, stands})
	}
	for i, log := range logs {
		from, found := stored.Position{Ledger: -1, Entry: -1}, true
		if chosen >= 0 {
			from, found = startOf(periods, chosen, i, standing[i])
		}
		part := PartitionReplay{Topic: log.Topic}
		if found {
			if part, err = planPartition(log, name, from); err != nil {
				return Replay{}, err
			}
		}
		r.Partitions, r.Entries = append(r.Partitions, part), r.Entries+part.Entries
	}
	r.advise(chosen >= 0 && slices.Contains(standing, periods[chosen].choice))
	return r, nil
}

// choose returns a period's index, or -1 for the oldest stored message.
func choose(periods []period, to int, standing []choice) (int, error) {
	switch {
	case to == ToOldest:
		return -1, nil
	case to == ToSuspect:
		// One that is left on only some partitions, by a change that failed halfway, counts as replaced.
		return suspect(periods, func(c choice) bool {
			return !slices.ContainsFunc(standing, func(other choice) bool { return other != c })
		}), nil
	case to > len(periods):
		return 0, badInput("there is no selector %d; --dry-run without --to lists those that are recorded", to)
	case periods[to-1].choice == choice{}:
		return 0, badInput("%d is a time with no selector, in which none dropped anything", to)
	}
	return to - 1, nil
}

func planPartition(log *stored.Log, name string, from stored.Position) (PartitionReplay, error) {
	rewind, err := log.Rewind(name, from)
	part := PartitionReplay{Topic: log.Topic, Previous: rewind.Now.String(), Entries: rewind.Entries, to: rewind.To, older: log.Len() - rewind.Entries}
	if from.Ledger >= 0 {
		part.Began, part.Gone = from.String(), rewind.Gone
	}
	if rewind.Entries > 0 {
		part.To = rewind.To.String()
	}
	return part, err
}

// HasRecord reports whether any selector is known to have applied.
func (r Replay) HasRecord() bool {
	return slices.ContainsFunc(r.Selectors, func(s PastSelector) bool { return s.Selector != "" })
}

func (r *Replay) advise(stillStands bool) {
	some := func(holds func(PartitionReplay) bool) bool { return slices.ContainsFunc(r.Partitions, holds) }
	if stillStands {
		r.Warnings = append(r.Warnings, fmt.Sprintf("selector %d still stands, and will drop the same messages again; if it is the wrong one, correct it with filterd sub set, and then replay", r.To))
	}
	if some(func(p PartitionReplay) bool { return p.Gone }) {
		r.Warnings = append(r.Warnings, "the topic no longer stores all that the selector may have dropped; only a retention keeps what is acknowledged")
	}
	r.Notes = []string{}
	note := func(applies bool, text string) {
		if applies {
			r.Notes = append(r.Notes, text)
		}
	}
	note(r.Entries > 0, "Messages that consumers have already received since then come again.")
	note(r.Entries > 0 && !stillStands && r.Standing.Active && !r.Standing.DryRun,
		"The selector that stands judges them all. If that is the wrong one, correct it and then replay.")
	note(!r.HasRecord(), "There is no record of where a selector began: none has been stored, or the plugin kept no history then. "+
		"--to oldest goes back to the oldest stored message.")
	note(r.To > 1, "If an earlier selector was wrong too, give its number with --to.")
	note(r.To == 1 && some(func(p PartitionReplay) bool { return p.older > 0 }),
		"Older entries are stored too, and there is no record of a selector before number 1. If one applied, as before an upgrade of the plugin, use --to oldest.")
	note(r.To > 0 && some(func(p PartitionReplay) bool { return p.Began == "" }),
		"A partition has no record of a selector that judged nothing there. If its broker kept no history, use --to oldest.")
}

// Replay resets the cursors as planned. It goes on past a partition that fails, and marks each with its outcome.
func (c *Cluster) Replay(ctx context.Context, r *Replay) error {
	failures, _ := each(context.WithoutCancel(ctx), r.Partitions, func(_ context.Context, p PartitionReplay) (failure, _ error) {
		if p.To != "" {
			failure = c.admin.ResetCursor(ctx, p.Topic, r.Name, p.to.Ledger, p.to.Entry)
		}
		return failure, nil
	})
	for i, failure := range failures {
		p := &r.Partitions[i]
		if p.Reset = p.To != "" && failure == nil; failure != nil {
			p.Error = failure.Error()
		}
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("not every partition was taken back; run the command again, which takes the others back once more:\n%w", err)
	}
	return nil
}
