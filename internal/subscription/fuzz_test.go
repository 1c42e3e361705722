package subscription

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

func FuzzEntry(f *testing.F) {
	for _, stored := range entrytest.ReadStored(f, "../../batch/testdata") {
		if len(stored.Data) < 4096 {
			f.Add(stored.Data)
		}
	}
	for odd, seeds := oddEntries(rand.New(rand.NewPCG(17, 18))), 0; seeds < 20; {
		if data := odd.Entry(); len(data) < 1500 {
			f.Add(data)
			seeds++
		}
	}
	f.Add(batchWith("json", carrying(`{"a": "x", "b": [2]}`), carrying(`{`, "a", "y")))
	f.Add(entrytest.Single(carrying("\x0a", "f", "csv"), writtenWith("avro")))
	sets := []*RuleSet{
		setOf(f, "a = 'x' AND b[0] > n", "a = 'y' AND EXTENSION(f, 'b.0') > {publishTime}"),
		setOf(f, "a = 'x' AND b > 1", "a IN ('1', '2') AND JMSPriority > 4"),
		setOf(f, "region = 'eu' AND qty > 100"),
		setOf(f, append(slices.Clone(sampleClauses), "JMSMessageID LIKE '%1_2%'", "qty * total > 1")...),
	}
	var judge Judge
	f.Fuzz(func(t *testing.T, data []byte) {
		entry := Entry{Data: data, Position: &Position{1, 2}, Verified: true, Schemas: new(registry)}
		for _, set := range sets {
			want, a := unsieved(&judge, set, entry), judge.Entry(set, entry)
			if got := verdictsOf(a); got != want {
				t.Fatalf("%s with the sieve, %s without", got, want)
			}
			if a.Unreadable != nil && len(a.Matches)+len(a.ExpiresAt)+len(a.Absent) > 0 || len(a.ExpiresAt) > a.Size {
				t.Fatalf("the answer says too much: %+v", a)
			}
			for _, match := range a.Matches {
				for _, index := range append(match.Selected.Indexes(), match.Undecided.Indexes()...) {
					if index >= a.Size || a.Absent.Has(index) {
						t.Fatalf("message %d is not there to match: %+v", index, a)
					}
				}
			}
		}
	})
}

// The client judges decoded messages, and must agree with the daemon on every header.
func FuzzHeaders(f *testing.F) {
	names := slices.Concat(sampleNames, []string{"JMSMessageId", "JMSMessageID"})
	for i, value := range sampleValues {
		f.Add(uint32(0x9e3779b9)>>i, uint32(0x5a5a5a5a)>>i, value, "cmVxLTQw", "k")
	}
	set := setOf(f, append(slices.Clone(sampleClauses), "JMSMessageID = JMSType", "JMSCorrelationID = JMSXGroupID", "JMSExpiration > a")...)
	var judge Judge
	f.Fuzz(func(t *testing.T, present, takesSecond uint32, first, second, key string) {
		m := entrytest.Message{Key: key}
		for i, name := range names {
			if present>>i&1 != 0 {
				m.Properties = append(m.Properties, name, []string{first, second}[takesSecond>>i&1])
			}
		}
		summary := func(a *Answer) string {
			slices.SortFunc(a.Matches, func(x, y Match) int { return int(x.Rule) - int(y.Rule) })
			return fmt.Sprint(a.Unreadable, a.ExpiresAt, a.Matches, len(a.Doubts))
		}
		message := decoded(m)
		message.Position = &Position{1, 2}
		want := summary(judge.Message(set, message))
		if got := summary(judge.Entry(set, Entry{Data: entrytest.Single(m), Position: message.Position})); got != want {
			t.Fatalf("%+v: %s stored, %s decoded", m, got, want)
		}
	})
}
