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
	choice   Choice
	unnamed  []int // the places that must be empty
	preamble int   // the rows up to the header's end
	width    int   // up to the last named column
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
	orders                orders // in which all its dates can be read
	values                vocabulary
	spellings             map[string]string // by their plainest form
}

func readCSV(text string, choice Choice) (table *Table, line int, err error) {
	r := csvReader{sheet: newSheet(withoutTotal(text)), choice: choice}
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
	if r.choice.Features == nil {
		var numbers []string
		for place, name := range header {
			if possible, _ := marksOf(name); possible != 0 {
				numbers = append(numbers, name)
			} else if name == "" {
				r.unnamed = append(r.unnamed, place)
			}
		}
		slices.Sort(numbers)
		if count := len(numbers); 2*count >= r.width-len(r.unnamed) || len(slices.Compact(numbers)) < count {
			return errors.New("the first row must name the columns, but it has numbers")
		}
	}
	places, err := r.choice.places(header)
	for _, place := range places {
		r.columns = append(r.columns, csvColumn{Column: Column{Name: strings.Clone(header[place])}, place: place, marks: eitherMark, orders: eitherOrder})
	}
	return err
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
	for _, place := range r.unnamed {
		cell := cells[place]
		if isRowNumber := place == 0 && strings.Trim(cell, "0123456789") == ""; cell != "" && !isRowNumber { // as pandas and R write
			return columnFault{fmt.Errorf("column %d has %.40q, but no name in the header", place+1, cell)}
		}
	}
	for i := range r.columns {
		c := &r.columns[i]
		if err := c.survey(cells[c.place]); err != nil {
			return columnFault{err}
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
	} else if possible := parseDate(cell).possible; possible != 0 {
		c.orders &= possible
		c.dates++
	} else {
		c.words++
	}
	return checkText(cell)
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
				return columnFault{err}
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
		return c.date(text)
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

func (c *csvColumn) date(text string) (float64, error) {
	d := parseDate(text)
	millis, isSure := d.in(c.orders)
	switch {
	case d.possible == 0:
		return 0, fmt.Errorf("%.40q has dates, but here %.40q", c.Name, text)
	case c.orders == 0 && d.possible != eitherOrder:
		return 0, fmt.Errorf("%.40q has %.40q, and the day and month the other way round elsewhere; write dates as 2024-12-31", c.Name, text)
	case !isSure:
		return 0, fmt.Errorf("%.40q has %.40q, where the day or the month may come first; write dates as 2024-12-31", c.Name, text)
	}
	return millis, nil
}

func (c *csvColumn) word(text string) (float64, error) {
	if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") { // spreadsheets make them capitals
		text = strings.ToLower(text)
	}
	position, isNew := c.values.add(&c.Column, text)
	if !isNew {
		return float64(position), nil
	}
	if otherDate.MatchString(text) {
		return 0, fmt.Errorf("%.40q has %.40q, a date among words, or one whose century, month or zone is not certain; write dates as 2024-12-31", c.Name, text)
	} else if possible, _ := marksOf(text); possible == 0 && formatted.MatchString(text) {
		return 0, fmt.Errorf("%.40q has %.40q; save numbers with no unit or format", c.Name, text)
	}
	// A misspelling would be a class of its own, and renumber the others.
	plain := strings.TrimSuffix(strings.ToLower(norm.NFKC.String(text)), ".")
	if other, isSpeltOtherwise := c.spellings[plain]; isSpeltOtherwise {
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
