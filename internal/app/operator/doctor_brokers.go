package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

const (
	batchIndexAck  = "acknowledgmentAtBatchIndexLevelEnabled"
	dispatchThread = "dispatcherDispatchMessagesInSubscriptionThread"
)

// broker is what could be seen of one broker.
type broker struct {
	name     string
	settings map[string]string
	plugin   plugin
	noConfig error
	noPlugin error // why it is not known whether it has the plugin
}

func (b broker) isHidden() bool { return b.noConfig != nil && b.noPlugin != nil }

// readPlugin waits for a daemon that is not answering.
func (b *broker) readPlugin(ctx context.Context, wait time.Duration, ask func() (plugin, error)) {
	for deadline := time.Now().Add(wait); ; {
		if b.plugin, b.noPlugin = ask(); !b.plugin.started || b.plugin.daemonUp || !time.Now().Before(deadline) || sleep(ctx, 500*time.Millisecond) != nil {
			return
		}
	}
}

func readBroker(ctx context.Context, name string, client admin.Client, wait time.Duration) broker {
	b := broker{name: name}
	if b.settings, b.noConfig = client.Configuration(ctx); isUnreachable(b.noConfig) {
		b.noPlugin = b.noConfig
	} else {
		b.readPlugin(ctx, wait, func() (plugin, error) { return pluginOfBroker(ctx, client) })
	}
	return b
}

func isUnreachable(err error) bool { return err != nil && !errors.As(err, new(*admin.StatusError)) }

// brokers looks at each broker, since each has its own plugin and daemon. One that does not answer this role
// at its own address, as behind a proxy, is asked through a partition that it serves.
func (c *Cluster) brokers(ctx context.Context, partitions []partition, wait time.Duration) ([]broker, error) {
	brokers, err := c.visitBrokers(ctx, partitions, wait)
	if err != nil {
		return nil, err
	}
	return each(ctx, brokers, func(ctx context.Context, b broker) (broker, error) {
		served := slices.DeleteFunc(slices.Clone(partitions), func(p partition) bool { return p.broker != b.name })
		if b.noPlugin != nil && len(served) > 0 {
			b.readPlugin(ctx, wait, func() (plugin, error) { return c.pluginOfPartitions(ctx, served) })
		}
		return b, nil
	})
}

func (c *Cluster) visitBrokers(ctx context.Context, partitions []partition, wait time.Duration) ([]broker, error) {
	given, err := url.Parse(c.admin.URL)
	if err != nil {
		return nil, err
	}
	first := readBroker(ctx, "(the one that answered)", c.admin, wait)
	if isUnreachable(first.noConfig) {
		return nil, first.noConfig
	}
	names, err := []string(nil), first.noConfig
	if err == nil {
		names, err = c.admin.Brokers(ctx, first.settings["clusterName"])
	}
	if err != nil {
		return unlistedBrokers(first, partitions, err), nil
	}
	if len(names) < 2 {
		first.name = cmp.Or(strings.Join(names, ""), first.name)
		return []broker{first}, nil
	}
	brokers, err := each(ctx, names, func(ctx context.Context, name string) (broker, error) {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second+wait)
		defer cancel()
		// A broker is named by its plain port, if it has one.
		address := name
		if host, port, _ := net.SplitHostPort(name); given.Scheme == "https" && port == optional(first.settings["webServicePort"]) {
			address = net.JoinHostPort(host, optional(first.settings["webServicePortTls"]))
		}
		return readBroker(ctx, name, admin.Client{URL: given.Scheme + "://" + address, HTTP: c.admin.HTTP}, wait), nil
	})
	if !slices.ContainsFunc(brokers, func(b broker) bool { return !b.isHidden() }) { // as behind a proxy
		brokers = append([]broker{first}, brokers...)
	}
	return brokers, err
}

// unlistedBrokers is for a role that may not list them, and so knows only those that serve its partitions.
func unlistedBrokers(first broker, partitions []partition, refusal error) (brokers []broker) {
	names := map[string]bool{}
	for _, p := range partitions {
		if p.broker != "" {
			names[p.broker] = true
		}
	}
	if !first.isHidden() {
		brokers = append(brokers, first)
	}
	for _, name := range append(slices.Sorted(maps.Keys(names)), "(any other)") {
		brokers = append(brokers, broker{name: name, noConfig: refusal, noPlugin: refusal})
	}
	return brokers
}

// optional reads Java's spelling of an Optional, and members that of a list.
func optional(value string) string { return strings.Trim(strings.TrimPrefix(value, "Optional"), "[]") }

func members(value string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("[], ", r) })
}

// brief leaves out a refusal's reason, which would fill several lines.
func brief(err error) string {
	if refusal, ok := errors.AsType[*admin.StatusError](err); ok {
		return fmt.Sprint("HTTP ", refusal.Status)
	}
	return err.Error()
}

func (b broker) examine(f findings) {
	if b.isHidden() {
		f.add("reachable", Unknown, "not checked (%s): that takes a superuser at its own address, or a topic of it with a message", brief(b.noConfig))
		return
	}
	b.examinePlugin(f)
	b.examineDaemon(f)
	if b.noConfig != nil {
		f.add("settings", Unknown, "they cannot be read, which takes a superuser at the broker's own address (%s)", brief(b.noConfig))
		if b.lacksAckSets() {
			b.examineAckSets(f)
		}
	} else {
		b.examineSettings(f)
	}
	switch interceptors := b.settings["brokerInterceptors"]; {
	case b.plugin.starlightPublishes || slices.Contains(members(interceptors), "jms-publish-filters"):
		f.add("publish-time filter", Failed, "Starlight's is installed, and acknowledges messages by its own rules, even in a dry run: "+
			"take jms-publish-filters out of brokerInterceptors")
	case b.noConfig == nil:
		f.add("publish-time filter", OK, "none is installed")
	default:
		f.add("publish-time filter", Unknown, "brokerInterceptors cannot be read")
	}
}

func (b broker) examinePlugin(f findings) {
	names := members(b.settings["entryFilterNames"])
	switch p := b.plugin; {
	case p.version != "" && p.starlightDispatches:
		f.add("plugin", Warning, "filterd is loaded (version %s), but Starlight's filter has judged entries too", p.version)
	case p.version != "":
		f.add("plugin", OK, "filterd is loaded (version %s)", p.version)
	case b.noConfig == nil && len(names) == 0 && b.settings["allowOverrideEntryFilters"] == "true" && b.settings["entryFiltersDirectory"] != "":
		f.add("plugin", Unknown, "entryFilterNames is empty, and no topic here has loaded filterd through a policy")
	case b.noConfig == nil && len(names) == 0:
		f.add("plugin", Failed, "no filter is set: put entryFilterNames=jms and entryFiltersDirectory in broker.conf, and restart")
	case b.noPlugin != nil:
		f.add("plugin", Unknown, "the MBeans that would show it cannot be read (%s); --probe tests it", brief(b.noPlugin))
	default:
		f.add("plugin", Failed, "filterd is not among the loaded filters (%s): put filterd.nar in entryFiltersDirectory, in place of any of Starlight's, and restart; --probe tests what is loaded", strings.Join(names, ", "))
	}
}

func (b broker) examineDaemon(f findings) {
	p := b.plugin
	if p.untestedPulsar != "" {
		f.add("release", Warning, "the plugin was not tested on the release line of Pulsar %s, so each feature that could lose a message there is off "+
			"unless broker.conf sets its key, such as filterdHoldEnabled, to true", p.untestedPulsar)
	}
	switch {
	case p.version == "":
		return
	case !p.started:
		f.add("daemon", Unknown, "the plugin starts when the broker loads a topic, and has not yet; --probe loads one")
		return
	case p.daemonUp:
		f.add("daemon", OK, "it is answering")
	case p.daemonFault != "":
		f.add("daemon", Failed, "it has no session, so filtered subscriptions wait or go unfiltered: %s", p.daemonFault)
	default:
		f.add("daemon", Failed, `it is not answering, so filtered subscriptions wait or go unfiltered: see "filterd" in the broker's log`)
	}
	if p.dryRun {
		f.add("dry run", Warning, "filterdDryRun is on: verdicts are counted, and nothing is held back")
	}
	all := slices.Sorted(maps.Keys(p.features))
	if off := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return p.features[name] }); len(off) > 0 {
		f.add("features", Warning, "off, by a setting or because this broker does not allow them: %s", strings.Join(off, ", "))
	} else {
		f.add("features", OK, "%s", strings.Join(all, ", "))
	}
	if _, isKnown := p.features[repackedBatches]; !isKnown {
		f.add("repacked batches", Warning, "this release of the plugin has none, so plain consumers get whole batches: upgrade it")
	} else if p.lacks(repackedBatches) && !p.lacks(exactBatches) {
		f.add("repacked batches", Warning, "off, so plain consumers get whole batches: see filterdRepackedBatchesEnabled, "+
			`and "filterd" in the broker's log for whether the plugin got to its connections`)
	}
}

func (b broker) examineAckSets(f findings) {
	switch keeps := b.plugin.keepsAckSets; {
	case b.settings[batchIndexAck] == "true":
		f.add("batch-index ack", OK, "on")
	case keeps != nil && *keeps:
		f.add("batch-index ack", OK, "off, but the plugin turns it on for each subscription that needs it")
	case keeps != nil:
		f.add("batch-index ack", Warning, "off, and this broker does not let the plugin turn it on, so only plain consumers and Readers get exact batches, "+
			"and one for several consumers is parked: set %s=true", batchIndexAck)
	case b.plugin.started:
		f.add("batch-index ack", Warning, "off, so no batch is exact, and one for several consumers is parked: set %s=true", batchIndexAck)
	default:
		f.add("batch-index ack", Unknown, "off, and only a plugin that has started shows whether it can turn that on by itself")
	}
}

func (b broker) examineSettings(f findings) {
	b.examineAckSets(f)
	if b.settings[dispatchThread] == "true" {
		f.add("dispatch thread", OK, "filters run off the thread that writes the topic")
	} else {
		f.add("dispatch thread", Warning, "a wait for the daemon delays the topic's writes: set %s=true", dispatchThread)
	}
}

// lacksAckSets reports whether the broker is known to forget which members of a batch are acknowledged.
func (b broker) lacksAckSets() bool {
	if b.plugin.keepsAckSets != nil {
		return !*b.plugin.keepsAckSets
	}
	return b.plugin.started && b.noConfig == nil && b.settings[batchIndexAck] != "true"
}

// lacksExactBatches reports whether the broker is known to have none at all, or none for a kind of consumer that is connected.
func (b broker) lacksExactBatches(hasPlain, hasDeclared bool) bool {
	noPlain, noDeclared := b.plugin.lacks(repackedBatches), b.lacksAckSets()
	return b.plugin.lacks(exactBatches) || noPlain && noDeclared || noPlain && hasPlain || noDeclared && hasDeclared
}

func namesOf(brokers []broker, holds func(broker) bool) (names []string) {
	for _, b := range brokers {
		if holds(b) {
			names = append(names, b.name)
		}
	}
	return names
}
