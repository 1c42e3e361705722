// Command routebench races a forwarding route against a bare consume-and-produce
// loop of pulsar-client-go, on one real broker. docs/routes.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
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
	"github.com/pulsar-filter/pulsar-filter/internal/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/workload"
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

func main() {
	var r race
	flag.IntVar(&r.rounds, "rounds", 5, "measured rounds, after one to warm up")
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
	rounds  int
	smoke   bool
	profile string
	cluster *harness.Cluster
	library pulsar.Client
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
	fmt.Println("| Messages | Route, a second | Bare loop | Ratio (least to most) |\n| --- | --- | --- | --- |")
	for i, l := range loads {
		if r.smoke {
			l.messages, r.rounds = 200, 1
		}
		if err := r.measure(ctx, fmt.Sprint("persistent://public/default/in", i), l); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return nil
}

// measure has both forward the same backlog, in turns, and prints the medians.
func (r *race) measure(ctx context.Context, topic string, l load) error {
	if err := r.fill(ctx, topic, l); err != nil {
		return err
	}
	var rates [2][]float64
	var ratios []float64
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
				return err
			}
			pair[who] = float64(l.messages) / took.Seconds()
		}
		if fmt.Fprintf(os.Stderr, "%s, round %d: %.0f against %.0f\n", l.name, round, pair[0], pair[1]); round > 0 {
			rates[0], rates[1], ratios = append(rates[0], pair[0]), append(rates[1], pair[1]), append(ratios, pair[0]/pair[1])
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	fmt.Printf("| %s | %.0f | %.0f | %.2f× (%.2f to %.2f) |\n", l.name, median(rates[0]), median(rates[1]), median(ratios), slices.Min(ratios), slices.Max(ratios))
	return nil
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
