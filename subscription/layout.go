package subscription

import (
	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// identifier is a name in a selector. JMSDestination alone depends on who asks.
type identifier struct {
	name  string
	queue bool
}

// layout says which properties a set of rules reads, and where their values go.
type layout struct {
	topic     string
	partition int
	slots     int
	list      []string // property names, by number
	names     *batch.Names
	bindings  []binding // by property number
	headers   []boundHeader
}

// binding ties a property to the identifier of the same name.
type binding struct {
	slot      int // -1 if no selector names it
	companion int
}

// Every layout numbers these properties first.
const (
	numberMessageType = iota
	numberExpiration
	numberRealTopic
	numberConnectionID
)

func newLayout(topic string, slots map[identifier]*slotUse, slotCount int) *layout {
	l := &layout{topic: topic, partition: jms.Partition(topic), slots: slotCount}
	numbers := map[string]int{}
	number := func(name string) int {
		n, known := numbers[name]
		if !known {
			n = len(l.list)
			numbers[name] = n
			l.list = append(l.list, name)
			l.bindings = append(l.bindings, binding{slot: -1})
		}
		return n
	}
	for _, name := range []string{jms.MessageType, jms.Expiration, jms.RealTopic, jms.ConnectionID} {
		number(name)
	}
	for id, use := range slots {
		h, isHeader := headers[id.name]
		if !isHeader {
			n, companion := number(id.name), number(id.name+jms.TypeSuffix)
			l.bindings[n] = binding{use.slot, companion}
			continue
		}
		bound := boundHeader{header: h, slot: use.slot, queue: id.queue}
		for _, name := range h.reads.Properties {
			bound.properties = append(bound.properties, number(name))
		}
		l.headers = append(l.headers, bound)
	}
	l.names = batch.NewNames(l.list)
	return l
}
