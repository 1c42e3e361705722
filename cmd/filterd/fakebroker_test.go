package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

type props = map[string]string

// fakeBroker is the admin API of a broker in states that are hard to bring a real one into.
// Its one topic, orders, has a partition for each item of partitions.
type fakeBroker struct {
	*httptest.Server
	sync.Mutex
	partitions  []map[string]props // by subscription
	consumers   []props
	settings    props
	status      string // the plugin's, or empty if it is not loaded
	firstStatus string // if set, its status the first time
	starlights  []string
	state       string // what the plugin reports of each subscription
	peers       []string
	refusals    map[string][]int // statuses to give first, by "METHOD PATH-SUFFIX"
	writes      int
}

const runningPlugin = "version=1.2.3&dryRun=false&daemonUp=true&feature.exact_batches=true&feature.repacked_batches=true&keepsAckSets=true"

func selecting(source string, more ...string) props {
	properties := props{"jms.filtering": "true", "jms.selector": source}
	for pair := range slices.Chunk(more, 2) {
		properties[pair[0]] = pair[1]
	}
	return properties
}

// newFakeBroker gives each partition the subscription billing, or for nil none.
func newFakeBroker(t *testing.T, billing ...props) *fakeBroker {
	t.Setenv("PULSAR_CLIENT_CONF", "")
	t.Setenv("PULSAR_CLIENT_FROM_ENV", "")
	b := &fakeBroker{status: runningPlugin, state: "state=ok", refusals: map[string][]int{}, settings: props{
		"clusterName": "c", "entryFilterNames": "[jms]", "brokerInterceptors": "[]",
		"acknowledgmentAtBatchIndexLevelEnabled": "true", "dispatcherDispatchMessagesInSubscriptionThread": "true",
	}}
	for _, properties := range billing {
		if b.partitions = append(b.partitions, map[string]props{}); properties != nil {
			b.partitions[len(b.partitions)-1]["billing"] = properties
		}
	}
	b.Server = httptest.NewServer(b)
	t.Cleanup(b.Close)
	return b
}

func (b *fakeBroker) run(t *testing.T, args ...string) (status int, stdout, stderr string) {
	return invoke(t, "", append([]string{"--admin-url=" + b.URL}, args...)...)
}

func (b *fakeBroker) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.Lock()
	defer b.Unlock()
	for key, statuses := range b.refusals {
		if method, suffix, _ := strings.Cut(key, " "); len(statuses) > 0 && r.Method == method && strings.HasSuffix(r.URL.Path, suffix) {
			b.refusals[key] = statuses[1:]
			http.Error(w, `{"reason":"refused"}`, statuses[0])
			return
		}
	}
	if reply := b.reply(r); reply == nil {
		http.NotFound(w, r)
	} else {
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func (b *fakeBroker) reply(r *http.Request) any {
	const orders = "/persistent/public/default/orders"
	path := strings.TrimPrefix(r.URL.Path, "/admin/v2")
	if path == "/broker-stats/mbeans" {
		return b.mbeans()
	}
	var names []string
	for number, subscriptions := range b.partitions {
		names = append(names, fmt.Sprint("persistent://public/default/orders-partition-", number))
		if rest, found := strings.CutPrefix(path, fmt.Sprint(orders, "-partition-", number, "/")); found {
			return b.replyOfPartition(r, rest, subscriptions)
		}
	}
	return map[string]any{
		"/tenants":                       []string{"public", "pulsar"},
		"/namespaces/public":             []string{"public/default"},
		"/persistent/public/default":     append(names, "persistent://public/default/gone"),
		orders + "/partitions":           map[string]int{"partitions": len(b.partitions)},
		orders + "/entryFilters":         props{"entryFilterNames": b.settings["policy"]},
		"/brokers/configuration/runtime": b.settings,
		"/brokers/c":                     append([]string{b.Listener.Addr().String()}, b.peers...),
	}[path]
}

func (b *fakeBroker) mbeans() []any {
	beans := []any{map[string]any{"dimensions": props{"MBean": "other:type=Thing"}, "metrics": map[string]int{"Status": 1}}}
	if status := cmp.Or(b.firstStatus, b.status); status != "" {
		beans = append(beans, map[string]any{"dimensions": props{"MBean": "filterd:type=Plugin"}, "metrics": map[string]any{"Status": status, "StarlightCounts": b.starlights, "Health": b.health()}})
	}
	b.firstStatus = ""
	return beans
}

// health has no line for a topic whose policy leaves the plugin out.
func (b *fakeBroker) health() string {
	var lines strings.Builder
	for number, subscriptions := range b.partitions {
		for name := range subscriptions {
			if b.settings["policy"] == "" {
				fmt.Fprintf(&lines, "topic=persistent://public/default/orders-partition-%d&subscription=%s&backlog=-1&%s\n", number, url.QueryEscape(name), b.state)
			}
		}
	}
	return lines.String()
}

func (b *fakeBroker) replyOfPartition(r *http.Request, path string, subscriptions map[string]props) any {
	if path == "stats" {
		stats, consumers := map[string]any{}, []any{}
		for i, metadata := range b.consumers {
			consumers = append(consumers, map[string]any{"consumerName": fmt.Sprint("worker-", i), "metadata": metadata})
		}
		for name, properties := range subscriptions {
			stats[name] = map[string]any{"subscriptionProperties": properties, "isDurable": true, "msgBacklog": 2, "type": "Shared", "consumers": consumers}
		}
		return map[string]any{"subscriptions": stats, "ownerBroker": b.Listener.Addr().String()}
	}
	name, _ := url.QueryUnescape(strings.TrimSuffix(strings.TrimPrefix(path, "subscription/"), "/properties"))
	if subscriptions[name] == nil {
		return nil
	}
	if r.Method == http.MethodPut {
		var properties props
		if json.NewDecoder(r.Body).Decode(&properties) != nil {
			return nil
		}
		subscriptions[name] = properties
		b.writes++
	}
	return maps.Clone(subscriptions[name])
}
