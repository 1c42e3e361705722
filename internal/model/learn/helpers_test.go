package learn

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// tableOf makes numeric columns named x0, x1 and so on.
func tableOf(rows ...[]float64) *dataset.Table {
	table := &dataset.Table{}
	for c := range rows[0] {
		table.Columns = append(table.Columns, dataset.Column{Name: fmt.Sprint("x", c)})
	}
	for _, row := range rows {
		table.Cells = append(table.Cells, row...)
	}
	return table
}

func generate(rows int, row func(i int) []float64) *dataset.Table {
	all := make([][]float64, rows)
	for i := range all {
		all[i] = row(i)
	}
	return tableOf(all...)
}

// settingsOf reads "k=2 seed=1".
func settingsOf(text string) map[string]string {
	settings := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		settings[key] = value
	}
	return settings
}

func train(t testing.TB, function string, table *dataset.Table, settings string) scoring.Model {
	t.Helper()
	m, err := Train(t.Context(), function, table, settingsOf(settings))
	if err != nil {
		t.Fatalf("%s: %v", function, err)
	}
	return m
}

// bind takes an operation as a selector writes it, such as "centroid[1]".
func bind(t testing.TB, m scoring.Model, operation string) scoring.Operation {
	t.Helper()
	name, rest, indexed := strings.Cut(operation, "[")
	index := -1
	if indexed {
		if _, err := fmt.Sscanf(rest, "%d]", &index); err != nil {
			t.Fatal(err)
		}
	}
	op, err := m.Operation(name, index)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func score(t testing.TB, m scoring.Model, operation string, features ...float64) float64 {
	t.Helper()
	op := bind(t, m, operation)
	return op.Score(features, make([]float64, op.Scratch))
}

func wantNear(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

// operationsOf lists what a model offers, with the first and last of each range of indexes.
func operationsOf(m scoring.Model) []string {
	var names []string
	for _, o := range m.(*model).offers {
		if o.indexes == 0 {
			names = append(names, o.name)
		} else {
			names = append(names, o.name+"[0]", fmt.Sprintf("%s[%d]", o.name, o.indexes-1))
		}
	}
	return names
}
