package operator

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

type props = map[string]string

type fixedSchema struct{ schema *subscription.Schema }

func (s fixedSchema) Schema([]byte) (*subscription.Schema, error) { return s.schema, nil }

func sampleWith(schema *subscription.Schema, properties props, bodies ...string) Evidence {
	e := Evidence{Schema: schema}
	for _, body := range bodies {
		e.Messages = append(e.Messages, stored.Message{Message: subscription.Message{
			Properties: properties, Payload: []byte(body), Key: "k1", SchemaVersion: []byte(subscription.UnnamedVersion), Schemas: fixedSchema{schema},
		}})
	}
	return e
}

// expectRefusals takes, for each selector, a part of its refusal, or "" if it must pass.
func expectRefusals(t *testing.T, e Evidence, options props, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		v, err := Vet(Candidate{Properties: Change{Selector: &source}.appliedTo(options)}, e)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		if v.RefuseNeverTrue(); v.Refuses() != (want != "") || !strings.Contains(Refusal{v}.Error(), want) {
			t.Errorf("%s: want %q, got\n%v", source, want, Refusal{v})
		}
	}
}

func TestVetOnJSONWithNoSchema(t *testing.T) {
	const order = `{"region": "%s", "total": 250, "rush": true, "createdAt": 1790000000, "tags": ["a", "b"], "coupon": null, "coupons": [], "limit": 5,
		"customer": {"id": 7, "address": {"city": "Oslo"}}, "before": null, "after": {"state": "new"}, "unit-price": 1, "billing": "x", "shipping": "y",
		"items": [{"sku": "A", "price": 10}], "kind": "%s", "amount": %s}`
	nested := fmt.Sprintf(order, "us", "nested", `{"cents": 1}`)
	e := sampleWith(nil, props{"tenantId": "acme"}, fmt.Sprintf(order, "eu", "flat", "1"), nested, nested)
	expectRefusals(t, e, nil, map[string]string{
		"regoin = 'eu'":                      "hint: write region",
		"Region = 'eu' OR total > 1":         "hint: write region",
		"regoin IS NULL":                     "hint: write region",
		"$.regoin = 'eu'":                    "hint: write region",
		"EXTENSION('json', 'regoin') = 'eu'": "hint: write region",
		"tenant_id = 'acme'":                 "hint: write tenantId",
		"unitPrice > 1":                      "hint: write `unit-price`",
		"JMSPriorty > 4":                     "hint: write JMSPriority",
		"state = 'new'":                      "hint: write after.state",
		"customer.city = 'Oslo'":             "hint: write customer.address.city",
		"custmer.id = 7":                     "hint: write customer.id",
		"payload.region = 'eu'":              "hint: write region",
		"order.customer.id = 7":              "hint: write customer.id",
		"properties.tenantId = 'a'":          "hint: write tenantId",
		"createdAt > {time}":                 "as in createdAt * 1000",
		"ANY(items, skuu = 'A')":             "hint: write items.sku",
		"ANY(itmes, sku = 'A')":              "hint: write items",
		"billing = shippng":                  "hint: write shipping",
		"createdAt > {time} - 3600000":       "another unit",
		"customer = 'ann'":                   "name one of its fields",
		"amount > 0":                         "undecided for 66.7%",
		"region = EU":                        "write 'EU'",
		"region <> asia":                     "write 'asia'",
		"eu = region":                        "write 'eu'",
		"billing = north":                    "write 'north'",
		"LOWER(region) = eu":                 "write 'eu'",
		"region = eu-west-1":                 "write 'eu-west-1'",
		"kind = order.created":               "write 'order.created'",
		"{key} = k2":                         "write 'k2'",
		"ANY(items, sku = B)":                "write 'B'",
		"region = 'eu' AND region = 'us'":    "drop every message",

		"region = 'nowhere'": "", "giftNote = 'x'": "", "coupon IS NULL": "", "voucher IS NULL": "", "before.state = 'old'": "",
		"tags = 'a' AND tags = 'b'": "", "items.sku = 'A' AND items.sku = 'B'": "", "items[3].sku = 'A'": "", "customer.region = 'eu'": "",
		"ANY(items, price > limit)": "", "ALL(items, region = 'eu' AND discount IS NULL)": "", "ANY(tags, t = 'a')": "", "ANY(tags, region = t)": "",
		"billing = shipping": "", "total = budget": "", "region <> oldRegion": "", "region = `home`": "", "total = limit-1": "",
		"kind = 'flat' AND amount > 0": "", "JMSType = 'a'": "", "msgPriority > 4": "", "TRUE": "", "ols(predict, absent.arff) > 1": "",
	})
	expectRefusals(t, e, props{jms.KeyPlainNames: "properties"}, map[string]string{"total > 1": "write $.total", "tenantId = 'a'": "", "totl > 1": "", "$.totl > 1": "hint: write total"})
	expectRefusals(t, sampleWith(nil, props{"total": "1"}, nested), props{jms.KeyPlainNames: "properties"}, map[string]string{"total > 1": ""})
	expectRefusals(t, e, props{jms.KeyDialect: "starlight"}, map[string]string{"total > 1": "--dialect default", "tenantId = acme": "write 'acme'", "tenantId = 'a'": ""})
	expectRefusals(t, sampleWith(nil, props{jms.MessageType: "text"}, nested), nil, map[string]string{"total > 1": "write $.total", "$.total > 1": ""})

	for i := range e.Messages {
		e.Messages[i].Encrypted, e.Messages[i].Payload = true, nil
	}
	expectRefusals(t, e, nil, map[string]string{"customer.id = 7 AND total > 1": "", "tenantid = 'a'": "hint: write tenantId"})
}

func TestVetOnAnEmptyTopic(t *testing.T) {
	cases := map[string]string{}
	for _, source := range []string{"region = EU", "region = eu", "status = active", "city = Oslo", "owner = Ann", "dest = eu-west-1", "eventType = order.created", "REGION = EU"} {
		cases[source] = "has no quotes"
	}
	for _, source := range []string{"regoin = 'eu'", "shippedAt > promisedAt", "billing = shipping", "a = b", "src <> dst", "parent = id", "sender <> to",
		"status <> previousStatus", "before.status <> after.status", "country = region", "qty = max", "level > HIGH", "ANY(allowed, region = r)", "userId = OwnerId"} {
		cases[source] = ""
	}
	expectRefusals(t, Evidence{}, nil, cases)
}

func TestVetUnderASchema(t *testing.T) {
	compile := func(kind, fields string) *subscription.Schema {
		schema, err := subscription.NewSchema(kind, []byte(`{"type": "record", "name": "Order", "fields": [`+fields+`]}`), nil)
		if err != nil {
			t.Fatal(err)
		}
		return schema
	}
	const fields = `{"name": "region", "type": "string"}, {"name": "total", "type": "long"}, {"name": "id", "type": "long"}, {"name": "rush", "type": "boolean"},
		{"name": "coupon", "type": ["null", "string"]}, {"name": "tags", "type": {"type": "array", "items": "string"}},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}}, {"name": "labels", "type": {"type": "map", "values": "string"}},
		{"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
		{"name": "customer", "type": {"type": "record", "name": "Customer", "fields": [{"name": "city", "type": "string"}]}},
		{"name": "items", "type": {"type": "array", "items": {"type": "record", "name": "Item", "fields": [{"name": "id", "type": "string"}, {"name": "price", "type": "double"}]}}}`
	expectRefusals(t, Evidence{Schema: compile("AVRO", fields).WithEarlier(compile("AVRO", `{"name": "amount", "type": "long"}`))}, nil, map[string]string{
		"regoin = 'eu'": "the schema has region", "city = 'Oslo'": "write customer.city", "amount > 1": "an earlier version", "ANY(items, prise > 1)": "write items.price",
		"state = 2": "as an enum", "customer = 'ann'": "as an object", "total = 'many'": "as a number", "rush = 'yes'": "as a boolean", "at > 1790000000": "as a time",
		"items = 'A'": "as an object", "ANY(items, price = 'low')": "as a number", "state = PAID": "write 'PAID'", "region = north": "write 'north'",
		"state = 'PAYED'": "which has NEW, PAID", "'paid' = state": "write 'PAID'", "state IN ('NEW', 'SENT')": "'SENT' is no symbol", "state <> 'new'": "write 'NEW'",
		"event.total > 1": "write total", "$.event.customer.city = 'Oslo'": "write customer.city", "customer.total > 1": "write total",

		"state IN ('NEW', 'PAID')": "", "region.total > 1": "", "labels.total = 'x'": "", "state = 'PAID'": "", "region > 5": "", "total = '5'": "", "100 / total > id / total": "", "at > {time} - 1000": "", "at > '2026-01-01'": "", "tenant = 'a'": "",
		"coupon IS NULL": "", "customer IS NOT NULL": "", "tags = 'a' AND tags = 'b'": "", "LENGTH(items) > 2": "", "labels.team = 'x'": "",
		"ANY(items, id = 'x' AND price > total)": "", "ANY(tags, t LIKE 'a%')": "", "region = coupon": "",
	})

	json := compile("JSON", fields)
	expectRefusals(t, Evidence{Schema: json}, nil, map[string]string{"state = 2": "", "state = 'PAID'": ""})
	expectRefusals(t, sampleWith(json, nil, `{"state": 2}`), nil, map[string]string{"state = 2": "", "state = 'PAID'": "which symbol of the enum"})
	expectRefusals(t, sampleWith(json, nil, `{"state": "NEW"}`), nil, map[string]string{"state = 2": "undecided", "state = 'PAID'": ""})
	withProperty := sampleWith(json, props{"regions": "eu", "customer": "ann"}, `{}`)
	expectRefusals(t, withProperty, nil, map[string]string{"regions = 'eu'": "", "customer = 'ann'": ""})
	withProperty.Messages = append(withProperty.Messages, sampleWith(json, nil, `{}`, `{}`).Messages...)
	expectRefusals(t, withProperty, nil, map[string]string{"regions = 'eu'": "a message that lacks it is undecided"})
}

func TestVetWarnsWhereItCannotBeSure(t *testing.T) {
	schema, err := subscription.NewSchema("JSON", []byte(`{"type": "record", "name": "Order", "fields": [
		{"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}}]}`), nil)
	if err != nil {
		t.Fatal(err)
	}
	plain := sampleWith(nil, nil, `{"region": "eu", "tags": ["gift"], "temp1": 1, "address": {"line1": "x"}, "at": "2026-01-31T08:00:00Z"}`)
	for _, c := range []struct {
		Evidence
		source, want string
	}{
		{plain, "region = 'eu'", ""},
		{plain, "region = 'EU'", "none-selected false write 'eu';"},
		{plain, "tags IN ('gitf', 'sale')", "none-selected false write 'gift';"},
		{plain, "temp1 > 5", "none-selected false unless matches are rare"},
		{plain, "temp2 IS NULL", "unknown-name false if it is not just rare, write temp1;"},
		{plain, "address.line2 IS NULL", "unknown-name false if it is not just rare, write address.line1;"},
		{plain, "address.region IS NULL", "unknown-name false if it is not just rare, write region;"},
		{plain, "at > 1790000000", "undecided true give the number in milliseconds"},
		{Evidence{Schema: schema}, "state = 'paid'", "unknown-value false write 'PAID', unless"},
		{sampleWith(schema, nil, `{"state": "NEW"}`), "state = 'paid'", "unknown-value true write 'PAID';"},
		{sampleWith(schema, nil, `{"state": "paid"}`), "state = 'paid'", ""},
		{sampleWith(schema, nil, `{"state": "new"}`), "state = 'paid'", "unknown-value false"},
		{sampleWith(schema, props{"state": "sent"}, `{"state": "NEW"}`), "state <> 'paid'", ""},
	} {
		v, err := Vet(Candidate{Properties: Change{Selector: &c.source}.appliedTo(nil)}, c.Evidence)
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, mistake := range v.Mistakes {
			got += fmt.Sprint(mistake.Kind, " ", mistake.Refuses, " ", mistake.Hint, ";")
		}
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", c.source, got, c.want)
		}
	}
}

func TestStarlightIsMentionedOnlyWhereItIsInPlay(t *testing.T) {
	source := "total / 2 > 4"
	plain, fromJMS := sampleWith(nil, props{"total": "9"}, ""), sampleWith(nil, props{"total": "9", jms.MessageType: "text"}, "")
	var got []bool
	for _, c := range []struct {
		Candidate
		Evidence
	}{{Candidate{}, plain}, {Candidate{}, fromJMS}, {Candidate{Starlight: true}, plain}, {Candidate{All: true}, plain}} {
		c.Properties = Change{Selector: &source}.appliedTo(nil)
		v, _ := Vet(c.Candidate, c.Evidence)
		got = append(got, len(v.Warnings) > 0)
	}
	if !slices.Equal(got, []bool{false, true, true, true}) {
		t.Error(got)
	}
}
