// Package registry gets a topic's schemas through the admin API, for the client and the commands.
package registry

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/subscription"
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
}

// Fetch gets and compiles the version that a message of the topic or partition names.
func Fetch(ctx context.Context, client admin.Client, topic, version string) Copy {
	c := Copy{version: version, began: time.Now(), Lasting: true}
	number, name := "", "the topic's schema"
	if version != subscription.UnnamedVersion {
		if len(version) < 8 {
			c.Err = errors.New("the message's schema version is malformed")
			return c
		}
		number = strconv.FormatUint(binary.BigEndian.Uint64([]byte(version)), 10)
		name = "version " + number + " of the schema"
	}
	found, err := client.Schema(ctx, jms.WithoutPartition(topic), number)
	switch {
	case number == "" && admin.HasStatus(err, http.StatusNotFound): // the topic has none
		return c
	case err != nil:
		c.Lasting = isLasting(err)
	case number == "" && found.Version > 0 && found.Type != "JSON": // which alone describes itself
		err = errors.New("it has several versions, and the message names none")
	default:
		c.size = len(found.Data)
		c.schema, err = compile(found)
	}
	if err != nil {
		c.Err = fmt.Errorf("%s: %w", name, err)
	}
	return c
}

func compile(found admin.Schema) (*subscription.Schema, error) {
	stored, err := payload.SchemaFromAdmin(found.Type, found.Data, found.Properties)
	if err != nil {
		return nil, err
	}
	return subscription.NewSchema(stored.Type, stored.Data, stored.Properties)
}

func isLasting(err error) bool {
	refusal, refused := errors.AsType[*admin.StatusError](err)
	if !refused {
		return false
	}
	switch refusal.Status {
	case http.StatusRequestTimeout, http.StatusPreconditionFailed, http.StatusTooManyRequests:
		return false
	}
	return refusal.Status < http.StatusInternalServerError
}

// OnDemand supplies one topic's schemas to a caller that can wait. A fetch that fails is not repeated.
func OnDemand(fetch func(version string) Copy) subscription.Schemas { return &onDemand{fetch: fetch} }

type onDemand struct {
	fetch  func(version string) Copy
	copies shelf
}

func (o *onDemand) Schema(version []byte) (*subscription.Schema, error) {
	kept := o.copies.versions[string(version)]
	if kept == nil {
		kept = o.copies.put(o.fetch(string(version)))
	}
	return kept.schema, kept.Err
}
