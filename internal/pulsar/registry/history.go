package registry

import (
	"bytes"
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// maxEarlier is how many versions before one are looked at for a name that it lacks.
// It must not be less than the plugin's, or a client would drop what the broker delivers.
const maxEarlier = 16

// history keeps the versions that were read of late, so that each fetch need not read the earlier ones again.
type history struct {
	versions map[int64]compiled
	since    time.Time
	bytes    int
}

type compiled struct {
	version
	schema *subscription.Schema
}

// compile forgets all others if this version is not the one that had its number: the schema was deleted meanwhile.
func (h *history) compile(v version) (*subscription.Schema, error) {
	known, isKnown := h.versions[v.number]
	isSame := isKnown && known.Type == v.Type && bytes.Equal(known.Data, v.Data) && maps.Equal(known.Properties, v.Properties)
	if isKnown && !isSame || time.Since(h.since) > maxAge || len(h.versions) >= maxVersions || h.bytes > maxBytes {
		*h = history{versions: map[int64]compiled{}, since: time.Now()}
	} else if isSame {
		return known.schema, known.fault
	}
	c := compiled{version: v}
	if c.fault == nil {
		c.schema, c.fault = subscription.NewSchema(v.Type, v.Data, v.Properties)
	}
	h.versions[v.number], h.bytes = c, h.bytes+len(v.Data)
	return c.schema, c.fault
}

// addEarlier fails only where another try may do better.
func (s *Source) addEarlier(ctx context.Context, c *Copy, number int64) error {
	if c.schema == nil || number == 0 {
		return nil
	}
	var earlier []*subscription.Schema
	for n := number - 1; n >= max(0, number-maxEarlier); n-- {
		if _, isKnown := s.history.versions[n]; !isKnown {
			switch found, err := s.get(ctx, n); {
			case err == nil:
				found.number = n
				_, _ = s.history.compile(found) // one that does not compile declares nothing, on the broker too
			case IsMissing(err):
			case isLasting(err), statusOf(err) == http.StatusInternalServerError: // as for a lost ledger
				c.schema = c.schema.WithUnknownEarlier()
				return nil
			default:
				return err
			}
		}
		known := s.history.versions[n]
		earlier, c.size = append(earlier, known.schema), c.size+len(known.Data)
	}
	c.schema = c.schema.WithEarlier(earlier...)
	return nil
}
