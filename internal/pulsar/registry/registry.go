// Package registry gets a topic's schemas, for the client and the commands.
package registry

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// Copy is the outcome of one fetch.
type Copy struct {
	// Err says why there is no schema. Unless it is Lasting, another fetch may do better.
	Err     error
	Lasting bool

	version string
	began   time.Time
	schema  *subscription.Schema
	size    int
	exists  bool // the registry has a schema, or has had one
	// mayBeThere is for [Presence]: it takes the schema itself to judge by.
	mayBeThere bool
}

// Presence is fetched like a version, and says only whether the topic has a schema. It needs no
// admin API and no permission, so it is all that the messages of a JMS producer cost where there is none.
const Presence = "presence"

const (
	latest = -1
	// ownerPatience is how long [Presence] waits to learn whether the topic is a shadow.
	ownerPatience = 500 * time.Millisecond
)

// Source is where the schemas of one topic or partition come from. It is not for concurrent use.
type Source struct {
	Topic string
	// Admin may be nil. Then, and once it has given one, Client fetches them over the binary protocol.
	Admin  *admin.Client
	Client pulsar.Client
	// KeepsOwner is for a source that ends with its topic, and so asks only once whether that is a shadow.
	KeepsOwner bool

	line       asker // nil until it is first needed
	history    history
	owner      string // the topic under which the registry has them
	ownerAsked time.Time
	ownerTried time.Time // for Presence
	lacksOne   bool
	isGranted  bool // the admin API has given a schema
}

type asker func(ctx context.Context, client pulsar.Client, topic, owner string, number int64) (version, error)

// version is one version of a schema, as the registry stores it.
type version struct {
	payload.Schema
	number int64
	fault  error // why it will not compile
}

// Fetch gets and compiles the version that a message names, with those before it.
func (s *Source) Fetch(ctx context.Context, name string) Copy {
	c := Copy{version: name, began: time.Now(), Lasting: true}
	switch name {
	case Presence:
		s.fetchPresence(ctx, &c)
	case subscription.UnnamedVersion:
		s.fetchLatest(ctx, &c)
	default:
		var number int64
		if number, c.Err = Number(name); c.Err != nil {
			break
		}
		found, err := s.get(ctx, number)
		s.take(ctx, &c, "version "+strconv.FormatInt(number, 10)+" of the schema", found, err)
	}
	return c
}

// LacksOne reports whether the topic had no schema when last asked. To ask again then costs the admin API nothing.
func (s *Source) LacksOne() bool { return s.lacksOne }

// Read gets the version that a message names, as it is defined. It is the latest for one that names none.
// With an error, lasting says that another try would do no better.
func (s *Source) Read(ctx context.Context, name string) (schema payload.Schema, number int64, lasting bool, err error) {
	if number = latest; name != subscription.UnnamedVersion {
		if number, err = Number(name); err != nil {
			return schema, 0, true, err
		}
	}
	found, err := s.get(ctx, number)
	lasting = err == nil || isLasting(err) || errors.Is(err, subscription.ErrSchemaDeleted)
	return found.Schema, found.number, lasting, cmp.Or(err, found.fault)
}

// Number reads the version that a message names.
func Number(name string) (int64, error) {
	if len(name) < 8 || name[0] >= 0x80 {
		return 0, errors.New("the message's schema version is malformed")
	}
	return int64(binary.BigEndian.Uint64([]byte(name))), nil
}

func (s *Source) learnOwner(ctx context.Context) error {
	if s.Admin == nil || s.KeepsOwner && !s.ownerAsked.IsZero() || time.Since(s.ownerAsked) <= maxAge { // no longer, since a topic can be made again under its name
		return nil
	}
	owner, err := s.Admin.SchemaOwner(ctx, jms.WithoutPartition(s.Topic))
	if err == nil {
		s.owner, s.ownerAsked = jms.WithoutPartition(owner), time.Now()
	}
	return err
}

func (s *Source) get(ctx context.Context, number int64) (version, error) {
	if err := s.learnOwner(ctx); err != nil {
		return version{}, err
	}
	if s.Admin == nil || s.isGranted {
		if v, err := s.ask(ctx, number); s.Admin == nil || !errors.Is(err, errNoCall) {
			return v, err
		}
	}
	spelt := ""
	if number != latest {
		spelt = strconv.FormatInt(number, 10)
	}
	found, err := s.Admin.Schema(ctx, s.owner, spelt)
	if s.isGranted = err == nil; err != nil {
		return version{}, err
	}
	v := version{number: max(number, found.Version)}
	v.Schema, v.fault = payload.SchemaFromAdmin(found.Type, found.Data, found.Properties)
	return v, nil
}

// ask is get over the binary protocol, where a tombstone gives [subscription.ErrSchemaDeleted].
func (s *Source) ask(ctx context.Context, number int64) (version, error) {
	if s.line == nil {
		s.line = new(line).get
	}
	return s.line(ctx, s.Client, s.Topic, cmp.Or(s.owner, jms.WithoutPartition(s.Topic)), number)
}

// IsMissing reports whether an error says that there is no such schema.
func IsMissing(err error) bool {
	return errors.Is(err, subscription.ErrSchemaDeleted) || statusOf(err) == http.StatusNotFound
}

// noteLack completes the copy if err says that the topic has no schema.
func (s *Source) noteLack(c *Copy, err error) bool {
	deleted := errors.Is(err, subscription.ErrSchemaDeleted)
	if deleted {
		c.Err, c.exists = subscription.ErrSchemaDeleted, true
	}
	s.lacksOne = IsMissing(err)
	return s.lacksOne
}

func (s *Source) fetchPresence(ctx context.Context, c *Copy) {
	if s.owner == "" && time.Since(s.ownerTried) > maxAge {
		briefly, cancel := context.WithTimeout(ctx, ownerPatience)
		if s.ownerTried = time.Now(); isLasting(s.learnOwner(briefly)) {
			s.owner = jms.WithoutPartition(s.Topic)
		}
		cancel()
	}
	switch _, err := s.ask(ctx, latest); {
	case s.noteLack(c, err):
	case err == nil || statusOf(err) != 0:
		c.exists, c.mayBeThere = err == nil, true
	default:
		c.Err, c.Lasting = fmt.Errorf("the topic's schema: %w", err), false
	}
}

func (s *Source) fetchLatest(ctx context.Context, c *Copy) {
	const name = "the topic's schema"
	if err := s.learnOwner(ctx); err != nil {
		s.take(ctx, c, name, version{}, err)
		return
	}
	if s.Admin != nil && s.lacksOne {
		if _, err := s.ask(ctx, latest); s.noteLack(c, err) {
			return
		}
	}
	found, err := s.get(ctx, latest)
	if s.Admin != nil && !s.isGranted && isLasting(err) {
		err = s.explain(ctx, err)
	}
	switch {
	case s.noteLack(c, err):
	case err == nil && found.number > 0 && found.Type != "JSON": // which alone describes itself
		c.Err, c.exists = errors.New(name+": it has several versions, and the message names none"), true
	default:
		s.take(ctx, c, name, found, err)
	}
}

// explain looks behind the admin API's refusal. That gives 404 for a deleted schema too, and 403 even where there is none.
func (s *Source) explain(ctx context.Context, refused error) error {
	isMissing := statusOf(refused) == http.StatusNotFound
	if isMissing { // since Pulsar 4.0 it lists what is stored
		var stored struct{ Info any }
		_, name, _ := strings.Cut(admin.TopicPath(s.owner)[1:], "/")
		switch err := s.Admin.Call(ctx, http.MethodGet, "/schemas/"+name+"/metadata", nil, &stored); {
		case statusOf(err) != 0:
		case err == nil && stored.Info != nil:
			return subscription.ErrSchemaDeleted
		default:
			return cmp.Or(err, refused)
		}
	}
	switch _, err := s.ask(ctx, latest); {
	case errors.Is(err, errNoCall):
		return refused
	case err == nil && isMissing:
		return errors.New("it is only just being registered")
	case err == nil:
		return refused
	default:
		return err
	}
}

func (s *Source) take(ctx context.Context, c *Copy, name string, found version, err error) {
	if errors.Is(err, subscription.ErrSchemaDeleted) { // of a version that a message names, which then cannot be read
		err = &refusal{http.StatusNotFound, "it has been deleted"}
	}
	if err == nil {
		c.size, c.exists = len(found.Data), true
		if c.schema, err = s.history.compile(found); err != nil {
			c.Err = fmt.Errorf("%s: %w", name, err)
			return
		}
		err = s.addEarlier(ctx, c, found.number)
	}
	if err != nil {
		c.schema, c.Err, c.Lasting = nil, fmt.Errorf("%s: %w", name, err), isLasting(err)
	}
}

// statusOf gives 0 unless a broker has refused.
func statusOf(err error) int {
	if refused, ok := errors.AsType[*admin.StatusError](err); ok {
		return refused.Status
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused.status
	}
	return 0
}

func isLasting(err error) bool {
	switch statusOf(err) {
	case 0, http.StatusRequestTimeout, http.StatusPreconditionFailed, http.StatusTooManyRequests:
		return false
	}
	return statusOf(err) < http.StatusInternalServerError
}

// OnDemand supplies one topic's schemas to a caller that can wait. A fetch that fails is not repeated.
func OnDemand(fetch func(version string) Copy) subscription.Schemas { return &onDemand{fetch: fetch} }

type onDemand struct {
	fetch  func(version string) Copy
	copies copyCache
}

func (o *onDemand) Schema(version []byte) (*subscription.Schema, error) {
	kept := o.copies.versions[string(version)]
	if kept == nil {
		kept = o.copies.put(o.fetch(string(version)))
	}
	return o.copies.answer(kept)
}
