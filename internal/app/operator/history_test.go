package operator

import (
	"fmt"
	"strings"
	"testing"
)

func TestWhereEachPartitionGoesBackTo(t *testing.T) {
	for _, c := range []struct {
		name       string
		partitions []string // of SELECTOR@TIME@ENTRY, where - is none
		standing   string
		to         int
		want       string
	}{
		{"corrected", []string{"good@1@0 bad@3@5 new@5@9", "good@2@0 bad@4@7 new@6@8"}, "new", 0, "bad 1:5 1:7"},
		{"corrected, with nothing judged since", []string{"good@1@0 bad@3@5"}, "new", 0, "bad 1:5"},
		{"put back as it was", []string{"good@1@0 bad@3@5 good@4@9"}, "good", 0, "bad 1:5"},
		{"removed, and then corrected", []string{"bad@1@2 -@2@5 new@3@6"}, "new", 0, "bad 1:2"},
		{"not corrected", []string{"bad@1@2"}, "bad", 0, "bad 1:2"},
		{"a partition was idle", []string{"bad@1@2 new@2@5", "new@3@0", ""}, "new", 0, "bad 1:2 - -"},
		{"it was idle in the first of two mistakes", []string{"bad@1@2 worse@2@5", "worse@3@4 new@4@8"}, "new", 1, "bad 1:2 1:4"},
		{"the same mistake twice", []string{"bad@1@0 good@3@4 bad@5@8", "bad@2@1 good@4@5 bad@6@9"}, "good", 0, "bad 1:8 1:9"},
		{"a partition missed what lay between", []string{"bad@1@0 good@3@4 bad@5@8", "bad@2@1"}, "good", 0, "bad 1:8 1:1"},
		{"a later mistake was reset to further back", []string{"bad@1@5 worse@2@3"}, "new", 1, "bad 1:3"},
	} {
		choiceFor := func(selector string) choice {
			if selector == "-" {
				return choice{}
			}
			return choice{digest: digestOf(selector)}
		}
		var records [][]record
		for _, partition := range c.partitions {
			history := "other 1 1:0 x   x\na+b junk\n"
			for item := range strings.FieldsSeq(partition) {
				parts := strings.Split(item, "@")
				history += fmt.Sprintf("a+b %s 1:%s %s   %s\n", parts[1], parts[2], choiceFor(parts[0]).digest, strings.Trim(parts[0], "-"))
			}
			records = append(records, recordsOf(history, "a b"))
		}
		periods, standing := periodsOf(records), choiceFor(c.standing)
		chosen, err := choose(periods, c.to, []choice{standing})
		if err != nil {
			t.Fatal(c.name, err)
		}
		got := periods[chosen].selector
		for partition := range records {
			if from, found := startOf(periods, chosen, partition, standing); found {
				got += " " + from.String()
			} else {
				got += " -"
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
