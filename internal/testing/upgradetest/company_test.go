package upgradetest

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// entryOf stores messages that have one schema and version: one by itself, and more in a batch.
func entryOf(members ...*message) subscription.Entry {
	var written []entrytest.Message
	for _, m := range members {
		w := entrytest.Message{Key: m.key, EventTime: m.eventTime, Payload: m.payload}
		for _, name := range names(m.properties) {
			w.Properties = append(w.Properties, name, m.properties[name])
		}
		written = append(written, w)
	}
	const batchSize, schemaVersion = 11, 16
	first, version := members[0], []byte(nil)
	if first.form.hasSchema() && !first.unnamed {
		version = entrytest.Bytes(schemaVersion, make([]byte, 8))
	}
	entry := subscription.Entry{Data: entrytest.Single(written[0], version), Schemas: first.form, AssumeSchema: first.form.hasSchema(), Now: now}
	if len(members) > 1 {
		entry.Data = entrytest.Frame(entrytest.Members(written...), entrytest.Varint(batchSize, uint64(len(members))), version)
	}
	return entry
}

func TestAnswersDependOnNeitherBatchingNorOtherSelectors(t *testing.T) {
	selectors, all := cases()
	type schema struct {
		form
		unnamed bool
	}
	var entries [][]int
	batches := map[schema][]int{}
	for i, m := range all {
		if !m.encrypted {
			entries, batches[schema{m.form, m.unnamed}] = append(entries, []int{i}), append(batches[schema{m.form, m.unnamed}], i)
		}
	}
	for _, columns := range batches {
		entries = append(entries, columns)
	}
	stored := make([]subscription.Entry, len(entries))
	for i, columns := range entries {
		var members []*message
		for _, column := range columns {
			members = append(members, all[column])
		}
		stored[i] = entryOf(members...)
	}

	var judge subscription.Judge
	failed := map[int]bool{}
	for start, size := 0, 2; start < len(selectors); start, size = start+size, size+size/8+1 {
		company, set := selectors[start:min(start+size, len(selectors))], subscription.NewRuleSet(topic)
		for i, s := range company {
			if rule := s.rule(); rule != nil {
				set.Add(uint64(i+1), rule)
			}
		}
		for i, columns := range entries {
			matches := judge.Entry(set, stored[i]).Matches
			for index, column := range columns {
				got := bytes.Repeat([]byte{byte(dropped)}, len(company))
				for j := range matches {
					got[matches[j].Rule-1] = byte(answerOf(&matches[j], index))
				}
				for j, s := range company {
					if want := answer(today()[start+j][column]); !failed[start+j] && !slices.Contains([]answer{refused, answer(got[j])}, want) {
						failed[start+j] = true
						t.Errorf("%s\nis %s alone, and %s among %d selectors in an entry of %d:\n%s", unmark(s.text), want, answer(got[j]), len(company), len(columns), all[column])
					}
				}
			}
		}
	}
}

func TestNoFormatDropsARecordThatAnotherSelects(t *testing.T) {
	selectors, _ := cases()
	// Only Avro knows amount for a decimal, and JSON writes 5.0 as 5, which has no quotient by 0.
	unlike := regexp.MustCompile(`EXTENSION|amount|/ 0`)
	selectors = slices.DeleteFunc(selectors, func(s template) bool { return unlike.MatchString(s.text) })
	var all []*message
	for d := newDice(*seed); len(all) < 150; {
		fields := record(d)
		all = append(all, &message{form: avro, payload: writeAvro(fields)}, &message{form: protobuf, payload: writeProtobuf(fields)},
			&message{form: bareJSON, payload: must(json.Marshal(fields))})
	}
	for row, given := range answers(selectors, all) {
		for i := 0; i < len(given); i += 3 {
			if same := given[i : i+3]; bytes.IndexByte(same, byte(selected)) >= 0 && bytes.IndexByte(same, byte(dropped)) >= 0 {
				t.Errorf("%s gives %s in Avro, Protobuf and JSON: %s", unmark(selectors[row].text), same, all[i+2].payload)
				break
			}
		}
	}
}
