package selector_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
)

func BenchmarkCompile(b *testing.B) {
	for _, kilobytes := range []int{10, 100} {
		var source strings.Builder
		for i := 0; source.Len() < kilobytes*1000; i++ {
			fmt.Fprintf(&source, "(region IN ('r%d', 'eu') AND total * 2 > %d AND sku LIKE 'S%d-%%') OR ", i, i, i)
		}
		source.WriteString("rush")
		b.Run(fmt.Sprint(kilobytes, "kB"), func(b *testing.B) {
			for b.Loop() {
				selectortest.MustCompile(b, source.String())
			}
		})
	}
}
