package route

import (
	"context"
	"log/slog"

	"github.com/pulsar-filter/pulsar-filter/internal/route/spec"
	"github.com/pulsar-filter/pulsar-filter/subscription"
)

// CheckModels fails if a route's rules cannot be used.
func CheckModels(_ context.Context, route *spec.Route, models *subscription.Models, _ *slog.Logger) error {
	_, err := newPlanner(route, route.From, models)
	return err
}
