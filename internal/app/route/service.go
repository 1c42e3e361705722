// Package route runs routes: it consumes topics, and drops, annotates, forwards and alerts by ordered rules.
//
// A message is acknowledged only when each of its actions has succeeded, or has left a dead letter. For
// each key and target, messages first arrive in order; after a failure some may arrive again.
package route

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/access"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/connection"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/keeper"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// subscribePatience bounds the wait for a broker at a start or a reload.
const subscribePatience = 15 * time.Second

// discoveryPeriod is how often a route looks for new partitions.
const discoveryPeriod = 30 * time.Second

var flagNames = connection.Names{
	ServiceURL: "--url", AdminURL: "--admin-url", Token: "--token-file", OAuth2: "--auth-params", TrustFile: "--tls-trust-cert-path", Log: "the log",
}

// Cluster is the one that the routes read.
type Cluster struct {
	ServiceURL, AdminURL string
	Credentials          access.Settings
}

func (c Cluster) target() target.Cluster {
	return target.Cluster{URL: c.ServiceURL, Credentials: c.Credentials}
}

// Load reads a file of routes for this cluster.
func (c Cluster) Load(path string) (*spec.File, error) {
	return spec.Load(path, c.ServiceURL, c.AdminURL)
}

// Options configures a [Service].
type Options struct {
	Cluster        Cluster
	Models         *subscription.Models // may be nil
	Log            *slog.Logger
	Metrics        prometheus.Registerer // may be nil
	Drain          time.Duration         // how long a route that stops may take over what is under way
	NoBrokerFilter bool
}

// Service runs the routes of one file. One goroutine uses it.
type Service struct {
	Options
	admin        admin.Client
	library      pulsar.Client
	cluster      *connection.Connection
	consumerName string // Pulsar deals partitions out by their consumers' names, so evenly only if each instance has one
	keeper       *keeper.Keeper
	metrics      *metrics
	running      map[string]*runner

	lifetime context.Context // ends with Close
	end      context.CancelFunc
	vetting  sync.Mutex // held while a check in the background may use the models

	connect func(context.Context, sourceOptions) (source, error)
	open    func(*spec.Target, target.Options) (target.Sender, error)
}

// New reaches nothing yet.
func New(o Options) (s *Service, err error) {
	s = &Service{Options: o, metrics: newMetrics(o.Metrics), running: map[string]*runner{}, open: target.Open}
	if s.cluster, err = connection.Open(connection.Settings{
		ServiceURL: o.Cluster.ServiceURL, AdminURL: o.Cluster.AdminURL, Credentials: o.Cluster.Credentials, Names: flagNames,
		OperationTimeout: subscribePatience, DiscoveryPeriod: discoveryPeriod, Log: slog.New(warnings{o.Log.Handler()}),
	}); err != nil {
		return nil, err
	}
	if err = s.cluster.RequireAdmin("run routes"); err == nil {
		s.library, err = o.Cluster.target().Client()
	}
	if err != nil {
		s.cluster.Close()
		return nil, err
	}
	s.admin, s.connect, s.consumerName = *s.cluster.Admin, s.openSource, "route-"+rand.Text()
	s.lifetime, s.end = context.WithCancel(context.Background())
	s.keeper = &keeper.Keeper{Admin: &s.admin, Library: s.library, Log: o.Log, Period: keeperPeriod}
	return s, nil
}

// Reload applies a file if it can, and logs the result.
func (s *Service) Reload(ctx context.Context, path string) {
	file, err := s.Cluster.Load(path)
	if err == nil {
		err = s.Apply(ctx, file)
	}
	if err != nil {
		s.metrics.reloads.WithLabelValues(refused).Inc()
		s.Log.Error("not reloaded; the routes go on as they were", "error", err)
		return
	}
	s.metrics.reloads.WithLabelValues(applied).Inc()
	s.Log.Info("reloaded", "routes", len(file.Routes))
}

// Apply has the routes of a file take the place of those that run. One that has not changed
// is left alone. After an error, the routes that ran before still run.
func (s *Service) Apply(ctx context.Context, file *spec.File) error {
	for _, warning := range file.Warnings {
		s.Log.Warn(warning)
	}
	next, fresh, err := s.prepare(ctx, file)
	if err != nil {
		each(fresh, (*runner).close)
		return err
	}
	outdated := slices.DeleteFunc(slices.Collect(maps.Values(s.running)), func(r *runner) bool { return next[r.route.Name] == r })
	each(outdated, (*runner).stop) // first, so that no message overtakes one that they hold
	sources, err := s.secure(ctx, fresh)
	if err != nil {
		each(outdated, func(r *runner) { r.start(nil) })
		each(fresh, (*runner).close)
		return err
	}
	each(fresh, func(r *runner) { r.takeOver(ctx, sources[r]) })
	each(outdated, (*runner).close)
	s.running = next
	s.vetInBackground(fresh)
	return nil
}

// prepare does all that can fail without a change to what runs. fresh holds the runners that are new, even after an error.
func (s *Service) prepare(ctx context.Context, file *spec.File) (next map[string]*runner, fresh []*runner, err error) {
	next = map[string]*runner{}
	for _, route := range file.Routes {
		if r := s.running[route.Name]; r != nil && r.route.Fingerprint == route.Fingerprint {
			next[route.Name] = r
			continue
		}
		if err := CheckModels(ctx, route, s.Models, s.Log); err != nil {
			return nil, fresh, err
		}
		r, err := s.newRunner(route)
		if err != nil {
			return nil, fresh, err
		}
		next[route.Name], fresh = r, append(fresh, r)
	}
	return next, fresh, file.CheckReturns(func(to *spec.Target, topic string) bool {
		isLocal, err := target.IsLocal(ctx, to, s.Cluster.target(), topic)
		if err != nil {
			s.Log.Warn("cannot tell whether a target is this cluster; a message that comes back will be a dead letter", "target", to.Name, "error", err)
		}
		return isLocal
	})
}

// secure subscribes for all the runners and checks their topics, or does so for none. It gives the broker no selector, which
// would at once drop a backlog that the routes still need if the file is refused.
func (s *Service) secure(ctx context.Context, runners []*runner) (map[*runner]source, error) {
	sources := map[*runner]source{}
	refuse := func(tried []*runner, err error) error {
		for _, opened := range sources {
			opened.Close()
		}
		s.warnOfLeftovers(tried)
		return err
	}
	for i, r := range runners {
		options, _ := r.options()
		options.trial, options.selector = options.selector != "", ""
		opened, err := r.subscribe(ctx, options)
		if err != nil {
			return nil, refuse(runners[:i+1], err) // the last may have got some partitions
		}
		sources[r] = opened
	}
	if err := checkTopics(ctx, runners); err != nil {
		return nil, refuse(runners, err)
	}
	return sources, nil
}

// warnOfLeftovers deletes nothing, since a subscription may be older, or another instance's.
func (s *Service) warnOfLeftovers(tried []*runner) {
	running := slices.Collect(maps.Values(s.running))
	for _, r := range tried {
		if !slices.ContainsFunc(running, func(old *runner) bool {
			return old.route.From == r.route.From && old.route.Subscription == r.route.Subscription
		}) {
			r.log.Warn("if this attempt has created the subscription, it stays and keeps messages until it is deleted",
				"topic", r.route.From, "subscription", r.route.Subscription)
		}
	}
}

// each does something to all the runners at once.
func each(runners []*runner, do func(*runner)) {
	var doing sync.WaitGroup
	for _, r := range runners {
		doing.Go(func() { do(r) })
	}
	doing.Wait()
}

// Close lets the routes finish what they have taken, and sends their acknowledgements.
func (s *Service) Close() {
	s.end()
	each(slices.Collect(maps.Values(s.running)), func(r *runner) {
		r.stop()
		r.close()
	})
	s.vetting.Lock()
	defer s.vetting.Unlock()
	s.library.Close()
	s.cluster.Close()
}

// warnings passes on only warnings and errors, since the Pulsar library tells of each step.
type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attributes []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attributes)}
}

func (w warnings) WithGroup(name string) slog.Handler { return warnings{w.Handler.WithGroup(name)} }
