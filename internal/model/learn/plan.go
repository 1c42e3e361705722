package learn

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

const (
	maxInputs  = 1000       // a matrix of inputs by inputs is factorised in seconds
	maxCells   = 20_000_000 // rows times inputs: 160 MB for the copy that training reads, and up to about 500 MB in all
	maxClasses = 256

	// These keep squares and quotients finite.
	maxValue  = 1e50
	maxWeight = 1e15
)

// A plan is a request to train that has passed every cheap check.
type plan struct {
	*learner
	table   *dataset.Table
	given   map[string]float64
	label   int       // a column, or -1
	columns []int     // of the features
	width   int       // the inputs that they become
	rows    []int     // that have a label, a feature and a weight
	classes []float64 // the labels that occur, ascending
}

func newPlan(function string, table *dataset.Table, settings map[string]string) (*plan, error) {
	l, err := find(function)
	if err != nil {
		return nil, err
	}
	p := &plan{learner: l, table: table}
	if p.given, err = l.parse(settings); err != nil {
		return nil, err
	}
	if table == nil || len(table.Columns) == 0 {
		return nil, errors.New("the data has no columns")
	}
	if err := p.chooseLabel(settings[labelKey]); err != nil {
		return nil, err
	}
	for _, step := range []func() error{p.chooseFeatures, p.chooseRows, p.listClasses} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) chooseLabel(name string) error {
	columns := p.table.Columns
	p.label = -1
	if name != "" {
		p.label = slices.IndexFunc(columns, func(c dataset.Column) bool { return c.Name == name })
		if p.label < 0 {
			return fmt.Errorf("label is %q, but no column has that name", name)
		}
	} else if p.task.supervised() {
		p.label = len(columns) - 1
	}
	if p.task == regression && columns[p.label].Kind == dataset.Text {
		return fmt.Errorf("%s predicts a number, but column %q holds text; set label to another column", p.name, columns[p.label].Name)
	}
	return nil
}

func (p *plan) chooseFeatures() error {
	widest, most := "", 0
	for i, column := range p.table.Columns {
		if i == p.label || column.Kind == dataset.Text {
			continue
		}
		p.columns = append(p.columns, i)
		p.width += max(1, len(column.Values))
		if len(column.Values) > most {
			widest, most = column.Name, len(column.Values)
		}
	}
	switch {
	case p.width == 0:
		return fmt.Errorf("%s needs a numeric or nominal column as a feature; text and the label do not count", p.name)
	case p.width > maxInputs && most > 0:
		return fmt.Errorf("the features make %d inputs, over the limit of %d; each nominal value is one, and column %q has %d. To leave it out, list the others in the setting features=a,b", p.width, maxInputs, widest, most)
	case p.width > maxInputs:
		return fmt.Errorf("there are %d features, over the limit of %d", p.width, maxInputs)
	}
	return nil
}

func (p *plan) chooseRows() error {
	for i := range p.table.Rows() {
		usable, err := p.usable(i)
		if err != nil {
			return fmt.Errorf("row %d: %w", i+1, err)
		}
		if usable {
			p.rows = append(p.rows, i)
		}
	}
	if len(p.rows) > maxCells/p.width {
		return fmt.Errorf("%d rows of %d inputs are over the limit of %d cells; use fewer rows or columns", len(p.rows), p.width, maxCells)
	}
	if len(p.rows) < 2 {
		return fmt.Errorf("%s needs at least 2 usable rows, and the data has %d", p.name, len(p.rows))
	}
	return nil
}

func (p *plan) usable(i int) (bool, error) {
	weight := p.weight(i)
	if !(weight >= 0 && weight <= maxWeight) {
		return false, fmt.Errorf("the weight is %g, but must be from 0 to %g", weight, maxWeight)
	}
	row, known := p.table.Row(i), false
	for _, c := range p.columns {
		if err := p.checkCell(c, row[c]); err != nil {
			return false, err
		}
		known = known || !math.IsNaN(row[c])
	}
	if p.task.supervised() {
		if err := p.checkCell(p.label, row[p.label]); err != nil {
			return false, err
		}
		known = known && !math.IsNaN(row[p.label])
	}
	return known && weight >= 1/maxWeight, nil
}

func (p *plan) checkCell(column int, value float64) error {
	if math.Abs(value) > maxValue {
		return fmt.Errorf("%q is %g, beyond the limit of ±%g", p.table.Columns[column].Name, value, maxValue)
	}
	return nil
}

// weight is how many copies a row counts as. It does not count towards k neighbours, leaf_rows,
// sample or the evidence for splitting a cluster, which all go by rows.
func (p *plan) weight(row int) float64 {
	if p.table.Weights == nil {
		return 1
	}
	return p.table.Weights[row]
}

func (p *plan) labelOf(row int) float64 { return p.table.Row(row)[p.label] }

func (p *plan) classOf(row int) int {
	class, _ := slices.BinarySearch(p.classes, p.labelOf(row))
	return class
}

func (p *plan) listClasses() error {
	if p.task != classification {
		return nil
	}
	name, seen := p.table.Columns[p.label].Name, map[float64]bool{}
	for _, i := range p.rows {
		label := p.labelOf(i)
		if label != math.Trunc(label) {
			return fmt.Errorf("row %d: the label %q is %g, but %s needs classes: nominal values or whole numbers", i+1, name, label, p.name)
		}
		if label == 0 {
			label = 0 // and not -0
		}
		if seen[label] = true; len(seen) > maxClasses {
			return fmt.Errorf("the label %q has more classes than the limit of %d", name, maxClasses)
		}
	}
	if len(seen) < 2 {
		return fmt.Errorf("%s needs rows of at least 2 classes, and the label %q has 1", p.name, name)
	}
	p.classes = slices.Sorted(maps.Keys(seen))
	return nil
}

func (p *plan) describe() scoring.Description {
	var d scoring.Description
	for _, c := range p.columns {
		column := p.table.Columns[c]
		d.Features = append(d.Features, scoring.Feature{Name: column.Name, Values: column.Values})
	}
	if p.task.supervised() {
		d.Label = p.table.Columns[p.label].Name
	}
	if p.task == classification {
		d.Classes = p.table.Columns[p.label].Values
		if p.table.Columns[p.label].Kind == dataset.Numeric {
			for _, class := range p.classes {
				d.Classes = append(d.Classes, plain(class))
			}
		}
	}
	return d
}
