package filterd

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
)

// BenchmarkRoundTrip is what a caught-up subscription pays for one entry.
func BenchmarkRoundTrip(b *testing.B) {
	request := judge(nil, entrytest.Single(workload.Orders(1, 100)[0]))
	for _, c := range []struct {
		name  string
		brief int
	}{{"handed-off", 0}, {"in-place", smallRequest}} {
		b.Run(c.name, func(b *testing.B) {
			l := defaultLimits()
			l.briefRequest = c.brief
			connection, _ := startOn(b, "unix", newService(discard, l).serve)
			h := open(b, connection)
			h.addRules(b, 1, "region = 'eu' AND quantity > 100")
			for b.Loop() {
				h.call(request)
			}
		})
	}
}

// BenchmarkBulk keeps four requests of about 1 MB under way, as the sweep does.
func BenchmarkBulk(b *testing.B) {
	for _, c := range []struct {
		name  string
		entry []byte
	}{
		{"singles", entrytest.Single(workload.Orders(1, 100)[0])},
		{"batches", entrytest.Batch(entrytest.LZ4, workload.Orders(100, 1024)...)},
	} {
		b.Run(c.name, func(b *testing.B) {
			const ahead = 4
			connection, _ := start(b, "unix")
			h := open(b, connection)
			h.call(subscribe(1, "customer = 'c17'"))
			request := judge(nil, slices.Repeat([][]byte{c.entry}, 1<<20/len(c.entry))...)
			b.SetBytes(1 << 20)
			for range ahead - 1 {
				must(0, h.Send(request))
			}
			for b.Loop() {
				h.call(request)
			}
		})
	}
}

// BenchmarkBesideANoisyTenant is a round trip while another tenant has work for every core.
func BenchmarkBesideANoisyTenant(b *testing.B) {
	source, huge := costlySelector(), largestBatch()
	request := on(topicOf("quiet"), judge(nil, entrytest.Single(eu)))
	for _, spare := range []bool{false, true} {
		b.Run(fmt.Sprintf("spare-thread=%v", spare), func(b *testing.B) {
			connection, _ := startOn(b, "unix", func(ctx context.Context, listener net.Listener) error {
				return Serve(ctx, listener, Options{Logger: discard, SpareThread: spare})
			})
			noisy, quiet := open(b, connection), open(b, connection)
			noisy.addRules(b, 1, source)
			for range runtime.GOMAXPROCS(0) {
				noisy.send(judge(nil, slices.Repeat([][]byte{huge}, 4)...))
			}
			noisy.call(judge(nil))
			for b.Loop() {
				quiet.call(request)
			}
		})
	}
}
