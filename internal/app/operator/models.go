package operator

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/model"
	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

// ModelList is what a model directory holds.
type ModelList struct {
	Models []model.Item `json:"models"`
}

// Faults gives what is wrong with each item that has a fault.
func (l ModelList) Faults() (faults []string) {
	for _, item := range l.Models {
		if item.Fault != "" {
			faults = append(faults, item.Fault)
		}
	}
	return faults
}

// Print writes a line for each item, and then the faults.
func (l ModelList) Print(w io.Writer) {
	if len(l.Models) == 0 {
		fmt.Fprintln(w, "There are no models.")
		return
	}
	t := newTable(w)
	t.row("TENANT", "NAME", "KIND", "HOLDS")
	for _, item := range l.Models {
		t.row(cmp.Or(item.Tenant, "(all)"), item.Name, cmp.Or(item.Kind, "-"), holdings(item))
	}
	t.end()
	if len(l.Faults()) > 0 {
		fmt.Fprintln(w)
	}
	for _, fault := range l.Faults() {
		fmt.Fprintln(w, lineBreaks.Replace(fault))
	}
}

func holdings(item model.Item) string {
	switch {
	case item.Fault != "":
		return "a fault, below"
	case item.Kind == "":
		return "no model: its name does not end in .arff, .csv or .zip"
	case item.Rows == 0:
		return counted(len(item.Columns), "input", "inputs")
	}
	text := counted(item.Rows, "row", "rows") + " of " + shortened(strings.Join(item.Columns, ", "), 60)
	for _, key := range slices.Sorted(maps.Keys(item.Settings)) {
		text += "; " + key + "=" + shortened(item.Settings[key], 40)
	}
	return text
}

// ModelSummary is one model's file.
type ModelSummary struct{ *model.Summary }

// Print writes the columns, and then the functions, grouped by what they take and give.
func (p ModelSummary) Print(w io.Writer) {
	if p.Rows == 0 {
		fmt.Fprintf(w, "%s: %s\n", p.File, p.Kind)
	} else {
		fmt.Fprintf(w, "%s: %s, %s\n\n", p.File, p.Kind, counted(p.Rows, "row", "rows"))
		t := newTable(w)
		t.row("COLUMN", "KIND", "MISSING", "VALUES")
		for _, column := range p.Columns {
			values := shortened(strings.Join(column.Values, ", "), 80)
			if column.Range != nil {
				values = dataset.FormatNumber(column.Range[0]) + " to " + dataset.FormatNumber(column.Range[1])
			}
			t.row(column.Name, column.Kind, column.Missing, values)
		}
		t.end()
	}
	groups := map[string][]model.Fit{}
	for _, fit := range p.Functions {
		groups[signatureOf(fit)] = append(groups[signatureOf(fit)], fit)
	}
	for _, signature := range slices.Sorted(maps.Keys(groups)) {
		fmt.Fprintf(w, "\n%s\n", signature)
		t := newTable(w)
		for _, fit := range groups[signature] {
			t.row("  "+fit.Function, cmp.Or(fit.Fault, fit.Ungraded, spellFigures(fit.Quality)))
			if len(p.Functions) == 1 && fit.Fault == "" {
				t.row("  settings", cmp.Or(spellFigures(fit.Settings), "none"))
				t.row("  memory", fmt.Sprintf("%d kB", (fit.Bytes+999)/1000))
			}
		}
		t.end()
	}
}

func signatureOf(fit model.Fit) string {
	if fit.Fault != "" {
		return "Not suited:"
	}
	text := "Features " + strings.Join(fit.Features, ", ")
	if fit.Label != "" {
		text += "; label " + fit.Label
	}
	var classes []string
	for _, class := range fit.Classes {
		if number := dataset.FormatNumber(class.Number); number != class.Name {
			class.Name = number + " = " + class.Name
		}
		classes = append(classes, class.Name)
	}
	if len(classes) > 0 {
		text += "; classes " + strings.Join(classes, ", ")
	}
	return lineBreaks.Replace(text)
}

func spellFigures(figures []model.Figure) string {
	var spelt []string
	for _, figure := range figures {
		spelt = append(spelt, fmt.Sprintf("%s %.4g", figure.Name, figure.Value))
	}
	return strings.Join(spelt, ", ")
}
