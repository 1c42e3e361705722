package operator

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// These keep a change quick on any topic. The partitions share the messages and the bytes.
const (
	sampleMessages, sampleBytes = 1000, 16 << 20
	sampleTime, samplePatience  = 10 * time.Second, 2 * time.Second
)

// Evidence is what a selector is held against. Any part may be missing.
type Evidence struct {
	Schema   *subscription.Schema // the newest version
	Messages []stored.Message
	Notes    []string // on what could not be read
}

// Gather reads a topic's schema and newest messages. It acknowledges nothing, and what it cannot read is no failure.
func Gather(ctx context.Context, reader stored.Reader, name string) Evidence {
	names, err := reader.Admin.Partitions(ctx, name)
	t := topic{name: name}
	for _, name := range names {
		t.partitions = append(t.partitions, partition{name: name, exists: true})
	}
	e := t.gather(ctx, reader)
	if err != nil && !admin.HasStatus(err, http.StatusNotFound) {
		e.note("the topic's messages cannot be read (%s)", err)
	}
	return e
}

func (e *Evidence) note(format string, cause error) {
	e.Notes = append(e.Notes, fmt.Sprintf(format, brief(cause)))
}

func (c *Cluster) gather(ctx context.Context, t topic) (e Evidence) {
	reader, err := c.newReader()
	if err != nil {
		e.note("the topic cannot be read (%s)", err)
		return e
	}
	defer reader.Client.Close()
	return t.gather(ctx, reader)
}

func (t topic) gather(ctx context.Context, reader stored.Reader) (e Evidence) {
	var err error
	reader.Patience = samplePatience
	schemas := schemasOf(ctx, t.name, reader)
	if e.Schema, err = schemas.newest(); err != nil {
		e.note("the topic's schema cannot be read (%s)", err)
	}
	if e.Messages, err = newestMessages(ctx, reader, t.partitions); err != nil && len(e.Messages) == 0 {
		e.note("the topic's messages cannot be read (%s)", err)
	} else if err != nil {
		e.note("some of the newest messages were not read (%s)", err)
	}
	for i := range e.Messages {
		m := &e.Messages[i]
		if m.Schemas = schemas; len(m.SchemaVersion) > 0 {
			_, _ = schemas.Schema(m.SchemaVersion) // while the client is open; the outcome is kept
		}
	}
	return e
}

// topicSchemas fetches each version once for all partitions.
type topicSchemas struct {
	subscription.Schemas
	newest func() (*subscription.Schema, error) // nil if there is none
}

func schemasOf(ctx context.Context, topic string, reader stored.Reader) topicSchemas {
	source := registry.Source{Topic: topic, Admin: &reader.Admin, Client: reader.Client}
	schemas := registry.OnDemand(func(version string) registry.Copy { return source.Fetch(ctx, version) })
	return topicSchemas{schemas, func() (*subscription.Schema, error) {
		_, number, _, err := source.Read(ctx, subscription.UnnamedVersion)
		if registry.IsMissing(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return schemas.Schema(binary.BigEndian.AppendUint64(nil, uint64(number)))
	}}
}

// newestMessages gives what it has read, even with an error.
func newestMessages(ctx context.Context, reader stored.Reader, partitions []partition) ([]stored.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, sampleTime)
	defer cancel()
	partitions = slices.DeleteFunc(slices.Clone(partitions), func(p partition) bool { return !p.exists })
	logs, err := each(ctx, partitions, func(ctx context.Context, p partition) (*stored.Log, error) {
		log, err := stored.Describe(ctx, reader.Admin, p.name)
		if admin.HasStatus(err, http.StatusNotFound) {
			return new(stored.Log), nil
		}
		return log, err
	})
	if err != nil {
		return nil, err
	}
	logs = slices.DeleteFunc(logs, func(log *stored.Log) bool { return log.Len() == 0 })
	type outcome struct {
		messages []stored.Message
		err      error
	}
	outcomes, err := each(ctx, logs, func(ctx context.Context, log *stored.Log) (o outcome, _ error) {
		o.messages, o.err = readNewest(ctx, reader, log, max(1, sampleMessages/len(logs)), sampleBytes/len(logs))
		return o, nil
	})
	var messages []stored.Message
	for _, o := range outcomes {
		messages, err = append(messages, o.messages...), cmp.Or(err, o.err)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("that took over %v", sampleTime)
	}
	return messages, err
}

// readNewest begins with a few entries, which show how many more it takes: an entry may be a batch of thousands, or a chunk.
func readNewest(ctx context.Context, reader stored.Reader, log *stored.Log, count, size int) (newest []stored.Message, err error) {
	const firstEntries, mostRounds = 4, 4
	bytes := 0
	for round, end, entries := 0, log.Len(), int64(min(count, firstEntries)); round < mostRounds && end > 0 && entries > 0 && err == nil; round++ {
		var earlier []stored.Message
		start := max(0, end-entries)
		err = reader.Read(ctx, log, stored.Span{Start: start, End: end}, func(m stored.Message) bool {
			m.Payload, m.Received = slices.Clone(m.Payload), nil // or it would hold on to its whole batch
			earlier, bytes = append(earlier, m), bytes+len(m.Payload)
			for len(earlier) > 1 && (len(newest)+len(earlier) > count || bytes > size) {
				bytes -= len(earlier[0].Payload)
				earlier[0], earlier = stored.Message{}, earlier[1:]
			}
			return true
		})
		newest, end = append(earlier, newest...), start
		read := log.Len() - end
		entries = min(read*int64(count-len(newest))/int64(max(1, len(newest))), read*int64(size-bytes)/int64(max(1, bytes)), int64(count))
	}
	return newest, err
}

// hasStarlightConsumer reports whether Starlight's client is connected to the topic.
func (t topic) hasStarlightConsumer() bool {
	isStarlights := func(consumer admin.Consumer) bool {
		_, isStated := consumer.Metadata[jms.KeyAcknowledgeMode]
		return isStated
	}
	for _, p := range t.partitions {
		for _, s := range p.subscriptions {
			if slices.ContainsFunc(s.Consumers, isStarlights) {
				return true
			}
		}
	}
	return false
}
