package learn

import (
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/model/dataset"
)

func benchmarkTable() *dataset.Table { return readings(100_000, 8) }

// BenchmarkFunctions trains each function with its defaults, and times its first operation that
// reads the features. integration/reference/sklearn_bench.py sets the figures beside scikit-learn's.
func BenchmarkFunctions(b *testing.B) {
	table := benchmarkTable()
	unseen := readings(table.Rows()+4096, 8).Cells[len(table.Cells):]
	for _, l := range learners {
		b.Run(l.name, func(b *testing.B) {
			m := train(b, l.name, table, "label=x8")
			training := b.Elapsed()
			operation := operationsOf(m)[0]
			if l.task == projection {
				operation = "applypca[0]"
			}
			op := bind(b, m, operation)
			scratch, at := make([]float64, op.Scratch), 0
			b.ReportAllocs()
			for b.Loop() {
				op.Score(unseen[at:at+8], scratch)
				if at += 9; at == len(unseen) {
					at = 0
				}
			}
			b.ReportMetric(training.Seconds(), "s/training")
			b.ReportMetric(float64(m.Describe().Bytes), "B/model")
		})
	}
}
