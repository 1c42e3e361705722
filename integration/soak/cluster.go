package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

// cluster is one broker, or two.
type cluster struct {
	brokers []*harness.Cluster
	pair    *harness.Pair
	stop    func() error
	// counted holds each broker's counters as they were last read.
	counted map[*harness.Cluster]map[string]int
}

func startCluster(ctx context.Context, twoBrokers bool) (*cluster, error) {
	options := harness.Options{
		Settings: map[string]string{
			"filterdTimeoutMillis": strconv.FormatInt(daemonDeadline.Milliseconds(), 10),
			// Short ledgers, so that every backlog spans several.
			"managedLedgerMaxEntriesPerLedger":          "2000",
			"managedLedgerMinLedgerRolloverTimeMinutes": "0",
			"activeConsumerFailoverDelayTimeMillis":     "0",
			"exposeTopicLevelMetricsInPrometheus":       "false",
			"topicLevelPoliciesEnabled":                 "false",
		},
		// No broker here lives long enough to repay the optimising compiler.
		JavaFlags: []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"},
	}
	c := &cluster{counted: map[*harness.Cluster]map[string]int{}}
	if twoBrokers {
		pair, err := harness.StartPair(ctx, options)
		if err != nil {
			return nil, err
		}
		c.brokers, c.pair, c.stop = pair.Brokers, pair, pair.Stop
	} else {
		broker, err := harness.Start(ctx, options)
		if err != nil {
			return nil, err
		}
		c.brokers, c.stop = []*harness.Cluster{broker}, broker.Stop
	}
	for _, broker := range c.brokers {
		c.counted[broker] = map[string]int{}
	}
	return c, nil
}

var (
	counterLine = regexp.MustCompile(`(?m)^filterd_hook_(\w+)_total(\S*) (\S+)`)
	label       = regexp.MustCompile(`(\w+)="(\w+)"`)
)

// countSince returns how far the plugin's counters on one broker have moved since the last call.
func (c *cluster) countSince(ctx context.Context, broker *harness.Cluster) (map[string]int, error) {
	page, err := broker.Metrics(ctx)
	if err != nil {
		return nil, err
	}
	moved := map[string]int{}
	for _, match := range counterLine.FindAllStringSubmatch(page, -1) {
		value, err := strconv.ParseFloat(match[3], 64)
		if err != nil {
			return nil, err
		}
		if strings.Contains(match[2], "subscription=") { // these start again with each unload
			continue
		}
		name := match[1]
		for _, pair := range label.FindAllStringSubmatch(match[2], -1) {
			if pair[1] != "cluster" { // which the broker adds
				name += " " + pair[2]
			}
		}
		moved[name], c.counted[broker][name] = int(value)-c.counted[broker][name], int(value)
	}
	return moved, nil
}

// pluginFaults returns the lines in which a broker logged a fault of the plugin, or a leaked buffer.
func (c *cluster) pluginFaults() (lines []string) {
	for _, broker := range c.brokers {
		for line := range strings.Lines(broker.Log()) {
			if strings.Contains(line, "internal fault") || strings.Contains(line, "LEAK:") || strings.Contains(line, "broker differs") {
				lines = append(lines, strings.TrimSpace(line))
			}
		}
	}
	return lines
}

// saveLogs keeps what stopping would remove, and returns where.
func (c *cluster) saveLogs() (folder string, err error) {
	folder = filepath.Join(c.brokers[0].Root, "build/soak")
	err = os.MkdirAll(folder, 0o755)
	for i, broker := range c.brokers {
		err = errors.Join(err,
			os.WriteFile(filepath.Join(folder, fmt.Sprintf("broker-%d.log", i+1)), []byte(broker.Log()), 0o644),
			os.WriteFile(filepath.Join(folder, fmt.Sprintf("daemon-%d.log", i+1)), []byte(broker.DaemonLog()), 0o644))
	}
	return folder, err
}
