package client

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// The tests that need a broker are in integration/.

func offline(config Config) *Connection {
	config.ServiceURL = "pulsar://localhost:6650"
	config, _ = config.completed()
	cluster := &connection.Connection{Settings: config.ofCluster()}
	if config.AdminURL != "" {
		cluster.Admin = new(admin.Client)
	}
	return &Connection{config: config, cluster: cluster, id: "b304fb39-605c-48b6-9768-42fc0589ddd7"}
}

func TestWritesWhatStarlightWrites(t *testing.T) {
	var want map[string]string
	for _, stored := range entrytest.ReadStored(t, "../batch/testdata") {
		if stored.File == "jms-single.bin" {
			want = stored.Messages[0].Properties
		}
	}
	m := NewText("", map[string]any{
		"code": "250", "total": 99.5, "rate": float32(0.25), "grade": int8(0), "paid": true, "floor": int16(-2), "lines": int32(3), "account": 5000000000,
	})
	m.Type, m.CorrelationID, m.ReplyTo = "invoice", "req-40", Topic("answers")
	got, err := offline(Config{}).encode(m, &sendOptions{priority: 7}, time.UnixMilli(jms.ReadTime(want[jms.DeliveryTime], 0)))
	if err != nil || !maps.Equal(got.Properties, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

// Stored messages outlive a release, so the names and values are spelt out.
func TestHowHeadersAreStored(t *testing.T) {
	type properties = map[string]string
	for name, c := range map[string]struct {
		message Message
		option  SendOption
		key     string
		want    properties
	}{
		"TimeToLive":    {option: TimeToLive(time.Minute), want: properties{"JMSExpiration": "1700000060000", "JMSExpiration_jsmtype": "long"}},
		"NonPersistent": {option: NonPersistent(), want: properties{"JMSDeliveryMode": "1"}},
		"MessageID":     {option: MessageID("ID:order-7"), want: properties{"JMSMessageId": "ID:order-7"}},
		"GroupID":       {message: Message{GroupID: "eu"}, key: "eu", want: properties{"JMSXGroupID": "eu"}},
		"ReplyTo queue": {message: Message{ReplyTo: Queue("answers")}, want: properties{"JMSReplyTo": "persistent://public/default/answers"}},
	} {
		options := sendOptions{priority: 4}
		if c.option != nil {
			c.option(&options)
		}
		maps.Copy(c.want, properties{
			"JMSPulsarMessageType": "bytes", "JMSConnectionID": "b304fb39-605c-48b6-9768-42fc0589ddd7", "JMSDeliveryTime": "1700000000000",
		})
		got, err := offline(Config{}).encode(&c.message, &options, time.UnixMilli(1_700_000_000_000))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got.Key != c.key || !maps.Equal(got.Properties, c.want) {
			t.Errorf("%s: got key %q and %v\nwant key %q and %v", name, got.Key, got.Properties, c.key, c.want)
		}
	}
}

func TestPropertiesThatCannotBeSent(t *testing.T) {
	for name, value := range map[string]any{"": "x", "JMSPriority": 1, "JMSTimestamp": 1, "a_jsmtype": "int", "size": uint8(1), "none": nil, "text": "\xff"} {
		if _, err := offline(Config{}).encode(NewText("", map[string]any{name: value}), &sendOptions{}, time.Now()); err == nil {
			t.Errorf("%q = %#v was accepted", name, value)
		}
	}
}

func TestPlans(t *testing.T) {
	full := Config{AdminURL: "http://localhost:8080", ClientID: "shop"}
	for _, c := range []struct {
		config      Config
		destination Destination
		option      SubscribeOption
		want        string
	}{
		{full, Queue("q"), NoLocal(), "persistent://public/default/q jms-queue"},
		{full, Queue("persistent://a/b/q:mine"), NoLocal(), "persistent://a/b/q mine"},
		{full, Topic("t:x"), Durable("d"), "persistent://public/default/t:x shop_d"},
		{Config{AdminURL: full.AdminURL}, Topic("t"), SharedDurable("d"), "persistent://public/default/t d"},
		{full, Topic("t"), Subscription("d"), "persistent://public/default/t d"},
		{Config{NoAdmin: true}, Topic("t"), Subscription("d"), "persistent://public/default/t d"},
		{full, Queue("q:"), NoLocal(), "empty subscription name"},
		{full, Topic(""), NoLocal(), "no name"},
		{full, Queue("multi:a, b,a:mine"), NoLocal(), "persistent://public/default/a,persistent://public/default/b mine"},
		{full, Queue("multi:a,,b"), NoLocal(), "no name"},
		{full, Topic("regex:a(.*"), NoLocal(), "missing closing )"},
		{full, Topic("regex:non-persistent://a/b/.*"), NoLocal(), "persistent topics of one namespace"},
		{full, Topic("t"), Shared("d"), "persistent://public/default/t shop_d"},
		{full, Queue("jms-temp-queue-b304fb39-605c-48b6-9768-42fc0589ddd7"), NoLocal(), "only the connection that made it"},
		{full, Queue("q"), Prefetch(0), "from 1"},
		{full, Queue("q"), ShareBy(7), "Sharing constants"},
		{full, Queue("q"), RedeliveryBackoff(time.Second, time.Millisecond, 2), "no shorter"},
		{full, Queue("q"), DeadLetters(DeadLetterPolicy{}), "MaxDeliveries"},
		{full, Queue("q"), DeadLetters(DeadLetterPolicy{MaxDeliveries: 1, Topic: "q"}), "consumer's own"},
		{Config{NoAdmin: true, QueueSubscription: "all"}, Queue("q"), NoLocal(), "persistent://public/default/q all"},
		{full, Queue("q"), Durable("d"), "always durable"},
		{full, Topic("t"), Durable(""), "needs a name"},
		{full, Topic("t"), SubscriptionSelector("a =="), "selector:1:3"},
		{full, Topic("non-persistent://a/b/t"), SubscriptionSelector("a"), "only on a persistent topic"},
		{Config{AdminURL: full.AdminURL}, Topic("t"), Durable("d"), "Config.ClientID"},
		{Config{}, Queue("q"), NoLocal(), "Config.AdminURL"},
	} {
		var got string
		if p, err := offline(c.config).plan(c.destination, []SubscribeOption{c.option}); err != nil {
			got = err.Error()
		} else {
			got = strings.Join(p.topics, ",") + " " + p.name
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %q, want %q", c.destination, got, c.want)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct{ name, subscription, matches, misses string }{
		{"regex:orders-.*", "jms-queue", "public/default/orders-eu", "public/default/old-orders-eu"},
		{"regex:a|b:mine", "mine", "public/default/b", "public/default/ab"},
		{"regex:(?:a|b)s?", "jms-queue", "public/default/as", "public/other/as"},
		{"regex:persistent://x.y/z/q[[:digit:]]:mine?consumerConfig.receiverQueueSize=5", "mine", "x.y/z/q1", "x-y/z/q1"},
	} {
		a, err := Queue(c.name).resolve(&offline(Config{}).config)
		if err != nil || a.subscription != c.subscription || !a.pattern.MatchString(persistentScheme+c.matches) || a.pattern.MatchString(persistentScheme+c.misses) {
			t.Errorf("%s gave %+v, %v", c.name, a, err)
		}
	}
}

func TestBadConfigurations(t *testing.T) {
	const address = "pulsar://localhost:6650"
	for want, config := range map[string]Config{
		"ServiceURL is required":        {},
		"negative":                      {ServiceURL: address, DiscoveryPeriod: -1},
		"not tenant/namespace":          {ServiceURL: address, Namespace: "default"},
		"not a web address":             {ServiceURL: address, AdminURL: "localhost:8080"},
		"not both":                      {ServiceURL: address, Token: "a", TokenFile: "b"},
		"SubscriptionProperties: selec": {ServiceURL: address, SubscriptionProperties: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: "a =="}},
	} {
		if _, err := Connect(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBackoffGrowsToItsLimit(t *testing.T) {
	b := backoff{time.Second, time.Minute, 2}
	for deliveries, want := range map[int]time.Duration{1: time.Second, 3: 4 * time.Second, 7: time.Minute, 1 << 30: time.Minute} {
		if got := b.after(deliveries); got != want {
			t.Errorf("after %d deliveries: got %v, want %v", deliveries, got, want)
		}
	}
}
