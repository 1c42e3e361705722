package integration

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

func topicCreation(allowed bool, partitions int) map[string]any {
	override := map[string]any{"allowAutoTopicCreation": allowed, "topicType": "non-partitioned"}
	if partitions > 0 {
		override["topicType"], override["defaultNumPartitions"] = "partitioned", partitions
	}
	return map[string]any{"autoTopicCreationOverride": override}
}

func TestDeadLetterTopicsAreCreatedAtTheStart(t *testing.T) {
	for name, c := range map[string]struct {
		policies   map[string]any
		partitions int
	}{
		"no topics":        {topicCreation(false, 0), 1},
		"partitioned":      {topicCreation(true, 3), 3},
		"no subscriptions": {map[string]any{"autoSubscriptionCreationOverride": map[string]bool{"allowAutoSubscriptionCreation": false}}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRouteScene(t).inNamespace(c.policies)
			s.check(cluster.Admin.CreateTopic(s.ctx, s.topic))
			for _, subscription := range []string{"r", "jms-queue"} {
				s.check(cluster.Admin.EnsureSubscription(s.ctx, s.topic, subscription, nil))
			}
			// Pulsar gives no partitions to a topic whose name ends in -DLQ.
			letters := []*scene{s.on(s.topic + "-of-route"), s.on(s.topic + "-of-client")}
			r := s.route(strings.Replace(buryAll, "rules:", "deadLetters: IN-of-route, rules:", 1))
			consumer := s.consume(s.session(client.Config{}), client.Queue(s.topic), client.DeadLetters(client.DeadLetterPolicy{MaxDeliveries: 1, Topic: letters[1].topic}))
			for _, each := range letters {
				partitions, err := cluster.Admin.Partitions(s.ctx, each.topic)
				s.check(err)
				s.same([]int{len(partitions), each.queueBacklog()}, []int{c.partitions, 0})
			}
			s.publish(eu)
			s.check(s.next(consumer, 0, 1).Nack(s.ctx))
			r.awaitMetric("dead_letters_total", "", 1)
			s.same([]int{letters[0].queueBacklog(), letters[1].queueBacklog()}, []int{1, 1})
		})
	}
}

func TestAMissingTopicIsRefusedAtTheStart(t *testing.T) {
	s := newRouteScene(t)
	closed := s.inNamespace(topicCreation(false, 0)).topic
	const nowhere = "persistent://public/nowhere/t"
	file := func(route string) string {
		return fmt.Sprintf("{targets: {other: {pulsar: %q}}, routes: {name: r, from: IN, %s}}", cluster.ServiceURL, route)
	}
	r := s.route(file("rules: {forward: IN-out}"))
	for route, missing := range map[string]string{
		"rules: {forward: " + closed + "}":                                        closed,
		"rules: {forward: {to: other, topic: " + closed + "}}":                    closed,
		"rules: {when: n = 1, drop: true}, unmatched: {forward: " + nowhere + "}": nowhere,
		"rules: {forward: IN-out}, deadLetters: " + nowhere:                       nowhere,
	} {
		s.says(s.filterd(1, "route", s.routesFile(file(route))), "the route r", missing+" does not exist")
		r.reload(file(route), notReloaded)
	}
	s.check(cluster.Admin.CreateTopic(s.ctx, closed))
	r.reload(file("rules: {forward: "+closed+"}"), reloaded)

	session := s.session(client.Config{})
	_, err := session.Subscribe(s.ctx, client.Queue(s.topic), client.DeadLetters(client.DeadLetterPolicy{MaxDeliveries: 1, Topic: nowhere}))
	s.failsWith(err, nowhere+" does not exist")
	_, err = s.session(client.Config{NoAdmin: true}).Subscribe(s.ctx, client.Queue(closed), atFirstFailure)
	s.failsWith(err, closed+"-jms-queue-DLQ does not exist")
}

func TestAPassingConsumerLeavesNoDeadLetterTopic(t *testing.T) {
	s := newScene(t).inNamespace(map[string]any{})
	session := s.session(client.Config{})
	s.consume(session, client.Topic(s.topic), atFirstFailure)
	s.consume(session, client.Queue("regex:"+s.topic+".*"), atFirstFailure)
	topics, err := cluster.Admin.Topics(s.ctx, strings.TrimPrefix(path.Dir(s.topic), "persistent:/"))
	if s.check(err); slices.ContainsFunc(topics, func(topic string) bool { return strings.HasSuffix(topic, "-DLQ") }) {
		t.Errorf("the namespace has %v", topics)
	}
}

func checkDeadLettersWithoutAdminRights(t *testing.T, secured *harness.Secured) {
	s, namespace := newRouteScene(t), "public/closed"
	s.topic = "persistent://" + namespace + "/in"
	call := func(method, path string, body any) { s.check(secured.Admin.Call(s.ctx, method, path, body, nil)) }
	grant := func(topic string, actions ...string) {
		call(http.MethodPost, admin.TopicPath(topic)+"/permissions/application", actions)
	}
	call(http.MethodPut, "/namespaces/"+namespace, topicCreation(false, 0))
	call(http.MethodPost, "/namespaces/"+namespace+"/permissions/application", []string{"consume"})
	s.check(secured.Admin.CreateTopic(s.ctx, s.topic))
	config, letters := userOf(secured), s.topic+"-r-DLQ"
	logger, logged := s.logger()
	config.Logger = logger
	conf := fmt.Sprintf("authPlugin=org.apache.pulsar.client.impl.auth.AuthenticationToken\nauthParams=token:%s\ntlsTrustCertsFilePath=%s\nwebServiceUrl=%s\nbrokerServiceUrl=%s",
		config.Token, secured.TrustFile, config.AdminURL, config.ServiceURL)
	subscribe := func() error {
		_, err := s.sessionOf(config).Subscribe(s.ctx, client.Queue(s.topic+":r"), atFirstFailure)
		return err
	}
	refused := func(reason string) {
		s.says(s.filterdWith(conf, 1, "route", s.routesFile(buryAll)), letters, reason)
		s.failsWith(subscribe(), reason)
	}
	refused("does not exist")
	s.check(secured.Admin.CreateTopic(s.ctx, letters))
	refused("permission")
	grant(letters, "produce")
	if s.check(subscribe()); strings.Contains(logged(), expiryWarning) {
		t.Errorf("the log has %s", logged())
	}
}

// removableNamespace is for a topic that fails only after the start, which would refuse it.
func (s *scene) removableNamespace(topic string) (namespace string, remove func(), restore func(policies any)) {
	namespace = "public/" + path.Base(s.topic)
	restore = func(policies any) {
		s.check(cluster.Admin.Call(s.ctx, http.MethodPut, "/namespaces/"+namespace, policies, nil))
	}
	restore(nil)
	return namespace, func() {
		s.check(cluster.Admin.DeleteTopic(s.ctx, "persistent://"+namespace+"/"+topic, true))
		s.until(func() error { return cluster.Admin.Call(s.ctx, http.MethodDelete, "/namespaces/"+namespace, nil, nil) })
	}, restore
}
