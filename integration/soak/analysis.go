package main

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// analysedEntries stands among the plugin's counters, none of which counts an analysis.
const analysedEntries = "analysed_entries"

// startAnalysing has the broker analyse backlogs again and again: each queue's, and one of each other type.
// An analysis calls the filter from another thread, with the dispatcher's own context.
func (r *run) startAnalysing(ctx context.Context) error {
	running, cancel := context.WithCancel(ctx) // an analysis that is under way may finish, or a slow one would never count
	var analysts sync.WaitGroup
	taken := map[pulsar.SubscriptionType]bool{}
	for _, i := range r.random.Perm(len(r.subscriptions)) {
		s := r.subscriptions[i]
		if s.control || !s.disjoint && taken[s.kind] {
			continue
		}
		taken[s.kind] = taken[s.kind] || !s.disjoint
		analysts.Go(func() {
			for path := admin.TopicPath(s.topic.fullName) + "/subscription/" + s.storedName() + "/analyzeBacklog"; running.Err() == nil; {
				var analysis struct{ Entries int64 }
				if r.admin.Call(ctx, http.MethodPost, path, nil, &analysis) != nil { // another fault may have struck
					pause(running, 100*time.Millisecond)
				}
				r.analysed.Add(analysis.Entries)
			}
		})
	}
	r.stopAnalysing = func() { cancel(); analysts.Wait() }
	return nil
}

func (r *run) endAnalysing(context.Context) error {
	r.stopAnalysing()
	return nil
}
