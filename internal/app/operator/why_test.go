package operator

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/stored"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// ordersBatch is entry 12:40, in which 1, 3 and 5 are the EU's unexpired orders, and 2 is undecided.
func ordersBatch() (batch []stored.Message) {
	for i, properties := range []props{
		{"region": "us"},
		{"region": "eu", "total": "50", "JMSConnectionID": "own"},
		{"region": "eu", "region_jsmtype": "int", "total": "50"},
		{"region": "eu", "total": "250"},
		{"region": "eu", "total": "250", "JMSExpiration": "1000"},
		{"region": "eu", "total": "50"},
	} {
		batch = append(batch, stored.Message{
			ID:      stored.ID{Position: stored.Position{Ledger: 12, Entry: 40}, Partition: -1, Index: i},
			Message: subscription.Message{Properties: properties, Index: i, BatchSize: 6},
		})
	}
	return batch
}

func TestWhyReadsAnIDAsStoredAndAsSeen(t *testing.T) {
	const running = "version=1&dryRun=false&daemonUp=true&feature.repacked_batches=true"
	own := func(name, key, value string) admin.Consumer {
		return admin.Consumer{Name: name, Metadata: props{"jms.filtering": "true", key: value}}
	}
	small, large := own("small", "jms.selector", "total < 200"), own("large", "jms.selector", "total >= 200")
	declared := own("declared", "filterd.batchIndexAck", "true")
	type consumers = []admin.Consumer
	for _, c := range []struct {
		name       string
		index      int
		numbering  Numbering
		properties props
		consumers  consumers
		status     string
		change     Change
		want       string // the stored indexes that are explained, and after "or" each other reading
		says       string
	}{
		{name: "a stored id is explained, and the other reading named", index: 0, want: "0 or 1[]",
			says: `--id stored the producer's 12:40:-1:0 drop region="us" --id seen a plain consumer's 12:40:-1:1 deliver`},
		{name: "stored asks for no other", index: 0, numbering: Stored, want: "0"},
		{name: "an undecided member is counted", index: 1, numbering: Seen, want: "2", says: "seen as 12:40:-1:1"},
		{name: "an expired one is not", index: 3, numbering: Seen, want: "5", says: "No plain consumer is connected"},
		{name: "past the matches, an id is only stored", index: 5, want: "5", says: "is true; seen as 12:40:-1:3"},
		{name: "and was never seen", index: 4, numbering: Seen, says: "at most 4 of the 6 messages"},
		{name: "without an index all are listed", index: -1, want: "0 1 2 3 4 5", says: "12:40:-1:3 deliver the subscription's selector is true; seen as 12:40:-1:2"},
		{name: "each consumer of a queue counts its own", index: 0, consumers: consumers{large, small}, want: "0 or 1[small] or 3[large]", says: "On a queue"},
		{name: "so a seen id may name several", index: 0, numbering: Seen, consumers: consumers{large, small}, want: "1 3",
			says: "for large deliver both selectors are true; seen as 12:40:-1:0"},
		{name: "or one, past the others' last", index: 2, numbering: Seen, consumers: consumers{large, small}, want: "5"},
		{name: "consumers that count alike share a reading", index: 0, consumers: consumers{{Name: "a"}, {Name: "b"}}, want: "0 or 1[a b]", says: "that of a and 1 other"},
		{name: "noLocal is counted out", index: 0, numbering: Seen, consumers: consumers{own("a", "jms.filter.JMSConnectionID", "own")}, want: "2"},
		{name: "a declared consumer has the stored ids", index: 0, consumers: consumers{declared}, want: "0"},
		{name: "as has one that checks", index: 0, consumers: consumers{own("a", "filterd.checks", "true"), own("b", "jms.acknowledgeMode", "AUTO")}, want: "0"},
		{name: "beside which a seen id is of one that has left", index: 0, numbering: Seen, consumers: consumers{declared}, want: "1"},
		{name: "no reading differs where the batch starts with matches", index: 0, properties: props{"jms.selector": "TRUE"}, want: "0"},
		{name: "exact is off", index: 0, numbering: Seen, properties: props{"filterd.exact": "false"}, want: "0", says: "sent whole"},
		{name: "as it is in the starlight dialect", index: 0, properties: props{"filterd.dialect": "starlight"}, want: "0", says: "sent whole"},
		{name: "even if that is the broker's", index: 0, status: running + "&setting.filterdDialect=starlight", want: "0"},
		{name: "unless it is asked for", index: 0, properties: props{"filterd.dialect": "starlight", "filterd.exact": "true"}, want: "0 or 1[]"},
		{name: "a dialect to judge in does not change the count", index: 0, numbering: Seen, change: Change{Dialect: new("starlight")}, want: "1"},
		{name: "a dry run repacks nothing", index: 0, properties: props{"filterd.dryRun": "true"}, want: "0"},
		{name: "nor does a broker without the feature", index: 0, status: "version=1&dryRun=false&daemonUp=true", want: "0", says: "sent whole"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.status == "" {
				c.status = running
			}
			properties := props{"jms.filtering": "true", "jms.selector": "region = 'eu'"}
			maps.Copy(properties, c.properties)
			batch := ordersBatch()
			q := question{name: "billing", id: batch[0].ID, numbering: c.numbering, change: c.change, partition: partition{
				name:          "persistent://public/default/orders",
				subscriptions: map[string]admin.Subscription{"billing": {Type: "Shared", Durable: true, Properties: properties, Consumers: c.consumers}},
			}}
			q.id.Index = c.index
			inquiry, err := q.answer(t.Context(), new(Cluster).rulesOf(parsePlugin(c.status)), batch)
			var text strings.Builder
			var got []string
			if err != nil {
				text.WriteString(err.Error())
			} else {
				inquiry.Print(&text)
				for _, m := range inquiry.Messages {
					got = append(got, strings.TrimPrefix(m.ID, "12:40:-1:"))
				}
				for _, r := range inquiry.Readings {
					if r.Numbering == Seen {
						got = append(got, fmt.Sprint("or ", strings.TrimPrefix(r.ID, "12:40:-1:"), r.Consumers))
					}
				}
			}
			if strings.Join(got, " ") != c.want || !strings.Contains(strings.Join(strings.Fields(text.String()), " "), c.says) {
				t.Errorf("got %q, want %q and %q in\n%s", got, c.want, c.says, &text)
			}
		})
	}
}
