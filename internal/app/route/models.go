package route

import (
	"context"
	"errors"
	"log/slog"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
	"github.com/pulsar-filter/pulsar-filter/internal/model"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// CheckModels waits for a route's models to train, and fails if one cannot be used.
// One that is missing from the directory may yet come, so that is only logged.
func CheckModels(ctx context.Context, route *spec.Route, models *subscription.Models, log *slog.Logger) error {
	p, err := newPlanner(route, route.From, models)
	if err != nil {
		return err
	}
	var faults []error
	for _, fault := range p.awaitModels(ctx) {
		if models != nil && errors.Is(fault, model.ErrMissing) {
			log.Warn("the route will wait at the first message that needs a missing model", "error", fault)
		} else {
			faults = append(faults, fault)
		}
	}
	return errors.Join(faults...)
}
