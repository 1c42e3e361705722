// Command routebench races a forwarding route against a bare consume-and-produce
// loop of pulsar-client-go, on one real broker. docs/performance.md has the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
)

type load struct {
	name           string
	messages, size int
	batched        bool
}

var loads = []load{
	{"100 B, batched", 250_000, 100, true},
	{"1 KiB, batched", 80_000, 1024, true},
	{"1 KiB, unbatched", 30_000, 1024, false},
}

// leastRatio is the share of the bare loop's throughput that a route must keep.
const leastRatio = 0.8

func main() {
	var r race
	flag.IntVar(&r.rounds, "rounds", 5, "measured rounds, after one to warm up")
	flag.BoolVar(&r.quick, "quick", false, "at most 3 rounds of half the messages")
	flag.BoolVar(&r.batchByKey, "batch-by-key", false, "run the route so, against the same loop")
	flag.BoolVar(&r.smoke, "smoke", false, "one tiny round of each, only to show that the benchmark runs")
	flag.StringVar(&r.profile, "cpuprofile", "", "write a profile here, with the label contestant")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := r.run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "routebench:", err)
		os.Exit(1)
	}
}

type race struct {
	rounds       int
	quick, smoke bool
	batchByKey   bool
	profile      string
	cluster      *harness.Cluster
	library      pulsar.Client
}

func (r *race) run(ctx context.Context) (err error) {
	if r.rounds < 1 {
		return errors.New("-rounds must be above 0")
	}
	if r.cluster, err = harness.Start(ctx, harness.Options{JavaFlags: []string{"-Xms2g", "-Xmx2g", "-XX:MaxDirectMemorySize=4g"}}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.cluster.Stop()) }()
	if r.library, err = pulsar.NewClient(pulsar.ClientOptions{URL: r.cluster.ServiceURL, Logger: log.DefaultNopLogger()}); err != nil {
		return err
	}
	defer r.library.Close()
	stopProfile, err := harness.Profile(r.profile)
	if err != nil {
		return err
	}
	defer stopProfile()
	var results []result
	for i, l := range loads {
		if r.smoke {
			l.messages, r.rounds = 200, 1
		} else if r.quick {
			l.messages, r.rounds = l.messages/2, min(r.rounds, 3)
		}
		ratios, err := r.measure(ctx, fmt.Sprint("persistent://public/default/in", i), l)
		if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
		results = append(results, result{l.name, ratios})
	}
	return r.report(os.Stdout, results)
}

// result has the route's throughput against the loop's, for each round.
type result struct {
	load   string
	ratios []float64
}

// report writes the manual's table, and fails if a median is too low.
func (r *race) report(out io.Writer, results []result) (err error) {
	fmt.Fprintln(out, "| Messages | Route, against the loop: median (least to most) |\n| --- | --- |")
	for _, each := range results {
		ratios := slices.Sorted(slices.Values(each.ratios))
		median := (ratios[len(ratios)/2] + ratios[(len(ratios)-1)/2]) / 2
		fmt.Fprintf(out, "| %s | %.2f× (%.2f to %.2f) |\n", each.load, median, ratios[0], ratios[len(ratios)-1])
		if median < leastRatio && !r.smoke {
			err = errors.Join(err, fmt.Errorf("%s: the route keeps %.3f of the loop's throughput, below %v", each.load, median, leastRatio))
		}
	}
	return err
}

// measure has both forward the same backlog, in turns.
func (r *race) measure(ctx context.Context, topic string, l load) (ratios []float64, err error) {
	if err := r.fill(ctx, topic, l); err != nil {
		return nil, err
	}
	for round := range r.rounds + 1 {
		if round == 0 && r.smoke {
			continue
		}
		var pair [2]float64
		for turn := range pair {
			who := (turn + round) % 2
			job := job{from: topic, name: fmt.Sprint("r", round, "-", who), messages: l.messages}
			pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("contestant", [...]string{"route", "bare"}[who])))
			took, err := r.time(ctx, job, [...]contestant{r.route, r.bare}[who])
			pprof.SetGoroutineLabels(ctx)
			if err != nil {
				return nil, err
			}
			pair[who] = float64(l.messages) / took.Seconds()
		}
		if fmt.Fprintf(os.Stderr, "%s, round %d: %.0f against %.0f messages a second\n", l.name, round, pair[0], pair[1]); round > 0 {
			ratios = append(ratios, pair[0]/pair[1])
		}
	}
	return ratios, nil
}

func (r *race) fill(ctx context.Context, topic string, l load) error {
	if err := r.cluster.Admin.EnsureSubscription(ctx, topic, "keep", nil); err != nil {
		return err
	}
	producer, err := r.library.CreateProducer(pulsar.ProducerOptions{Topic: topic, DisableBatching: !l.batched})
	if err != nil {
		return err
	}
	defer producer.Close()
	payloads := workload.Payloads(1000, l.size)
	for n := range l.messages { // a message that is not stored keeps the race from ending
		properties := map[string]string{"site": "north", "temp": fmt.Sprint(n % 100)}
		producer.SendAsync(ctx, &pulsar.ProducerMessage{Payload: payloads[n%len(payloads)], Key: fmt.Sprint("sensor", n%100), Properties: properties}, nil)
	}
	return producer.FlushWithCtx(ctx)
}

// job is to forward all of a topic, through a subscription and to a topic that are both so named.
type job struct {
	from, name string
	messages   int
}

func (j job) to() string { return j.from + "-" + j.name }

// contestant starts forwarding.
type contestant func(context.Context, job) (stop func() error, err error)

// time runs from before the contestant connects until the broker shows that all is acknowledged.
func (r *race) time(ctx context.Context, j job, start contestant) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	web := r.cluster.Admin
	if err := errors.Join(web.EnsureSubscription(ctx, j.from, j.name, nil), web.EnsureSubscription(ctx, j.to(), "keep", nil)); err != nil {
		return 0, err
	}
	began := time.Now()
	stop, err := start(ctx, j)
	if err != nil {
		return 0, err
	}
	err = harness.Until(ctx, func() error {
		stats, err := r.cluster.Stats(ctx, j.from)
		if err == nil && stats[j.name].Backlog > 0 {
			return errors.New("a backlog is left")
		}
		return err
	})
	took := time.Since(began)
	var stored struct{ MsgInCounter int }
	if err = errors.Join(err, stop(), web.Call(ctx, http.MethodGet, admin.TopicPath(j.to())+"/stats", nil, &stored)); err == nil && stored.MsgInCounter != j.messages {
		err = fmt.Errorf("%s forwarded %d of %d messages", j.name, stored.MsgInCounter, j.messages)
	}
	return took, errors.Join(err, web.DeleteTopic(ctx, j.to(), true))
}
