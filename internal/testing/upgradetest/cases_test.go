// Package upgradetest compares today's verdicts with those of commit bbde174, on generated selectors and messages.
//
// The files cases*_test.go use only what that commit has. After a change to them, record its answers again:
//
//	old=$(mktemp -d) && git archive bbde174 | tar -x -C $old && mkdir -p $old/internal/testing/upgradetest
//	cp internal/testing/upgradetest/cases*_test.go $old/internal/testing/upgradetest
//	go test -C $old ./internal/testing/upgradetest -record $PWD/internal/testing/upgradetest/testdata/bbde174.gz
package upgradetest

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
)

var (
	recordTo = flag.String("record", "", "write this tree's answers to a file")
	seed     = flag.Uint64("seed", 1, "generate other cases, which need answers of their own")
)

const topic = "persistent://public/default/orders"

func cases() ([]template, []*message) {
	return templates(newDice(*seed), 2000), messages(newDice(*seed+1), 300)
}

func digest(selectors []template, all []*message) string {
	sum := sha256.New()
	fmt.Fprintln(sum, selectors, all)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

type answer byte

const (
	dropped   answer = 'd'
	selected  answer = 's'
	undecided answer = 'u'
	refused   answer = 'r'
)

func (a answer) String() string {
	return map[answer]string{dropped: "dropped", selected: "selected", undecided: "undecided", refused: "refused"}[a]
}

// rule is nil if the selector is refused.
func (t template) rule() *subscription.Rule {
	properties := map[string]string{"jms.filtering": "true", "jms.selector": unmark(t.text)}
	if t.starlight {
		properties["filterd.dialect"] = "starlight"
	}
	rule, _ := subscription.NewSubscriptionRule(subscription.Scope{Topic: topic}, properties)
	return rule
}

// alone is nil if the selector is refused.
func (t template) alone() *subscription.RuleSet {
	rule := t.rule()
	if rule == nil {
		return nil
	}
	set := subscription.NewRuleSet(topic)
	set.Add(1, rule)
	return set
}

const published = 1_790_000_000_000

func (m *message) decoded() subscription.Message {
	decoded := subscription.Message{
		Properties: m.properties, Key: m.key, OrderingKey: m.orderingKey, EventTime: m.eventTime, PublishTime: published, Now: now,
		Payload: m.payload, Encrypted: m.encrypted, Schemas: m.form,
	}
	switch {
	case !m.form.hasSchema(), m.batched && *recordTo != "":
	case m.unnamed:
		decoded.SchemaVersion = []byte(subscription.UnnamedVersion)
	default:
		decoded.SchemaVersion = make([]byte, 8)
	}
	return decoded
}

func answerOf(match *subscription.Match, index int) answer {
	switch {
	case match.Selected.Has(index):
		return selected
	case match.Undecided.Has(index):
		return undecided
	}
	return dropped
}

func ask(judge *subscription.Judge, alone *subscription.RuleSet, m *message) answer {
	if alone == nil {
		return refused
	}
	if matches := judge.Message(alone, m.decoded()).Matches; len(matches) > 0 {
		return answerOf(&matches[0], 0)
	}
	return dropped
}

// answers has a row for each selector, with a letter for each message.
func answers(selectors []template, all []*message) (rows [][]byte) {
	var judge subscription.Judge
	for _, t := range selectors {
		alone, row := t.alone(), make([]byte, len(all))
		for i, m := range all {
			row[i] = byte(ask(&judge, alone, m))
		}
		rows = append(rows, row)
	}
	return rows
}

func TestRecord(t *testing.T) {
	if *recordTo == "" {
		t.Skip("needs -record")
	}
	var file bytes.Buffer
	w := must(gzip.NewWriterLevel(&file, gzip.BestCompression))
	must(fmt.Fprintf(w, "%s\n%s", digest(cases()), bytes.Join(answers(cases()), []byte("\n"))))
	must(0, w.Close())
	must(0, os.WriteFile(*recordTo, file.Bytes(), 0o600))
}
