package target

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/log"
)

// silentProducer confirms nothing, like one that the broker has dropped.
type silentProducer struct {
	pulsar.Producer
	topic string
}

func (p silentProducer) Topic() string                    { return p.topic }
func (silentProducer) FlushWithCtx(context.Context) error { return nil }
func (silentProducer) Close()                             {}
func (silentProducer) SendAsync(context.Context, *pulsar.ProducerMessage, func(pulsar.MessageID, *pulsar.ProducerMessage, error)) {
}

func TestSilenceIsNoAttemptIfAHoldExplainsIt(t *testing.T) {
	const topic = "persistent://public/default/out"
	for _, c := range []struct {
		topic, refusal string
		isBusy         bool
	}{
		{topic, "ProducerBlockedQuotaExceededError", true},
		{topic + "-partition-3", "ProducerBlockedQuotaExceededError", true},
		{topic + "-other", "ProducerBlockedQuotaExceededError", false},
		{topic, "ServiceNotReady", false},
	} {
		synctest.Test(t, func(t *testing.T) {
			idle := map[producerKey]*producer{{topic: topic}: {silentProducer{topic: topic}, time.Now()}}
			sender := &topics{busy: make(chan struct{}, 1), idle: idle}
			logger := &holdLogger{Logger: log.DefaultNopLogger(), holds: &sender.holds}
			time.AfterFunc(time.Second, func() {
				logger.SubLogger(log.Fields{"topic": c.topic}).SubLogger(log.Fields{"producerID": 1}).WithError(errors.New(c.refusal))
			})
			_, err := sender.Send(t.Context(), []*Parcel{{Message: bareMessage{}, Address: topic}})
			if _, isBusy := errors.AsType[*BusyError](err); isBusy != c.isBusy || err == nil {
				t.Errorf("%s on %s gives %v", c.refusal, c.topic, err)
			}
		})
	}
}
