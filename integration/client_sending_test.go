package integration

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pulsar-filter/pulsar-filter/client"
)

func TestClientDelaysDelivery(t *testing.T) {
	s := newScene(t)
	session := s.session(client.Config{UseServerSideFiltering: true, SharedSimpleConsumers: true})
	consumers := []*client.Consumer{s.consume(session, client.Queue(s.topic)), s.consume(session, client.Topic(s.topic))}
	producer, err := session.NewProducer(s.ctx, client.Queue(s.topic), client.Compression(client.Zstd))
	s.check(err)
	const delay = 2 * time.Second // the broker may deliver a tick, one second, early
	s.check(producer.Send(s.ctx, &client.Message{Type: "late"}, client.DeliveryDelay(delay)))
	s.check(producer.Send(s.ctx, &client.Message{Type: "early"}))
	for _, consumer := range consumers {
		got := s.receiveAll(consumer, 2)
		if late := got[1]; late.Type != "late" || late.DeliveryTime.Sub(late.Timestamp) != delay || len(late.Body) > 0 {
			t.Errorf("got %+v, then %+v", got[0], late)
		}
	}
}

func TestClientSendOptionsAndTheirDefaults(t *testing.T) {
	s := newScene(t)
	session := s.session(client.Config{ProducerDefaults: []client.ProducerOption{client.SendDefaults(client.Priority(7), client.TimeToLive(time.Hour))}})
	consumer := s.consume(session, client.Topic(s.topic), client.Selector("JMSPriority = 7 OR JMSMessageID = 'ID:mine' AND JMSDeliveryMode = 'NON_PERSISTENT'"))
	producer, err := session.NewProducer(s.ctx, client.Topic(s.topic))
	s.check(err)
	s.check(producer.Send(s.ctx, &client.Message{}, client.Priority(1), client.MessageID("ID:mine"), client.NonPersistent(), client.NoTimestamp(), client.TimeToLive(0)))
	s.check(producer.Send(s.ctx, &client.Message{CorrelationID: "\x00\xff"}))
	s.failsWith(producer.Send(s.ctx, &client.Message{}, client.MessageID("mine")), `starts with "ID:"`)
	got := s.receiveAll(consumer, 2)
	if m := got[0]; m.ID != "ID:mine" || !m.NonPersistent || !m.Timestamp.IsZero() || !m.Expiration.IsZero() || m.Destination != client.Topic(s.topic) {
		t.Errorf("with options, got %+v", m)
	}
	if m := got[1]; m.NonPersistent || m.Expiration.Sub(m.Timestamp) != time.Hour || m.CorrelationID != "\x00\xff" {
		t.Errorf("with defaults, got %+v", m)
	}
}

func TestClientKeepsAGroupWithOneConsumer(t *testing.T) {
	s := newScene(t)
	s.call(http.MethodPut, "/partitions", 3)
	session, queue := s.session(serverSide), client.Queue(s.topic)
	const groups, count = 30, 300
	consumers := []*client.Consumer{s.consume(session, queue, client.ShareBy(client.ByGroup)), s.consume(session, queue, client.ShareBy(client.ByGroup))}
	var messages []*client.Message
	for number := range count {
		messages = append(messages, &client.Message{Body: []byte(strconv.Itoa(number)), GroupID: fmt.Sprint("group ", number%groups)})
	}
	s.sendAll(s.batchingProducer(session, queue, 50, client.BatchByGroup()), messages)
	var seen [groups][]int
	var partitions [groups]map[string]bool
	received := 0
	s.until(func() error {
		for i, consumer := range consumers {
			for message, err := consumer.TryReceive(); message != nil; message, err = consumer.TryReceive() {
				s.check(errors.Join(err, message.Ack(s.ctx)))
				number := s.numberOf(message)
				if partitions[number%groups] == nil {
					partitions[number%groups] = map[string]bool{}
				}
				partitions[number%groups][fmt.Sprint(i, strings.Split(message.ID, ":")[3])] = true
				seen[number%groups] = append(seen[number%groups], number)
				received++
			}
		}
		return atLeast(count, received)
	})
	for group := range groups {
		if s.same(seen[group], steps(group, count, groups)); len(partitions[group]) != 1 {
			t.Errorf("group %d came through these consumers and partitions: %v", group, partitions[group])
		}
	}
}

func TestClientTakesUrgentMessagesFirst(t *testing.T) {
	s := newScene(t)
	s.call(http.MethodPut, "/partitions", 3)
	session, queue := s.session(client.Config{PriorityMapping: client.LinearPriority}, client.ClientAck), client.Queue(s.topic)
	for _, priority := range []int{0, 4, 9, 1, 8} {
		s.sendText(session, queue, nil, client.Priority(priority))
	}
	for partition, want := range []int{2, 1, 2} {
		s.on(fmt.Sprint(s.topic, "-partition-", partition)).statsWhen("jms-queue", func(stats subscriptionStats) bool { return stats.Backlog == want })
	}
	consumer := s.consume(session, queue)
	for range 5 { // so that all are prefetched
		_, err := consumer.Receive(s.ctx)
		s.check(err)
	}
	s.check(session.Recover(s.ctx))
	s.same(s.take(consumer, 5), []int{2, 4, 1, 3, 0})
}
