package dataset

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func rewritten(t *testing.T, table *Table, format Format) *Table {
	t.Helper()
	var out bytes.Buffer
	if err := table.Write(&out, format, "a relation"); err != nil {
		t.Fatal(err)
	}
	again, err := Read("f"+string(format), out.Bytes(), Choice{})
	if err != nil {
		t.Fatalf("%v in\n%s", err, &out)
	}
	return again
}

// randomTable has only what CSV can hold: each column has a value in its first row, and words have letters at both ends.
func randomTable(random *rand.Rand) *Table {
	word := func() string {
		odd := []rune(" ,;\t\n'\"\\%{}?|@#é₂1.")
		return "w" + string([]rune{odd[random.IntN(len(odd))], odd[random.IntN(len(odd))]}) + "x"
	}
	table, width := &Table{}, 2+random.IntN(4)
	values := make([]vocabulary, width)
	for i := range width {
		table.Columns, values[i] = append(table.Columns, Column{Name: fmt.Sprint(word(), i), Kind: Kind(random.IntN(2))}), vocabulary{}
	}
	for at := range width * (1 + random.IntN(20)) {
		cell := []float64{random.NormFloat64() * math.Pow(10, float64(random.IntN(60)-30)), float64(random.IntN(9999)) / 1000}[random.IntN(2)]
		if i := at % width; at >= width && random.IntN(4) == 0 {
			cell = missing
		} else if table.Columns[i].Kind == Nominal {
			position, _ := values[i].add(&table.Columns[i], word())
			cell = float64(position)
		}
		table.Cells = append(table.Cells, cell)
	}
	table.SortValues()
	return table
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		table := randomTable(random)
		if got := show(rewritten(t, table, CSV)); got != show(table) {
			t.Fatalf("as CSV:\ngot  %q\nwant %q", got, show(table))
		}
		for range table.Rows() {
			table.Weights = append(table.Weights, random.Float64())
		}
		if first := &table.Columns[0]; first.Kind == Nominal {
			first.Values[0] = []string{"", "?", " ", "\r"}[random.IntN(4)]
		}
		if got := show(rewritten(t, table, ARFF)); got != show(table) {
			t.Fatalf("as ARFF:\ngot  %q\nwant %q", got, show(table))
		}
	}
}

func BenchmarkRead(b *testing.B) {
	random, table := rand.New(rand.NewPCG(1, 2)), &Table{}
	for i := range 10 {
		table.Columns = append(table.Columns, Column{Name: fmt.Sprint("x", i)})
	}
	for range 100_000 * len(table.Columns) {
		table.Cells = append(table.Cells, math.Round(random.Float64()*1e5)/1e3)
	}
	for _, format := range []Format{ARFF, CSV} {
		var file bytes.Buffer
		if err := table.Write(&file, format, "r"); err != nil {
			b.Fatal(err)
		}
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				if _, err := Read("f"+string(format), file.Bytes(), Choice{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
