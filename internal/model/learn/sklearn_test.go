package learn

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

var tablesFile = flag.String("write-tables", "", "write the tables that the scripts in integration/reference read to this `file`")

// Models learn from the first half of each, and are tried on the second.
func referenceTables() map[string]*dataset.Table {
	return map[string]*dataset.Table{
		"readings": readings(4000, 6), "machines": machines(4000), "prices": prices(120), "sites": sites(1000), "faults": faults(4000),
		"weighted machines": weighted(machines(2000)), "weighted prices": weighted(prices(120)),
	}
}

func TestMain(m *testing.M) {
	flag.Parse()
	if *tablesFile == "" {
		os.Exit(m.Run())
	}
	tables := referenceTables()
	tables["benchmark"] = benchmarkTable()
	text, err := json.Marshal(tables)
	if err == nil {
		err = os.WriteFile(*tablesFile, text, 0o600)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// An expectation is what scikit-learn gave, as integration/reference/sklearn_expected.py wrote it.
type expectation struct {
	Function, Table, Settings, Operation string

	Measure   string // "scores" of the first rows, or the "accuracy", "auc" or "mean" of all
	Want      []float64
	Tolerance float64
	Rivals    []string // "function operation settings" that must miss, or the check would prove little
}

func (e expectation) measure(t *testing.T, table *dataset.Table) []float64 {
	learnt, unseen := halves(table)
	if e.Measure == "normality" {
		s := &sample{rows: learnt.Rows(), width: 1, weights: slices.Repeat([]float64{1}, learnt.Rows()), total: float64(learnt.Rows())}
		for i := range s.rows {
			s.cells = append(s.cells, learnt.Row(i)[0])
		}
		return []float64{andersonDarling(s)}
	}
	op := bind(t, train(t, e.Function, learnt, e.Settings), e.Operation)
	var scores []float64
	var labels []int
	right, scratch := 0.0, make([]float64, op.Scratch)
	for i := range unseen.Rows() {
		row := unseen.Row(i)
		label := row[len(row)-1]
		scores, labels = append(scores, op.Score(row, scratch)), append(labels, int(label))
		right += flag01(scores[i] == label)
	}
	switch e.Measure {
	case "accuracy":
		return []float64{right / float64(len(scores))}
	case "auc":
		return []float64{areaUnderCurve(scores, labels, slices.Repeat([]float64{1}, len(scores)))}
	case "mean":
		return []float64{sum(scores) / float64(len(scores))}
	}
	return scores[:len(e.Want)]
}

func (e expectation) miss(got []float64) float64 {
	worst := 0.0
	for i, want := range e.Want {
		worst = max(worst, math.Abs(got[i]-want))
	}
	return worst
}

func TestAgreesWithScikitLearn(t *testing.T) {
	file, err := os.Open("testdata/sklearn.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	tables, unchecked := referenceTables(), Functions()
	for lines := json.NewDecoder(file); lines.More(); {
		var e expectation
		if err := lines.Decode(&e); err != nil {
			t.Fatal(err)
		}
		unchecked = slices.DeleteFunc(unchecked, func(f string) bool { return f == e.Function })
		t.Run(strings.Join([]string{e.Function, e.Operation, e.Measure, e.Table, e.Settings}, " "), func(t *testing.T) {
			got := e.measure(t, tables[e.Table])
			t.Logf("off by %.2g", e.miss(got))
			if len(e.Want) == 0 || !(e.miss(got) <= e.Tolerance) {
				t.Errorf("got %v, want %v ± %v", got, e.Want, e.Tolerance)
			}
			for _, text := range e.Rivals {
				words, rival := strings.Fields(text), e
				rival.Function, rival.Operation, rival.Settings = words[0], words[1], strings.Join(words[2:], " ")
				if e.miss(rival.measure(t, tables[e.Table])) <= e.Tolerance {
					t.Errorf("%s passes too", text)
				}
			}
		})
	}
	if len(unchecked) > 0 {
		t.Errorf("nothing is expected of %v", unchecked)
	}
}
