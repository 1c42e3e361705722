package client

import (
	"context"
	"fmt"
	"time"
)

// modelPeriod is how often messages that wait for a model are judged again.
const modelPeriod = 250 * time.Millisecond

// awaitModels fails for a model that is not here. The client could neither drop a message nor pass it on without it.
func (r *rules) awaitModels(ctx context.Context) error {
	if err := r.all.AwaitModels(ctx); err != nil {
		return fmt.Errorf("%w; the client checks every message itself, so Config.ModelsDirectory must hold the models that its selectors name", err)
	}
	return nil
}

// awaitModels covers the selectors that are known before subscribing.
func (p *plan) awaitModels(ctx context.Context, topic string) error {
	r, err := p.rules(topic, p.properties)
	if err != nil {
		return err
	}
	return r.awaitModels(ctx)
}

// modelWait follows the messages that wait for a model which went, or was named, after subscribing.
type modelWait struct {
	due    <-chan time.Time // nil unless some do
	warned string
}

func (f *feed) watchForModel() {
	r, w := f.screen.rules, &f.models
	if w.due != nil {
		return
	}
	if r == nil || r.missingModel == "" {
		w.warned = ""
		return
	}
	if w.due = time.After(modelPeriod); r.missingModel != w.warned {
		w.warned = r.missingModel
		f.consumer.session.connection.config.Logger.Warn("messages wait for a model",
			"topic", f.topic, "subscription", f.consumer.plan.name, "error", r.missingModel)
	}
}

func (f *feed) tryModelAgain(now time.Time) {
	if f.models.due = nil; f.screen.rules != nil {
		f.screen.rules.missingModel = ""
	}
	f.screen.newestArrival = now // so the selector is fetched again, which may no longer name it
	f.screen.judgeWaiting(now)
}
