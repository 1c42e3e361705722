package integration

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
)

var (
	cluster *harness.Cluster
	library pulsar.Client
	// settingsChanged says that a test has left the broker with settings of its own.
	settingsChanged bool
	// differencesExpected counts what the plugin has said of a broker that a test altered.
	differencesExpected int
	// faultsExpected counts the reports of faults that a test planted.
	faultsExpected int
)

// start runs once, when the first test needs the broker.
var start = sync.OnceValue(func() (err error) {
	cluster, err = harness.Start(context.Background(), harness.Options{
		Settings: map[string]string{
			// Short ledgers, so that every backlog spans several.
			"managedLedgerMaxEntriesPerLedger":             "700",
			"managedLedgerMinLedgerRolloverTimeMinutes":    "0",
			"defaultRetentionTimeInMinutes":                "-1",
			"defaultRetentionSizeInMB":                     "-1",
			"dispatcherEntryFilterRescheduledMessageDelay": "20",
			"activeConsumerFailoverDelayTimeMillis":        "0",
			"dispatchThrottlingForFilteredEntriesEnabled":  "true",
			"exposeTopicLevelMetricsInPrometheus":          "false",
			// A busy test machine must not look like a late daemon.
			"filterdTimeoutMillis": "3000",
			// The tests leave their subscriptions behind.
			"filterdMetricsMaxSubscriptions": "5000",
		},
		JavaFlags: []string{"-Dio.netty.leakDetection.level=advanced"},
	})
	if err == nil {
		library, err = pulsar.NewClient(pulsar.ClientOptions{URL: cluster.ServiceURL, Logger: log.DefaultNopLogger()})
	}
	return err
})

func TestMain(m *testing.M) {
	status := m.Run()
	if skipped > 0 {
		announce(fmt.Sprintf("integration: skipped %d tests that need a real broker: %v\n", skipped, start()))
	}
	if library != nil {
		library.Close()
	}
	if cluster != nil {
		brokerLog := cluster.Log()
		for text, expected := range map[string]int{"internal fault": faultsExpected, leakReport: 0, "broker differs": differencesExpected} {
			if reports := reportsOf(text, brokerLog); len(reports) > expected {
				fmt.Printf("FAIL: the broker logged %q %d times, and tests planted %d:\n", text, len(reports), expected)
				for _, report := range reports {
					fmt.Printf("%s%.2000s\n", text, report)
				}
				status = 1
			}
		}
		if status != 0 {
			fmt.Printf("The broker's log ends:\n%s", brokerLog[max(0, len(brokerLog)-8000):])
		}
		if err := cluster.Stop(); err != nil {
			fmt.Println(err)
			status = 1
		}
	}
	os.Exit(status)
}

// reportsOf gives what follows each place where a log has the text. It leaves out the leaks that a test planted,
// which the broker may report at any later time.
func reportsOf(text, log string) []string {
	return slices.DeleteFunc(strings.Split(log, text)[1:], func(report string) bool {
		return text == leakReport && strings.Contains(report, leakingName+".filterEntry")
	})
}

// announce reaches the user even from "go test ./...", which hides the output of a package that passes.
func announce(text string) {
	fmt.Print(text)
	if testing.Verbose() {
		return
	}
	for _, path := range []string{fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), "/dev/tty"} {
		if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() { // the go command would write over it
			continue
		}
		if stderr, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
			fmt.Fprint(stderr, text)
			stderr.Close()
			return
		}
	}
}

// scene is one test's topic on the shared broker.
type scene struct {
	*testing.T
	ctx   context.Context
	topic string
	sent  int
}

var topicCount, skipped int

func newScene(t *testing.T) *scene {
	s := newSceneOnAnyBroker(t)
	if settingsChanged {
		s.check(cluster.RestartBroker(s.ctx, nil))
		settingsChanged = false
	}
	return s
}

func newSceneOnAnyBroker(t *testing.T) *scene {
	if err := start(); errors.Is(err, harness.ErrUnavailable) && os.Getenv("FILTERD_REQUIRE_BROKER") == "" {
		skipped++
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	topicCount++
	name := strings.NewReplacer("/", "-", "'", "", ",", "").Replace(t.Name())
	return &scene{T: t, ctx: ctx, topic: fmt.Sprintf("persistent://public/default/%s-%d", name, topicCount)}
}

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) until(condition func() error) {
	s.Helper()
	s.check(harness.Until(s.ctx, condition))
}

// in gives the scene to a subtest.
func (s *scene) in(t *testing.T) *scene { return &scene{T: t, ctx: s.ctx, topic: s.topic} }
