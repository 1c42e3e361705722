package client

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Config configures a [Connection]. Only ServiceURL is required.
type Config struct {
	// ServiceURL is the broker's binary address, such as pulsar://localhost:6650
	// or pulsar+ssl://localhost:6651. Starlight: brokerServiceUrl.
	ServiceURL string

	// AdminURL is the broker's web address, such as http://localhost:8080. Queues and named
	// subscriptions need it, to be created and to have their selector read. Starlight: webServiceUrl.
	AdminURL string

	// NoAdmin goes without the admin API. There is then no browser, regex: or Unsubscribe, and
	// temporary destinations are not deleted. A selector stored on a subscription is left to the
	// broker, so a batch with one match arrives whole. Starlight: jms.usePulsarAdmin=false.
	// On a named subscription, only the client applies a [Selector] that names a model.
	NoAdmin bool

	// Token, or the content of TokenFile at each use, authenticates both addresses.
	Token, TokenFile string

	// OAuth2 logs in with client credentials, in place of a token. Starlight: authPlugin and authParams.
	OAuth2 OAuth2

	// TLS applies to whichever of the addresses has it.
	TLS TLS

	// ClientID goes in front of the names of durable and shared subscriptions.
	// A durable one that is not shared needs it. Starlight: jms.clientId.
	ClientID string

	// Namespace holds destinations that are not named in full. The default is
	// public/default. Starlight: jms.systemNamespace.
	Namespace string

	// QueueSubscription is the subscription of a queue that names none. The
	// default is jms-queue. Starlight: jms.queueSubscriptionName.
	QueueSubscription string

	// NoQueueCreation keeps a producer from creating its queue's subscription. What is sent before
	// that exists lasts only as the namespace retains it. Starlight: jms.precreateQueueSubscription=false.
	NoQueueCreation bool

	// SubscriptionProperties are stored on each subscription that this connection creates, such as
	// jms.filtering=true with a jms.selector. A subscription that exists keeps its own, and a temporary destination gets none.
	SubscriptionProperties map[string]string

	// TopicSharing is how the consumers of a shared topic subscription divide its
	// messages, unless they say with [ShareBy]. Starlight: jms.topicSharedSubscriptionType.
	TopicSharing Sharing

	// SharedSimpleConsumers gives an unnamed topic consumer a shared subscription of its own, which
	// honours [DeliveryDelay]. Starlight: jms.useExclusiveSubscriptionsForSimpleConsumers=false.
	SharedSimpleConsumers bool

	// Dialect is that of a consumer's own selector, unless its subscription has the property filterd.dialect.
	// A subscription's selector is read as the broker's plugin reads it, and by Dialect where there is no plugin.
	Dialect selector.Dialect

	// PlainNamesAreProperties keeps selectors from looking for a plain name, such as total, in the payload; $.total
	// still does. It stores filterd.plainNames=properties on each subscription that this connection creates, and applies
	// to its consumers' own selectors. A subscription that has the property keeps it, and its consumers follow that.
	PlainNamesAreProperties bool

	// ModelsDirectory holds the models that selectors name. The client checks every message itself, so subscribing
	// fails if one is not there. While a file differs from the broker's, the broker's alone decides.
	// That holds for model_exists too, since the broker may have what the client lacks. If a model goes later, or a
	// selector comes to name one that is not there, messages wait unacknowledged. So they do while the daemon or its model is away.
	ModelsDirectory string

	// UseServerSideFiltering sends each consumer's selector and noLocal to the broker,
	// which then holds back what does not match or has expired. A selector stored on
	// the subscription applies either way. Starlight: jms.useServerSideFiltering.
	// A selector over the broker's maxConsumerMetadataSize still works, but may be applied only in the client.
	UseServerSideFiltering bool

	// EnableClientSideEmulation allows a selector or noLocal on a shared topic
	// subscription without the broker's help. Each miss then travels and is handed
	// back, again and again if no consumer wants it. Starlight: jms.enableClientSideEmulation.
	EnableClientSideEmulation bool

	// AcknowledgeRejectedMessages deletes what a consumer's selector or noLocal misses, even on
	// a queue where another consumer wants it. Starlight: jms.acknowledgeRejectedMessages.
	AcknowledgeRejectedMessages bool

	// PriorityMapping makes a message's priority pick its partition, and consumers take the most
	// urgent of what they have prefetched. Starlight: jms.enableJMSPriority and jms.priorityMapping.
	PriorityMapping PriorityMapping

	// EmulateTransactions keeps commits from the broker's transaction coordinator. They are then faster, and not
	// atomic, as they are anyway on a broker that has none. Starlight: jms.emulateTransactions.
	EmulateTransactions bool

	// CommitTimeout bounds an atomic commit. If the process dies in one, the consumers
	// of the topics that it has sent to wait for as long. The default is 30 seconds.
	CommitTimeout time.Duration

	// StickyTransactions sends a transaction's messages to one partition of each
	// topic, whatever their groups. Starlight: jms.transactionsStickyPartitions.
	StickyTransactions bool

	// ForceDeleteTemporary deletes a temporary destination even while a producer
	// or consumer is on it. Starlight: jms.forceDeleteTemporaryDestinations.
	ForceDeleteTemporary bool

	// ProducerDefaults and SubscribeDefaults apply before the options of each
	// call. Starlight: producerConfig and consumerConfig.
	ProducerDefaults  []ProducerOption
	SubscribeDefaults []SubscribeOption

	// SelectorRefresh is how long a downloaded subscription selector may let messages
	// through. A miss never relies on an old copy. The default is 5 seconds. With over 20
	// partitions, a selector that is narrowed on only some can take longer to be noticed.
	// Starlight: jms.refreshServerSideFiltersPeriod.
	SelectorRefresh time.Duration

	// RedeliveryDelay is how long a message that was handed back waits. The default is 1 second.
	RedeliveryDelay time.Duration

	// DiscoveryPeriod is how often producers and consumers look for new partitions,
	// and for new topics that a regex: matches. The default is 30 seconds.
	// A consumer reads each that it finds from its first message.
	DiscoveryPeriod time.Duration

	// OperationTimeout bounds a request to the broker, and how long one that the broker
	// cannot serve yet is tried again. The default is 30 seconds. Starlight: operationTimeoutMs.
	OperationTimeout time.Duration

	// StartupTimeout is how long to wait for an admin API that cannot be reached. The
	// default is not at all. Starlight: jms.waitForServerStartupTimeout.
	StartupTimeout time.Duration

	// ListenerName picks one of the broker's advertised listeners. Starlight: listenerName.
	ListenerName string

	// Logger gets this package's and the Pulsar library's messages. The default
	// writes warnings and errors to standard error.
	Logger *slog.Logger

	caveats []string // where a properties file asks for more than this client gives
}

// OAuth2 holds client credentials. A token is fetched when it is first needed, and again shortly before it expires.
type OAuth2 struct {
	KeyFile   string // a path, or a file: or data: URL, of JSON with client_id and client_secret
	IssuerURL string // if empty, the key file's issuer_url
	Audience  string
	Scope     string // separated by blanks
	TrustFile string // PEM file with the issuer's authority, if the system does not trust that
}

// TLS names PEM files. The zero value trusts the system's authorities, and checks the broker's name.
type TLS struct {
	TrustFile         string
	CertFile, KeyFile string // the client's; without a token they also authenticate
	AllowInsecure     bool   // accept any certificate
	SkipHostnameCheck bool
}

// completed checks the configuration, and fills in the defaults.
func (c Config) completed() (Config, error) {
	c.Namespace = cmp.Or(c.Namespace, "public/default")
	c.QueueSubscription = cmp.Or(c.QueueSubscription, "jms-queue")
	c.SelectorRefresh = cmp.Or(c.SelectorRefresh, 5*time.Second)
	c.RedeliveryDelay = cmp.Or(c.RedeliveryDelay, time.Second)
	c.DiscoveryPeriod = cmp.Or(c.DiscoveryPeriod, 30*time.Second)
	c.OperationTimeout = cmp.Or(c.OperationTimeout, 30*time.Second)
	c.CommitTimeout = cmp.Or(c.CommitTimeout, 30*time.Second)
	c.SubscriptionProperties = maps.Clone(c.SubscriptionProperties)
	c.ProducerDefaults, c.SubscribeDefaults = slices.Clone(c.ProducerDefaults), slices.Clone(c.SubscribeDefaults)
	if c.Logger == nil {
		c.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	switch {
	case c.ServiceURL == "":
		return c, errors.New("client: Config.ServiceURL is required, such as pulsar://localhost:6650")
	case min(c.SelectorRefresh, c.RedeliveryDelay, c.DiscoveryPeriod, c.OperationTimeout, c.StartupTimeout, c.CommitTimeout) < 0:
		return c, errors.New("client: a duration in Config is negative")
	case !strings.Contains(strings.Trim(c.Namespace, "/"), "/"):
		return c, fmt.Errorf("client: Config.Namespace is %q, not tenant/namespace", c.Namespace)
	case c.PriorityMapping > NonLinearPriority || c.TopicSharing > Failover:
		return c, errors.New("client: Config.PriorityMapping or TopicSharing is not one of its constants")
	}
	if _, err := subscription.NewSubscriptionRule(subscription.Scope{Policy: subscription.Policy{Dialect: c.Dialect}}, c.SubscriptionProperties); err != nil {
		return c, fmt.Errorf("client: Config.SubscriptionProperties: %w", err)
	}
	return c, nil
}
