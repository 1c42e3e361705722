package receive

import (
	"context"
	"maps"
	"net/url"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// settings are what the broker goes by on one partition.
type settings struct {
	askedAt    time.Time
	properties map[string]string
	plugin     plugin
	pluginOf   *intact.Consumer // the consumer through which that was learnt; nil until it is
}

// plugin is what filterd's plugin says in a consumer's metadata, once it has offered that an entry.
type plugin struct {
	answers     bool
	dialect     string
	dryRun      bool
	models      string // the digests of the subscription's selector and the consumer's
	hasSelector bool   // it knows the consumer's
}

func (s settings) equals(other settings) bool {
	return s.plugin == other.plugin && maps.Equal(s.properties, other.properties)
}

// fetchInTurn is called by the partition's goroutine, and does not wait.
func (p *partition) fetchInTurn(ctx context.Context, retry time.Duration) <-chan fetched {
	c, answer, last := p.consumer, make(chan fetched, 1), p.settings
	c.running.Go(func() {
		if wait.For(ctx, retry) != nil || c.refresher.awaitTurn(ctx, last.askedAt) != nil {
			return
		}
		latest, err := p.fetch(ctx, last)
		if answer <- (fetched{latest, err}); err != nil {
			return
		}
		c.refresher.note(last.askedAt, latest.askedAt, !maps.Equal(last.properties, latest.properties))
		for _, other := range c.openPartitions() {
			signal(other.wake)
		}
	})
	return answer
}

// fetch takes one request. broker.conf cannot change under a consumer, but the models can.
func (p *partition) fetch(ctx context.Context, last settings) (next settings, err error) {
	c := p.consumer
	next = settings{askedAt: time.Now(), plugin: last.plugin, pluginOf: last.pluginOf}
	heardOn := p.heardOn.Load()
	if heardOn == last.pluginOf && (heardOn == nil || !p.comparesModels(last)) {
		next.properties, err = c.connection.Admin.SubscriptionProperties(ctx, p.topic, c.Name)
		if heardOn == nil || err != nil || !p.comparesModels(next) {
			return next, err
		}
	}
	stats, err := c.connection.Admin.Stats(ctx, p.topic)
	if err != nil {
		return next, err
	}
	own := stats.Subscriptions[c.Name]
	next.properties, next.pluginOf = own.Properties, nil
	for _, each := range own.Consumers {
		// Several may have one name, and the plugin has yet to tell those that have had nothing.
		selector := each.Metadata[jms.KeySelector]
		if each.Name == p.name && (selector == "" || selector == c.Selector) && (next.pluginOf == nil || !next.plugin.answers) {
			status, _ := url.ParseQuery(each.Metadata[jms.KeyStatus]) // it gives what it can read
			next.plugin = plugin{len(status) > 0, status.Get("setting.filterdDialect"), status.Get("dryRun") == "true", each.Metadata[jms.KeyModels], selector != ""}
			next.pluginOf = heardOn
		}
	}
	if next.pluginOf == nil || !next.plugin.answers && heardOn.IsLost() {
		return next, intact.ErrLost
	}
	return next, nil
}

func (p *partition) comparesModels(s settings) bool {
	c := p.consumer
	return s.plugin.answers && c.Models != nil && (c.ownScores || namesModel(jms.ActiveSelector(s.properties)))
}
