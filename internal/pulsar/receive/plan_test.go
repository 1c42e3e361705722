package receive

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
)

const topic = "persistent://public/default/q"

func planOf(t *testing.T, hasAdmin bool, o Options) *Plan {
	t.Helper()
	c := new(connection.Connection)
	if hasAdmin {
		c.Admin = new(admin.Client)
	}
	if o.Properties == nil {
		o.Properties = map[string]string{}
	}
	p, err := NewPlan(c, o)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func rulesOf(t *testing.T, p *Plan, s settings) *rules {
	t.Helper()
	r, err := p.rules(topic, s)
	if err != nil {
		t.Fatal(err)
	}
	return r
}
