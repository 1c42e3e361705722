package operator

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/explain"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Inquiry is what a subscription's present rules make of one entry's messages.
type Inquiry struct {
	Topic        string             `json:"topic"` // the partition, if it has any
	Subscription string             `json:"subscription"`
	Dialect      selector.Dialect   `json:"dialect"`
	Acknowledged bool               `json:"acknowledged"` // the whole entry
	BatchSize    int                `json:"batchSize"`
	Messages     []Case             `json:"messages"`
	Readings     []Reading          `json:"readings,omitempty"` // if the id can name another message too; the stored one is first
	Warnings     []selector.Warning `json:"warnings,omitempty"` // on the subscription's selector
	Notes        []string           `json:"notes"`
}

// Case is one message, judged by the subscription's own rules, and then for each connected consumer.
type Case struct {
	Sample
	Ruling
	Consumers []Ruling `json:"consumers"`
}

// Ruling is an outcome, and the reasons for it.
type Ruling struct {
	Consumer string               `json:"consumer,omitempty"`
	Selector string               `json:"selector"`
	Outcome  subscription.Outcome `json:"outcome"`
	Reason   string               `json:"reason"`
	Clauses  []selector.Clause    `json:"clauses,omitempty"`
	SeenAs   string               `json:"seenAs,omitempty"` // the id that a plain consumer has for it, in a repacked batch
}

// rule judges each message. A selector that does not compile leaves them all undecided.
func rule(ctx context.Context, settings subscription.Settings, messages []stored.Message, now time.Time) (explanations []subscription.Explanation) {
	filter, err := subscription.NewFilter(settings)
	if err == nil {
		_ = filter.AwaitModels(ctx) // each explanation says why one cannot be used
	}
	for _, m := range messages {
		if err != nil {
			explanations = append(explanations, subscription.Explanation{Outcome: subscription.Undecided, Reason: "nothing is judged or dropped until this compiles: " + err.Error()})
		} else {
			explanations = append(explanations, explainStored(filter, m, now))
		}
	}
	return explanations
}

func clausesOf(e *selector.Explanation) []selector.Clause {
	if e == nil {
		return nil
	}
	return e.Clauses
}

func (q *Inquiry) hear(ctx context.Context, messages []stored.Message, settings subscription.Settings, consumers []admin.Consumer) {
	now := time.Now()
	for i, e := range rule(ctx, settings, messages, now) {
		own := Ruling{"", setupOf(settings.Subscription).activeSelector(), e.Outcome, e.Reason, clausesOf(e.Subscription), ""}
		q.Messages = append(q.Messages, Case{sampleOf(messages[i]), own, []Ruling{}})
	}
	var metadata []map[string]string
	for _, consumer := range consumers {
		metadata = append(metadata, consumer.Metadata)
	}
	for c, consumer := range consumers {
		settings.Consumer, settings.Rivals = metadata[c], slices.Concat(metadata[:c], metadata[c+1:])
		for i, e := range rule(ctx, settings, messages, now) {
			q.Messages[i].Consumers = append(q.Messages[i].Consumers, Ruling{consumerName(consumer), metadata[c][jms.KeySelector], e.Outcome, e.Reason, clausesOf(e.Consumer), ""})
		}
	}
}

// Print explains one message in full, and gives a line to each of several.
func (q *Inquiry) Print(w io.Writer) {
	defer func() { printNotes(w, q.Notes) }()
	printReadings(w, q.Readings)
	first, t := q.Messages[0], newTable(w)
	if len(q.Messages) > 1 {
		t.row("batch", fmt.Sprintf("%d messages on %s", q.BatchSize, shortName(q.Topic)))
	} else {
		t.row("message", first.ID+" on "+shortName(q.Topic))
		t.row("properties", first.properties(nil, 2000))
		if first.Key != "" {
			t.row("key", shortened(first.Key, 200))
		}
	}
	t.row("published", first.Published.Format("2006-01-02T15:04:05.000Z"))
	switch {
	case q.Acknowledged:
		t.row("acknowledged", "yes, by a consumer or by the filter")
	case q.BatchSize > 1:
		t.row("acknowledged", "not the whole batch; the broker does not tell which of its messages are")
	default:
		t.row("acknowledged", "no")
	}
	t.row()
	if len(q.Messages) > 1 {
		for _, m := range q.Messages {
			t.row(m.ID, m.Outcome, m.summary())
			for _, ruling := range m.Consumers {
				t.row("  for "+ruling.Consumer, ruling.Outcome, ruling.summary())
			}
		}
		t.row()
		t.row("Give an id from the first column to see its clauses.")
		t.end()
		return
	}
	t.end()

	first.print(w, fmt.Sprintf("Subscription %s, in the %v dialect", q.Subscription, q.Dialect))
	for _, ruling := range first.Consumers {
		fmt.Fprintln(w)
		ruling.print(w, "Consumer "+ruling.Consumer)
	}
	if len(first.Consumers) == 0 {
		fmt.Fprintln(w, "\nNo consumer is connected. One may bring a selector of its own.")
	}
}

func printReadings(w io.Writer, readings []Reading) {
	if readings == nil {
		return
	}
	fmt.Fprintln(w, "This id can name more than one message, since a plain consumer counts only its own messages of a batch:")
	t := newTable(w)
	for _, r := range readings {
		t.row("  --id "+r.Numbering, r.whose(), r.ID, r.Outcome, r.properties(nil, 100))
	}
	t.end()
	fmt.Fprint(w, "The stored one follows. For an id from a consumer's log, add --id seen.\n\n")
}

func (r Ruling) summary() string {
	if r.SeenAs == "" {
		return r.Reason
	}
	return r.Reason + "; seen as " + r.SeenAs
}

func (r Ruling) print(w io.Writer, title string) {
	fmt.Fprintf(w, "%s\n  %s: %s\n", lineBreaks.Replace(title), r.Outcome, lineBreaks.Replace(r.summary()))
	explain.Clauses(w, r.Clauses)
}
