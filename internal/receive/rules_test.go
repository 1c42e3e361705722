package client

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

type noSchema struct{}

func (noSchema) Schema([]byte) (*subscription.Schema, error) { return nil, nil }

func TestNothingIsDroppedByAnotherPlainNamesThanTheBrokers(t *testing.T) {
	admin, noAdmin := Config{AdminURL: "http://localhost:8080", ClientID: "c"}, Config{NoAdmin: true, ClientID: "c"}
	own := admin
	own.PlainNamesAreProperties = true
	inPayload, inProperty := sized{numbered{size: 9}, "a"}, sized{numbered{size: 9}, ""}
	for _, c := range []struct {
		config         Config
		stored, source string
		message        sized
		want           outcome
	}{
		{admin, "", "size > 5", inPayload, deliver},
		{admin, "", "size < 5", inPayload, drop},
		{admin, "", "size IS NULL", inPayload, miss}, // and so waits for a later copy of the properties
		{admin, "properties", "size IS NULL", inPayload, deliver},
		{admin, "properties", "size > 5", inPayload, miss},
		{admin, "properties", "$.size > 5", inPayload, deliver},
		{admin, "properties", "size < 5", inProperty, drop},
		{own, "", "size > 5", inPayload, miss},
		{own, "all", "size > 5", inPayload, deliver},
		{noAdmin, "", "size < 5", inPayload, drop},
		{noAdmin, "", "size IS NULL", inPayload, deliver},
	} {
		p, err := offline(c.config).plan(Topic("q"), []SubscribeOption{Durable("d"), Selector(c.source)})
		if err != nil {
			t.Fatal(err)
		}
		r, err := p.rules(p.topics[0], map[string]string{jms.KeyPlainNames: c.stored})
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := r.judge(c.message, noSchema{}, 1); got != c.want {
			t.Errorf("%s, with %q stored and NoAdmin %v: outcome %d, want %d", c.source, c.stored, c.config.NoAdmin, got, c.want)
		}
	}
}

func TestPlainNamesGoWithASelectorThatMoves(t *testing.T) {
	p, err := offline(Config{PlainNamesAreProperties: true, UseServerSideFiltering: true}).plan(Topic("q"), []SubscribeOption{Selector("size > 5")})
	if err != nil {
		t.Fatal(err)
	}
	options := p.consumerOptions(p.topics[0], AutoAck)
	if !p.moveSelectorOut(&options) || options.SubscriptionProperties[jms.KeyPlainNames] != "properties" || options.Properties[jms.KeyPlainNames] != "properties" {
		t.Errorf("the subscription has %v, and the consumer %v", options.SubscriptionProperties, options.Properties)
	}
}
