package operator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
)

// keyHealth is in the metadata of a consumer that asks for the reports of its topic.
const keyHealth = "filterd.health"

// report is what the plugin says of one partition's subscription.
type report struct {
	finding
	selected, missed int64
	backlog          int64 // -1 if it is not kept
}

// reports is what the plugins of a cluster say.
type reports struct {
	sync.Mutex
	lines map[[2]string]report // by partition and subscription
	lacks map[string]finding   // by partition, why there can be no line
}

func (r *reports) read(text string) {
	r.Lock()
	defer r.Unlock()
	for line := range strings.FieldsSeq(text) {
		facts, _ := url.ParseQuery(line)
		number := func(key string) int64 { n, _ := strconv.ParseInt(facts.Get(key), 10, 64); return n }
		r.lines[[2]string{facts.Get("topic"), facts.Get("subscription")}] = report{
			finding{strings.ReplaceAll(facts.Get("state"), "_", " "), facts.Get("reason"), facts.Get("cause")}, number("selected"), number("missed"), number("backlog"),
		}
	}
}

// isSettling reports whether a partition may only just have been loaded, or its broker's daemon started.
func (r *reports) isSettling(p partition) bool {
	for name, found := range p.subscriptions {
		line, isKnown := r.lines[[2]string{p.name, name}]
		if line.reason == "daemon_away" || !isKnown && found.Durable && jms.ActiveSelector(found.Properties) != "" && r.lacks[p.name].state == "" {
			return true
		}
	}
	return false
}

// gatherReports asks each broker for all of its reports. Where that fails, as behind a proxy or without a superuser, it asks through each partition.
func (c *Cluster) gatherReports(ctx context.Context, topics []topic, brokers []broker) (r *reports, err error) {
	const rounds, pause = 4, 300 * time.Millisecond
	r = &reports{lines: map[[2]string]report{}, lacks: map[string]finding{}}
	partitions := slices.DeleteFunc(partitionsOf(topics), func(p partition) bool {
		return len(topic{partitions: []partition{p}}.filteredNames()) == 0
	})
	for round := 1; err == nil; round++ {
		if err = c.askThrough(ctx, r.readBrokers(brokers, partitions), r); err != nil {
			break
		}
		if partitions = slices.DeleteFunc(partitions, func(p partition) bool { return !r.isSettling(p) }); len(partitions) == 0 || round == rounds {
			break
		}
		if err = sleep(ctx, pause); err == nil {
			brokers, err = c.visitBrokers(ctx, partitions, 0)
		}
	}
	return r, err
}

// readBrokers gives the partitions whose brokers have not answered.
func (r *reports) readBrokers(brokers []broker, partitions []partition) (rest []partition) {
	answered := map[string]plugin{}
	for _, b := range brokers {
		if b.noPlugin == nil && b.plugin.isWhole {
			answered[b.name] = b.plugin
			r.read(*cmp.Or(b.plugin.health, new(string)))
		}
	}
	for _, p := range partitions {
		switch plugin, has := answered[p.broker]; {
		case !has:
			rest = append(rest, p)
		case plugin.version == "":
			r.lacks[p.name] = finding{stateUndecided, "no_filter", "its broker does not have filterd's plugin, or has an older one"}
		case plugin.health == nil:
			r.lacks[p.name] = finding{stateUnknown, "unasked", "the plugin of its broker reports no states"}
		}
	}
	return rest
}

func (c *Cluster) askThrough(ctx context.Context, partitions []partition, r *reports) error {
	if len(partitions) == 0 {
		return nil
	}
	client, err := c.askingClient()
	if err != nil {
		return err
	}
	defer client.Close()
	var silent sync.Map // why, by broker; each try costs a wait
	_, err = each(ctx, partitions, func(ctx context.Context, p partition) (_ struct{}, _ error) {
		cause, isSilent := silent.Load(p.broker)
		if !isSilent {
			began := time.Now()
			text, err := c.askHealth(ctx, client, p.name)
			if r.read(text); err == nil {
				return
			}
			if cause = err; time.Since(began) >= askingPatience {
				silent.Store(p.broker, err)
			}
		}
		r.Lock()
		defer r.Unlock()
		r.lacks[p.name] = finding{stateUnknown, "unasked", strings.TrimSpace(fmt.Sprint("the plugin cannot be asked: ", cause))}
		return
	})
	return err
}

// askHealth reads nothing. The plugin answers once the reader has sent its permits.
func (c *Cluster) askHealth(ctx context.Context, client pulsar.Client, partition string) (string, error) {
	name := stored.CursorPrefix + rand.Text()
	reader, err := client.CreateReader(pulsar.ReaderOptions{
		Topic: partition, SubscriptionName: name, Properties: map[string]string{keyHealth: ""}, ReceiverQueueSize: 1, StartMessageID: pulsar.LatestMessageID(),
	})
	if err != nil {
		return "", fmt.Errorf("%w: %w", stored.ErrNoReader, err)
	}
	defer reader.Close()
	for began := time.Now(); time.Since(began) < askingPatience; {
		text, err := c.answerTo(ctx, partition, name, keyHealth)
		if text != "" || err != nil {
			return text, err
		}
		if err := sleep(ctx, time.Since(began)/2); err != nil {
			return "", err
		}
	}
	return "", errors.New("it does not answer")
}

// ofScalableTopics sums up the segments of Pulsar 5's scalable topics, which no listing of topics has.
func (r *reports) ofScalableTopics(scopes []string) (all Healths) {
	segments := map[[2]string][]report{}
	for key, line := range r.lines {
		rest, isSegment := strings.CutPrefix(key[0], "segment://")
		name := path.Dir(rest)
		if isSegment && (len(scopes) == 0 || slices.Contains(scopes, path.Dir(name))) {
			key[0] = "topic://" + name
			segments[key] = append(segments[key], line)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(segments), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		h := Health{Topic: key[0], Subscription: key[1]}
		h.add(segments[key])
		all = append(all, h)
	}
	return all
}
