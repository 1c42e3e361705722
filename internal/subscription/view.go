package subscription

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/index"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// view shows one message after another as JMS sees it. Its strings point into
// the entry, and last only until the next message.
type view struct {
	// Set for each entry.
	layout    *layout
	position  *Position
	batchSize int
	stored    bool // so it has a topic and a position, even if we were not told them
	chunked   bool
	batched   bool
	source

	message *batch.Message
	serial  uint64       // counts messages, so that found needs no clearing
	found   []occurrence // by property number
	scans   []scan       // by property number, for the Starlight dialect
	row     index.Row
	scratch []byte
	fields  fieldState
	numbers []float64 // a model's features and scratch space
	pace    pace
	doubts  []string // why values are unavailable
	mayLack bool     // some name is no property of the message

	// A header with two possible spellings is judged in both, and either may select.
	ambiguous, secondReading bool
}

type occurrence struct {
	serial uint64
	at     int // in message.Properties
}

func stringOf(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
func bytesOf(s string) []byte  { return unsafe.Slice(unsafe.StringData(s), len(s)) }

func (v *view) begin(l *layout, position *Position, batchSize int) {
	v.layout, v.position, v.batchSize = l, position, batchSize
	if len(v.found) < len(l.list) {
		v.found = make([]occurrence, len(l.list))
	}
	if len(v.scans) < len(l.starlight) {
		v.scans = make([]scan, len(l.starlight))
	}
}

// load fills the row with every value that the layout's selectors name.
func (v *view) load(m *batch.Message) {
	v.message = m
	v.serial++
	v.doubts, v.ambiguous = v.doubts[:0], false
	v.row.Reset(v.layout.slots)
	for at := range m.Properties {
		v.found[m.Properties[at].Number] = occurrence{v.serial, at}
	}
	bound := 0
	for at := range m.Properties {
		p := &m.Properties[at]
		b := v.layout.bindings[p.Number]
		if b.slot < 0 || v.found[p.Number].at != at {
			continue
		}
		switch bound++; {
		case v.has(b.companion):
			v.row.Set(b.slot, v.typed(p, v.text(b.companion)))
		case v.isFromJMS():
			v.row.Set(b.slot, selector.String(stringOf(p.Value)))
		default:
			v.row.Set(b.slot, selector.Text(stringOf(p.Value)))
		}
	}
	if v.layout.starlight != nil {
		v.loadStarlight()
	}
	if len(v.layout.headers) > 0 {
		v.scratch = v.scratch[:0]
		for i := range v.layout.headers {
			h := &v.layout.headers[i]
			v.row.Set(h.slot, h.value(v, h))
		}
	}
	for _, a := range v.layout.aliases {
		if v.has(a.property) {
			v.row.Set(a.slot, v.row.Get(a.of))
		}
	}
	v.fields.deferred, v.fields.hasValues = false, false
	v.fields.defers = !v.fields.readsPayload && (bound > 0 || !v.layout.onlyFields || v.isFromJMS())
	if v.mayLack = bound != v.layout.complete; v.mayLack || len(v.layout.models) > 0 {
		v.loadFields()
		v.loadModels()
	}
}

func (v *view) typed(p *batch.Property, typeName string) selector.Value {
	value, ok := jms.Read(stringOf(p.Value), typeName)
	if !ok {
		return v.unavailable(fmt.Sprintf("property %.40q is not of its stated type", p.Name))
	}
	switch value.Kind {
	case jms.Boolean:
		return selector.Bool(value.Integer != 0)
	case jms.Byte:
		return selector.Byte(int8(value.Integer))
	case jms.Short:
		return selector.Short(int16(value.Integer))
	case jms.Int:
		return selector.Int(int32(value.Integer))
	case jms.Long:
		return selector.Long(value.Integer)
	case jms.Float:
		return selector.Float(float32(value.Real))
	case jms.Double:
		return selector.Double(value.Real)
	}
	return selector.String(stringOf(p.Value))
}

func (v *view) has(number int) bool { return v.found[number].serial == v.serial }

func (v *view) property(number int) (value string, present bool) {
	if !v.has(number) {
		return "", false
	}
	return stringOf(v.message.Properties[v.found[number].at].Value), true
}

func (v *view) text(number int) string {
	value, _ := v.property(number)
	return value
}

func (v *view) isFromJMS() bool { return v.has(numberMessageType) }
func (v *view) isCopy() bool    { return v.has(numberRealTopic) }

// expiresAt is 0 for a message that never expires.
func (v *view) expiresAt() int64 {
	if !v.has(numberExpiration) || v.isCopy() {
		return 0
	}
	return max(0, jms.ReadTime(v.text(numberExpiration), 0))
}

// spelt takes the scratch buffer back, and returns what was appended to it.
func (v *view) spelt(scratch []byte) selector.Value {
	text := stringOf(scratch[len(v.scratch):])
	v.scratch = scratch
	return selector.String(text)
}

func (v *view) unavailable(reason string) selector.Value {
	const maxDoubts = 3
	if len(v.doubts) < maxDoubts && !slices.Contains(v.doubts, reason) {
		v.doubts = append(v.doubts, reason)
	}
	return selector.Unavailable()
}

// doubt says why a selector is undecided on the message.
func (v *view) doubt() string {
	switch {
	case len(v.doubts) > 0:
		return strings.Join(v.doubts, "; ")
	case v.fields.hasValues:
		return "a value in the payload cannot be compared as the selector asks"
	}
	return "a value cannot be compared as the selector asks, or a function or Starlight's engine gives no answer"
}

// isLocal reports whether the rule's noLocal rules the message out.
func (v *view) isLocal(r *Rule) bool {
	return r.noLocal != "" && r.noLocal == v.text(numberConnectionID) && (v.batched || !r.noLocalInBatchesOnly)
}

func (v *view) takesSecondReading() bool {
	v.ambiguous = true
	return v.secondReading
}
