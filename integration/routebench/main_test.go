package main

import (
	"strings"
	"testing"
)

func TestAMedianBelowTheTargetFailsUnlessItIsSmoke(t *testing.T) {
	results := []result{{"fast", []float64{1.2, 0.5, 0.8}}, {"slow", []float64{0.79, 2, 0.7}}}
	var table strings.Builder
	if err := new(race).report(&table, results); err == nil || strings.Contains(err.Error(), "fast") {
		t.Errorf("got %v", err)
	}
	if !strings.HasSuffix(table.String(), "| fast | 0.80× (0.50 to 1.20) |\n| slow | 0.79× (0.70 to 2.00) |\n") {
		t.Errorf("got %s", &table)
	}
	if err := (&race{smoke: true}).report(&table, results); err != nil {
		t.Error(err)
	}
}
