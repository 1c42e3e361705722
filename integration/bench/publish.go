package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	documents "github.com/pulsar-filter/pulsar-filter/internal/testing/workload"
)

const (
	numberWidth  = 12
	numberOffset = len(`{"n":"`)
	// distinctPayloads is ten batches' worth: no batch repeats a payload.
	distinctPayloads = 1000
	tailInterval     = time.Millisecond
)

// numberField is where a payload holds its message's number.
func numberField(payload []byte) []byte {
	if len(payload) == numberWidth {
		return payload
	}
	return payload[numberOffset:][:numberWidth]
}

func numberOf(m pulsar.Message) (int, error) { return strconv.Atoi(string(numberField(m.Payload()))) }

// publisher sends a workload's messages to one topic.
type publisher struct {
	workload
	producer pulsar.Producer
	payloads [][]byte
	began    time.Time
	sentAt   []atomic.Int64 // for tail: since began
}

func (b *bench) newPublisher(w workload, topic string) (*publisher, error) {
	p := &publisher{workload: w, payloads: [][]byte{make([]byte, numberWidth)}, began: time.Now()}
	if w.bytes > numberWidth {
		p.payloads = documents.Payloads(distinctPayloads, w.bytes)
	}
	if w.mode == tail {
		p.sentAt = make([]atomic.Int64, w.messages())
	}
	var err error
	p.producer, err = b.library.CreateProducer(pulsar.ProducerOptions{
		Topic: topic, Schema: w.schema(), CompressionType: w.codec, DisableBatching: w.batch == 1, MaxPendingMessages: max(1000, 20*w.batch),
		BatchingMaxMessages: uint(w.batch), BatchingMaxSize: 1 << 20, BatchingMaxPublishDelay: time.Hour,
	})
	return p, err
}

// publish returns when all is stored, or when ctx ends.
func (p *publisher) publish(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	start := time.Now()
	for number := 0; number < p.messages() && ctx.Err() == nil; number++ {
		payload := bytes.Clone(p.payloads[number%len(p.payloads)])
		_ = fmt.Appendf(numberField(payload)[:0], "%0*d", numberWidth, number) // writes in place
		if p.mode == tail {
			time.Sleep(time.Until(start.Add(time.Duration(number) * tailInterval)))
			p.sentAt[number].Store(int64(time.Since(p.began)))
		}
		message := &pulsar.ProducerMessage{Payload: payload, Properties: p.properties(number), SequenceID: new(int64(number))}
		if p.inPayload {
			moveLaneIntoPayload(message)
		}
		p.producer.SendAsync(ctx, message, func(_ pulsar.MessageID, _ *pulsar.ProducerMessage, err error) {
			if err != nil {
				fail(err)
			}
		})
	}
	if err := p.producer.FlushWithCtx(ctx); err != nil {
		fail(err)
	}
	return context.Cause(ctx)
}
