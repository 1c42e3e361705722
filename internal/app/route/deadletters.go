package route

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/app/route/target"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/keeper"
)

// The properties by which a dead letter says why it is one.
const (
	propertyRoute    = "filterd.route"
	propertyRule     = "filterd.rule"
	propertyTarget   = "filterd.target"
	propertyTopic    = "filterd.topic"
	propertyAttempts = "filterd.attempts"
	propertyReason   = "filterd.reason"
)

const (
	// keeperSubscription keeps dead letters until they are read. The Go client's queues have this one.
	keeperSubscription = "jms-queue"
	// keeperPeriod is how often its exemption from expiry is renewed.
	keeperPeriod   = 30 * time.Second
	maxReasonBytes = 1000
)

// deadLetterProducer stores a route's dead letters, for one lane at a time.
type deadLetterProducer struct {
	route, topic string
	sender       target.Sender
	kept         *keeper.DeadLetters

	mutex sync.Mutex
}

// letters copies the messages as they came, so that they can be sent through the route again.
func (d *deadLetterProducer) letters(jobs []*job) []*target.Parcel {
	letters := make([]*target.Parcel, len(jobs))
	for i, j := range jobs {
		m, reason := j.Message, j.fault.Error()
		properties := map[string]string{jms.RealTopic: m.Topic(), jms.OriginMessageID: target.ID(m)}
		maps.Copy(properties, jms.Public(m.Properties()))
		why := map[string]string{propertyRoute: d.route, propertyRule: j.rule.Label, propertyTarget: "", propertyTopic: j.topic, propertyAttempts: strconv.Itoa(j.attempts)}
		if why[propertyReason] = strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], ""); j.to != nil {
			why[propertyTarget] = j.to.Name
		}
		maps.Copy(properties, why)
		letters[i] = &target.Parcel{Message: m, Payload: j.ticket.payload, Properties: properties, Address: d.topic, Schema: j.ticket.schema}
	}
	return letters
}

// store is like [target.Sender.Send], but may store none and give no error.
func (d *deadLetterProducer) store(ctx context.Context, letters []*target.Parcel) (int, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	var sent int
	var err error
	if unkept := d.kept.Store(ctx, func() error {
		if sent, err = d.sender.Send(ctx, letters); sent > 0 {
			return nil
		}
		return err
	}); unkept != nil && !errors.Is(unkept, target.ErrRefused) {
		return 0, unkept
	}
	if errors.Is(err, target.ErrRefused) && letters[sent].Schema != nil { // better as bytes than not at all
		refusedSchema := letters[sent].Schema
		for _, letter := range letters[sent:] {
			if letter.Schema == refusedSchema {
				letter.Schema = nil
			}
		}
		return sent, nil
	}
	return sent, err
}
