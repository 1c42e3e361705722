package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// arffReader builds a table line by line.
type arffReader struct {
	choice     Choice
	table      Table
	attributes []attribute
	values     int
	inData     bool
}

type attribute struct {
	Column
	place  int // in the table, or notChosen
	values vocabulary
	date   *datePattern
	fault  error // of its declaration, which matters only if it turns out to be the label
}

const notChosen = -1

func readARFF(text string, choice Choice) (table *Table, line int, err error) {
	r := arffReader{choice: choice}
	for content := range strings.Lines(text) {
		line++
		t := tokens{rest: content}
		switch first := t.next(); {
		case first.kind == endOfLine:
		case r.inData:
			err = r.row(first, &t)
		default:
			err = r.declaration(first, &t)
		}
		if err = cmp.Or(t.err, err); err != nil {
			return nil, line, err
		}
	}
	if !r.inData {
		return nil, line, errors.New("the file ends before @data")
	}
	if len(r.table.Cells) == 0 {
		return nil, line, errNoRows
	}
	return &r.table, 0, nil
}

func (r *arffReader) declaration(keyword token, t *tokens) error {
	switch strings.ToLower(keyword.text) {
	case "@relation":
		return nil
	case "@attribute":
		return r.attribute(t)
	case "@data":
		if r.inData = true; len(r.attributes) == 0 {
			return errors.New("no @attribute comes before @data")
		}
		if err := r.choose(); err != nil {
			return err
		}
		if first := t.next(); first.kind != endOfLine {
			return r.row(first, t)
		}
		return nil
	}
	return fmt.Errorf("found %v where @relation, @attribute or @data belongs", keyword)
}

func (r *arffReader) attribute(t *tokens) (err error) {
	name, kind := t.next(), t.next()
	switch {
	case !name.isValue() || name.text == "" || kind.kind == endOfLine:
		return errors.New("@attribute needs a name and a type")
	case len(r.attributes) == maxColumns:
		return errTooManyColumns
	}
	a := attribute{Column: Column{Name: strings.Clone(name.text)}, place: notChosen, values: vocabulary{}}
	word, _, _ := strings.Cut(strings.ToLower(kind.text), "[") // a range, as in real[0,1], says nothing
	switch word {
	case "numeric", "real", "integer":
	case "string":
		a.Kind = Text
	case "{":
		a.Kind = Nominal
		err = a.nominalValues(t)
	case "date":
		a.date, err = newDatePattern(cmp.Or(t.next().text, defaultDatePattern))
	case "relational":
		return fmt.Errorf("attribute %v: relational attributes are not supported; give each of its parts a column", name)
	default:
		err = fmt.Errorf("%v is no type: use numeric, string, date or {a, b}, and quote a name that has spaces", kind)
	}
	if err != nil {
		if a.fault = (columnFault{fmt.Errorf("attribute %v: %w", name, err)}); r.choice.names(a.Name) {
			return a.fault
		}
	}
	r.attributes = append(r.attributes, a)
	return nil
}

func (r *arffReader) choose() error {
	names := make([]string, len(r.attributes))
	for i, a := range r.attributes {
		names[i] = a.Name
	}
	places, err := r.choice.places(names)
	for i, place := range places {
		a := &r.attributes[place]
		if a.fault != nil {
			return a.fault
		} else if a.Kind == Text && i < len(r.choice.Features) {
			return fmt.Errorf("features names %.40q, but a string is never a feature; list its values, as {a, b}", a.Name)
		} else if r.values += len(a.Values); r.values > maxValues {
			return errTooManyValues
		}
		a.Name = names[place]
		a.place, r.table.Columns = i, append(r.table.Columns, a.Column)
	}
	return err
}

func (a *attribute) nominalValues(t *tokens) error {
	for value := t.next(); value.kind != closeBrace; value = t.next() {
		if !value.isValue() {
			return fmt.Errorf("found %v where a value or } belongs", value)
		}
		if err := checkText(value.text); err != nil {
			return err
		} else if _, isNew := a.values.add(&a.Column, value.text); !isNew {
			return fmt.Errorf("%v is listed twice; quote a value that has spaces", value)
		} else if len(a.Values) > maxValues {
			return errTooManyValues
		}
	}
	if len(a.Values) == 0 {
		return errors.New("the list of values is empty")
	}
	return nil
}

func (r *arffReader) row(first token, t *tokens) error {
	start, width := len(r.table.Cells), len(r.table.Columns)
	if start+width > MaxCells {
		return errTooManyCells
	}
	r.table.Cells = append(r.table.Cells, make([]float64, width)...)
	fill := r.denseRow
	if first.kind == openBrace {
		fill = r.sparseRow
	}
	if err := fill(r.table.Cells[start:], first, t); err != nil {
		return err
	}
	return r.weight(t)
}

func (r *arffReader) denseRow(row []float64, value token, t *tokens) error {
	for i := range r.attributes {
		if i > 0 {
			value = t.next()
		}
		if !value.isValue() {
			return fmt.Errorf("the row has %d of %d values; a missing one is written ?", i, len(r.attributes))
		}
		if err := r.set(row, &r.attributes[i], value); err != nil {
			return err
		}
	}
	return nil
}

// sparseRow leaves what is omitted at 0, which for a nominal attribute is its first value.
func (r *arffReader) sparseRow(row []float64, _ token, t *tokens) error {
	given := make([]bool, len(r.attributes))
	for index := t.next(); index.kind != closeBrace; index = t.next() {
		i, err := strconv.Atoi(index.text)
		if err != nil || i < 0 || i >= len(given) {
			return fmt.Errorf("found %v where } or an index from 0 to %d belongs", index, len(given)-1)
		}
		value := t.next()
		if !value.isValue() || given[i] {
			return fmt.Errorf("index %d needs exactly one value", i)
		}
		if err := r.set(row, &r.attributes[i], value); err != nil {
			return err
		}
		given[i] = true
	}
	for i, a := range r.attributes {
		if a.place != notChosen && a.Kind == Text && !given[i] { // it has no declared first value
			row[a.place] = missing
		}
	}
	return nil
}

// weight reads the end of a row.
func (r *arffReader) weight(t *tokens) error {
	weight := 1.0
	if after := t.next(); after.kind == openBrace {
		var isNumber bool
		if weight, isNumber = ParseNumber(t.next().text); !isNumber || weight < 0 || t.next().kind != closeBrace || t.next().kind != endOfLine {
			return errors.New("a weight is a number of 0 or more, in braces, at the row's end")
		}
	} else if after.kind != endOfLine {
		return fmt.Errorf("the row has more than %d values, from %v on; quote a value that has spaces, and write decimals with a point", len(r.attributes), after)
	}
	if r.table.Weights != nil {
		r.table.Weights = append(r.table.Weights, weight)
	} else if weight != 1 {
		r.table.Weights = append(slices.Repeat([]float64{1}, r.table.Rows()-1), weight)
	}
	return nil
}

func (r *arffReader) set(row []float64, a *attribute, value token) (err error) {
	if a.place == notChosen {
		return nil
	}
	if row[a.place], err = r.cell(a, value); err != nil {
		return columnFault{err}
	}
	return nil
}

func (r *arffReader) cell(a *attribute, value token) (float64, error) {
	column := &r.table.Columns[a.place]
	switch {
	case value.kind == bare && value.text == "?":
		return missing, nil
	case column.Kind == Text:
		position, isNew := a.values.add(column, value.text)
		if isNew {
			if r.values++; r.values > maxValues {
				return 0, errTooManyValues
			}
		}
		return float64(position), checkText(value.text)
	case column.Kind == Nominal:
		if position, isDeclared := a.values[value.text]; isDeclared {
			return float64(position), nil
		}
		return 0, fmt.Errorf("%v is not among the values of %.40q, which are %.80s", value, column.Name, strings.Join(column.Values, ", "))
	case a.date != nil:
		if millis, isDate := a.date.parse(value.text); isDate {
			return millis, nil
		}
		return 0, fmt.Errorf("%.40q needs a date like %.40q, not %v", column.Name, a.date.pattern, value)
	case strings.EqualFold(value.text, "NaN"):
		return missing, nil
	}
	if number, isNumber := ParseNumber(value.text); isNumber {
		return number, nil
	}
	return 0, fmt.Errorf("%.40q needs a finite number, or ? for none, not %v", column.Name, value)
}
