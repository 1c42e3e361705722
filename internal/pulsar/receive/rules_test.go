package receive

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

type noSchema struct{}

func (noSchema) Schema([]byte) (*subscription.Schema, error) { return nil, nil }

func TestNothingIsDroppedByAnotherPlainNamesThanTheBrokers(t *testing.T) {
	type kind struct{ hasAdmin, propertiesOnly bool }
	admin, noAdmin, own := kind{true, false}, kind{}, kind{true, true}
	inPayload, inProperty := sized{numbered{size: 9}, "a"}, sized{numbered{size: 9}, ""}
	for _, c := range []struct {
		config         kind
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
		p := planOf(t, c.config.hasAdmin, Options{Named: true, Selector: c.source, PropertiesOnly: c.config.propertiesOnly})
		r := rulesOf(t, p, settings{properties: map[string]string{jms.KeyPlainNames: c.stored}})
		if got, _ := r.judge(c.message, noSchema{}, 1); got != c.want {
			t.Errorf("%s, with %q stored and %+v: outcome %d, want %d", c.source, c.stored, c.config, got, c.want)
		}
	}
}

func TestPlainNamesGoWithASelectorThatMoves(t *testing.T) {
	p := planOf(t, false, Options{PropertiesOnly: true, ServerSide: true, Selector: "size > 5", Properties: map[string]string{jms.KeyPlainNames: "properties"}})
	options := p.consumerOptions(topic)
	if !p.moveSelectorOut(&options) || options.SubscriptionProperties[jms.KeyPlainNames] != "properties" || options.Properties[jms.KeyPlainNames] != "properties" {
		t.Errorf("the subscription has %v, and the consumer %v", options.SubscriptionProperties, options.Properties)
	}
}

func TestNothingIsDroppedByAnotherDialectOrDryRunThanTheBrokers(t *testing.T) {
	const inStarlight = "1/2 > 0" // where whole numbers divide into fractions
	stored := map[string]string{jms.KeyFiltering: "true", jms.KeySelector: inStarlight}
	for name, c := range map[string]struct {
		hasAdmin bool
		options  Options
		settings settings
		want     outcome
	}{
		"no plugin":                  {true, Options{}, settings{properties: stored}, miss},
		"no plugin, and Starlight":   {true, Options{Dialect: selector.Starlight}, settings{properties: stored}, deliver},
		"a broker in Starlight":      {true, Options{}, settings{properties: stored, plugin: plugin{answers: true, dialect: "starlight"}}, deliver},
		"a broker that is not":       {true, Options{Dialect: selector.Starlight}, settings{properties: stored, plugin: plugin{answers: true}}, miss},
		"a broker in a dry run":      {true, Options{}, settings{properties: stored, plugin: plugin{answers: true, dryRun: true}}, deliver},
		"its own, which may change":  {true, Options{Selector: inStarlight}, settings{}, miss},
		"its own, which is not seen": {false, Options{Selector: inStarlight, ServerSide: true}, settings{}, deliver},
	} {
		c.options.Named = true
		if got, _ := rulesOf(t, planOf(t, c.hasAdmin, c.options), c.settings).judge(numbered{}, noSchema{}, 1); got != c.want {
			t.Errorf("%s: outcome %d, want %d", name, got, c.want)
		}
	}
}

func TestASelectorThatDoesNotCompileGivesNoRules(t *testing.T) {
	broken := settings{properties: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: "a =="}}
	if r, err := planOf(t, true, Options{Named: true}).rules(topic, broken); r != nil || err == nil {
		t.Errorf("got %v, %v", r, err)
	}
}
