// Package client is a JMS-style client for Apache Pulsar. It writes and reads
// messages as Starlight for JMS does, and asks the broker's filterd plugin to
// send only what a consumer selects.
//
// It checks every message again with the broker's own rules, so an application
// gets the same messages whether or not the plugin is there. On queues and durable
// subscriptions delivery is at least once: what is not acknowledged comes again.
// A [Transacted] session's commit is atomic on a broker with transactions.
//
// A message that a selector cannot decide is delivered, as when its schema may not be read.
// While a schema is slow to come, later matches can overtake the message that needs it.
package client

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/keeper"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/receive"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// ErrClosed is returned by whatever has been closed, or whose session or connection has.
var ErrClosed = receive.ErrClosed

// Connection is a connection to a Pulsar cluster. It is safe for concurrent use.
type Connection struct {
	config       Config
	id           string // what noLocal compares
	cluster      *connection.Connection
	keeper       keeper.Keeper
	models       *subscription.Models // nil without Config.ModelsDirectory
	sessions     owner
	temporaries  temporaries
	lastTime     atomic.Pointer[speltTime]
	coordinators coordinators
	schemas      payloadSchemas
}

var settingNames = connection.Names{
	ServiceURL: "Config.ServiceURL", AdminURL: "Config.AdminURL", NoAdmin: "Config.NoAdmin", Log: "Config.Logger",
	Token: "Config.Token or TokenFile", OAuth2: "Config.OAuth2", TrustFile: "Config.TLS.TrustFile",
}

// Connect checks the configuration, and logs in if that has OAuth 2. The broker is first reached by a producer or a consumer.
// It fails on a release of pulsar-client-go whose internals differ from those of v0.21.
func Connect(config Config) (*Connection, error) {
	config, err := config.completed()
	if err != nil {
		return nil, err
	}
	for _, caveat := range config.caveats {
		config.Logger.Warn(caveat)
	}
	c := &Connection{config: config, id: uuid.NewString()}
	if config.ClientID != "" {
		c.id = config.ClientID + "_" + c.id
	}
	if c.cluster, err = connection.Open(config.ofCluster()); err != nil {
		return nil, own(err)
	}
	if config.ModelsDirectory != "" {
		if c.models, err = subscription.OpenModels(config.ModelsDirectory, config.Logger); err != nil {
			c.cluster.Close()
			return nil, fmt.Errorf("client: Config.ModelsDirectory: %w", err)
		}
	}
	c.keeper.Admin, c.keeper.Library, c.keeper.Log, c.keeper.Period = c.cluster.Admin, c.cluster.Library, config.Logger, config.DiscoveryPeriod
	return c, nil
}

func (c Config) ofCluster() connection.Settings {
	return connection.Settings{
		ServiceURL: c.ServiceURL, AdminURL: c.AdminURL, ListenerName: c.ListenerName, NoAdmin: c.NoAdmin, Log: c.Logger, Names: settingNames,
		Credentials:      access.Settings{Token: c.Token, TokenFile: c.TokenFile, OAuth2: access.OAuth2(c.OAuth2), TLS: access.TLS(c.TLS)},
		OperationTimeout: c.OperationTimeout, StartupTimeout: c.StartupTimeout, DiscoveryPeriod: c.DiscoveryPeriod,
	}
}

// Close closes the connection's sessions, deletes its temporary destinations, and closes the connection.
func (c *Connection) Close() error {
	first, err := c.sessions.closeAll()
	if first {
		c.dropTemporaries()
		c.cluster.Close()
		c.models.Close()
	}
	return err
}

func (c *Connection) hasAdmin() bool { return c.cluster.Admin != nil }

func (c *Connection) administer(ctx context.Context, purpose string, call func() error) error {
	return own(c.cluster.Administer(ctx, purpose, call))
}

// own names this package in an error from an internal one.
func own(err error) error {
	if err == nil || strings.HasPrefix(err.Error(), "client: ") {
		return err
	}
	return fmt.Errorf("client: %w", err)
}
