package route

import (
	"context"
	"fmt"
	"hash/maphash"
	"log/slog"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/keeper"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
	"github.com/pulsar-filter/pulsar-filter/internal/wait"
)

// resubscribeRetry paces a route whose subscription has failed.
var resubscribeRetry = spec.Retry{First: 250 * time.Millisecond, Longest: 10 * time.Second}

// runner runs one version of a route.
type runner struct {
	*Service
	*reporter
	route       *spec.Route
	senders     map[*spec.Target]target.Sender
	deadLetters *keeper.DeadLetters

	// The rest is set by begin.
	sinks                *sinks
	taking, working      context.Context // the first ends when it is to stop, the second when it has no more time for that
	stopTaking, stopWork context.CancelFunc
	ended                sync.WaitGroup
}

// newRunner reads secrets and certificates, and reaches nothing yet. Close it in the end.
func (s *Service) newRunner(route *spec.Route) (*runner, error) {
	r := &runner{Service: s, route: route, senders: map[*spec.Target]target.Sender{}}
	r.reporter = &reporter{log: s.Log.With("route", route.Name), counters: s.metrics.of(route), complained: map[string]time.Time{}}
	r.deadLetters = s.keeper.DeadLetters(route.DeadLetters.Topic.String(), keeperSubscription)
	for _, to := range route.Targets() {
		sender, err := s.open(to, target.Options{Local: s.Cluster.target(), ByKey: route.BatchByKey, Report: func(err error) { r.targetFails(to, err) }})
		if err != nil {
			r.close()
			return nil, fmt.Errorf("the route %s: %w", route.Name, err)
		}
		r.senders[to] = sender
	}
	return r, nil
}

func (r *runner) close() {
	r.deadLetters.Close()
	for _, sender := range r.senders {
		sender.Close()
	}
}

// start subscribes by itself if from is nil.
func (r *runner) start(from source) {
	if r.begin(); from != nil {
		r.announce()
	}
	r.ended.Go(func() { r.run(from) })
}

func (r *runner) begin() {
	r.working, r.stopWork = context.WithCancel(context.Background())
	r.taking, r.stopTaking = context.WithCancel(r.working)
	r.sinks = &sinks{
		route: r.route, senders: r.senders, working: r.working, reporter: r.reporter, seed: maphash.MakeSeed(),
		room: make(chan struct{}, 1), lanes: map[lane]*[]*job{},
		deadLetters: &deadLetterProducer{route: r.route.Name, topic: r.route.DeadLetters.Topic.String(), sender: r.senders[spec.Local], kept: r.deadLetters},
	}
}

func (s *Service) brokerSelector(route *spec.Route) (source, whyNone string) {
	if s.NoBrokerFilter {
		return "", "filtering there is switched off"
	}
	return route.BrokerSelector()
}

// options gives the selector to the consumer, and not to the subscription. It so ends with this version of the
// route, never binds another instance, and the broker drops only what every connected instance would.
func (r *runner) options() (options sourceOptions, whyNoSelector string) {
	options = sourceOptions{topic: r.route.From, subscription: r.route.Subscription, kind: pulsar.Failover, earliest: r.route.Earliest}
	if options.propertiesOnly = r.route.PropertiesOnly; r.route.ByKey {
		options.kind = pulsar.KeyShared
	}
	options.selector, whyNoSelector = r.brokerSelector(r.route)
	return options, whyNoSelector
}

func (r *runner) subscribe(ctx context.Context, options sourceOptions) (source, error) {
	opened, err := r.connect(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("the route %s: %w", r.route.Name, err)
	}
	return opened, nil
}

// takeOver starts a route whose file is certain to apply. Only now may its selector reach the broker.
func (r *runner) takeOver(ctx context.Context, secured source) {
	if options, _ := r.options(); options.selector != "" {
		secured.Close()                        // nothing was taken from it
		secured, _ = r.subscribe(ctx, options) // run tries again, and logs why
	}
	r.start(secured)
}

func (r *runner) announce() {
	options, whyNone := r.options()
	filtering := slog.String("brokerSelector", options.selector)
	if options.selector == "" {
		filtering = slog.String("noBrokerSelector", whyNone)
	}
	r.log.Info("reading", "topic", r.route.From, "subscription", r.route.Subscription, filtering)
}

// run subscribes again whenever the source fails.
func (r *runner) run(from source) {
	options, _ := r.options()
	for failures := 1; ; failures++ {
		var err error
		if from == nil {
			if from, err = r.subscribe(r.taking, options); err == nil {
				r.announce()
			}
		}
		if err == nil {
			failures, err, from = 1, r.consume(from, r.route.From), nil
		}
		if r.taking.Err() != nil {
			return
		}
		r.log.Error("the route cannot read, and will try again", "error", err)
		if wait.For(r.taking, resubscribeRetry.After(failures)) != nil {
			return
		}
	}
}

// consume takes the topic whose schemas the messages have.
func (r *runner) consume(from source, topic string) error {
	defer from.Close()
	dp := &dispatcher{runner: r, source: from, partitions: map[string]*partition{}}
	dp.schemas.Source = registry.Source{Topic: topic, Admin: &r.admin, Client: r.library}
	err := dp.run()
	r.sinks.running.Wait()
	if left := r.sinks.pending; left > 0 {
		r.log.Warn("the route stops with messages unfinished, which will come again", "messages", left)
		r.counters.pending.Sub(float64(left))
	}
	return err
}

// stop lets the route finish what it has taken, for a while.
func (r *runner) stop() {
	r.stopTaking()
	defer time.AfterFunc(r.Drain, r.stopWork).Stop()
	r.ended.Wait()
	r.stopWork()
}
