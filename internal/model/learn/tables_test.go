package learn

import (
	"math"
	"math/rand/v2"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

// noise is close to standard normal. It is a multiple of 1/1024, so that sums and small products
// of it are exact on every processor, and in the float32 that scikit-learn's trees use.
func noise(random *rand.Rand) float64 {
	total := -6 * 1023
	for range 12 {
		total += random.IntN(1024)
	}
	return float64(total) / 1024
}

func flag01(condition bool) float64 { return float64(oneIf(condition)) }

// readings has the features of three overlapping clouds, and last a class that no plane separates.
func readings(rows, features int) *dataset.Table {
	random := seeded(7)
	return generate(rows, func(i int) []float64 {
		row := make([]float64, features+1)
		for c := range features {
			row[c] = noise(random) + 3*flag01(c%3 == i%3)
		}
		row[features] = flag01((row[0]-1)*(row[1]-1)+row[features-1]+noise(random) > 0)
		return row
	})
}

// machines has three classes of unlike size and shape, and correlated features in unlike units.
func machines(rows int) *dataset.Table {
	random := seeded(8)
	return generate(rows, func(int) []float64 {
		class := float64(random.IntN(7) % 4 % 3)
		a, b, c := noise(random)*(1+class/2), noise(random), noise(random)
		return []float64{60 + 8*(a+class), a + b - class, (c + a*(class-1) + class) / 4, 2 * noise(random), class}
	})
}

// prices has a number to predict from features that nearly repeat each other, and some that are noise.
func prices(rows int) *dataset.Table {
	random := seeded(9)
	return generate(rows, func(int) []float64 {
		a, b := noise(random), noise(random)
		twin := a + noise(random)/8
		return []float64{1000 + 64*a, twin, b / 16, noise(random), noise(random), 7 + 3*a - twin + 2*b + noise(random)}
	})
}

// sites starts with a nominal feature whose middle value stands apart.
func sites(rows int) *dataset.Table {
	random := seeded(10)
	table := generate(rows, func(int) []float64 {
		site, a := float64(random.IntN(3)), noise(random)
		return []float64{site, a, flag01(2*flag01(site == 1)+a+noise(random) > 1)}
	})
	table.Columns[0].Kind, table.Columns[0].Values = dataset.Nominal, []string{"east", "north", "west"}
	return table
}

// faults has a tenth of its rows, marked 1 in the last column, spread wider than the rest.
func faults(rows int) *dataset.Table {
	random := seeded(11)
	return generate(rows, func(i int) []float64 {
		faulty := flag01(i%10 == 0)
		spread := 1 + faulty
		return []float64{noise(random)*spread + 4*float64(i%4/2), 50 * noise(random) * spread, noise(random) * spread, faulty}
	})
}

// clouds has round clusters about some centres.
func clouds(rows int, centres ...[2]float64) *dataset.Table {
	random := seeded(12)
	return generate(rows, func(i int) []float64 {
		centre := centres[i%len(centres)]
		return []float64{centre[0] + noise(random), centre[1] + noise(random)}
	})
}

func weighted(table *dataset.Table) *dataset.Table {
	for i := range table.Rows() {
		table.Weights = append(table.Weights, 1+3*flag01(table.Row(i)[1] > 0)+float64(i%2))
	}
	return table
}

// withGaps blanks every nth cell.
func withGaps(table *dataset.Table, n int) *dataset.Table {
	for i := 0; i < len(table.Cells); i += n {
		table.Cells[i] = math.NaN()
	}
	return table
}

func halves(table *dataset.Table) (first, second *dataset.Table) {
	rows := table.Rows() / 2
	at := rows * len(table.Columns)
	first, second = &dataset.Table{Columns: table.Columns, Cells: table.Cells[:at]}, &dataset.Table{Columns: table.Columns, Cells: table.Cells[at:]}
	if table.Weights != nil {
		first.Weights = table.Weights[:rows]
	}
	return first, second
}
