package learn

import (
	"fmt"
	"slices"
	"testing"
)

func TestPrincipalComponentsBesideADate(t *testing.T) {
	// The three sources are uncorrelated, so the components are known: the date, (3, 4)/5 and (4, -3)/5.
	sign := func(i, bit int) float64 { return float64(i>>bit&1*2 - 1) }
	for place := range 3 {
		features := func(date, long, short float64) []float64 {
			return slices.Insert([]float64{date + 3*long + 4*short, 2*date + 4*long - 3*short}, place, 1.7e12+1e10*date)
		}
		m := train(t, "pca", generate(8, func(i int) []float64 { return features(sign(i, 0), 2*sign(i, 1), sign(i, 2)) }), "")
		x := features(0.5, 7, -2)
		wantNear(t, fmt.Sprint("component 1, with the date in column ", place), score(t, m, "applypca[1]", x...), 35, 1e-6)
		wantNear(t, fmt.Sprint("component 2, with the date in column ", place), score(t, m, "applypca[2]", x...), -10, 1e-6)
	}
}
