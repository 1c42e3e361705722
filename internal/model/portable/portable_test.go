package portable

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

var edges = []float64{
	0, 1, -1, 2, -2, 3, 0.5, -0.5, 6, 6.01, 9, -9, 26, 709, -708, -744, 800, -800, 1e-300, -1e-300, 1e300, -1e300,
	math.Inf(1), math.Inf(-1), math.NaN(),
}

func near(got, want, tolerance float64) bool {
	if math.IsNaN(want) || math.IsInf(want, 0) {
		return got == want || math.IsNaN(got) && math.IsNaN(want)
	}
	return math.Abs(got-want) <= tolerance*math.Abs(want)+1e-320
}

func TestFunctionsAgreeWithPackageMath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	points := edges
	for range 20_000 {
		points = append(points, random.NormFloat64()*math.Pow(10, 4*random.Float64()-2.5))
	}
	for name, c := range map[string]struct {
		ours, theirs func(float64) float64
		tolerance    float64
	}{
		"Exp":   {Exp, math.Exp, 1e-15},
		"Expm1": {Expm1, math.Expm1, 1e-15},
		"Tanh":  {Tanh, math.Tanh, 1e-15},
		"Log":   {Log, math.Log, 1e-15},
		"Log1p": {Log1p, math.Log1p, 1e-15},
		"Erf":   {Erf, math.Erf, 1e-14},
		"Erfc":  {Erfc, math.Erfc, 1e-12},
	} {
		for _, x := range points {
			if got, want := c.ours(x), c.theirs(x); !near(got, want, c.tolerance) {
				t.Errorf("%s(%v) = %v, want %v", name, x, got, want)
				break
			}
		}
	}
}

func TestPowAgreesWithPackageMath(t *testing.T) {
	for _, x := range edges {
		for _, y := range edges {
			if got, want := Pow(x, y), math.Pow(x, y); !near(got, want, 1e-12) {
				t.Errorf("Pow(%v, %v) = %v, want %v", x, y, got, want)
			}
		}
	}
}

// The compiler fuses on arm64 wherever it may, so its output there shows every sum that could differ.
func TestArithmeticIsTheSameOnEveryProcessor(t *testing.T) {
	compile := exec.Command("go", "build", "-gcflags=-S", ".", "../learn", "../savedmodel")
	compile.Env = append(os.Environ(), "GOOS=linux", "GOARCH=arm64", "CGO_ENABLED=0")
	assembly, err := compile.CombinedOutput()
	if err != nil || !strings.Contains(string(assembly), "FMULD") {
		t.Fatalf("compile for arm64: %v\n%.2000s", err, assembly)
	}
	differs := regexp.MustCompile(`(?m)^.*\s(FN?M(ADD|SUB)[DS]\s|CALL\s+math\.(arch)?(?i:exp|log|pow|tanh|erf)).*$`)
	for _, line := range differs.FindAllString(string(assembly), -1) {
		t.Error(line)
	}
}
