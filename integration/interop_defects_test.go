package integration

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"
	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/pulsar-filter/pulsar-filter/client"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// In each of these cases Starlight for JMS's filter or client loses a message, stalls, or gives a wrong answer.

func fromJMS(pairs ...string) props {
	properties := props{"JMSPulsarMessageType": "text"}
	for i := 0; i < len(pairs); i += 2 {
		properties[pairs[i]] = pairs[i+1]
	}
	return properties
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// expectOnAQueue shows that a consumer gets its match, and that its miss stays for another, alone and in a batch.
func (s *scene) expectOnAQueue(source string, miss, match props) {
	s.Helper()
	choosy := s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared, Properties: selecting(source)})
	s.publish(miss, match)
	batches := s.producer(pulsar.ProducerOptions{})
	s.send(batches, miss, miss)
	s.send(batches, match, match)
	s.expect(choosy, 1, 4, 5)
	s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Backlog == 2 })
	_, got := s.receive(s.subscribe(pulsar.ConsumerOptions{Type: pulsar.Shared}), 3)
	s.same(sorted(got), []int{0, 2, 3})
}

func TestAbsentHeadersAndOddValuesAreJudgedWithoutLoss(t *testing.T) {
	for name, c := range map[string]struct {
		source      string
		miss, match props
	}{
		"a message id":             {"JMSMessageID = 'ID:abc'", fromJMS(), fromJMS("JMSMessageId", "ID:abc")},
		"no expiration":            {"JMSExpiration = 0", expiringIn(time.Hour), fromJMS()},
		"no group sequence":        {"JMSXGroupSeq = 1", fromJMS(), fromJMS("JMSXGroupSeq", "1", "JMSXGroupSeq_jsmtype", "int")},
		"arithmetic on a string":   {"n * 2 = 10", fromJMS("n", "5"), fromJMS("n", "5", "n_jsmtype", "int")},
		"a double before a float":  {"1.0 < price", fromJMS("price", "0.5", "price_jsmtype", "float"), fromJMS("price", "1.5", "price_jsmtype", "float")},
		"a plain correlation id":   {"JMSCorrelationID = 'order-1'", props{"JMSCorrelationID": "order-2"}, props{"JMSCorrelationID": "order-1"}},
		"a priority that is text":  {"JMSPriority = 4", fromJMS("JMSPriority", "9"), fromJMS("JMSPriority", "high")},
		"a priority out of range":  {"JMSPriority = 4", fromJMS("JMSPriority", "9"), fromJMS("JMSPriority", "10")},
		"a delivery mode, as text": {"JMSDeliveryMode = 'PERSISTENT'", fromJMS("JMSDeliveryMode", "1"), fromJMS("JMSDeliveryMode", "safe")},
	} {
		t.Run(name, func(t *testing.T) { newScene(t).expectOnAQueue(c.source, c.miss, c.match) })
	}
}

func TestACorrelationIDThatLooksLikeBase64IsFound(t *testing.T) {
	s := newScene(t)
	const source = "JMSCorrelationID = 'order123'"
	plain := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(source)})
	checking := s.consume(s.session(client.Config{}), client.Topic(s.topic), client.Selector(source))
	s.publish(props{"JMSCorrelationID": "order124"}, props{"JMSCorrelationID": "order123"},
		fromJMS("JMSCorrelationID", encoded("order124")), fromJMS("JMSCorrelationID", encoded("order123")))
	s.expect(plain, 1, 3)
	s.expectCounts("sub", 2, 2)
	for _, want := range []string{"1", "3"} {
		if message, err := checking.Receive(s.ctx); err != nil || string(message.Body) != want || message.CorrelationID != "order123" {
			t.Errorf("got %+v, %v; want message %s", message, err, want)
		}
	}
}

func TestAStaleTypeCompanionCostsNoMessage(t *testing.T) {
	stale := fromJMS("x", "abc", "x_jsmtype", "int", "region", "eu")
	miss, match := fromJMS("x", "2", "x_jsmtype", "int", "region", "us"), fromJMS("x", "1", "x_jsmtype", "int", "region", "eu")
	for name, source := range map[string]string{"the selector names it": "x = 1", "it does not": inEU} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.Durable("d"), client.Selector(source))
			s.publish(stale, miss)
			batches := s.producer(pulsar.ProducerOptions{})
			s.send(batches, miss, stale, match) // one bad member spoils no other
			s.send(batches, miss, miss)
			s.same(s.take(consumer, 3), []int{0, 3, 4})
			s.expectCounts("test_d", 4, 3)
		})
	}
}

func (s *scene) newKeys() crypto.KeyReader {
	s.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	s.check(err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	s.check(err)
	write := func(kind string, content []byte) string {
		path := filepath.Join(s.TempDir(), "key.pem")
		s.check(os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}), 0o600))
		return path
	}
	return crypto.NewFileKeyReader(write("PUBLIC KEY", public), write("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)))
}

func TestEncryptedBatchesAreDeliveredAndEncryptedMessagesFiltered(t *testing.T) {
	s := newScene(t)
	keys := s.newKeys()
	consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU), Decryption: &pulsar.MessageDecryptionInfo{KeyReader: keys}})
	encrypting := func(batches bool) pulsar.Producer {
		return s.producer(pulsar.ProducerOptions{DisableBatching: !batches, Encryption: &pulsar.ProducerEncryptionInfo{KeyReader: keys, Keys: []string{"key"}}})
	}
	s.send(encrypting(true), us, eu) // the batch's own properties are those of its first member
	s.send(encrypting(false), us, eu)
	s.expect(consumer, 0, 1, 3)
	s.expectCounts("sub", 3, 1)
	s.awaitLog("encrypted")
}

func TestABatchInAForeignFormatIsDelivered(t *testing.T) {
	s := newScene(t)
	s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	const batchSize = 11 // the field's number
	s.storeEntries(entrytest.Frame([]byte("\x00\x00\x00\x02another protocol's records"), entrytest.Varint(batchSize, 2)))
	if stats := s.statsWhen("sub", func(stats subscriptionStats) bool { return stats.Sent+stats.Rejected > 0 }); stats.Sent != 2 || stats.Rejected != 0 {
		t.Errorf("the broker counts %+v", stats)
	}
}

// A forwarded message carries the headers that it came with, and its new ones after them.
func TestOfARepeatedKeyBrokerAndClientReadTheLast(t *testing.T) {
	s := newScene(t)
	const source = "JMSPriority = 7"
	plain := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(source)})
	checking := s.consume(s.session(client.Config{}), client.Topic(s.topic), client.Selector(source))
	message := func(number int, properties ...string) entrytest.Message {
		return entrytest.Message{Properties: properties, Payload: []byte(strconv.Itoa(number))}
	}
	raised, lowered := []string{"JMSPriority", "7", "JMSPriority", "9"}, []string{"JMSPriority", "9", "JMSPriority", "7"}
	renewed := []string{"JMSExpiration", "1", "JMSPriority", "7", "JMSExpiration", expiringIn(time.Hour)["JMSExpiration"]}
	s.storeEntries(
		entrytest.Single(message(0, raised...)), entrytest.Single(message(1, lowered...)),
		entrytest.Single(message(2, raised...)), entrytest.Single(message(3, lowered...)), // whose answers may be remembered
		entrytest.Single(message(4, renewed...)),
		entrytest.Batch(entrytest.None, message(5, raised...), message(6, raised...)),
		entrytest.Batch(entrytest.None, message(7, lowered...), message(8, renewed...)),
	)
	s.expect(plain, 1, 3, 4, 7, 8)
	s.expectCounts("sub", 5, 4)
	s.same(s.take(checking, 5), []int{1, 3, 4, 7, 8})
}

func TestAnExpiredMessageLeavesAQueue(t *testing.T) {
	expired := func(region string) props { return props{"JMSExpiration": "1", "region": region} }
	for name, c := range map[string]struct {
		config   client.Config
		rejected int
	}{"server side": {serverSide, 2}, "client side": {client.Config{}, 0}} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.consume(s.session(c.config), client.Queue(s.topic), client.Selector(inEU))
			s.publish(expired("eu"), expired("us")) // the second would otherwise wait for another consumer
			s.send(s.producer(pulsar.ProducerOptions{}), expired("eu"), eu, expired("us"))
			s.same(s.take(consumer, 1), []int{3})
			s.expectCounts("jms-queue", 5-c.rejected, c.rejected) // so nothing came twice
		})
	}
}

func TestClientResumesWhenABadStoredSelectorIsRepaired(t *testing.T) {
	s := newScene(t)
	consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.Durable("d"), client.SubscriptionSelector(inEU))
	s.setSelector("test_d", "region == 'us'")
	s.publish(eu, us, eu, us)
	s.statsWhen("test_d", func(stats subscriptionStats) bool { return stats.Sent == 4 })
	s.setSelector("test_d", "region = 'us'")
	s.same(s.take(consumer, 2), []int{1, 3})
	s.drained("test_d")
}

func TestClientChecksBatchMembersOnASubscriptionThatIsNotDurable(t *testing.T) {
	s := newScene(t)
	consumer := s.consume(s.session(serverSide), client.Topic(s.topic), client.SubscriptionSelector(inEU))
	batches := s.producer(pulsar.ProducerOptions{})
	s.send(batches, us, eu, us)
	s.send(batches, us, eu)
	s.same(s.take(consumer, 2), []int{1, 4})
}

func TestASelectorForEachRequestLeavesNoRuleOrSeriesBehind(t *testing.T) {
	const requests = 30
	s := newScene(t)
	relay := s.relayRules("request-")
	// This one keeps the topic in use, so that each rule has to go by itself.
	s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting(inEU)})
	replies := s.producer(pulsar.ProducerOptions{DisableBatching: true})
	for i := range requests {
		id := fmt.Sprint("request-", i)
		consumer := s.subscribe(pulsar.ConsumerOptions{
			SubscriptionName: id, SubscriptionMode: pulsar.NonDurable, Properties: selecting("JMSCorrelationID = '" + id + "'"),
		})
		s.send(replies, fromJMS("JMSCorrelationID", encoded(id)))
		s.expect(consumer, i)
		consumer.Close()
	}
	if added := relay.added.Load(); added < requests {
		t.Fatalf("the relay saw only %d rules", added)
	}
	s.until(func() error {
		if held := relay.held.Load(); held > 0 {
			return fmt.Errorf("the daemon still holds %d rules", held)
		}
		return nil
	})

	s.until(func() error {
		if ours := s.hookMetrics().String(); !strings.Contains(ours, s.topic) || strings.Contains(ours, "request-") {
			return fmt.Errorf("the plugin's series name a subscription that has gone, or not the one that stays:\n%s", ours)
		}
		return nil
	})
}

// A backtracking matcher would not live to finish the miss.
func TestALikePatternWithManyWildcardsIsAnswered(t *testing.T) {
	letters := strings.Repeat("a", 10_000)
	for name, step := range map[string]string{"plain": "%a", "with gaps": "%a_a"} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			consumer := s.subscribe(pulsar.ConsumerOptions{SubscriptionProperties: selecting("text LIKE '" + strings.Repeat(step, 50) + "%b%'")})
			s.publish(props{"text": letters}, props{"text": letters + "b"})
			s.expect(consumer, 1)
			s.expectCounts("sub", 1, 1)
		})
	}
}
