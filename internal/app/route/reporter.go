package route

import (
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/spec"
)

// complaintSpacing is the least time between a route's log lines about one target.
const complaintSpacing = 10 * time.Second

// reporter logs and counts for one route.
type reporter struct {
	log      *slog.Logger
	counters *counters

	mutex      sync.Mutex
	complained map[string]time.Time
}

func (r *reporter) targetFails(to *spec.Target, err error) {
	r.counters.failures[to].Inc()
	r.complain("a target fails", "target", to.Name, "error", err)
}

// complain logs, unless it has just said the same, of the same target if the details start with one.
func (r *reporter) complain(what string, details ...any) {
	key := what
	if details[0] == "target" {
		key += fmt.Sprint(details[1])
	}
	r.mutex.Lock()
	isDue := time.Since(r.complained[key]) >= complaintSpacing
	if isDue {
		r.complained[key] = time.Now()
	}
	r.mutex.Unlock()
	if isDue {
		r.log.Warn(what, details...)
	}
}
