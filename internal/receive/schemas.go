package client

import (
	"context"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/registry"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

const schemaWarning = "messages whose schema cannot be had are delivered undecided"

// schemaSource gives a message's schemas, by who sent it and when it arrived.
type schemaSource func(producer string, properties map[string]string, arrived time.Time) subscription.Schemas

// schemaFetcher fetches a feed's schemas beside it, one at a time. It belongs to the feed's goroutine.
type schemaFetcher struct {
	source   registry.Source
	cache    registry.Cache
	fetched  chan registry.Copy // nil unless a fetch is under way
	hurry    chan struct{}      // ends its wait for more doubts
	notUntil time.Time
	retry    time.Duration
	warned   bool // since nothing was last wanted
}

func (f *feed) schemaSource() schemaSource {
	c, s := f.consumer, &f.schemas
	connection := c.session.connection
	s.source = registry.Source{Topic: f.topic, Client: connection.pulsar}
	if c.plan.hasAdmin {
		s.source.Admin = &connection.admin
	}
	s.cache.OnFault = func(err error) {
		if !c.warnedOfSchemas.Swap(true) {
			connection.config.Logger.Warn(schemaWarning, "topic", f.topic, "subscription", c.plan.name, "error", err)
		}
	}
	return s.cache.For
}

func (f *feed) fetchWantedSchema(ctx context.Context) {
	s := &f.schemas
	version, pressing := f.wantedSchema()
	if version == "" {
		return
	}
	if s.fetched != nil {
		if pressing {
			signal(s.hurry)
		}
		return
	}
	answer, hurry, notUntil := make(chan registry.Copy, 1), make(chan struct{}, 1), s.notUntil
	s.fetched, s.hurry = answer, hurry
	f.consumer.running.Go(func() {
		if !pressing {
			awaitMoreDoubts(ctx, hurry)
		}
		if pause(ctx, time.Until(notUntil)) == nil {
			answer <- s.source.Fetch(ctx, version)
		}
	})
}

func (f *feed) adoptSchema(ctx context.Context, fetched registry.Copy) {
	s := &f.schemas
	if s.cache.Add(fetched) {
		s.retry, s.warned = 0, s.warned && s.cache.Wanted() != ""
		f.screen.judgeWaiting(time.Now())
	} else {
		if !s.warned && ctx.Err() == nil {
			f.consumer.session.connection.config.Logger.Warn("messages that need a schema wait until it can be fetched",
				"topic", f.topic, "subscription", f.consumer.plan.name, "error", fetched.Err)
		}
		s.retry, s.warned, f.screen.schemasAway = nextRetry(s.retry), true, true
	}
	s.fetched, s.notUntil = nil, time.Now().Add(max(s.retry, fetchSpacing))
}

// judgeWaiting is for when a schema has come.
func (s *screen) judgeWaiting(now time.Time) {
	s.schemasAway = false
	s.rejoin()
	for i := range s.line {
		if c := &s.line[i]; c.outcome == postpone {
			s.tally(c, -1)
			s.judge(c, now)
			s.tally(c, +1)
		}
	}
	s.judgeDoubted(now)
}

// schemas waits for each fetch, and reports one that fails for now but does not stop failing.
func (b *browser) schemas(ctx context.Context, partition string, failed func(error)) subscription.Schemas {
	c := b.connection
	source := registry.Source{Topic: partition, Admin: &c.admin, Client: c.pulsar}
	return registry.OnDemand(func(version string) (fetched registry.Copy) {
		if err := c.administer(ctx, "browse "+partition, func() error {
			if fetched = source.Fetch(ctx, version); fetched.Lasting {
				return nil
			}
			return fetched.Err
		}); err != nil {
			failed(err)
		} else if fetched.Err != nil {
			c.config.Logger.Warn(schemaWarning, "topic", partition, "error", fetched.Err)
		}
		return fetched
	})
}
