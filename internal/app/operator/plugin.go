package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// The plugin shows one status in two places of the admin API, which a proxy passes as it does not the metrics.
const (
	pluginMBean = "filterd:type=Plugin" // for a superuser
	keyStatus   = jms.KeyStatus         // in the metadata of a consumer that asks, once it has been offered an entry

	exactBatches, repackedBatches, declarations = "exact_batches", "repacked_batches", "declarations" // features

	// askingPatience is short, since a command can do without the answer.
	askingPatience = 5 * time.Second
)

// plugin is the status of the plugin in one broker.
type plugin struct {
	version string // empty until it is loaded: as the broker starts, or by a policy with a topic

	untestedPulsar string // the broker's version, if the plugin was not tested on its release line

	settings map[string]string // nil if it does not know them yet
	dryRun   bool

	started      bool // it has been offered an entry; only then are the next four known
	daemonUp     bool
	daemonFault  string
	features     map[string]bool
	keepsAckSets *bool // cursors do, or it can make them; nil from a release that cannot

	isWhole                                 bool // the broker itself was asked; only then are the rest known
	starlightDispatches, starlightPublishes bool
	health                                  *string // its reports, or nil from a release that makes none
}

func parsePlugin(status string) (plugin, error) {
	facts, err := url.ParseQuery(status)
	p := plugin{
		version: facts.Get("version"), dryRun: facts.Get("dryRun") == "true",
		started: facts.Has("daemonUp"), daemonUp: facts.Get("daemonUp") == "true", features: map[string]bool{},
		untestedPulsar: facts.Get("untestedPulsar"), daemonFault: facts.Get("daemonFault"),
	}
	if facts.Has("dryRun") {
		p.settings = map[string]string{}
	}
	if facts.Has("keepsAckSets") {
		p.keepsAckSets = new(facts.Get("keepsAckSets") == "true")
	}
	for key := range facts {
		switch kind, name, _ := strings.Cut(key, "."); {
		case kind == "feature":
			p.features[name] = facts.Get(key) == "true"
		case kind == "setting" && p.settings != nil:
			p.settings[name] = facts.Get(key)
		}
	}
	return p, err
}

// lacks reports whether a feature is known to be off.
func (p plugin) lacks(feature string) bool { return p.started && !p.features[feature] }

// pluginOfBroker asks the broker that answers, which takes a superuser.
func pluginOfBroker(ctx context.Context, broker admin.Client) (plugin, error) {
	var bean struct {
		Status          string
		StarlightCounts []string
		Health          *string
	}
	if err := broker.MBean(ctx, pluginMBean, &bean); err != nil {
		return plugin{}, err
	}
	counts := func(suffix string) bool {
		return slices.ContainsFunc(bean.StarlightCounts, func(name string) bool { return strings.HasSuffix(name, suffix) })
	}
	p, err := parsePlugin(bean.Status)
	p.isWhole, p.health = true, bean.Health
	p.starlightDispatches, p.starlightPublishes = counts("_ondispatch_count"), counts("_onpublish_count")
	return p, err
}

// pluginOfPartitions asks the broker of the first partition that stores an entry, by reading that.
func (c *Cluster) pluginOfPartitions(ctx context.Context, partitions []partition) (plugin, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*askingPatience)
	defer cancel()
	for _, p := range partitions {
		if !p.exists {
			continue
		}
		log, err := stored.Describe(ctx, c.admin, p.name)
		if err != nil {
			return plugin{}, err
		}
		if log.Len() > 0 {
			return c.askByReading(ctx, p.name)
		}
	}
	return plugin{}, errors.New("there is no stored message through which to ask the plugin")
}

func (c *Cluster) askingClient() (pulsar.Client, error) {
	options := c.options
	options.OperationTimeout, options.ConnectionTimeout = askingPatience, askingPatience
	return pulsar.NewClient(options)
}

// answerTo gives what the plugin has put under a key of a reader's metadata, or "".
func (c *Cluster) answerTo(ctx context.Context, partition, subscription, key string) (string, error) {
	stats, err := c.admin.Stats(ctx, partition)
	for _, consumer := range stats.Subscriptions[subscription].Consumers {
		return consumer.Metadata[key], err
	}
	return "", err
}

func (c *Cluster) askByReading(ctx context.Context, partition string) (plugin, error) {
	name := stored.CursorPrefix + rand.Text()
	client, err := c.askingClient()
	if err != nil {
		return plugin{}, err
	}
	defer client.Close()
	reader, err := client.CreateReader(pulsar.ReaderOptions{
		Topic: partition, SubscriptionName: name, Properties: map[string]string{keyStatus: ""}, ReceiverQueueSize: 1,
		StartMessageID: pulsar.EarliestMessageID(), // since the last may be a marker, or in an open transaction
	})
	if err != nil {
		return plugin{}, fmt.Errorf("%w on %s: %w", stored.ErrNoReader, partition, err)
	}
	defer reader.Close()
	for {
		// The entry need not come to a message, as when it is a chunk.
		waiting, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		_, pending := reader.Next(waiting)
		cancel()
		if status, err := c.answerTo(ctx, partition, name, keyStatus); err != nil {
			return plugin{}, err
		} else if status != "" {
			return parsePlugin(status)
		}
		if !errors.Is(pending, context.DeadlineExceeded) {
			return plugin{}, fmt.Errorf("filterd's plugin does not answer on %s", shortName(partition))
		}
	}
}
