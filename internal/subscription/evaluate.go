package subscription

import (
	"slices"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Evaluator computes expressions on messages, which it sees as a selector does. It is not for concurrent use.
type Evaluator struct {
	expressions []*selector.Expression
	rules       ownRules // one for each expression
	judge       Judge
	inputs      []selector.Value
	result      Evaluation
}

// Evaluation holds the expressions' values for one message. It is valid, strings and all, until the evaluator goes on.
type Evaluation struct {
	Index  int              // within the entry
	Values []selector.Value // one for each expression
	Doubt  string           // why some are [selector.Unavailable]; empty if none is
	ForNow bool             // some are so only until a schema or a model is there
}

// NewEvaluator returns an evaluator for the messages of the scope's topic.
func NewEvaluator(scope Scope, expressions ...*selector.Expression) (*Evaluator, error) {
	e := &Evaluator{expressions: expressions, rules: ownRules{RuleSet: NewRuleSet(scope.Topic)}}
	for _, expression := range expressions {
		present := expression.Present()
		rule, err := NewConsumerRule(scope, map[string]string{jms.KeySelector: present.String(), jms.KeyDialect: present.Dialect().String()})
		if err != nil {
			return nil, err
		}
		e.rules.add(rule)
	}
	return e, nil
}

// Message evaluates the expressions on one message.
func (e *Evaluator) Message(m Message) *Evaluation {
	e.judge.Message(e.rules.current(), m)
	return e.evaluate(&e.judge.decoded, 0)
}

// Entry evaluates the expressions on each message of a stored entry, until each returns false. A marker and a
// later chunk have no messages. The error says why the entry, or the rest of it, cannot be read.
func (e *Evaluator) Entry(entry Entry, each func(*Evaluation) bool) error {
	if !entry.Verified {
		if err := batch.VerifyChecksum(entry.Data); err != nil {
			return err
		}
	}
	j, layout := &e.judge, e.rules.current().currentLayout()
	err := j.reader.Open(entry.Data, layout.names)
	header := j.reader.Header()
	if err != nil || header.Chunked && header.Chunk != 0 {
		return err
	}
	j.view.begin(layout, entry.Position, header.Size)
	j.view.stored, j.view.chunked, j.view.batched = true, header.Chunked, header.Batched
	j.view.openEntry(&entry, &j.reader)
	for m := j.reader.Next(); m != nil; m = j.reader.Next() {
		if m.CompactedOut {
			continue
		}
		j.reset(e.rules.RuleSet)
		if j.message(e.rules.RuleSet, m, 0); !each(e.evaluate(m, m.Index)) {
			return nil
		}
	}
	return j.reader.Err()
}

// evaluate reads the row that judging has left, which holds all that the values depend on.
func (e *Evaluator) evaluate(m *batch.Message, index int) *Evaluation {
	j, r := &e.judge, &e.result
	if j.view.ambiguous { // a value has one spelling: the first
		j.view.load(m)
		j.match(e.rules.RuleSet)
	}
	*r = Evaluation{Index: index, Values: r.Values[:0]}
	for i, expression := range e.expressions {
		var slots []int
		if handle, found := e.rules.handles[uint64(i+1)]; found {
			slots = e.rules.members[handle].slots
		}
		e.inputs = e.inputs[:0]
		for _, slot := range slots {
			e.inputs = append(e.inputs, j.view.row.Get(slot))
		}
		value := expression.Eval(e.inputs)
		if r.Values = append(r.Values, value); value == selector.Unavailable() {
			if r.Doubt = j.view.doubt(); len(j.view.doubts) == 0 && slices.ContainsFunc(e.inputs, isComposite) {
				r.Doubt = "it reads an array or an object, and gives no single value: name one item or field, as in items[0].sku"
			}
		}
	}
	for i := range j.answer.Matches {
		r.ForNow = r.ForNow || j.answer.Matches[i].ForNow
	}
	return r
}

func isComposite(v selector.Value) bool {
	return v != selector.Unavailable() && !v.IsAbsent() && v.Plain() == selector.Unavailable()
}
