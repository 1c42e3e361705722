package subscription

import (
	"log/slog"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

// Models is a directory of models, which are trained or loaded in the background when a rule
// first names them, and again when their files change. It is safe for concurrent use.
type Models = subscription.Models

// OpenModels starts to watch a directory. The log, which may be nil, is told of bad files.
func OpenModels(dir string, log *slog.Logger) (*Models, error) {
	return subscription.OpenModels(dir, log)
}

// OpenModelsLater is [OpenModels] for a directory that may come later.
func OpenModelsLater(dir string, log *slog.Logger) *Models {
	return subscription.OpenModelsLater(dir, log)
}
