// Package harness runs a real standalone Pulsar broker with the plugin, and the
// daemon beside it, on free loopback ports. "make build nar broker" makes what it needs.
package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// ErrUnavailable means that this machine or checkout lacks something that the broker needs.
var ErrUnavailable = errors.New("no broker can be started")

// Options adjusts the broker and the daemon.
type Options struct {
	Settings  map[string]string // broker.conf keys, over the harness's own
	JavaFlags []string
	ExtraNARs []string // paths of further filters to install
	Daemon    DaemonOptions
	Bundled   bool // the plugin starts the daemon, and the methods that control one must not be called
	// BookieRelease is the release of Pulsar that a [Pair]'s bookie comes from, if not the brokers'.
	BookieRelease string

	inPair bool
}

// Cluster is a running broker and daemon.
type Cluster struct {
	ServiceURL string
	Admin      admin.Client
	Root       string // the checkout

	options        Options
	folder         string
	ports          [2]int
	broker, daemon *process
}

// Start returns when the broker is ready. Call [Cluster.Stop] afterwards.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	root, err := findCheckout()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Root: root, options: options}
	if c.folder, err = os.MkdirTemp("", "filterd-"); err != nil {
		return nil, err
	}
	if err = c.prepare(); err == nil && !options.Bundled {
		err = c.StartDaemon(ctx)
	}
	if err == nil {
		err = c.startBroker(ctx, nil, Variant{})
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func findCheckout() (string, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return "", fmt.Errorf("%w: java is not on the PATH", ErrUnavailable)
	}
	root, err := os.Getwd()
	for err == nil {
		if _, missing := os.Stat(filepath.Join(root, "go.mod")); missing == nil {
			break
		}
		if parent := filepath.Dir(root); parent != root {
			root = parent
		} else {
			err = errors.New("run this inside the checkout")
		}
	}
	if err != nil {
		return "", err
	}
	for _, product := range []string{"bin/filterd", "bin/filterd.nar", classPathFile("")} {
		if _, err := os.Stat(filepath.Join(root, product)); err != nil {
			return "", fmt.Errorf(`%w: %s is missing; "make build nar broker" makes it`, ErrUnavailable, product)
		}
	}
	return root, nil
}

// Stop ends the broker and the daemon, and removes their files.
func (c *Cluster) Stop() error {
	c.broker.kill()
	c.daemon.kill()
	return os.RemoveAll(c.folder)
}

// Log returns all that the broker has logged.
func (c *Cluster) Log() string { return readLog(filepath.Join(c.folder, "broker.log")) }

// Metrics returns the broker's metrics page.
func (c *Cluster) Metrics(ctx context.Context) (string, error) { return c.page(ctx, "/metrics/") }

func (c *Cluster) page(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Admin.URL+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var page strings.Builder
	if _, err = io.Copy(&page, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %.300s", path, response.Status, page.String())
	}
	return page.String(), err
}

// SubscriptionStats is the part of the broker's statistics that shows filtering.
// The filter counters count whole batches, and start again when the topic is loaded.
type SubscriptionStats struct {
	Accepted       int  `json:"filterAcceptedMsgCount"`
	Rejected       int  `json:"filterRejectedMsgCount"`
	Rescheduled    int  `json:"filterRescheduledMsgCount"`
	Backlog        int  `json:"msgBacklog"` // in entries
	Unacknowledged int  `json:"unackedMessages"`
	Sent           int  `json:"msgOutCounter"`
	SentBytes      int  `json:"bytesOutCounter"`
	Holes          int  `json:"nonContiguousDeletedMessagesRanges"`
	TopicThrottled int  `json:"dispatchThrottledMsgEventsByTopicLimit"`
	Throttled      int  `json:"dispatchThrottledMsgEventsBySubscriptionLimit"`
	Blocked        bool `json:"blockedSubscriptionOnUnackedMsgs"`
}

// Stats returns the statistics of each subscription of one topic or partition.
func (c *Cluster) Stats(ctx context.Context, topic string) (map[string]SubscriptionStats, error) {
	var stats struct{ Subscriptions map[string]SubscriptionStats }
	err := c.Admin.Call(ctx, http.MethodGet, admin.TopicPath(topic)+"/stats?getPreciseBacklog=true", nil, &stats)
	return stats.Subscriptions, err
}

// Until tries a condition until it gives no error, and returns its last error if ctx ends first.
func Until(ctx context.Context, condition func() error) error {
	var err error
	for {
		latest := condition()
		if latest == nil {
			return nil
		}
		if err == nil || ctx.Err() == nil { // a try that ctx has cut short says nothing of the condition
			err = latest
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
