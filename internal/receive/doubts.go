package client

import (
	"context"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/registry"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// A message that names no schema version is dropped only by a copy of the topic's schema that was asked
// for after it arrived. Until then it is doubted. It holds up nothing, so many can wait for one fetch.
const (
	doubtPatience = time.Second
	manyDoubts    = 256
)

// wantedSchema returns the version to fetch next, or "". Unless it is pressing, the fetch can wait for more doubts.
func (f *feed) wantedSchema() (version string, pressing bool) {
	// The version that fails may do so for good. And to ask whether there is a schema is too cheap to wait with.
	if f.screen.schemasAway || slices.Contains(f.screen.doubtedBy, registry.Presence) {
		for _, version := range f.screen.doubtedBy {
			f.schemas.cache.Want(version)
		}
	}
	if version = f.schemas.cache.Wanted(); version != "" || len(f.screen.doubted) == 0 {
		return version, true
	}
	return subscription.UnnamedVersion, len(f.screen.doubted) >= manyDoubts || f.screen.isFull()
}

func awaitMoreDoubts(ctx context.Context, hurry <-chan struct{}) {
	select {
	case <-time.After(doubtPatience):
	case <-hurry:
	case <-ctx.Done():
	}
}

func (s *screen) doubt(c *candidate) {
	if s.doubted = append(s.doubted, *c); !slices.Contains(s.doubtedBy, c.presumed) {
		s.doubtedBy = append(s.doubtedBy, c.presumed)
	}
	s.tally(c, +1)
}

// judgeDoubted puts them at the head of the line, judged by the latest copy.
func (s *screen) judgeDoubted(now time.Time) {
	if len(s.doubted) == 0 {
		return
	}
	for i := range s.doubted {
		s.tally(&s.doubted[i], -1)
		s.judge(&s.doubted[i], now)
		s.tally(&s.doubted[i], +1)
	}
	s.line, s.doubted, s.doubtedBy = append(s.doubted, s.line...), nil, nil
}
