package model

import (
	"context"
	"fmt"
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
	"github.com/pulsar-filter/pulsar-filter/internal/model/learn"
	"github.com/pulsar-filter/pulsar-filter/internal/model/scoring"
)

// Summary is a model's file, and what functions make of it.
type Summary struct {
	File      string          `json:"file"` // relative to the directory
	Kind      string          `json:"kind"`
	Rows      int             `json:"rows,omitempty"`
	Columns   []ColumnSummary `json:"columns,omitempty"`
	Functions []Fit           `json:"functions"`
}

// ColumnSummary is one column of training data.
type ColumnSummary struct {
	Name    string      `json:"name"`
	Kind    string      `json:"kind"` // numeric, nominal or text
	Missing int         `json:"missing"`
	Range   *[2]float64 `json:"range,omitempty"`
	Values  []string    `json:"values,omitempty"` // if nominal; a class's number is its position here
}

// Fit is one function's model.
type Fit struct {
	Function string   `json:"function"`
	Fault    string   `json:"fault,omitempty"` // why there is no model
	Features []string `json:"features,omitempty"`
	Label    string   `json:"label,omitempty"`
	Classes  []Class  `json:"classes,omitempty"`
	Bytes    int      `json:"bytes,omitempty"`
	Settings []Figure `json:"settings,omitempty"`
	Quality  []Figure `json:"quality,omitempty"` // on rows held out from training
	Ungraded string   `json:"ungraded,omitempty"`
}

// Class is a label, and the number that a selector gets for it.
type Class struct {
	Number float64 `json:"number"`
	Name   string  `json:"name"`
}

// Figure is a named number.
type Figure struct {
	Name  string  `json:"name"`
	Value float64 `json:"value"`
}

// Describe finds a model as a tenant's selector would, and trains and grades it for a function.
// With no function it tries all that could take the file. A function's failure is in its Fit.
func Describe(ctx context.Context, dir, tenant, name, function string) (*Summary, error) {
	functions := []string{function}
	if function == "" && isTrainingData(name) {
		functions = learn.Functions()
	} else if function == "" {
		functions = []string{TensorFlow}
	}
	if err := (Call{Function: functions[0], Model: name}).check(); err != nil {
		return nil, err
	}
	dir, err := checkDirectory(dir)
	if err != nil {
		return nil, err
	}
	d := newDirectory(dir)
	defer d.close()
	found := d.find(tenant, name)
	if found.sighting == (sighting{}) {
		return nil, fmt.Errorf("%w: %w", ErrMissing, whereNot(tenant, name))
	}
	m, err := gatherFound(dir, found)
	if err != nil {
		return nil, err
	}
	p := &Summary{File: m.file, Kind: kindOf(name)}
	if p.Kind == savedModelKind {
		made, err := produce(ctx, m, TensorFlow)
		if err != nil {
			return nil, err
		}
		p.Functions = []Fit{fitOf(TensorFlow, made.description)}
		return p, nil
	}
	var sole string
	if len(functions) == 1 {
		sole = functions[0]
	}
	table, err := m.table(sole)
	if err != nil {
		return nil, err
	}
	p.Rows, p.Columns = table.Rows(), summarise(table)
	for _, function := range functions {
		p.Functions = append(p.Functions, m.grade(ctx, function))
	}
	return p, ctx.Err()
}

func (m *material) grade(ctx context.Context, function string) Fit {
	table, err := m.table(function)
	if err != nil {
		return Fit{Function: function, Fault: err.Error()}
	}
	settings := m.settings.of(function)
	trained, err := learn.Train(ctx, function, table, settings)
	if err != nil {
		return Fit{Function: function, Fault: err.Error()}
	}
	d := trained.Describe()
	fit := fitOf(function, d)
	for _, column := range table.Columns {
		if column.Name == d.Label && column.Kind == dataset.Numeric { // then a class is the label's own value
			for i, class := range fit.Classes {
				fit.Classes[i].Number, _ = dataset.ParseNumber(class.Name)
			}
		}
	}
	quality, err := learn.Assess(ctx, function, table, settings)
	if fit.Quality = figuresOf(quality); err != nil {
		fit.Ungraded = err.Error()
	}
	return fit
}

func fitOf(function string, d scoring.Description) Fit {
	fit := Fit{Function: function, Label: d.Label, Bytes: d.Bytes, Settings: figuresOf(d.Settings)}
	for i, feature := range d.Features {
		if feature.Name == "" {
			feature.Name = fmt.Sprintf("(input %d)", i+1)
		}
		fit.Features = append(fit.Features, feature.Name)
	}
	for i, name := range d.Classes {
		fit.Classes = append(fit.Classes, Class{float64(i), name})
	}
	return fit
}

func figuresOf(figures []scoring.Figure) (converted []Figure) {
	for _, figure := range figures {
		converted = append(converted, Figure(figure))
	}
	return converted
}

func summarise(table *dataset.Table) (summaries []ColumnSummary) {
	kinds := map[dataset.Kind]string{dataset.Numeric: "numeric", dataset.Nominal: "nominal", dataset.Text: "text"}
	for i, column := range table.Columns {
		summary := ColumnSummary{Name: column.Name, Kind: kinds[column.Kind]}
		least, most := math.Inf(1), math.Inf(-1)
		for row := range table.Rows() {
			if cell := table.Row(row)[i]; math.IsNaN(cell) {
				summary.Missing++
			} else {
				least, most = min(least, cell), max(most, cell)
			}
		}
		if column.Kind == dataset.Nominal {
			summary.Values = column.Values
		} else if column.Kind == dataset.Numeric && least <= most {
			summary.Range = &[2]float64{least, most}
		}
		summaries = append(summaries, summary)
	}
	return summaries
}
