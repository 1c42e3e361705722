package route

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
)

const (
	// remotePatience is short, since another cluster that is away must not delay the start for long.
	remotePatience = 3 * time.Second
	parallelChecks = 16
)

// checkTopics finds the fixed topics that would refuse every message. Dead-letter topics come last, since they are created.
func checkTopics(ctx context.Context, runners []*runner) error {
	var checks errgroup.Group
	checks.SetLimit(parallelChecks)
	check := func(r *runner, what string, patience time.Duration, do func(context.Context) error) {
		checks.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			if err := do(ctx); err != nil {
				return fmt.Errorf("the route %s: %s: %w", r.route.Name, what, err)
			}
			return nil
		})
	}
	for _, r := range runners {
		for _, f := range r.route.Forwards() {
			topics, isPulsar := r.senders[f.To].(target.Topics)
			if !isPulsar || !f.Topic.IsFixed() || f == r.route.DeadLetters {
				continue
			}
			what, patience := "forward", subscribePatience
			if f.To != spec.Local {
				what, patience = "forward to "+f.To.Name, remotePatience
			}
			check(r, what, patience, func(ctx context.Context) error { return topics.Try(ctx, f.Topic.String()) })
		}
	}
	if err := checks.Wait(); err != nil {
		return err
	}
	for _, r := range runners {
		check(r, "dead letters", subscribePatience, r.deadLetters.Prepare)
	}
	return checks.Wait()
}
