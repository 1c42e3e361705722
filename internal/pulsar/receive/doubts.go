package receive

import (
	"context"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// A message that names no schema version is dropped only by a copy of the topic's schema that was asked
// for after it arrived. Until then it is doubted. It holds up nothing, so many can wait for one fetch.
const (
	doubtPatience = time.Second
	manyDoubts    = 256
)

// wantedSchema returns the version to fetch next, or "". Unless it is pressing, the fetch can wait for more doubts.
func (p *partition) wantedSchema() (version string, pressing bool) {
	// The version that fails may do so for good. And to ask whether there is a schema is too cheap to wait with.
	if p.filter.schemasAway || slices.Contains(p.filter.doubtedBy, registry.Presence) {
		for _, version := range p.filter.doubtedBy {
			p.schemas.cache.Want(version)
		}
	}
	if version = p.schemas.cache.Wanted(); version != "" || len(p.filter.doubted) == 0 {
		return version, true
	}
	return subscription.UnnamedVersion, len(p.filter.doubted) >= manyDoubts || p.filter.isFull()
}

func awaitMoreDoubts(ctx context.Context, hurry <-chan struct{}) {
	select {
	case <-time.After(doubtPatience):
	case <-hurry:
	case <-ctx.Done():
	}
}

func (f *localFilter) doubt(c *candidate) {
	if f.doubted = append(f.doubted, *c); !slices.Contains(f.doubtedBy, c.presumed) {
		f.doubtedBy = append(f.doubtedBy, c.presumed)
	}
	f.tally(c, +1)
}

// judgeDoubted puts them at the head of the line, judged by the latest copy.
func (f *localFilter) judgeDoubted(now time.Time) {
	if len(f.doubted) == 0 {
		return
	}
	for i := range f.doubted {
		f.tally(&f.doubted[i], -1)
		f.judge(&f.doubted[i], now)
		f.tally(&f.doubted[i], +1)
	}
	f.line, f.doubted, f.doubtedBy = append(f.doubted, f.line...), nil, nil
}
