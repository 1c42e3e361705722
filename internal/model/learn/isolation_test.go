package learn

import (
	"fmt"
	"math"
	"testing"
)

func TestGlitchesInTrainingHideNoAnomalies(t *testing.T) {
	for _, glitch := range []float64{-9999, 65535, 3.4e38} {
		random := seeded(1)
		table := generate(1000, func(int) []float64 { return []float64{70 + noise(random), 3 + noise(random)} })
		for i := range 3 {
			table.Row(i)[0] = glitch
		}
		m := train(t, "isolation_forest", table, "")
		for temp, want := range map[float64]float64{70: 0, 80: 1, 60: 1, glitch: 1} {
			wantNear(t, fmt.Sprintf("with glitches of %g, is_anomaly of %g", glitch, temp), score(t, m, "is_anomaly", temp, 3), want, 0)
		}
	}
}

func TestALongTailHidesNoAnomaliesInOtherFeatures(t *testing.T) {
	random := seeded(1)
	m := train(t, "isolation_forest", generate(1000, func(int) []float64 { return []float64{math.Exp(3 * noise(random)), noise(random)} }), "")
	wantNear(t, "is_anomaly of a usual row", score(t, m, "is_anomaly", 1, 0), 0, 0)
	wantNear(t, "is_anomaly far out", score(t, m, "is_anomaly", 1, 8), 1, 0)
}
