// Package dataset reads and writes training data.
package dataset

// Kind is the type of a column.
type Kind uint8

// The kinds of column.
const (
	Numeric Kind = iota // also a date, in milliseconds since 1970
	Nominal             // one of a list of values
	Text                // free text, whose distinct values are listed in order of appearance
)

// Column is one attribute.
type Column struct {
	Name   string
	Kind   Kind
	Values []string // unless numeric. A cell holds a position in this list
}

// Table is a file's rows. It is not changed once read.
type Table struct {
	Columns []Column
	Cells   []float64 // row after row; NaN is missing
	Weights []float64 // one for each row, or nil if all are 1
}

// Rows counts the rows.
func (t *Table) Rows() int { return len(t.Cells) / len(t.Columns) }

// Row returns the cells of a row, without copying them.
func (t *Table) Row(i int) []float64 {
	return t.Cells[i*len(t.Columns) : (i+1)*len(t.Columns)]
}
