package receive

import (
	"context"
	"fmt"
	"time"
)

// modelPeriod is how often messages that wait for a model are judged again.
const modelPeriod = 250 * time.Millisecond

// awaitModels fails for a model that is not here. The client could neither drop a message nor pass it on without it.
func (r *rules) awaitModels(ctx context.Context) error {
	if err := r.exact.all.AwaitModels(ctx); err != nil {
		return fmt.Errorf("%w; the client checks every message itself, so Config.ModelsDirectory must hold the models that its selectors name", err)
	}
	return nil
}

// awaitModels covers the selectors that are known before subscribing.
func (p *Plan) awaitModels(ctx context.Context, topic string) error {
	r, err := p.rules(topic, settings{properties: p.Properties})
	if err != nil {
		return err
	}
	return r.awaitModels(ctx)
}

// modelWait follows the messages that wait for a model which went, or was named, after subscribing.
type modelWait struct {
	due            <-chan time.Time // nil unless some do
	warned         string
	warnedOfOthers bool
}

func (p *partition) watchForModel() {
	r, w := p.filter.rules, &p.models
	if differ := r != nil && r.modelsDiffer; differ != w.warnedOfOthers {
		if w.warnedOfOthers = differ; differ {
			p.consumer.connection.Log.Warn("the broker's models are not known to be those in Config.ModelsDirectory, so no message is dropped here for a model",
				"topic", p.topic, "subscription", p.consumer.Name)
		}
	}
	if w.due != nil {
		return
	}
	if r == nil || r.missingModel == "" {
		w.warned = ""
		return
	}
	if w.due = time.After(modelPeriod); r.missingModel != w.warned {
		w.warned = r.missingModel
		p.consumer.connection.Log.Warn("messages wait for a model",
			"topic", p.topic, "subscription", p.consumer.Name, "error", r.missingModel)
	}
}

func (p *partition) tryModelAgain(now time.Time) {
	if p.models.due = nil; p.filter.rules != nil {
		p.filter.rules.missingModel = ""
	}
	p.filter.newestArrival = now // so the selector is fetched again, which may no longer name it
	p.filter.judgeWaiting(now)
}
