package main

import (
	"context"
	"errors"
	"net/http"

	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// A plant is a wrong done on purpose and left out of the record, to show that the checker notices.
const (
	plantSkip     = "skip"     // acknowledge a backlog's start behind the consumers' backs
	plantSelector = "selector" // store another selector than the recorded one
	plantNack     = "nack"     // hand messages back, so that they are dead-lettered
)

var plants = []string{plantSkip, plantSelector, plantNack}

// plantInBacklog acts while the consumers are away.
func (r *run) plantInBacklog(ctx context.Context) (err error) {
	for _, s := range r.subscriptions {
		switch {
		case s.control:
		case r.plant == plantSkip:
			path := admin.TopicPath(s.topic.fullName) + "/subscription/" + s.storedName() + "/skip/200"
			err = errors.Join(err, harness.Until(ctx, func() error { // Pulsar refuses while a cursor has no ledger
				return r.admin.Call(ctx, http.MethodPost, path, nil, nil)
			}))
		case r.plant == plantSelector:
			err = errors.Join(err, s.store(ctx, "lane > 80"))
		}
	}
	return err
}
