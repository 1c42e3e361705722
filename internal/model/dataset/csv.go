package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// csvReader reads a sheet twice: to learn what each column holds, and then for the cells.
type csvReader struct {
	sheet
	preamble int // the rows up to the header's end
	width    int // up to the last named column
	rows     int
	columns  []csvColumn
	marks    marks // those that the columns of numbers insist on
}

// csvColumn is a named column, with a count of each kind of cell.
type csvColumn struct {
	Column
	place                 int
	numbers, dates, words int
	marks                 marks // with which all its numbers can be read
	isAmbiguous           bool
	values                vocabulary
	spellings             map[string]string // by their plainest form
}

func readCSV(text string) (table *Table, line int, err error) {
	r := csvReader{sheet: newSheet(text)}
	if line, err = r.readHeader(); err != nil {
		return nil, line, err
	}
	if line, err = r.eachRow(r.survey); err != nil {
		return nil, line, err
	} else if r.rows == 0 {
		return nil, line, errNoRows
	}
	for i := range r.columns {
		if c := &r.columns[i]; c.words > c.numbers+c.dates {
			c.Kind, c.values, c.spellings = Nominal, vocabulary{}, map[string]string{}
		} else if c.marks != eitherMark {
			r.marks |= c.marks
		}
	}
	return r.readCells()
}

// readHeader passes over titles: rows with only a first cell, above a wider one.
func (r *csvReader) readHeader() (line int, err error) {
	const maxTitles = 10
	var header []string
	var rows int
	errFound := errors.New("found")
	line, err = r.each(func(cells []string) error {
		rows++
		isWide := filledWidth(cells) > 1 && !strings.HasPrefix(cells[0], "# ")
		if rows == 1 || isWide {
			header, r.preamble = slices.Clone(cells[:filledWidth(cells)]), rows
		}
		if isWide || rows > maxTitles {
			return errFound
		}
		return nil
	})
	if err != nil && !errors.Is(err, errFound) {
		return line, err
	}
	if r.preamble == 1 {
		line, _ = r.each(func([]string) error { return errFound })
	}
	return line, r.nameColumns(header)
}

func (r *csvReader) nameColumns(header []string) error {
	if r.width = len(header); r.width == 0 {
		return errors.New("the file is empty")
	} else if r.width > maxColumns {
		return errTooManyColumns
	}
	seen, numbers := map[string]bool{}, 0
	for place, name := range header {
		if name == "" {
			continue
		}
		if possible, _ := marksOf(name); possible != 0 {
			numbers++
		} else if seen[name] {
			return fmt.Errorf("there are two columns named %.40q", name)
		}
		seen[name] = true
		r.columns = append(r.columns, csvColumn{Column: Column{Name: strings.Clone(name)}, place: place, marks: eitherMark})
	}
	if 2*numbers >= len(r.columns) || len(seen) < len(r.columns) {
		return errors.New("the first row must name the columns, but it has numbers")
	}
	return nil
}

func (r *csvReader) eachRow(visit func(cells []string) error) (line int, err error) {
	var rows int
	return r.each(func(cells []string) error {
		if rows++; rows <= r.preamble {
			return nil
		}
		return visit(cells)
	})
}

func (r *csvReader) survey(cells []string) error {
	if len(cells) < r.width || filledWidth(cells) > r.width {
		return fmt.Errorf("the row has %d cells between %q, and the header has %d", len(cells), r.delimiter, r.width)
	}
	if r.rows++; r.rows*len(r.columns) > MaxCells {
		return errTooManyCells
	}
	next := 0
	for place, cell := range cells[:r.width] {
		if c := &r.columns[next]; c.place == place {
			if err := c.survey(cell); err != nil {
				return err
			}
			next++
		} else if isRowNumber := place == 0 && strings.Trim(cell, "0123456789") == ""; cell != "" && !isRowNumber { // as pandas and R write
			return fmt.Errorf("column %d has %.40q, but no name in the header", place+1, cell)
		}
	}
	return nil
}

func (c *csvColumn) survey(cell string) error {
	if isMissing(cell) {
		return nil
	}
	if possible, isAmbiguous := marksOf(cell); possible != 0 {
		if c.marks &= possible; c.marks == 0 {
			return fmt.Errorf("%.40q has %.40q, but another decimal mark in the rows above", c.Name, cell)
		}
		c.numbers++
		c.isAmbiguous = c.isAmbiguous || isAmbiguous
	} else if _, isDate := parseISODate(cell); isDate {
		c.dates++
	} else {
		c.words++
	}
	return nil
}

func (r *csvReader) readCells() (table *Table, line int, err error) {
	table = &Table{Cells: make([]float64, 0, r.rows*len(r.columns))}
	var values int
	line, err = r.eachRow(func(cells []string) error {
		for i := range r.columns {
			c := &r.columns[i]
			before := len(c.Values)
			value, err := r.cell(c, cells[c.place])
			if err != nil {
				return err
			}
			if values += len(c.Values) - before; values > maxValues {
				return errTooManyValues
			}
			table.Cells = append(table.Cells, value)
		}
		return nil
	})
	if err != nil {
		return nil, line, err
	}
	for _, c := range r.columns {
		table.Columns = append(table.Columns, c.Column)
	}
	table.SortValues()
	return table, 0, nil
}

func (r *csvReader) cell(c *csvColumn, text string) (float64, error) {
	switch {
	case isMissing(text):
		return missing, nil
	case c.Kind == Nominal:
		return c.word(text)
	case c.dates > c.numbers:
		if millis, isDate := parseISODate(text); isDate {
			return millis, nil
		}
		return 0, fmt.Errorf("%.40q has dates like 2024-12-31, but here %.40q", c.Name, text)
	}
	mark := r.markFor(c, text)
	if mark == eitherMark {
		return 0, fmt.Errorf("%.40q has %.40q, which may be thousands or decimals; save numbers without grouping, or with another count of decimals", c.Name, text)
	}
	if number, isNumber := parseLocalNumber(text, mark); isNumber {
		return number, nil
	}
	return 0, fmt.Errorf("%.40q has numbers, but here %.40q; leave the cell empty if there is no value", c.Name, text)
}

func (c *csvColumn) word(text string) (float64, error) {
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") { // spreadsheets make them capitals
		text = strings.ToLower(text)
	}
	position, isNew := c.values.add(&c.Column, text)
	if !isNew {
		return float64(position), nil
	}
	if possible, _ := marksOf(text); possible == 0 && formatted.MatchString(text) {
		return 0, fmt.Errorf("%.40q has %.40q; save numbers with no unit or format, and dates as 2024-12-31", c.Name, text)
	}
	// A slip would be a class of its own, and renumber the others.
	plain := strings.TrimSuffix(strings.ToLower(norm.NFKC.String(text)), ".")
	if other, isSlip := c.spellings[plain]; isSlip {
		return 0, fmt.Errorf("%.40q has %+.40q, and %+.40q above; spell them alike, or declare both in an ARFF file", c.Name, text, other)
	}
	c.spellings[plain] = text
	return float64(position), nil
}

// markFor settles what 1,234 means: by its column, then by the other columns, then by the delimiter's custom.
func (r *csvReader) markFor(c *csvColumn, text string) marks {
	switch {
	case c.marks != eitherMark:
		return c.marks
	case !c.isAmbiguous:
		return point
	case r.marks == point || r.marks == comma:
		return r.marks
	case r.delimiter == ';' && !strings.Contains(text, "."):
		return comma
	case r.delimiter != ';' && !strings.Contains(text, ","):
		return point
	}
	return eitherMark
}
