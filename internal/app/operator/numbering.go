package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// Numbering says how the index of a message id counts. The zero value is [Stored], with any other reading mentioned.
type Numbering string

// The numberings.
const (
	Stored Numbering = "stored" // all members of the batch, as its producer does
	Seen   Numbering = "seen"   // only a plain consumer's matches
)

// anyPlain stands for a plain consumer with no selector of its own.
const anyPlain = -1

// view is what one plain consumer is sent of a batch.
type view struct {
	consumer int   // among those connected, or anyPlain
	members  []int // the stored indexes, in the order of its own
}

// isPlain follows the plugin's Recipient. The statistics do not mark a Reader, so that goes by its subscription's name.
func isPlain(consumer admin.Consumer, partition, name string, s admin.Subscription) bool {
	isReader := !s.Durable && strings.Contains(name, "reader-")
	return !isReader && !acksByIndex(consumer) && !checks(consumer, partition)
}

func acksByIndex(consumer admin.Consumer) bool {
	return consumer.Metadata[jms.KeyBatchIndexAck] == "true"
}

// checks reports whether a consumer applies the selectors to each member itself. Starlight's cannot on a partition.
func checks(consumer admin.Consumer, partition string) bool {
	_, isStarlights := consumer.Metadata[jms.KeyAcknowledgeMode]
	return consumer.Metadata[jms.KeyChecks] == "true" || isStarlights && asksForFiltering(consumer) && jms.Partition(partition) < 0
}

// viewsOf gives those of the connected plain consumers. If there is none, it gives that of anyPlain,
// unless the consumers that are connected have the stored ids and nobody has said that this id is another's.
func viewsOf(ctx context.Context, batch []stored.Message, settings subscription.Settings, name string, s admin.Subscription, numbering Numbering) (views []view) {
	for i, consumer := range s.Consumers {
		if own := settings; isPlain(consumer, settings.Topic, name, s) {
			own.Consumer = consumer.Metadata
			views = append(views, view{i, matchesOf(ctx, batch, own)})
		}
	}
	if views == nil && (len(s.Consumers) == 0 || numbering == Seen) {
		return []view{{anyPlain, matchesOf(ctx, batch, settings)}}
	}
	return views
}

// matchesOf gives every member for a selector that does not compile.
func matchesOf(ctx context.Context, batch []stored.Message, settings subscription.Settings) (members []int) {
	filter, err := subscription.NewFilter(settings)
	if err == nil {
		_ = filter.AwaitModels(ctx) // what lacks one is undecided
	}
	now := time.Now().UnixMilli()
	for i, m := range batch {
		if err == nil {
			if _, decision := filter.Message(m.Message, now); !decision.Deliver.Has(0) {
				continue
			}
		}
		members = append(members, i)
	}
	return members
}

// membersAt gives the stored indexes, in order, of what some consumer has at this index.
func membersAt(views []view, index int) (members []int) {
	for _, v := range views {
		if index < len(v.members) {
			members = append(members, v.members[index])
		}
	}
	slices.Sort(members)
	return slices.Compact(members)
}

// Reading is one of the messages that an id can name.
type Reading struct {
	Numbering Numbering `json:"numbering"`
	Consumers []string  `json:"consumers,omitempty"` // those connected that have it under this id
	Sample
	Outcome subscription.Outcome `json:"outcome"` // by the subscription's own rules
}

// readingsOf gives nil if the index names only the stored member.
func readingsOf(ctx context.Context, batch []stored.Message, index int, views []view, settings subscription.Settings, consumers []admin.Consumer) []Reading {
	seen := membersAt(views, index)
	if !slices.ContainsFunc(seen, func(member int) bool { return member != index }) {
		return nil
	}
	messages := pick(batch, append([]int{index}, seen...))
	var readings []Reading
	for i, e := range rule(ctx, settings, messages, time.Now()) {
		reading := Reading{Numbering: Stored, Sample: sampleOf(messages[i]), Outcome: e.Outcome}
		if i > 0 {
			reading.Numbering = Seen
			for _, v := range views {
				if v.consumer != anyPlain && slices.Index(v.members, seen[i-1]) == index {
					reading.Consumers = append(reading.Consumers, consumerName(consumers[v.consumer]))
				}
			}
		}
		readings = append(readings, reading)
	}
	return readings
}

func pick(batch []stored.Message, members []int) (messages []stored.Message) {
	for _, member := range members {
		messages = append(messages, batch[member])
	}
	return messages
}

func (r Reading) whose() string {
	switch {
	case r.Numbering == Stored:
		return "the producer's"
	case len(r.Consumers) == 0:
		return "a plain consumer's"
	case len(r.Consumers) == 1:
		return "consumer " + shortened(r.Consumers[0], 60) + "'s"
	}
	return fmt.Sprintf("that of %s and %s", shortened(r.Consumers[0], 60), counted(len(r.Consumers)-1, "other", "others"))
}

// number gives each ruling the id under which its consumer has the message, where the batch is repacked. It reports whether any has one.
func (q *Inquiry) number(messages []stored.Message, views []view) (renumbered bool) {
	for _, v := range views {
		if len(v.members) == q.BatchSize {
			continue
		}
		for i, m := range messages {
			ruling, id := &q.Messages[i].Ruling, m.ID
			if v.consumer != anyPlain {
				ruling = &q.Messages[i].Consumers[v.consumer]
			}
			var isSent bool
			if id.Index, isSent = slices.BinarySearch(v.members, m.ID.Index); isSent {
				ruling.SeenAs, renumbered = id.String(), true
			}
		}
	}
	return renumbered
}

// doubtsOf says what can make a consumer's indexes other than those of the views.
// So can {time}, compaction, and a model that is not given here.
func doubtsOf(views []view, s admin.Subscription, numbering Numbering) []string {
	notes := []string{"A consumer's index is counted by today's rules. A change of selector, an expiry, or a message that is undecided only here can shift it."}
	switch {
	case views[0].consumer == anyPlain && numbering == Seen:
		notes = append(notes, "No plain consumer is connected. One with a selector of its own counts only what that selects too.")
	case s.Type == "Shared" && slices.ContainsFunc(s.Consumers, hasSelector):
		notes = append(notes, "On a queue, a consumer with a selector of its own does not count what was acknowledged before the batch came to it.")
	}
	return notes
}

func hasSelector(consumer admin.Consumer) bool {
	return asksForFiltering(consumer) && strings.TrimSpace(consumer.Metadata[jms.KeySelector]) != ""
}
