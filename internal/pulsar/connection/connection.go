// Package connection is what the client and the routes share of a connection to a cluster: the library's client,
// the admin API, the repeating of calls that may yet pass, and errors that name the setting to look at.
package connection

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

// Settings are as in the client's Config, with its defaults filled in.
type Settings struct {
	ServiceURL, AdminURL, ListenerName                string
	NoAdmin                                           bool
	Credentials                                       access.Settings
	OperationTimeout, StartupTimeout, DiscoveryPeriod time.Duration
	Log                                               *slog.Logger
	Names                                             Names
}

// Names are what the user calls the settings.
type Names struct {
	ServiceURL, AdminURL, Token, OAuth2, TrustFile, Log string
	NoAdmin                                             string // empty if there is no such setting
}

// Connection is safe for concurrent use.
type Connection struct {
	Settings
	Library pulsar.Client
	Admin   *admin.Client // nil without the admin API

	facts    atomic.Pointer[brokerFacts]
	refusals refusals
}

// Open reaches no broker yet.
func Open(s Settings) (*Connection, error) {
	c := &Connection{Settings: s}
	options, err := s.Credentials.ClientOptions(s.ServiceURL)
	if err != nil {
		return nil, err
	}
	if s.AdminURL != "" && !s.NoAdmin {
		client, err := s.Credentials.Admin(s.AdminURL)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Names.AdminURL, err)
		}
		c.Admin = &client
	}
	options.Logger = log.NewLoggerWithSlog(slog.New(libraryLog{next: s.Log.Handler(), refusals: &c.refusals}))
	options.OperationTimeout, options.ListenerName = s.OperationTimeout, s.ListenerName
	if c.Library, err = intact.NewClient(options); errors.Is(err, access.ErrLogin) {
		return nil, fmt.Errorf("%s: %w", s.Names.OAuth2, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Names.ServiceURL, err)
	}
	return c, nil
}

// Close ends all that was opened on it.
func (c *Connection) Close() {
	if c.Library.Close(); c.Admin != nil {
		c.Admin.HTTP.CloseIdleConnections()
	}
}

// Partitions lists those of some topics; one that has none stands for itself.
func (c *Connection) Partitions(ctx context.Context, topics ...string) (partitions []string, err error) {
	for _, topic := range topics {
		names, err := Reach(ctx, c, func() ([]string, error) { return c.Library.TopicPartitions(topic) }, nil)
		if err != nil {
			return nil, fmt.Errorf("look up %s: %w", topic, err)
		}
		partitions = append(partitions, names...)
	}
	slices.Sort(partitions)
	return slices.Compact(partitions), nil
}

// Create is [Reach] for a producer or a consumer. It closes one that opens too late.
func Create[T interface{ Close() }](ctx context.Context, c *Connection, create func() (T, error)) (T, error) {
	return Reach(ctx, c, create, T.Close)
}
