package subscription

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Outcome is what becomes of one message.
type Outcome string

// The outcomes.
const (
	Delivered Outcome = "deliver"
	Undecided Outcome = "undecided" // delivered for want of an answer
	Left      Outcome = "leave"     // for another consumer
	Dropped   Outcome = "drop"
)

// Explanation says what a [Filter] makes of one message, and why. It shares no memory with the filter or the entry.
type Explanation struct {
	Index   int     `json:"index"` // within the entry
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`

	// Each is nil if there is no such selector.
	Subscription *selector.Explanation `json:"subscription,omitempty"`
	Consumer     *selector.Explanation `json:"consumer,omitempty"`

	Properties map[string]string `json:"properties"`
	Key        string            `json:"key,omitempty"`
}

// ExplainMessage decides as [Filter.Message] does, and says why.
func (f *Filter) ExplainMessage(m Message, now int64) Explanation {
	f.Message(m, now)
	whole := batch.Message{Index: m.Index, Key: []byte(m.Key), OrderingKey: []byte(m.OrderingKey), EventTime: m.EventTime, NullValue: m.NullValue}
	for name, value := range m.Properties {
		whole.Properties = append(whole.Properties, batch.Property{Name: bytesOf(name), Value: bytesOf(value)})
	}
	return f.explain(&whole, 0, view{position: m.Position, batchSize: m.BatchSize, source: f.judge.view.source}, now)
}

// ExplainEntry decides as [Filter.Entry] does, and says why for each message that is still to be
// judged. An entry that cannot be read has no explanations, nor has a marker or a later chunk: see the answer.
func (f *Filter) ExplainEntry(entry Entry, now int64, pending Bitmap) (*Answer, *Decision, []Explanation) {
	f.judge.view.source = source{}
	answer, decision := f.Entry(entry, now, pending)
	var reader batch.Reader
	if answer.Unreadable != nil || answer.LaterChunk || reader.Open(entry.Data, nil) != nil {
		return answer, decision, nil
	}
	header := reader.Header()
	setting := view{position: entry.Position, batchSize: header.Size, stored: true, chunked: header.Chunked, batched: header.Batched, source: f.judge.view.source}
	if entry.Now = now; setting.reader == nil { // the sieve passed it
		setting.openEntry(&entry, &reader)
	}
	setting.reader = &reader // the clock and the schema stay those of the verdict
	var explanations []Explanation
	for m := reader.Next(); m != nil; m = reader.Next() {
		if decision.outcome(m.Index) != "" {
			explanations = append(explanations, f.explain(m, m.Index, setting, now))
		}
	}
	return answer, decision, explanations
}

// outcome is empty for an index that was not judged.
func (d *Decision) outcome(index int) Outcome {
	switch {
	case d.Undecided.Has(index):
		return Undecided
	case d.Deliver.Has(index):
		return Delivered
	case d.Leave.Has(index):
		return Left
	case d.Drop.Has(index):
		return Dropped
	}
	return ""
}

// explain takes the outcome from the filter's last decision. whole has all of the message's properties.
func (f *Filter) explain(whole *batch.Message, index int, v view, now int64) Explanation {
	e := Explanation{Index: index, Outcome: f.decision.outcome(index), Properties: map[string]string{}, Key: string(whole.Key)}
	l := f.rules.currentLayout()
	read := *whole
	read.Properties = nil
	for _, p := range whole.Properties {
		if !jms.IsPrivate(stringOf(p.Name)) {
			e.Properties[string(p.Name)] = string(p.Value)
		}
		if number, isRead := l.numbers[string(p.Name)]; isRead {
			read.Properties = append(read.Properties, batch.Property{Name: p.Name, Value: p.Value, Number: number})
		}
	}
	if f.rules.byID == nil {
		e.Reason = "the subscription has no selector"
		return e
	}
	v.begin(l, v.position, v.batchSize)
	v.fields.readsPayload = true
	e.Subscription = f.explainRule(f.rules.byID[0], &v, &read, e.Properties)
	e.Consumer = f.explainRule(f.rules.byID[1], &v, &read, e.Properties)
	v.load(&read)
	e.Reason = f.reason(&e, &v, now)
	return e
}

// maxWorded bounds the missing names for which a message is searched.
const maxWorded = 100

// explainRule gives the reading of the headers that comes nearest to selecting the message.
func (f *Filter) explainRule(rule *Rule, v *view, m *batch.Message, properties map[string]string) *selector.Explanation {
	if rule.selector.String() == "" {
		return nil
	}
	explain := func() *selector.Explanation {
		v.load(m)
		inputs := rule.selector.Inputs()
		values := make([]selector.Value, len(inputs))
		reasons, nears, jsonPaths := map[string]string{}, map[string]string{}, sync.OnceValue(v.jsonPaths)
		whyMissing := func(use *slotUse) string {
			nears[use.input.Name] = v.nearName(use, properties, jsonPaths)
			return v.whyMissing(use, properties, nears[use.input.Name], jsonPaths)
		}
		for i, input := range inputs {
			use := f.rules.slots[rule.identifier(&input)]
			switch values[i] = v.row.Get(use.slot); {
			case len(reasons) >= maxWorded || !values[i].IsAbsent() && values[i] != selector.Unavailable():
			case use.scorer != nil:
				reasons[input.Name] = f.whyNoScore(rule, use.scorer, v, whyMissing)
			default:
				reasons[input.Name] = whyMissing(use)
			}
		}
		e := rule.selector.Explain(values, func(name string) string { return reasons[name] })
		for i, input := range inputs {
			e.Identifiers[i].InPayload = v.comesFromPayload(f.rules.slots[rule.identifier(&input)])
			e.Identifiers[i].Near = nears[input.Name]
		}
		return &e
	}
	e := explain()
	if v.ambiguous && resultOf(e) != selector.True {
		v.secondReading = true
		if second := explain(); mayPass(second) && (resultOf(second) == selector.True || !mayPass(e)) {
			e = second
		}
		v.secondReading = false
	}
	return e
}

func resultOf(e *selector.Explanation) selector.Result {
	if e == nil {
		return selector.True
	}
	return e.Clauses[0].Result
}

func mayPass(e *selector.Explanation) bool {
	return resultOf(e) == selector.True || resultOf(e) == selector.Undecided
}

func whyUnavailable(input *selector.Input, properties map[string]string, doubts []string) string {
	name := input.Property
	typeName := properties[name+jms.TypeSuffix]
	if _, ok := jms.Read(properties[name], typeName); !ok {
		return fmt.Sprintf("%s is %.40q, which is no %s, though %s%s says so", shown(name), properties[name], typeName, shown(name), jms.TypeSuffix)
	}
	for _, doubt := range doubts {
		if strings.Contains(doubt, input.Name) {
			return doubt
		}
	}
	return ""
}

// reason tries the causes in the order that [Decision.Decide] does.
func (f *Filter) reason(e *Explanation, v *view, now int64) string {
	expiresAt := v.expiresAt()
	expired := expiresAt != 0 && now >= expiresAt
	switch {
	case !mayPass(e.Subscription):
		return "the subscription's selector is " + resultOf(e.Subscription).String()
	case expired && f.offer.Subscription.AppliesTTL:
		return "it expired at " + time.UnixMilli(expiresAt).UTC().Format("2006-01-02T15:04:05.000Z")
	case v.isLocal(f.rules.byID[1]):
		return "it came from the consumer's own connection (noLocal), " + f.outcomeOfMiss(e.Outcome)
	case !mayPass(e.Consumer):
		return "the consumer's selector is " + resultOf(e.Consumer).String() + ", " + f.outcomeOfMiss(e.Outcome)
	case e.Outcome == Undecided:
		return v.doubt()
	case e.Subscription != nil && e.Consumer != nil:
		return "both selectors are true"
	case e.Subscription != nil:
		return "the subscription's selector is true"
	case e.Consumer != nil:
		return "the consumer's selector is true"
	}
	return "there is no selector"
}

func (f *Filter) outcomeOfMiss(outcome Outcome) string {
	switch onMiss := f.offer.Consumer.OnMiss; {
	case onMiss == MissDrop:
		return "and it has " + jms.KeyForceDrop
	case onMiss == MissLeave:
		return "and its action is reschedule"
	case outcome == Left:
		return "and another consumer may want the message"
	}
	return "its action is drop, and no other consumer wants the message"
}
