package subscription

import (
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// identifier is a name in a selector. JMSDestination alone depends on who asks.
type identifier struct {
	name         string
	queue        bool
	starlight    bool // that dialect has readings of its own
	propertyOnly bool // it is a plain name, or a model, of a rule that looks for none in the payload
	fallback     bool // see selector.Input
	generation   any  // of a model
}

func (id identifier) header() (h header, isHeader bool) {
	if id.starlight {
		h, isHeader = starlightHeaders[id.name]
	} else if h, isHeader = headers[strings.TrimSuffix(id.name, payload.EveryItem)]; !isHeader {
		h, isHeader = macros[id.name]
	}
	return h, isHeader
}

// mayBeLacked holds for a property or a field that a selector counts on.
func (id identifier) mayBeLacked(input *selector.Input) bool {
	_, isHeader := id.header()
	return !isHeader && !id.fallback && input.Kind != selector.ModelInput
}

// isPlain holds for a name that is no path, and no array's.
func isPlain(input *selector.Input) bool {
	return input.Kind == selector.NamedInput && !input.AsList && payload.IsOneStep(input.Path)
}

// layout says which properties a set of rules reads, and where their values go.
type layout struct {
	topic     string
	partition int
	slots     int
	list      []string // property names, by number
	numbers   map[string]int
	names     *batch.Names
	bindings  []binding // by property number
	headers   []boundHeader
	starlight []starlightBinding // by property number; nil if no selector in that dialect names a property
	aliases   []alias
	models    []boundModel
	named     []int // the slots that a message may lack
	// A message with so many of the bound properties lacks nothing. It is -1 if that cannot be told so.
	complete   int
	onlyFields bool // so nothing can be settled without a property or the payload
	fieldLayout
}

// alias is a second identifier for one property, as `a.b` is beside a.b.
type alias struct{ slot, of, property int }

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
	l := &layout{topic: topic, partition: jms.Partition(topic), slots: slotCount, numbers: map[string]int{}}
	l.fieldAt = map[int]int{}
	number := func(name string) int {
		n, known := l.numbers[name]
		if !known {
			n = len(l.list)
			l.numbers[name] = n
			l.list = append(l.list, name)
			l.bindings = append(l.bindings, binding{slot: -1})
		}
		return n
	}
	for _, name := range []string{jms.MessageType, jms.Expiration, jms.RealTopic, jms.ConnectionID} {
		number(name)
	}
	starlight := map[int]binding{}
	for id, use := range slots {
		if id.mayBeLacked(&use.input) {
			l.named = append(l.named, use.slot)
		}
		if use.scorer != nil {
			m := boundModel{scorer: use.scorer, slot: use.slot}
			for _, f := range use.scorer.features {
				feature := identifier{name: f.input.Name, queue: id.queue && f.input.Name == destinationHeader, propertyOnly: id.propertyOnly && isPlain(&f.input)}
				m.slots = append(m.slots, slots[feature].slot)
			}
			l.models = append(l.models, m)
			continue
		}
		if !id.starlight && jms.IsPrivate(use.input.Property) { // it stays NULL, as an application sees it
			continue
		}
		if use.input.Kind == selector.ExtensionInput {
			l.addExtension(use, number)
			continue
		}
		h, isHeader := id.header()
		if !isHeader {
			n, companion := number(use.input.Property), number(use.input.Property+jms.TypeSuffix)
			if id.starlight {
				starlight[n] = binding{use.slot, companion}
				continue
			}
			if !id.propertyOnly {
				l.addField(use, n)
			}
			if l.bindings[n].slot < 0 {
				l.bindings[n] = binding{use.slot, companion}
				l.complete++
			} else {
				l.aliases = append(l.aliases, alias{use.slot, l.bindings[n].slot, n})
			}
			continue
		}
		bound := boundHeader{header: h, slot: use.slot, queue: id.queue}
		for _, name := range h.reads.Properties {
			bound.properties = append(bound.properties, number(name))
		}
		l.headers = append(l.headers, bound)
	}
	if len(starlight)+len(l.extensions) > 0 {
		l.complete = -1
	}
	l.onlyFields = len(l.fields) == len(slots)
	slices.Sort(l.named)
	l.starlight = bindStarlight(starlight, len(l.list))
	l.names = batch.NewNames(l.list)
	return l
}
