package operator

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/jsonline"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// GrepOptions says which messages to find.
type GrepOptions struct {
	Topic, Selector     string
	Dialect, PlainNames *string
	Since, Until        time.Time // by publish time, and inclusive; zero for no bound
	Follow              bool
	Limit               int64 // 0 for none
	Undecided           bool  // print those too that cannot be decided

	Progress func(done, total int64) // in entries
	Print    func(jsonline.Line) error
}

// Found sums a search up.
type Found struct {
	Printed, Undecided int64
	Doubt              string // why the first that is undecided is so
}

// hit is a message to print, or one that is undecided.
type hit struct {
	published time.Time
	line      jsonline.Line
}

// search is one partition's part.
type search struct {
	log    *stored.Log
	span   stored.Span
	filter *subscription.Filter
	hits   chan hit
	done   int64 // entries
}

// Grep has the brokers send a topic's matches, and checks each again, so it finds the same with no plugin. It acknowledges nothing.
func (c *Cluster) Grep(ctx context.Context, o GrepOptions) (found Found, err error) {
	t, err := c.topic(ctx, o.Topic)
	if err != nil {
		return found, err
	}
	properties := Change{Selector: &o.Selector, Dialect: o.Dialect, PlainNames: o.PlainNames, Exact: new(true)}.appliedTo(map[string]string{jms.KeyKeepExpired: "true"})
	rules := c.rulesFor(ctx, Change{Dialect: o.Dialect}, t).told(o.Dialect)
	searches, err := each(ctx, slices.DeleteFunc(t.partitions, func(p partition) bool { return !p.exists }), func(ctx context.Context, p partition) (*search, error) {
		return c.planSearch(ctx, p.name, o, rules, properties)
	})
	if err != nil {
		return found, err
	}
	reader, err := c.newReader()
	if err != nil {
		return found, err
	}
	defer reader.Client.Close()
	reader.Filter = properties

	searching, stop := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop(nil)
	progress, arrivals := progressOf(searches, o), make(chan hit)
	for _, s := range searches {
		if s.hits = make(chan hit, 64); o.Follow {
			s.hits = arrivals
		}
		running.Go(func() {
			if err := s.run(searching, reader, o, progress); err != nil {
				stop(err)
			} else if !o.Follow {
				if searching.Err() == nil && s.span.Len() > 0 {
					progress(s, s.log.At(s.span.End-1))
				}
				close(s.hits)
			}
		})
	}
	sources := []chan hit{arrivals}
	if !o.Follow {
		sources = nil
		for _, s := range searches {
			sources = append(sources, s.hits)
		}
	}
	for h := range merged(searching, sources) {
		if h.line.Undecided != "" {
			if found.Undecided, found.Doubt = found.Undecided+1, cmp.Or(found.Doubt, h.line.Undecided); !o.Undecided {
				continue
			}
		}
		found.Printed++
		if err := o.Print(h.line); err != nil || found.Printed == o.Limit {
			return found, err
		}
	}
	return found, context.Cause(searching)
}

func (c *Cluster) planSearch(ctx context.Context, partition string, o GrepOptions, rules brokerRules, properties map[string]string) (s *search, err error) {
	s = new(search)
	if s.log, err = stored.Describe(ctx, c.admin, partition); err != nil {
		return nil, err
	}
	if s.log.Len() > 0 || o.Follow {
		if err := rules.requireDialect(properties); err != nil {
			return nil, err
		}
	}
	if s.filter, err = subscription.NewFilter(settingsOf(partition, rules.policies[0], admin.Subscription{Properties: properties})); err != nil {
		return nil, BadInput(err)
	}
	if err := s.filter.AwaitModels(ctx); isModelFault(err, c.Models) {
		return nil, badInput("%w\nhint: --models names a directory with the broker's models", err)
	}
	s.span = s.log.Since(ctx, c.admin, o.Since)
	return s, nil
}

// progressOf gives what to call when a search has passed a position.
func progressOf(searches []*search, o GrepOptions) func(*search, stored.Position) {
	var mutex sync.Mutex
	var done, total int64
	for _, s := range searches {
		total += s.span.Len()
	}
	return func(s *search, passed stored.Position) {
		place, _ := s.log.Place(passed)
		mutex.Lock()
		defer mutex.Unlock()
		if now := min(place+1, s.span.End) - s.span.Start; now > s.done {
			done, s.done = done+now-s.done, now
			o.Progress(done, total)
		}
	}
}

func (s *search) run(ctx context.Context, reader stored.Reader, o GrepOptions, progress func(*search, stored.Position)) error {
	span := s.span
	if o.Follow {
		span.End = stored.Endless
	}
	reader.Progress = func(passed stored.Position) { progress(s, passed) }
	return reader.Read(ctx, s.log, span, func(m stored.Message) bool {
		progress(s, m.ID.Position)
		if m.Published.Before(o.Since) || !o.Until.IsZero() && m.Published.After(o.Until) {
			return true
		}
		doubt := "only a consumer can open an encrypted batch"
		if m.Sealed == 0 {
			answer, decision := s.filter.Message(m.Message, time.Now().UnixMilli())
			if doubt = ""; decision.Undecided.Has(0) {
				doubt = "it cannot be decided"
				if len(answer.Doubts) > 0 {
					doubt = answer.Doubts[0].Reason
				}
			} else if !decision.Deliver.Has(0) {
				return true
			}
		}
		h := hit{m.Published, jsonline.Of(m.ID.String(), m.Message)}
		h.line.Undecided = doubt
		select {
		case s.hits <- h:
			return true
		case <-ctx.Done():
			return false
		}
	})
}

// merged gives the hits of all sources by their publish times, and each source's in its own order.
func merged(ctx context.Context, sources []chan hit) iter.Seq[hit] {
	type head struct {
		hit
		source chan hit
	}
	return func(yield func(hit) bool) {
		var heads []head
		refill := func(source chan hit) {
			select {
			case h, isOpen := <-source:
				if isOpen {
					at := sort.Search(len(heads), func(i int) bool { return heads[i].published.After(h.published) })
					heads = slices.Insert(heads, at, head{h, source})
				}
			case <-ctx.Done():
			}
		}
		for _, source := range sources {
			refill(source)
		}
		for len(heads) > 0 && ctx.Err() == nil && yield(heads[0].hit) {
			source := heads[0].source
			heads = slices.Delete(heads, 0, 1)
			refill(source)
		}
	}
}
