package integration

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

const (
	// buryAll is a route for which every message is a dead letter, since none has the property.
	buryAll       = `routes: {name: r, from: IN, rules: {forward: "IN-${absent}-out"}}`
	expiryWarning = "subscription expiry"
)

var atFirstFailure = client.DeadLetters(client.DeadLetterPolicy{MaxDeliveries: 1})

// inNamespace moves the scene's topic to a new namespace that retains nothing, and has these policies.
func (s *scene) inNamespace(policies map[string]any) *scene {
	s.Helper()
	namespace := "public/" + path.Base(s.topic)
	policies["retention_policies"] = map[string]int{}
	s.check(cluster.Admin.Call(s.ctx, http.MethodPut, "/namespaces/"+namespace, policies, nil))
	return s.on("persistent://" + namespace + "/in")
}

// logger returns one for a client, and a way to read what it has been given.
func (s *scene) logger() (*slog.Logger, func() string) {
	file, err := os.Create(filepath.Join(s.TempDir(), "log"))
	s.check(err)
	s.Cleanup(func() { file.Close() })
	return slog.New(slog.NewTextHandler(file, nil)), func() string {
		text, err := os.ReadFile(file.Name())
		s.check(err)
		return string(text)
	}
}

// queueBacklog sums that of jms-queue over the topic's partitions, and is -1 if one of them lacks it.
func (s *scene) queueBacklog() (backlog int) {
	s.Helper()
	partitions, err := cluster.Admin.Partitions(s.ctx, s.topic)
	s.check(err)
	for _, partition := range partitions {
		all, err := cluster.Stats(s.ctx, partition)
		s.check(err)
		stats, exists := all["jms-queue"]
		if !exists {
			return -1
		}
		backlog += stats.Backlog
	}
	return backlog
}

func (s *scene) buryByRoute() {
	s.Helper()
	r := s.route(buryAll)
	s.publish(eu)
	r.awaitMetric("dead_letters_total", "", 1)
	r.stop()
}

func (s *scene) buryByClient(config client.Config) {
	s.Helper()
	consumer := s.consume(s.session(config), client.Queue(s.topic), atFirstFailure)
	s.publish(eu)
	s.check(s.next(consumer, 0, 1).Nack(s.ctx))
	s.check(consumer.Close())
}

// leaveMessagesToExpiry is for a broker that deletes a subscription after a minute with no consumer.
func leaveMessagesToExpiry(s *scene) (afterwards func(*scene)) {
	var kept []string
	topic := func(name, keptSuffix string) *scene {
		kept = append(kept, s.topic+name+keptSuffix)
		return s.on(s.topic + name)
	}
	topic("-route", "-r-DLQ").buryByRoute()
	topic("-client", "-jms-queue-DLQ").buryByClient(client.Config{})
	topic("-no-admin", "-jms-queue-DLQ").buryByClient(client.Config{NoAdmin: true})
	running := topic("-running", "")
	_, err := s.session(client.Config{DiscoveryPeriod: 200 * time.Millisecond}).NewProducer(s.ctx, client.Queue(running.topic))
	s.check(err)
	running.publish(eu)

	s.Log("The broker crashes, and loses what it has not written of its cursors.")
	s.check(cluster.CrashBroker(s.ctx))
	s.until(func() error {
		var status map[string]bool
		err := cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(running.topic)+"/subscription/jms-queue/replicatedSubscriptionStatus", nil, &status)
		if err == nil && !status[running.topic] {
			err = errors.New("the open producer has not exempted its queue again")
		}
		return err
	})

	older := topic("-older", "-r-DLQ")
	letters := s.on(older.topic + "-r-DLQ")
	letters.partitioned(2)
	s.check(cluster.Admin.EnsureSubscription(s.ctx, letters.topic, "jms-queue", nil))
	older.buryByRoute()
	queue := topic("-queue", "")
	queue.sendText(s.session(client.Config{}), client.Queue(queue.topic), nil)
	queue.unload()
	for _, each := range kept {
		s.same([]int{s.on(each).queueBacklog()}, []int{1}) // which loads the topic, and so starts its minute
	}
	ordinary := s.topic + "-ordinary"
	s.check(cluster.Admin.EnsureSubscription(s.ctx, ordinary, "jms-queue", nil))

	return func(s *scene) {
		s.until(func() error {
			if s.on(ordinary).queueBacklog() >= 0 {
				return errors.New("an ordinary subscription has not expired")
			}
			return nil
		})
		for _, each := range kept {
			if backlog := s.on(each).queueBacklog(); backlog != 1 {
				s.Errorf("the backlog of %s is %d", each, backlog)
			}
		}
	}
}

// A replicated subscription would have each cluster's consumers acknowledge for the other's.
func checkAReplicatedQueueStaysEachClustersOwn(s *scene) {
	s.topic = "persistent://" + replicatedNamespace + "/queue"
	logger, logged := s.logger()
	session := s.session(client.Config{Logger: logger})
	for range 2 {
		s.sendText(session, client.Queue(s.topic), nil)
	}
	var stats struct {
		Subscriptions map[string]struct{ IsReplicated bool }
	}
	s.check(cluster.Admin.Call(s.ctx, http.MethodGet, admin.TopicPath(s.topic)+"/stats", nil, &stats))
	if stats.Subscriptions["jms-queue"].IsReplicated || strings.Count(logged(), expiryWarning) != 1 {
		s.Errorf("the topic has %+v, and the log %s", stats, logged())
	}
}

// checkTheStartTellsOfExpiry is for a broker that has no way to exempt a subscription.
func checkTheStartTellsOfExpiry(s *scene) {
	for _, minutes := range []int{0, 5} {
		s := s.on(fmt.Sprint(s.topic, minutes)).inNamespace(map[string]any{"subscription_expiration_time_minutes": minutes})
		logger, logged := s.logger()
		s.consume(s.session(client.Config{Logger: logger}), client.Queue(s.topic), atFirstFailure)
		for who, log := range map[string]string{"route": s.route(buryAll).Log(), "client": logged()} {
			if strings.Contains(log, expiryWarning) != (minutes > 0) {
				s.Errorf("with an expiry of %d minutes, the %s logs %s", minutes, who, log)
			}
		}
	}
}

func checkDeadLettersOutlastAnInactiveTopic(s *scene) {
	s = s.inNamespace(map[string]any{"inactive_topic_policies": map[string]any{
		"inactiveTopicDeleteMode": "delete_when_subscriptions_caught_up", "maxInactiveDurationSeconds": 1, "deleteWhileInactive": true,
	}})
	source := s.producer(pulsar.ProducerOptions{}) // which keeps the source from being deleted too
	r, consumer := s.route(buryAll), s.consume(s.session(client.Config{}), client.Queue(s.topic), atFirstFailure)
	letters := []*scene{s.on(s.topic + "-r-DLQ"), s.on(s.topic + "-jms-queue-DLQ")}
	s.until(func() error {
		if s.exists(letters[0].topic) || s.exists(letters[1].topic) {
			return errors.New("the empty dead-letter topics have not been deleted")
		}
		return nil
	})
	s.send(source, eu)
	s.check(s.next(consumer, 0, 1).Nack(s.ctx))
	r.awaitMetric("dead_letters_total", "", 1)
	s.same([]int{letters[0].queueBacklog(), letters[1].queueBacklog()}, []int{1, 1})

	s.Log("The subscription is deleted while the client's producer stays open.")
	s.check(cluster.Admin.DeleteSubscription(s.ctx, letters[1].topic, "jms-queue"))
	s.until(func() error {
		s.send(source, eu)
		s.check(s.next(consumer, s.sent-1, 1).Nack(s.ctx))
		if letters[1].queueBacklog() < 1 {
			return errors.New("no subscription keeps the dead letters")
		}
		return nil
	})
}
