package integration

import (
	"fmt"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/pulsar-filter/pulsar-filter/client"
)

// starlightServerSide also acknowledges single members of a batch, as Starlight's own tests of filtering do.
func starlightServerSide() javaOptions {
	return javaOptions{"jms.useServerSideFiltering": true, "consumerConfig": javaOptions{"batchIndexAckEnabled": true, "negativeAckRedeliveryDelayMicros": 50_000}}
}

// numberedTexts makes a message for each region, numbered from the scene's count.
func (s *scene) numberedTexts(regions ...string) (messages []*client.Message) {
	for _, region := range regions {
		messages = append(messages, client.NewText(strconv.Itoa(s.sent), map[string]any{"region": region, "n": int32(s.sent)}))
		s.sent++
	}
	return messages
}

// Starlight checks no single message under server-side filtering, so what it is spared there is the plugin's doing.
func TestInteropStarlightIsFilteredByThePlugin(t *testing.T) {
	for name, c := range map[string]struct {
		queue               bool
		stored, ownSelector string
	}{
		"topic, consumer":     {false, "", inEU + " AND n * 2 >= 0"},
		"topic, subscription": {false, inEU, ""},
		"topic, both":         {false, "region LIKE 'e%'", "region LIKE '%u'"},
		"queue, subscription": {true, inEU, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			config := starlightServerSide()
			config["jms.clientId"] = "java"
			destination, options, subscription := client.Topic(s.topic), javaOptions{"durable": "d"}, "java_d"
			if c.queue {
				destination, options, subscription = client.Queue(s.topic), javaOptions{}, "jms-queue"
			}
			if c.stored != "" {
				s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, subscription, selecting(c.stored)))
			}
			if c.ownSelector != "" {
				options["selector"] = c.ownSelector
			}
			consumer := s.starlight(config).subscribe(destination, options)

			session := s.session(client.Config{})
			batches, singles := s.batchingProducer(session, destination, 10, client.Compression(client.Zstd)), s.batchingProducer(session, destination, 1)
			s.sendAll(batches, s.numberedTexts("eu", "eu"))
			s.sendAll(batches, s.numberedTexts("ru", "es"))
			s.sendAll(batches, s.numberedTexts("us", "eu", "us"))
			s.sendAll(singles, s.numberedTexts("us", "es", "eu"))
			s.same(consumer.take(4), []int{0, 1, 5, 9})
			s.expectCounts(subscription, 6, 4)
		})
	}
}

func TestInteropNoLocalHidesOnlyStarlightsOwnMessages(t *testing.T) {
	s := newScene(t)
	java, topic := s.starlight(starlightServerSide()), client.Topic(s.topic)
	consumer := java.subscribe(topic, javaOptions{"durable": "d", "noLocal": true})
	java.send(topic, nil, javaText("-1", nil))
	s.sendText(s.session(client.Config{}), topic, nil)
	s.same(consumer.take(1), []int{0})
	s.expectCounts("java"+strconv.Itoa(topicCount)+"_d", 1, 1)
}

func TestInteropAQueueIsSharedByDisjointSelectors(t *testing.T) {
	for name, size := range map[string]int{"single": 1, "mixed batches": 4} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			config := starlightServerSide()
			config["producerConfig"] = javaBatching(size, "NONE")["producerConfig"]
			java, session, queue := s.starlight(config), s.session(serverSide), client.Queue(s.topic)
			europe := java.subscribe(queue, javaOptions{"selector": inEU})
			america := s.consume(session, queue, client.Selector("region = 'us'"))
			producer := s.batchingProducer(session, queue, size)

			const count = 40
			for s.sent < count {
				s.sendAll(producer, s.numberedTexts("eu", "us", "eu", "us"))
				var fromJava []javaMessage
				for _, message := range s.numberedTexts("eu", "us", "eu", "us") {
					fromJava = append(fromJava, javaText(string(message.Body), message.Properties))
				}
				java.send(queue, javaAsync, fromJava...)
			}
			// A batch visits each in turn, so both must receive at once.
			var inGo []int
			var receiving errgroup.Group
			receiving.Go(func() error {
				for len(inGo) < count/2 {
					message, err := america.Receive(s.ctx)
					if err != nil {
						return fmt.Errorf("after %v: %w", inGo, err)
					}
					inGo = append(inGo, int(message.Properties["n"].(int32)))
					if err := message.Ack(s.ctx); err != nil {
						return err
					}
				}
				return nil
			})
			s.same(sorted(europe.take(count/2)), steps(0, count, 2))
			s.check(receiving.Wait())
			s.same(sorted(inGo), steps(1, count, 2))
			s.drained("jms-queue")

			s.sendAll(s.batchingProducer(session, queue, 1), s.numberedTexts("eu", "us")) // a repeat would come before these
			s.same(europe.take(1), []int{count})
			s.same(s.take(america, 1), []int{count + 1})
		})
	}
}
