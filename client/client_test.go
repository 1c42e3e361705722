package client

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// The tests that need a broker are in integration/.

func offline(config Config) *Connection {
	config.Namespace = "public/default"
	return &Connection{config: config, id: "b304fb39-605c-48b6-9768-42fc0589ddd7"}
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
	got, err := offline(Config{}).encode(m, sendOptions{priority: 7}, time.UnixMilli(jms.ReadTime(want[jms.DeliveryTime], 0)))
	if err != nil || !maps.Equal(got.Properties, want) {
		t.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func TestPropertiesThatCannotBeSent(t *testing.T) {
	for name, value := range map[string]any{"": "x", "JMSPriority": 1, "JMSTimestamp": 1, "a_jsmtype": "int", "size": uint8(1), "none": nil, "text": "\xff"} {
		if _, err := offline(Config{}).encode(NewText("", map[string]any{name: value}), sendOptions{}, time.Now()); err == nil {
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
		{full, Queue("q:"), NoLocal(), "empty subscription name"},
		{full, Topic(""), NoLocal(), "no name"},
		{full, Topic("regex:a.*"), NoLocal(), "not supported"},
		{full, Queue("q"), Durable("d"), "always durable"},
		{full, Topic("t"), Durable(""), "needs a name"},
		{full, Topic("t"), SubscriptionSelector("a =="), "selector:1:3"},
		{full, Topic("non-persistent://a/b/t"), SubscriptionSelector("a"), "only on a persistent topic"},
		{Config{AdminURL: full.AdminURL}, Topic("t"), Durable("d"), "Config.ClientID"},
		{Config{}, Queue("q"), NoLocal(), "Config.AdminURL"},
	} {
		var o subscribeOptions
		c.option(&o)
		var got string
		if p, err := offline(c.config).plan(c.destination, o); err != nil {
			got = err.Error()
		} else {
			got = p.topic + " " + p.name
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v with %+v: got %q, want %q", c.destination, o, got, c.want)
		}
	}
}
