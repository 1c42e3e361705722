package receive

import (
	"context"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// SchemaWarning is logged for a schema that cannot be had for good.
const SchemaWarning = "messages whose schema cannot be had are delivered undecided"

// schemaSpacing is the least time between a partition's fetches. All but the first go over the binary protocol.
const schemaSpacing = 20 * time.Millisecond

// schemaSource gives a message's schemas, by who sent it and when it arrived.
type schemaSource func(producer string, properties map[string]string, arrived time.Time) subscription.Schemas

// schemaFetcher fetches a partition's schemas beside it, one at a time. It belongs to the partition's goroutine.
type schemaFetcher struct {
	source   *registry.Source
	cache    registry.Cache
	fetched  chan registry.Copy // nil unless a fetch is under way
	hurry    chan struct{}      // ends its wait for more doubts
	notUntil time.Time
	retry    time.Duration
	warned   bool // since nothing was last wanted
}

func (p *partition) schemaSource() schemaSource {
	c, s := p.consumer, &p.schemas
	p.renewSchemaSource()
	s.cache.OnFault = func(err error) {
		if !c.warnedOfSchemas.Swap(true) {
			c.connection.Log.Warn(SchemaWarning, "topic", p.topic, "subscription", c.Name, "error", err)
		}
	}
	return s.cache.For
}

// renewSchemaSource is for each new consumer on the broker, since the topic may have been made again.
func (p *partition) renewSchemaSource() {
	c := p.consumer.connection
	p.schemas.source = &registry.Source{Topic: p.topic, Admin: c.Admin, Client: c.Library, KeepsOwner: true}
}

func (p *partition) fetchWantedSchema(ctx context.Context) {
	s := &p.schemas
	version, pressing := p.wantedSchema()
	if version == "" {
		return
	}
	if s.fetched != nil {
		if pressing {
			signal(s.hurry)
		}
		return
	}
	answer, hurry, source, notUntil := make(chan registry.Copy, 1), make(chan struct{}, 1), s.source, s.notUntil
	s.fetched, s.hurry = answer, hurry
	p.consumer.running.Go(func() {
		if !pressing {
			awaitMoreDoubts(ctx, hurry)
		}
		if wait.For(ctx, time.Until(notUntil)) == nil {
			answer <- source.Fetch(ctx, version)
		}
	})
}

func (p *partition) adoptSchema(ctx context.Context, fetched registry.Copy) {
	s := &p.schemas
	if s.cache.Add(fetched) {
		s.retry, s.warned = 0, s.warned && s.cache.Wanted() != ""
		p.filter.judgeWaiting(time.Now())
	} else {
		if !s.warned && ctx.Err() == nil {
			p.consumer.connection.Log.Warn("messages that need a schema wait until it can be fetched",
				"topic", p.topic, "subscription", p.consumer.Name, "error", fetched.Err)
		}
		s.retry, s.warned, p.filter.schemasAway = connection.NextRetry(s.retry), true, true
	}
	s.fetched, s.notUntil = nil, time.Now().Add(max(s.retry, schemaSpacing))
}

// judgeWaiting is for when a schema has come.
func (f *localFilter) judgeWaiting(now time.Time) {
	f.schemasAway = false
	f.rejoin()
	for i := range f.line {
		if c := &f.line[i]; c.outcome == postpone {
			f.tally(c, -1)
			f.judge(c, now)
			f.tally(c, +1)
		}
	}
	f.judgeDoubted(now)
}
