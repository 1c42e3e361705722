package dataset

import (
	"errors"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A small file of sparse rows can stand for a huge table, so the file's size is no bound.
const (
	MaxCells   = 20_000_000 // rows times columns
	maxColumns = 10_000
	maxValues  = 1_000_000 // distinct words, in all columns
)

var (
	errNoRows         = errors.New("there are no rows")
	errTooManyCells   = fmt.Errorf("the table has more than %d cells", MaxCells)
	errTooManyColumns = fmt.Errorf("there are more than %d columns", maxColumns)
	errTooManyValues  = columnFault{fmt.Errorf("the table has more than %d distinct words", maxValues)}
)

// Format is a kind of file, and the ending of its name.
type Format string

// The formats.
const (
	ARFF Format = ".arff"
	CSV  Format = ".csv"
)

// FormatOf tells a file's format by its name.
func FormatOf(name string) (format Format, isKnown bool) {
	format = Format(strings.ToLower(path.Ext(name)))
	return format, format == ARFF || format == CSV
}

// Read reads a file in the format that its name says. The table has at least one row and one
// column, and no infinite cell. An error names the file, the line and the cause.
func Read(name string, content []byte, choice Choice) (*Table, error) {
	format, isKnown := FormatOf(name)
	if !isKnown {
		return nil, fmt.Errorf("%s: the name of training data ends in %s or %s", name, ARFF, CSV)
	}
	read := readARFF
	if format == CSV {
		read = readCSV
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil || strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s:1: this is not text; save it as UTF-8", name)
	}
	table, line, err := read(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), choice)
	if _, isOfColumn := errors.AsType[columnFault](err); isOfColumn {
		advice := "To leave a column out, list those to learn from in %s.properties, as features=a,b"
		if choice.Features != nil && choice.LastIsLabel && choice.Label == "" {
			advice = "The last column is read as the label, unless %s.properties names another, as label=c"
		}
		err = fmt.Errorf("%w. "+advice, err, strings.TrimSuffix(path.Base(name), path.Ext(name)))
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, max(1, line), err)
	}
	return table, nil
}

// checkText refuses a name or a word that no message could spell.
func checkText(text string) error {
	if !utf8.ValidString(text) {
		return columnFault{fmt.Errorf("%.40q is not UTF-8; save the file as UTF-8", text)}
	}
	return nil
}

// ParseNumber takes finite decimal numbers alone, where strconv also takes "Inf", "0x1p2" and "1_0".
func ParseNumber(text string) (float64, bool) {
	for i := range len(text) {
		if c := text[i]; (c < '0' || c > '9') && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil
}

// vocabulary finds the positions of a column's values.
type vocabulary map[string]int

// add appends the value to the column's if it is new.
func (v vocabulary) add(column *Column, value string) (position int, isNew bool) {
	position, isKnown := v[value]
	if !isKnown {
		position, value = len(column.Values), strings.Clone(value) // or a model would keep the whole file
		v[value], column.Values = position, append(column.Values, value)
	}
	return position, !isKnown
}

var missing = math.NaN()
