package subscription

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
)

func singles() (entries []Entry) {
	for _, order := range workload.Orders(1024, 200) {
		entries = append(entries, Entry{Data: entrytest.Single(order), Verified: true})
	}
	return entries
}

func BenchmarkMessage(b *testing.B) {
	entries := singles()
	for _, c := range workload.Cases() {
		b.Run(c.Name, func(b *testing.B) {
			f := mustFilter(b, Settings{Subscription: selecting(c.JMS)})
			for i := 0; b.Loop(); i++ {
				f.Entry(entries[i%1024], 0, nil)
			}
		})
	}
}

// BenchmarkBatch alternates decompressing alone with judging, and reports the difference.
func BenchmarkBatch(b *testing.B) {
	const members, batches = 100, 16
	orders := workload.Orders(members*batches, 1024)
	for i := range 2 * len(entrytest.Codecs) {
		codec, properties := entrytest.Codecs[i/2], []int{10, 2}[i%2]
		b.Run(fmt.Sprintf("%v/properties=%d", codec, properties), func(b *testing.B) {
			orders := slices.Clone(orders)
			for i := range orders {
				orders[i].Properties = orders[i].Properties[2*(10-properties):]
			}
			var entries []Entry
			for i := range batches {
				entries = append(entries, Entry{Data: entrytest.Batch(codec, orders[i*members:(i+1)*members]...), Verified: true})
			}
			f := mustFilter(b, Settings{Subscription: selecting(workload.Cases()[0].JMS)})
			var reader batch.Reader
			var decompressing, judging time.Duration
			for b.Loop() {
				start := time.Now()
				for _, entry := range entries {
					if err := reader.Open(entry.Data, nil); err != nil { // decompresses, and reads no member
						b.Fatal(err)
					}
				}
				middle := time.Now()
				for _, entry := range entries {
					if _, d := f.Entry(entry, 0, nil); d.Verdict != Partial {
						b.Fatal(d.Verdict)
					}
				}
				decompressing, judging = decompressing+middle.Sub(start), judging+time.Since(middle)
			}
			messages := float64(b.N * batches * members)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(decompressing)/messages, "decompress-ns/msg")
			b.ReportMetric(float64(judging-decompressing)/messages, "extra-ns/msg")
		})
	}
}

func BenchmarkManySelectors(b *testing.B) {
	entries := singles()
	for _, count := range []int{1, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			set := NewRuleSet(orders)
			for i := range count {
				// Together they name most customers, so most messages find a selector to try.
				lead := fmt.Sprintf("customer IN ('c%d', 'c%d', 'c%d', 'c%d', 'c%d')", 4*i, 4*i+1, 4*i+2, 4*i+3, 4*i+5)
				if i%2 == 0 {
					lead = fmt.Sprintf("customer = 'c%d'", 4*i)
				}
				rule, err := NewSubscriptionRule(Scope{}, selecting(lead+" AND quantity > 100"))
				if err != nil {
					b.Fatal(err)
				}
				set.Add(uint64(i+1), rule)
			}
			var judge Judge
			for i := 0; b.Loop(); i++ {
				judge.Entry(set, entries[i%1024])
			}
		})
	}
}

// BenchmarkFields has each selector wait on its own value of a payload field.
func BenchmarkFields(b *testing.B) {
	record := carrying(`{"customer": {"id": "c7"}, "note": "` + strings.Repeat("x", 1000) + `", "quantity": 250}`)
	entry := Entry{Data: entrytest.Single(record, writtenWith("json")), Verified: true, Schemas: new(registry)}
	for _, count := range []int{10, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			sources := make([]string, count)
			for i := range sources {
				sources[i] = fmt.Sprintf("customer.id = 'c%d' AND quantity > 100", i)
			}
			var judge Judge
			for set := setOf(b, sources...); b.Loop(); {
				if a := judge.Entry(set, entry); len(a.Matches) != 1 {
					b.Fatal(a)
				}
			}
		})
	}
}

// BenchmarkNeedle is the broker benchmark's workload of that name: tiny members, of which almost none match.
func BenchmarkNeedle(b *testing.B) {
	const members = 1000
	messages := slices.Repeat([]entrytest.Message{{Properties: []string{"lane", "none"}, Payload: make([]byte, 12)}}, members)
	messages[members/2].Properties = []string{"lane", "17"}
	entry := Entry{Data: entrytest.Batch(entrytest.None, messages...), Verified: true}
	f := mustFilter(b, Settings{Subscription: selecting("lane = '999'")})
	for b.Loop() {
		if _, d := f.Entry(entry, 0, nil); d.Verdict != Reject {
			b.Fatal(d.Verdict)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*members), "ns/msg")
}
