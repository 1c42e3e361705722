// Command commandbench times filterd grep against filterd try, and filterd status, on one real
// broker. docs/performance.md has the figures.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
)

type load struct {
	name            string
	messages, batch int
	compression     pulsar.CompressionType
	field           string // id is a property, and orderId is in the payload
}

var loads = []load{
	{"Unbatched", 200_000, 1, pulsar.NoCompression, "id"},
	{"Batches of 100", 400_000, 100, pulsar.NoCompression, "id"},
	{"Batches of 100 in LZ4", 400_000, 100, pulsar.LZ4, "id"},
	{"Batches of 100 in LZ4, by a JSON field", 400_000, 100, pulsar.LZ4, "orderId"},
}

const (
	payloadSize = 512
	matches     = 10 // the messages of each order
)

type race struct {
	rounds, topics int
	smoke          bool
	cluster        *harness.Cluster
}

func main() {
	var r race
	flag.IntVar(&r.rounds, "rounds", 3, "measured rounds, after one to warm up")
	flag.IntVar(&r.topics, "topics", 1000, "filtered topics for status")
	flag.BoolVar(&r.smoke, "smoke", false, "one tiny round of each, only to show that the benchmark runs")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := r.run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "commandbench:", err)
		os.Exit(1)
	}
}

func (r *race) run(ctx context.Context) (err error) {
	if r.smoke {
		r.rounds, r.topics = 1, 3
	} else if r.rounds < 1 {
		return errors.New("-rounds must be above 0")
	}
	if r.cluster, err = harness.Start(ctx, harness.Options{JavaFlags: []string{"-Xms2g", "-Xmx2g", "-XX:MaxDirectMemorySize=4g"}}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.cluster.Stop()) }()
	fmt.Println("| Messages | `try` | `grep` | Ratio |\n| --- | --- | --- | --- |")
	for i, l := range loads {
		if r.smoke {
			l.messages = 200
		}
		if err := r.search(ctx, fmt.Sprint("persistent://public/default/history", i), l); err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return r.status(ctx)
}

// search looks for another order in each round, so that no answer is cached.
func (r *race) search(ctx context.Context, topic string, l load) error {
	if err := r.fill(ctx, topic, l); err != nil {
		return err
	}
	var tries, greps, ratios []float64
	for round := range r.rounds + 1 {
		selector := fmt.Sprintf("%s = 'order-%d'", l.field, round)
		report, tried, err := r.command(ctx, "try", topic, selector, "--entries=0", "--json")
		if err != nil {
			return err
		}
		lines, grepped, err := r.command(ctx, "grep", topic, selector)
		if err != nil {
			return err
		}
		var counts struct{ Selected struct{ Count int } }
		if err := json.Unmarshal([]byte(report), &counts); err != nil || counts.Selected.Count != matches || strings.Count(lines, "\n") != matches {
			return errors.Join(err, fmt.Errorf("try finds %d and grep %d, of %d", counts.Selected.Count, strings.Count(lines, "\n"), matches))
		}
		if round > 0 {
			tries, greps, ratios = append(tries, tried), append(greps, grepped), append(ratios, tried/grepped)
		}
	}
	fmt.Printf("| %s | %.2f s | %.2f s | %.1f× |\n", l.name, median(tries), median(greps), median(ratios))
	return nil
}

func (r *race) fill(ctx context.Context, topic string, l load) error {
	if err := r.cluster.Admin.EnsureSubscription(ctx, topic, "keeps-all", nil); err != nil {
		return err
	}
	library, err := pulsar.NewClient(pulsar.ClientOptions{URL: r.cluster.ServiceURL, Logger: log.DefaultNopLogger()})
	if err != nil {
		return err
	}
	defer library.Close()
	producer, err := library.CreateProducer(pulsar.ProducerOptions{
		Topic: topic, DisableBatching: l.batch == 1, BatchingMaxMessages: uint(l.batch), BatchingMaxPublishDelay: time.Second, CompressionType: l.compression,
	})
	if err != nil {
		return err
	}
	notes := workload.Payloads(1000, payloadSize)
	for i := range l.messages {
		id := fmt.Sprint("order-", i%(l.messages/matches))
		payload, _ := json.Marshal(map[string]string{"note": string(notes[i%len(notes)]), "orderId": id})
		message := &pulsar.ProducerMessage{Payload: payload, Properties: map[string]string{"id": id, "region": "eu"}}
		producer.SendAsync(ctx, message, func(pulsar.MessageID, *pulsar.ProducerMessage, error) {})
	}
	return producer.FlushWithCtx(ctx)
}

func (r *race) status(ctx context.Context) error {
	for i := range r.topics {
		properties := map[string]string{jms.KeyFiltering: "true", jms.KeySelector: fmt.Sprint("shop = ", i)}
		if err := r.cluster.Admin.EnsureSubscription(ctx, fmt.Sprint("persistent://public/default/shop", i), "billing", properties); err != nil {
			return err
		}
	}
	var times []float64
	for range r.rounds + 1 {
		table, took, err := r.command(ctx, "status")
		if well := strings.Count(table, " ok "); err != nil || well != r.topics {
			return errors.Join(err, fmt.Errorf("status shows %d of %d subscriptions as ok", well, r.topics))
		}
		times = append(times, took)
	}
	fmt.Printf("\n`status` takes %.1f s for %d filtered topics.\n", median(times[1:]), r.topics)
	return nil
}

// command gives the output, and the seconds from the start of the process to its end.
func (r *race) command(ctx context.Context, args ...string) (string, float64, error) {
	command := exec.CommandContext(ctx, filepath.Join(r.cluster.Root, "bin/filterd"), append(args, "--admin-url", r.cluster.Admin.URL)...)
	began := time.Now()
	output, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("filterd %s: %w: %s", args[0], err, exit.Stderr)
	}
	return string(output), time.Since(began).Seconds(), err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
