package learn

import (
	"fmt"
	"testing"
)

func TestATreeLearnsAnExactExclusiveOr(t *testing.T) {
	table := generate(400, func(i int) []float64 { return []float64{float64(i & 1), float64(i >> 1 & 1), float64((i ^ i>>1) & 1)} })
	m := train(t, "decision_tree", table, "")
	for i := range 4 {
		row := table.Row(i)
		wantNear(t, fmt.Sprint("the class of ", row[:2]), score(t, m, "classify", row[:2]...), row[2], 0)
	}
}

func TestTreesTellApartTheClassesOfAShortTable(t *testing.T) {
	for _, c := range []struct{ rows, classes int }{{8, 2}, {14, 2}, {12, 3}, {30, 6}} {
		random := seeded(1)
		table := generate(c.rows, func(i int) []float64 {
			class := float64(i % c.classes)
			return []float64{20*class + noise(random), class}
		})
		for _, function := range []string{"decision_tree", "random_forest"} {
			m := train(t, function, table, "")
			for class := range c.classes {
				wantNear(t, fmt.Sprintf("%s on %+v", function, c), score(t, m, "classify", float64(20*class)), float64(class), 0)
			}
		}
	}
}
