package registry

import (
	"context"
	"errors"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// Waiting supplies a live topic's schemas to a caller that waits for each fetch. It is not for concurrent use.
type Waiting struct {
	Source Source
	Cache  Cache
}

// Refresh fetches a version. After an error, another try may do better.
func (w *Waiting) Refresh(ctx context.Context, version string) error {
	if fetched := w.Source.Fetch(ctx, version); !w.Cache.Add(fetched) {
		return fetched.Err
	}
	return nil
}

// For gives the schemas of one message, valid until the next call. Its own version is among them.
func (w *Waiting) For(ctx context.Context, m *subscription.Message, arrived time.Time) (subscription.Schemas, error) {
	schemas := w.Cache.For(m.ProducerName, m.Properties, arrived)
	for {
		if _, err := schemas.Schema(m.SchemaVersion); !errors.Is(err, subscription.ErrSchemaPending) {
			return schemas, nil
		}
		if err := w.Refresh(ctx, w.Cache.Awaited()); err != nil {
			return nil, err
		}
	}
}
