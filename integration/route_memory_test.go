package integration

import (
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route"
)

func TestRouteHoldsNoBatchForItsOneMatch(t *testing.T) {
	t.Run("thin batches", func(t *testing.T) {
		grown := checkARouteKeepsOnlyItsMatches(t, false)
		if t.Logf("the heap has grown by %d MiB", grown>>20); grown > 32<<20 {
			t.Error("that is more than a route may hold")
		}
	})
	t.Run("whole batches", func(t *testing.T) { checkARouteKeepsOnlyItsMatches(t, true) })
}

// The route runs in this process, so that its heap can be measured. It returns the growth at the last match.
func checkARouteKeepsOnlyItsMatches(t *testing.T, wholeBatches bool) (atLastMatch int) {
	const batches, members, memberBytes = 300, 8, 32 << 10 // 75 MiB, of which an eighth matches
	s := newRouteScene(t)
	address := s.endpoint(func(*http.Request, []byte) int { return http.StatusServiceUnavailable })
	s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, "r", nil))
	producer := s.producer(pulsar.ProducerOptions{
		BatchingMaxMessages: members, BatchingMaxSize: 1 << 20, BatchingMaxPublishDelay: time.Hour, CompressionType: pulsar.LZ4,
	})
	payload := make([]byte, memberBytes)
	for n := range batches * members {
		producer.SendAsync(s.ctx, &pulsar.ProducerMessage{Payload: payload, Properties: props{"n": fmt.Sprint(n % members)}}, nil)
	}
	s.check(producer.FlushWithCtx(s.ctx))
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // for what pools hold
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, metrics := heap(), prometheus.NewRegistry()
	service, err := route.New(route.Options{
		Cluster: route.Cluster{ServiceURL: cluster.ServiceURL, AdminURL: cluster.Admin.URL}, Log: slog.New(slog.DiscardHandler), Metrics: metrics,
		NoBrokerFilter: wholeBatches,
	})
	s.check(err)
	defer service.Close()
	file, err := service.Cluster.Load(s.routesFile(fmt.Sprintf(
		"{targets: {hook: {http: %q}}, routes: {name: r, from: IN, retry: {attempts: 1000}, rules: {when: n = 7, forward: {to: hook}}}}", address)))
	s.check(err)
	s.check(service.Apply(s.ctx, file))
	s.until(func() error {
		families, err := metrics.Gather()
		for _, family := range families {
			if family.GetName() == "filterd_route_pending_messages" && family.GetMetric()[0].GetGauge().GetValue() == batches {
				return err
			}
		}
		return fmt.Errorf("not all %d matches are under way", batches)
	})
	atLastMatch = heap() - before
	// The other members are still passing through when the last match is counted.
	s.until(func() error {
		if grown := heap() - before; grown > 16<<20 {
			return fmt.Errorf("the heap has grown by %d MiB, for 9 MiB of waiting matches", grown>>20)
		}
		return nil
	})
	return atLastMatch
}
