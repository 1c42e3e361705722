// Package client is a JMS-style client for Apache Pulsar. It writes and reads
// messages as Starlight for JMS does, and asks the broker's filterd plugin to
// send only what a consumer selects.
//
// It checks every message again with the broker's own rules, so an application
// gets the same messages whether or not the plugin is there. On queues and
// durable subscriptions delivery is at least once: what is not acknowledged comes again.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/google/uuid"

	"github.com/pulsar-filter/pulsar-filter/internal/admin"
)

// ErrClosed is returned by whatever has been closed, or whose session or connection has.
var ErrClosed = errors.New("client: closed")

// Config configures a [Connection].
type Config struct {
	// ServiceURL is the broker's binary address, such as pulsar://localhost:6650. It is required.
	ServiceURL string

	// AdminURL is the broker's web address, such as http://localhost:8080. Queues and
	// named subscriptions need it, to be created and to have their selector read.
	AdminURL string

	// ClientID goes in front of the names of durable and shared subscriptions.
	// A durable one that is not shared needs it. Starlight: jms.clientId.
	ClientID string

	// Namespace holds destinations that are not named in full. The default is
	// public/default. Starlight: jms.systemNamespace.
	Namespace string

	// UseServerSideFiltering sends each consumer's selector and noLocal to the broker,
	// which then holds back what does not match or has expired. A selector stored on
	// the subscription applies either way. Starlight: jms.useServerSideFiltering.
	UseServerSideFiltering bool

	// EnableClientSideEmulation allows a selector or noLocal on a shared topic
	// subscription without the broker's help. Each miss then travels and is handed
	// back, again and again if no consumer wants it. Starlight: jms.enableClientSideEmulation.
	EnableClientSideEmulation bool

	// SelectorRefresh is how long a downloaded subscription selector may let messages
	// through. A miss never relies on an old copy. The default is 5 seconds.
	// Starlight: jms.refreshServerSideFiltersPeriod.
	SelectorRefresh time.Duration

	// RedeliveryDelay is how long a message that was handed back waits. The default is 1 second.
	RedeliveryDelay time.Duration

	// Logger gets this package's and the Pulsar library's messages. The default
	// writes warnings and errors to standard error.
	Logger *slog.Logger
}

// Connection is a connection to a Pulsar cluster. It is safe for concurrent use.
type Connection struct {
	config   Config
	id       string // what noLocal compares
	pulsar   pulsar.Client
	admin    admin.Client
	sessions owner
}

// Connect checks the configuration. The broker is first reached by a producer or a consumer.
func Connect(config Config) (*Connection, error) {
	if config.ServiceURL == "" {
		return nil, errors.New("client: Config.ServiceURL is required, such as pulsar://localhost:6650")
	}
	if config.SelectorRefresh < 0 || config.RedeliveryDelay < 0 {
		return nil, errors.New("client: Config.SelectorRefresh and RedeliveryDelay cannot be negative")
	}
	config.Namespace = cmp.Or(config.Namespace, "public/default")
	config.SelectorRefresh = cmp.Or(config.SelectorRefresh, 5*time.Second)
	config.RedeliveryDelay = cmp.Or(config.RedeliveryDelay, time.Second)
	if config.Logger == nil {
		config.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	library, err := pulsar.NewClient(pulsar.ClientOptions{URL: config.ServiceURL, Logger: log.NewLoggerWithSlog(config.Logger)})
	if err != nil {
		return nil, fmt.Errorf("client: Config.ServiceURL: %w", err)
	}
	c := &Connection{config: config, id: uuid.NewString(), pulsar: library, admin: admin.Client{URL: config.AdminURL}}
	if config.ClientID != "" {
		c.id = config.ClientID + "_" + c.id
	}
	return c, nil
}

// Close closes the connection's sessions, and then the connection.
func (c *Connection) Close() error {
	first, err := c.sessions.closeAll()
	if first {
		c.pulsar.Close()
	}
	return err
}

func (c *Connection) requireAdmin(purpose string) error {
	if c.config.AdminURL == "" {
		return fmt.Errorf("client: set Config.AdminURL, such as http://localhost:8080, to %s", purpose)
	}
	return nil
}
