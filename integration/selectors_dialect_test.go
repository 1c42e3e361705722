package integration

import (
	"net/http"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

const dialect = "filterd.dialect"

// Only the default dialect reads text as a number, and only Starlight's finds text unequal to any number.
func TestAChangeOfDialectOutdatesEveryAnswer(t *testing.T) {
	const source = "n > 5 OR other <> 5"
	number, text := props{"n": "7", "other": "5", "other_jsmtype": "int"}, props{"other": "five"}
	for name, options := range map[string]pulsar.ConsumerOptions{
		"the subscription's selector": {SubscriptionProperties: selecting(source)},
		"the consumer's selector":     {SubscriptionProperties: selecting(""), Properties: selecting(source, "jms.selector.reject.action", "drop")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			choose := func(name string) {
				s.setProperties("sub", selecting(options.SubscriptionProperties["jms.selector"], dialect, name))
			}
			consumer := s.subscribe(options)
			s.publish(number, text)
			s.expect(consumer, 0)
			s.drained("sub")
			choose("starlight")
			s.publish(number, text) // the same properties
			s.expect(consumer, 3)
			s.drained("sub")
			consumer.Close()
			s.call(http.MethodPost, "/subscription/sub/resetcursor/0", nil) // the same entries
			consumer = s.subscribe(options)
			s.expect(consumer, 1, 3)
			s.drained("sub")

			choose("starlite")
			s.publish(number, text)
			s.awaitLog("delivery is paused")
			choose("default")
			s.expect(consumer, 4)
			s.drained("sub")
		})
	}
}

func TestAChangeOfDialectFreesWhatIsParked(t *testing.T) {
	s := newScene(t)
	worker := s.worker("other <> 5", 0)
	s.publish(props{"other": "five"}, props{"other": "6"})
	s.expectOnce(worker, 1)
	s.setProperties("sub", props{dialect: "starlight"})
	s.expectOnce(worker, 0)
}

func TestTheLogSaysOnceThatAStarlightConsumerCouldDiffer(t *testing.T) {
	s := newScene(t)
	const warning, differing = "a Starlight consumer acknowledges", "region <> 5"
	starlights := props{"jms.filtering": "true", "jms.acknowledgeMode": "AUTO_ACKNOWLEDGE"}
	cases := map[string]pulsar.ConsumerOptions{
		"warned":         {SubscriptionProperties: selecting(differing), Properties: starlights},
		"another client": {SubscriptionProperties: selecting(differing)},
		"its dialect":    {SubscriptionProperties: selecting(differing, dialect, "starlight"), Properties: starlights},
		"no difference":  {SubscriptionProperties: selecting("region IS NOT NULL"), Properties: starlights},
	}
	for round := range 2 {
		s.publish(props{"region": "6", "region_jsmtype": "int"})
		for name, options := range cases {
			options.SubscriptionName = name
			consumer := s.subscribe(options)
			s.expect(consumer, round)
			s.drained(name)
			consumer.Close()
		}
	}
	if all, warned := s.logLines(warning), s.logLines("[warned] "+warning); all != 1 || warned != 1 {
		t.Errorf("the warning is logged %d times, %d of them for the subscription that needs it", all, warned)
	}
}
