package integration

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/integration/harness"
	"github.com/pulsar-filter/pulsar-filter/internal/app/declare"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// declaring moves the scene to the topic "orders-1" of a namespace of its own.
func (s *scene) declaring() *scene {
	s.Helper()
	namespace := fmt.Sprint("public/declaring-", topicCount)
	s.check(cluster.Admin.Call(s.ctx, http.MethodPut, "/namespaces/"+namespace, map[string]any{}, nil))
	return s.on("persistent://" + namespace + "/orders-1")
}

func (s *scene) sibling(name string) *scene { return s.on(persistentIn(s.topic) + name) }

func persistentIn(topic string) string { return "persistent://" + admin.Namespace(topic) + "/" }

// filtersFile writes entries, in which NS stands for the scene's namespace.
func (s *scene) filtersFile(entries ...string) string {
	s.Helper()
	path := filepath.Join(s.TempDir(), "filters.yaml")
	text := "filters: [" + strings.ReplaceAll(strings.Join(entries, ",\n  "), "NS", admin.Namespace(s.topic)) + "]\n"
	s.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// apply prunes the scene's namespace alone.
func (s *scene) apply(status int, entries ...string) commandResult {
	s.Helper()
	return s.filterd(status, "apply", s.filtersFile(entries...), "--prune", "--namespace", admin.Namespace(s.topic))
}

const billingInEU = `{topic: NS/orders-*, subscription: billing, selector: "region = 'eu'"}`

func (s *scene) billing() pulsar.Consumer {
	s.Helper()
	return s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "billing"})
}

func (s *scene) storedSelector(subscription string) string {
	s.Helper()
	properties, err := cluster.Admin.SubscriptionProperties(s.ctx, s.topic, subscription)
	s.check(err)
	return properties["jms.selector"]
}

// Each of these makes a subscription with no properties. It gives the first two messages that come of us, eu, us and eu.
func waysToSubscribe(t *testing.T) map[string]func(s *scene) []int {
	root := newScene(t)
	java, python := root.javaClient("broker.classpath", cluster.ServiceURL), root.pythonClient()
	take := func(s *scene, consumer pulsar.Consumer) []int {
		_, numbers := s.receive(consumer, 2)
		consumer.Close()
		return numbers
	}
	read := func(client plainClient) func(*scene) []int {
		return func(s *scene) []int {
			s.publish(us, eu, us, eu)
			reader := s.open(client, consumerOptions{subscription: "billing", kind: "NamedReader"})
			return numbersOf(reader.collect("", func(got []int) int { return 2 - len(got) }))
		}
	}
	return map[string]func(*scene) []int{
		"a new topic": func(s *scene) []int {
			s.send(s.producer(pulsar.ProducerOptions{}), us, eu, us, eu)
			return take(s, s.billing())
		},
		"a new partition": func(s *scene) []int {
			s.partitioned(1)
			s.call(http.MethodPost, "/partitions", 2)
			added := s.on(s.topic + "-partition-1")
			added.publish(us, eu, us, eu)
			return take(s, added.billing())
		},
		"made again": func(s *scene) []int {
			s.billing().Close()
			s.check(cluster.Admin.DeleteSubscription(s.ctx, s.topic, "billing")) // as its expiry does
			s.publish(us, eu, us, eu)
			return take(s, s.billing())
		},
		"a pattern consumer": func(s *scene) []int {
			consumer, err := library.Subscribe(pulsar.ConsumerOptions{
				TopicsPattern: s.topic + ".*", SubscriptionName: "billing", AutoDiscoveryPeriod: 50 * time.Millisecond,
				SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
			})
			s.check(err)
			s.publish(us, eu, us, eu)
			return take(s, consumer)
		},
		"a Java Reader":   read(java),
		"a Python Reader": read(python),
	}
}

func TestDeclarationsHoldFromTheFirstMessage(t *testing.T) {
	declared := newScene(t).declaring()
	declared.apply(0, `{topic: NS/orders-*, subscription: billing*, selector: "region = 'eu'"}`)
	count := 0
	for name, subscribe := range waysToSubscribe(t) {
		count++
		t.Run(name, func(t *testing.T) {
			s := declared.in(t)
			s.same(subscribe(s.sibling(fmt.Sprint("undeclared-", count))), []int{0, 1})
			s.same(subscribe(s.sibling(fmt.Sprint("orders-", count))), []int{1, 3})
		})
	}
}

func checkDeclarationsHoldOverWebSocket(t *testing.T) {
	s := newScene(t).declaring()
	s.apply(0, billingInEU)
	for topic, want := range map[string][]int{"undeclared": {0, 1, 2, 3}, "orders-1": {1, 3}} {
		s := s.sibling(topic)
		consumer := s.open(webSocketClient{}, consumerOptions{subscription: "billing"})
		s.send(s.producer(pulsar.ProducerOptions{}), us, eu, us, eu)
		consumer.expect(want...)
	}
}

// The clusters have a configuration store each, and the far one has the subscription only once a consumer moves there.
func checkDeclarationsReachTheOtherCluster(s *scene, far *harness.Cluster) {
	s.topic = "persistent://" + replicatedNamespace + "/orders-1"
	s.says(s.filterd(0, "apply", s.filtersFile(billingInEU)), "in the cluster far")
	near := s.subscribe(pulsar.ConsumerOptions{SubscriptionName: "billing", ReplicateSubscriptionState: true})
	s.publish(us, eu)
	s.expect(near, 1)
	moved, err := s.libraryOf(far).Subscribe(pulsar.ConsumerOptions{
		Topic: s.topic, SubscriptionName: "billing", ReplicateSubscriptionState: true, SubscriptionInitialPosition: pulsar.SubscriptionPositionEarliest,
	})
	s.check(err)
	defer moved.Close()
	s.publish(us, eu)
	for last := 0; last != 3; {
		_, got := s.receive(moved, 1)
		if last = got[0]; last%2 == 0 {
			s.Fatalf("the other cluster delivers message %d", last)
		}
	}
}

func TestDeclarationsHoldForEachSegmentOfAScalableTopic(t *testing.T) {
	if !onPulsar("5") {
		t.Skip("only Pulsar 5 has scalable topics")
	}
	s := newScene(t).declaring()
	s.apply(0, billingInEU)
	jars, err := cluster.ClassPath()
	s.check(err)
	client := s.runProgram(cmp.Or(os.Getenv("FILTERD_JAVA"), "java"), "-cp", strings.Join(jars, string(os.PathListSeparator)),
		filepath.Join(cluster.Root, "integration/clients/ScalableClient.java"), cluster.ServiceURL)
	for name, want := range map[string][]int{"undeclared": steps(0, 8, 1), "orders-1": steps(1, 8, 2)} {
		path := admin.Namespace(s.topic) + "/" + name
		s.check(cluster.Admin.Call(s.ctx, http.MethodPut, "/scalable/"+path+"?numInitialSegments=1", nil, nil))
		client.ask(s, "open", "topic://"+path, "billing")
		client.ask(s, "send", 0, 4)
		s.check(cluster.Admin.Call(s.ctx, http.MethodPost, "/scalable/"+path+"/split/0", nil, nil))
		client.ask(s, "send", 4, 8)
		s.same(sorted(client.ask(s, "receive", len(want))), want)
	}
	s.says(s.filterd(0, "status", admin.Namespace(s.topic)), "/orders-1 billing ok 50.0%")
}

func TestDeclarationsAreAppliedChangedAndPruned(t *testing.T) {
	s := newScene(t).declaring()
	s.createSubscription("billing", selecting("region = 'us'", "team", "finance", "filterd.exact", "false"))
	s.publish(eu, us)
	file := s.filtersFile(billingInEU)
	s.says(s.filterd(0, "apply", file, "--dry-run"), "+ region = 'eu'", "replaces the selector of billing on", "region = 'us'", "nothing was stored")
	if got := s.storedSelector("billing"); got != "region = 'us'" {
		t.Fatalf("a dry run has stored %s", got)
	}
	s.says(s.filterd(0, "apply", file), "1 added")
	properties, err := cluster.Admin.SubscriptionProperties(s.ctx, s.topic, "billing")
	if want := selecting(inEU, "team", "finance", "filterd.declared", "true"); err != nil || !maps.Equal(properties, want) {
		t.Fatalf("the properties are %v, %v", properties, err)
	}
	s.says(s.filterd(0, "apply", file), "0 added, 0 changed, 0 removed, 1 unchanged")
	consumer := s.billing()
	s.expect(consumer, 0)
	s.drained("billing")

	s.says(s.filterd(2, "sub", "set", s.topic, "billing", "TRUE"), "is declared")
	s.setSelector("billing", "TRUE")
	s.until(func() error {
		if got := s.storedSelector("billing"); got != inEU {
			return fmt.Errorf("the selector is %s", got)
		}
		return nil
	})

	const inUS, audit = `{topic: NS/orders-*, subscription: billing, selector: "region = 'us'"}`, `{topic: NS/orders-1, subscription: audit, selector: "TRUE", position: earliest}`
	s.says(s.apply(2, inUS, `{topic: NS/orders-1, subscription: audit, selector: "regoin = 'eu'"}`), "filters.yaml:2", "regoin occurs nowhere", "Nothing was stored")
	s.says(s.filterd(2, "apply", s.filtersFile(`{topic: NS/*-1, subscription: b*, selector: "TRUE"}`)), "declared already")
	s.says(s.apply(2, `{topic: NS/orders.*, subscription: other, selector: "TRUE"}`), "filters.yaml:1", "write orders*")
	s.says(s.apply(2, `{topic: NS/orders-1, subscription: bill.*, selector: "TRUE"}`), "write bill*")
	s.says(s.filterd(0, "apply", s.filtersFile(`{topic: NS/refunds.*, subscription: other, selector: "TRUE"}`), "--dry-run"), "matches no topic yet")
	s.says(s.apply(0, inUS, audit), "- region = 'eu' + region = 'us'", "creates the subscription")
	s.publish(eu, us)
	s.expect(consumer, 3)

	s.createSubscription("own", selecting("region LIKE 'e%'", "filterd.dropEarly", "true"))
	exported := filepath.Join(t.TempDir(), "exported.yaml")
	s.check(os.WriteFile(exported, []byte(s.filterd(0, "export", admin.Namespace(s.topic)).stdout), 0o600))
	s.says(s.filterd(0, "apply", exported), "add own on", "[drops early]", "1 added, 0 changed, 0 removed, 2 unchanged")

	s.says(s.apply(0), "3 removed")
	s.publish(eu, us)
	s.expect(consumer, 4, 5)
}

// The old selector is still on the subscription when its topic is loaded.
func TestDeclarationsThatWidenWhileATopicIsAwayLoseNothing(t *testing.T) {
	s := newScene(t).declaring()
	s.apply(0, `{topic: NS/orders-1, subscription: billing, selector: "region = 'eu'", dropEarly: true, position: earliest}`)
	s.unload()
	widened := declare.Declaration{Topic: "orders-1", Subscription: "billing", Properties: selecting("region <> 'asia'", "filterd.dropEarly", "true")}
	s.check(cluster.Admin.SetNamespaceProperty(s.ctx, admin.Namespace(s.topic), declare.Key, declare.Encode([]declare.Declaration{widened})))
	s.publish(props{"region": "asia"}, us, eu)
	s.awaitEntries("billing", 2)
	s.expect(s.billing(), 1, 2)
}

func TestDeclarationsLeaveTheCommandsTheirMessages(t *testing.T) {
	s := newScene(t).declaring()
	s.apply(0, `{topic: NS/*, subscription: "*", selector: "region = 'eu'"}`)
	s.publish(us, eu)
	s.says(s.filterd(0, "try", s.topic, "region = 'us'"), "selected 1 50.0%")
	s.says(s.filterd(0, "grep", s.topic, "region = 'us'"), `"payload":"0"`)
}

// Each checks a batch again by the selector that it reads on the subscription. Starlight's is sent whole batches.
func TestInteropDeclarationsAreSeenByBothClients(t *testing.T) {
	s := newScene(t).declaring()
	s.apply(0, `{topic: NS/orders-*, subscription: "*", selector: "region = 'eu'", exact: false}`)
	session, topic := s.session(client.Config{ClientID: "go"}), client.Topic(s.topic)
	java, ours := s.starlight(starlightServerSide()).subscribe(topic, javaOptions{"durable": "d"}), s.consume(session, topic, client.Durable("d"))
	s.sendAll(s.batchingProducer(session, topic, 10), s.numberedTexts("us", "eu", "us", "eu"))
	s.same(java.take(2), []int{1, 3})
	s.same(s.take(ours, 2), []int{1, 3})
}

func checkDeclarationsAreOff(t *testing.T) {
	s := newScene(t).declaring()
	s.publish(us)
	s.says(s.apply(1, billingInEU), "filterdDeclarationsEnabled")
	s.expect(s.billing(), 0)
}
