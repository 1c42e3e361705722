package dataset

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// SortValues puts each nominal column's values in the order of their bytes, so that a class keeps its
// number when the rows come in another order. It is for a table that is still being built.
func (t *Table) SortValues() {
	for i, column := range t.Columns {
		if column.Kind != Nominal {
			continue
		}
		sorted := slices.Sorted(slices.Values(column.Values))
		for at := i; at < len(t.Cells); at += len(t.Columns) {
			if !math.IsNaN(t.Cells[at]) {
				position, _ := slices.BinarySearch(sorted, column.Values[int(t.Cells[at])])
				t.Cells[at] = float64(position)
			}
		}
		t.Columns[i].Values = sorted
	}
}

// Write writes the table with every digit. Only ARFF holds the relation's name, weights and the columns' kinds.
func (t *Table) Write(w io.Writer, format Format, relation string) error {
	if format == CSV {
		return t.writeCSV(w)
	}
	return t.writeARFF(w, relation)
}

func (t *Table) writeARFF(w io.Writer, relation string) error {
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	fmt.Fprintf(out, "@relation %s\n\n", quoteARFF(relation))
	for _, column := range t.Columns {
		kind := "numeric"
		switch column.Kind {
		case Text:
			kind = "string"
		case Nominal:
			var values []string
			for _, value := range column.Values {
				values = append(values, quoteARFF(value))
			}
			kind = "{" + strings.Join(values, ",") + "}"
		}
		fmt.Fprintf(out, "@attribute %s %s\n", quoteARFF(column.Name), kind)
	}
	fmt.Fprint(out, "\n@data\n")
	for i := range t.Rows() {
		cells := t.spell(i, "?", quoteARFF)
		if t.Weights != nil && t.Weights[i] != 1 {
			cells = append(cells, "{"+FormatNumber(t.Weights[i])+"}")
		}
		fmt.Fprintln(out, strings.Join(cells, ","))
	}
	return out.Flush()
}

func (t *Table) writeCSV(w io.Writer) error {
	if t.Weights != nil {
		return errors.New("CSV cannot hold the weights of rows")
	}
	var header []string
	for _, column := range t.Columns {
		header = append(header, column.Name)
	}
	out := csv.NewWriter(w)
	err := out.Write(header)
	for i := 0; i < t.Rows() && err == nil; i++ {
		cells := t.spell(i, "", func(value string) string { return value })
		if filledWidth(cells) == 0 { // or the row would be passed over
			cells[0] = "?"
		}
		err = out.Write(cells)
	}
	out.Flush()
	return out.Error()
}

func (t *Table) spell(row int, absent string, quote func(string) string) []string {
	cells := make([]string, len(t.Columns))
	for i, cell := range t.Row(row) {
		switch column := t.Columns[i]; {
		case math.IsNaN(cell):
			cells[i] = absent
		case column.Kind == Numeric:
			cells[i] = FormatNumber(cell)
		default:
			cells[i] = quote(column.Values[int(cell)])
		}
	}
	return cells
}

// FormatNumber gives the shortest text that reads back the same, with no exponent for an everyday size.
func FormatNumber(number float64) string {
	if size := math.Abs(number); size >= 1e-4 && size < 1e21 {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return strconv.FormatFloat(number, 'g', -1, 64)
}

var arffEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func quoteARFF(text string) string {
	if text != "" && text != "?" && !strings.ContainsAny(text, `'"\`) && !slices.ContainsFunc([]byte(text), endsBareValue) {
		return text
	}
	return "'" + arffEscapes.Replace(text) + "'"
}
