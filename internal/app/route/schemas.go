package route

import (
	"context"
	"fmt"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

const maxDefinitions = 1024

// schemas supplies a source's schemas: compiled for the rules, and as defined for the topics that messages go to.
// It fetches them while the route waits, so that no message overtakes another. One goroutine uses it.
type schemas struct {
	registry.Waiting
	definitions map[string]definition // of the copies in the cache
}

type definition struct {
	schema    *target.Schema
	err       error
	fetchedAt time.Time // of the copy
}

// refresh fetches a version. An error is a [pendingError].
func (s *schemas) refresh(ctx context.Context, version string) error {
	if err := s.Refresh(ctx, version); err != nil {
		return pendingError{err.Error()}
	}
	return nil
}

// definitionOf gives nil for a message that was written with no schema. Only a [pendingError] may pass.
func (s *schemas) definitionOf(ctx context.Context, m *subscription.Message, arrived time.Time) (*target.Schema, error) {
	// Rules read every message under the topic's schema, but a copy claims one only if its producer may have
	// used it: pulsar-client-go names it only in batches, and JMS producers use none.
	version := m.SchemaVersion
	if _, fromJMS := m.Properties[jms.MessageType]; string(version) == subscription.UnnamedVersion && (fromJMS || m.BatchSize > 1) {
		return nil, nil
	}
	if _, err := s.For(ctx, m, arrived); err != nil {
		return nil, pendingError{err.Error()}
	}
	d, known := s.definitions[string(version)]
	if fetchedAt := s.Cache.FetchedAt(version); !known || !d.fetchedAt.Equal(fetchedAt) {
		if d.schema, d.err = fetchDefinition(ctx, &s.Source, string(version)); isPending(d.err) {
			return nil, d.err
		}
		d.fetchedAt = fetchedAt
		if s.definitions == nil || len(s.definitions) >= maxDefinitions {
			s.definitions = map[string]definition{}
		}
		s.definitions[string(version)] = d
	}
	return d.schema, d.err
}

// fetchDefinition takes a message that names no version as selectors do: to have the latest, if no other can be meant.
func fetchDefinition(ctx context.Context, from *registry.Source, version string) (*target.Schema, error) {
	switch found, number, lasting, err := from.Read(ctx, version); {
	case !lasting:
		return nil, pendingError{"the schema cannot be fetched: " + err.Error()}
	case version == subscription.UnnamedVersion && (err != nil || number > 0 && found.Type != "JSON"):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("its schema cannot be had: %w", err)
	default:
		return target.NewSchema(found)
	}
}
