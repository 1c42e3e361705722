package registry

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

const (
	maxVersions  = 256
	maxBytes     = 8 << 20
	maxProducers = 4096 // for each version
	// maxAge bounds how long a producer that keeps its name is judged by a schema that was replaced.
	maxAge = time.Minute
	// presenceAge is when to ask again whether the topic has a schema, while messages need to know.
	presenceAge = time.Second
	// maxFailing is how long a broker may answer a version with an internal error, as for a lost ledger, before its messages go on without it.
	maxFailing = time.Minute
)

// copyCache holds copies within its bounds, and always the latest.
type copyCache struct {
	versions map[string]*cachedCopy
	bytes    int
	// hadSchema outlasts a forced deletion, which leaves no trace in the registry.
	hadSchema bool
}

type cachedCopy struct {
	Copy
	producers map[string]struct{} // those known to mean this copy
}

func (s *copyCache) put(c Copy) *cachedCopy {
	kept := &cachedCopy{Copy: c, producers: map[string]struct{}{}}
	if earlier := s.versions[c.version]; earlier != nil {
		kept.producers = earlier.producers
		s.remove(earlier)
	}
	for _, other := range s.versions {
		if len(s.versions) < maxVersions && s.bytes+c.size <= maxBytes {
			break
		}
		s.remove(other)
	}
	s.hadSchema = s.hadSchema || c.exists || c.version != subscription.UnnamedVersion && c.version != Presence
	if s.versions == nil {
		s.versions = map[string]*cachedCopy{}
	}
	s.versions[c.version], s.bytes = kept, s.bytes+c.size
	return kept
}

func (s *copyCache) answer(kept *cachedCopy) (*subscription.Schema, error) {
	if s.hadSchema && !kept.exists && kept.Err == nil {
		return nil, subscription.ErrSchemaDeleted
	}
	return kept.schema, kept.Err
}

func (s *copyCache) remove(kept *cachedCopy) {
	delete(s.versions, kept.version)
	s.bytes -= kept.size
}

// Cache supplies one topic's schemas to a consumer, and never waits: it says which to [Source.Fetch].
// The zero Cache is ready. It is not for concurrent use.
//
// A deleted schema's version number can be given to another, which a producer learns when it connects.
// So a producer's first message is judged only by a copy asked for since that message arrived.
type Cache struct {
	// OnFault, if set, hears of each message whose schema cannot be had for good.
	OnFault func(error)

	copies   copyCache
	wanted   []string             // in turn, so that one that keeps failing starves no other
	failing  map[string]time.Time // since when, by version
	producer string
	arrived  time.Time
	fromJMS  bool
	presumed string
	awaited  string
}

// For returns the schemas for one message, valid until the next call.
func (c *Cache) For(producer string, properties map[string]string, arrived time.Time) subscription.Schemas {
	_, c.fromJMS = properties[jms.MessageType]
	c.producer, c.arrived, c.presumed = producer, arrived, ""
	return c
}

// Schema is for the message last given to [Cache.For].
func (c *Cache) Schema(version []byte) (*subscription.Schema, error) {
	isUnnamed := string(version) == subscription.UnnamedVersion
	if isUnnamed && c.fromJMS {
		// Such a producer has no schema of its own, so it need not be known, and any copy will do for a match.
		kept := c.copies.versions[Presence]
		if kept == nil || c.arrived.Sub(kept.began) > presenceAge {
			c.Want(Presence)
		}
		if kept == nil {
			c.awaited = Presence
			return nil, subscription.ErrSchemaPending
		}
		if !kept.mayBeThere {
			c.presume(kept)
			return c.copies.answer(kept)
		}
	}
	kept := c.copies.versions[string(version)]
	vouches := kept != nil && c.arrived.Sub(kept.began) <= maxAge && kept.vouchesFor(c.producer, c.arrived)
	if !vouches || c.arrived.Sub(kept.began) > maxAge/2 { // early, so that a message seldom waits
		c.Want(string(version))
	}
	if !vouches {
		c.awaited = string(version)
		return nil, subscription.ErrSchemaPending
	}
	schema, err := c.copies.answer(kept)
	if err != nil && c.OnFault != nil {
		c.OnFault(err)
	}
	if isUnnamed && (err == nil || errors.Is(err, subscription.ErrSchemaDeleted)) {
		c.presume(kept)
	}
	return schema, err
}

// FetchedAt tells a version's copies apart.
func (c *Cache) FetchedAt(version []byte) (began time.Time) {
	if kept := c.copies.versions[string(version)]; kept != nil {
		began = kept.began
	}
	return began
}

// Awaited gives the version for want of which [Cache.Schema] last said that a schema is pending.
func (c *Cache) Awaited() string { return c.awaited }

func (c *Cache) presume(kept *cachedCopy) {
	if kept.began.Before(c.arrived) {
		c.presumed = kept.version
	}
}

// Presumed gives "", unless a [Cache] has just answered, for a message that names no version, from a copy
// older than the message. The topic's schema may have changed since, so do not drop it yet:
// add a new copy of the version that this gives, and judge it again.
func Presumed(schemas subscription.Schemas) string {
	if cache, ok := schemas.(*Cache); ok {
		return cache.presumed
	}
	return ""
}

func (s *cachedCopy) vouchesFor(producer string, arrived time.Time) bool {
	if _, known := s.producers[producer]; known {
		return true
	}
	if s.began.Before(arrived) {
		return false
	}
	if len(s.producers) >= maxProducers {
		clear(s.producers)
	}
	s.producers[producer] = struct{}{}
	return true
}

// Want gives a version a turn to be fetched.
func (c *Cache) Want(version string) {
	if len(c.wanted) < maxVersions && !slices.Contains(c.wanted, version) {
		c.wanted = append(c.wanted, strings.Clone(version))
	}
}

// Wanted returns the version to fetch next, or "".
func (c *Cache) Wanted() string {
	if len(c.wanted) == 0 {
		return ""
	}
	return c.wanted[0]
}

// Add takes the wanted version, and reports whether the fetch settled it. Then judge again whatever waits.
func (c *Cache) Add(fetched Copy) bool {
	c.wanted = slices.DeleteFunc(c.wanted, func(version string) bool { return version == fetched.version })
	if !c.hasLasted(fetched) && !fetched.Lasting {
		c.Want(fetched.version)
		return false
	}
	c.copies.put(fetched)
	return true
}

// hasLasted stays true for as long as the version keeps failing so.
func (c *Cache) hasLasted(fetched Copy) bool {
	if statusOf(fetched.Err) != http.StatusInternalServerError {
		delete(c.failing, fetched.version)
		return false
	}
	since, known := c.failing[fetched.version]
	if !known && len(c.failing) < maxVersions {
		if c.failing == nil {
			c.failing = map[string]time.Time{}
		}
		c.failing[fetched.version] = fetched.began
	}
	return known && fetched.began.Sub(since) >= maxFailing
}
