// Package client is a JMS-style client for Apache Pulsar. It writes and reads
// messages as Starlight for JMS does, and asks the broker's filterd plugin to
// send only what a consumer selects.
//
// It checks every message again with the broker's own rules, so an application
// gets the same messages whether or not the plugin is there. On queues and
// durable subscriptions delivery is at least once, in a [Transacted] session
// too: what is not acknowledged comes again.
package client

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
	"github.com/google/uuid"

	"github.com/pulsar-filter/pulsar-filter/internal/access"
	"github.com/pulsar-filter/pulsar-filter/internal/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/keeper"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// ErrClosed is returned by whatever has been closed, or whose session or connection has.
var ErrClosed = errors.New("client: closed")

// Connection is a connection to a Pulsar cluster. It is safe for concurrent use.
type Connection struct {
	config      Config
	id          string // what noLocal compares
	pulsar      pulsar.Client
	admin       admin.Client
	keeper      keeper.Keeper
	models      *subscription.Models // nil without Config.ModelsDirectory
	sessions    owner
	temporaries temporaries
	lastTime    atomic.Pointer[speltTime]
	brokerFacts atomic.Pointer[brokerFacts]
	refusals    refusals
}

// Connect checks the configuration, and logs in if that has OAuth 2. The broker is first reached by a producer or a consumer.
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
	credentials := access.Settings{Token: config.Token, TokenFile: config.TokenFile, OAuth2: access.OAuth2(config.OAuth2), TLS: access.TLS(config.TLS)}
	options, err := credentials.ClientOptions(config.ServiceURL)
	if err != nil {
		return nil, fmt.Errorf("client: %w", err)
	}
	if c.hasAdmin() {
		if c.admin, err = credentials.Admin(config.AdminURL); err != nil {
			return nil, fmt.Errorf("client: Config.AdminURL: %w", err)
		}
		c.keeper.Admin = &c.admin
	}
	options.Logger = log.NewLoggerWithSlog(slog.New(libraryLog{next: config.Logger.Handler(), refusals: &c.refusals}))
	options.OperationTimeout, options.ListenerName = config.OperationTimeout, config.ListenerName
	if config.ModelsDirectory != "" {
		if c.models, err = subscription.OpenModels(config.ModelsDirectory, config.Logger); err != nil {
			return nil, fmt.Errorf("client: Config.ModelsDirectory: %w", err)
		}
	}
	if c.pulsar, err = intact.NewClient(options); err != nil {
		c.models.Close()
		if errors.Is(err, access.ErrLogin) {
			return nil, fmt.Errorf("client: Config.OAuth2: %w", err)
		}
		return nil, fmt.Errorf("client: Config.ServiceURL: %w", err)
	}
	c.keeper.Library, c.keeper.Log, c.keeper.Period = c.pulsar, config.Logger, config.DiscoveryPeriod
	return c, nil
}

// Close closes the connection's sessions, deletes its temporary destinations, and closes the connection.
func (c *Connection) Close() error {
	first, err := c.sessions.closeAll()
	if first {
		c.dropTemporaries()
		c.pulsar.Close()
		c.models.Close()
		if c.hasAdmin() {
			c.admin.HTTP.CloseIdleConnections()
		}
	}
	return err
}
