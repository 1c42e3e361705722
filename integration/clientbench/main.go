// Command clientbench races our client against plain pulsar-client-go, on one real
// broker. docs/performance.md has the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
)

type load struct {
	name                      string
	messages, size, batchSize int
	payloads                  [][]byte
}

var loads = []load{
	{name: "100 B, batched", messages: 100_000, size: 100, batchSize: 1000},
	{name: "1 KiB, batched", messages: 50_000, size: 1024, batchSize: 1000},
	{name: "1 KiB, unbatched", messages: 15_000, size: 1024, batchSize: 1},
}

// contestant times from its first message to its last, without opening.
type contestant interface {
	send(ctx context.Context, topic string, l *load) (time.Duration, error)
	receive(ctx context.Context, topic string, l *load) (time.Duration, error)
}

var names = [...]string{"ours", "plain, same bytes", "plain, no JMS headers"}

func main() {
	rounds := flag.Int("rounds", 7, "measured rounds, after two to warm up")
	smoke := flag.Bool("smoke", false, "one tiny round of each, only to show that the benchmark runs")
	profile := flag.String("cpuprofile", "", "write a profile here, with the label contestant")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *rounds, *smoke, *profile)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "clientbench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, rounds int, smoke bool, profile string) (err error) {
	if rounds < 1 {
		return errors.New("-rounds must be above 0")
	}
	cluster, err := harness.Start(ctx, harness.Options{
		Settings:  map[string]string{"systemTopicEnabled": "false", "topicLevelPoliciesEnabled": "false"},
		JavaFlags: []string{"-Xms2g", "-Xmx2g", "-XX:MaxDirectMemorySize=4g"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	stopProfile, err := harness.Profile(profile)
	if err != nil {
		return err
	}
	defer stopProfile()
	r := race{cluster: cluster, warmUp: 2, rounds: rounds}
	r.field = [...]contestant{ours{cluster}, plain{cluster, true}, plain{cluster, false}}
	fmt.Printf("| Messages | Ours, a second | Against %s | Against %s |\n| --- | --- | --- | --- |\n", names[1], names[2])
	for _, l := range loads {
		if l.payloads = workload.Payloads(1000, l.size); smoke {
			l.messages, r.warmUp, r.rounds = 200, 0, 1
		}
		if err := r.run(ctx, &l); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return nil
}

type race struct {
	cluster        *harness.Cluster
	field          [len(names)]contestant
	warmUp, rounds int
	topics         int
}

// times holds one round's, by contestant.
type times [len(names)]time.Duration

func (r *race) run(ctx context.Context, l *load) (err error) {
	var sending, receiving []times
	for round := range r.warmUp + r.rounds {
		fmt.Fprintf(os.Stderr, "%s: round %d of %d\n", l.name, round+1, r.warmUp+r.rounds)
		var sent, received times
		for turn := range r.field {
			i := (turn + round) % len(r.field)
			pprof.Do(ctx, pprof.Labels("contestant", names[i]), func(ctx context.Context) { sent[i], received[i], err = r.turn(ctx, r.field[i], l) })
			if err != nil {
				return fmt.Errorf("%s: %w", names[i], err)
			}
		}
		if round >= r.warmUp {
			sending, receiving = append(sending, sent), append(receiving, received)
		}
	}
	printRow("Send "+l.name, l, sending)
	printRow("Receive "+l.name, l, receiving)
	return nil
}

func (r *race) turn(ctx context.Context, c contestant, l *load) (sent, received time.Duration, err error) {
	r.topics++
	topic := fmt.Sprint("persistent://public/default/bench-", r.topics)
	if err := r.cluster.Admin.EnsureSubscription(ctx, topic, subscription, nil); err != nil {
		return 0, 0, err
	}
	runtime.GC()
	if sent, err = c.send(ctx, topic, l); err != nil {
		return 0, 0, err
	}
	runtime.GC()
	if received, err = c.receive(ctx, topic, l); err != nil {
		return 0, 0, err
	}
	stats, err := r.cluster.Stats(ctx, topic)
	if left := stats[subscription].Backlog; err == nil && left > 0 {
		err = fmt.Errorf("%d entries were not acknowledged", left)
	}
	return sent, received, errors.Join(err, r.cluster.Admin.Call(ctx, http.MethodDelete, admin.TopicPath(topic)+"?force=true", nil, nil))
}

func printRow(name string, l *load, rounds []times) {
	median := func(of func(times) float64) float64 {
		var values []float64
		for _, round := range rounds {
			values = append(values, of(round))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	against := func(i int) float64 {
		return median(func(t times) float64 { return 100 * t[i].Seconds() / t[0].Seconds() })
	}
	rate := median(func(t times) float64 { return float64(l.messages) / t[0].Seconds() })
	fmt.Printf("| %s | %.0fk | %.0f%% | %.0f%% |\n", name, rate/1000, against(1), against(2))
}
