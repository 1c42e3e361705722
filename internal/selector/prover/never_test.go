package prover

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func TestNeverTrue(t *testing.T) {
	for source, never := range map[string]bool{
		"region = 'eu' AND region = 'us'":                          true,
		"x > 1 AND total > 100 AND (y OR z) AND total < 50":        true,
		"kg BETWEEN 5 AND 1":                                       true,
		"a IS NULL AND a <> 'x'":                                   true,
		"a IN ('x', 'y') AND a NOT IN ('y', 'x')":                  true,
		"a = 'x' AND a LIKE 'y%'":                                  true,
		"a = 'x' AND a > 1":                                        true,
		"NOT (a = 1 OR a IS NOT NULL)":                             true,
		"rush AND NOT rush":                                        true,
		"a = 1 AND a = 2 OR b > 1 AND b < 1":                       true,
		"1 > 2 AND a":                                              true,
		"t > 1700000000000 AND t < 1600000000000":                  true,
		"a = 1 AND a = 2 OR b":                                     false,
		"a > 1 AND a < 2":                                          false,
		"a = 5 AND a = '05'":                                       false, // text
		"a = 5 AND a <> '5' AND a NOT IN ('05', '5e+00', '005')":   false,
		"a = TRUE AND a <> 'true'":                                 false,
		"a = 16777216 AND a = 16777217":                            false, // a float
		"a <> 1 AND NOT (a < 1 OR a > 1)":                          false, // NaN
		"a > 9007199254740992 AND a = 9007199254740992.0":          false, // a long
		"a > 16777216 AND a = 16777216f AND a <> 16777216.0":       false,
		"a LIKE 'x%' AND a LIKE '%y' AND a <> 'xy' AND a <> 'x%y'": false,
		"a IN (1, 2) AND a > 2":                                    true,
		"a.b[0] = 1 AND `a`.b[00] = 2":                             true,
		"{time} > 5 AND {TIME} < 3":                                true,
		"a.b = 1 AND `a.b` = 2":                                    false, // two fields
		"{time} > 4102444800000":                                   false, // one day
		"a IN (1, 2) AND a NOT IN (1, '2')":                        false,
		"LOWER(a) = 'EU'":                                          true,
		"b > 1 AND 'eu' = upper(a)":                                true,
		"LOWER(a) IN ('EU', 'Us')":                                 true,
		"UPPER(a) LIKE 'eu%'":                                      true,
		"HASH(id) % 100 < 0":                                       true,
		"0 > HASH(id)":                                             true,
		"LOWER(a) IN ('EU', 'us')":                                 false,
		"LOWER(a) <> 'EU' AND LOWER(a) NOT IN ('EU')":              false,
		"NOT (LOWER(a) = 'EU')":                                    false,
		"LOWER(a) LIKE 'aX%' ESCAPE 'X'":                           false,
		"UPPER(a) = '1-A'":                                         false,
		"HASH(id) % 100 - 5 < 0 AND HASH(id) % 100 < 1":            false,
		"a * 2 = 14 AND a > 1":                                     false,
		"":                                                         false,
	} {
		if w := NeverTrue(selectortest.MustCompile(t, source), nil); (w != nil) != never {
			t.Errorf("%s: got %+v", source, w)
		}
	}
}

func TestNeverTrueWarnsOfNoSelectorThatSomethingSatisfies(t *testing.T) {
	g := selectortest.Generator{Rand: rand.New(rand.NewPCG(53, 54))}
	var values []selector.Value
	for range 3000 {
		if v := selectortest.Pick(g, g.AvailableValue(), g.Value()); !slices.Contains(values, v) && v.Kind() != value.KindUnavailable {
			values = append(values, v)
		}
	}
	values = append(values, selector.Double(1.5), selector.Float(0.75), selector.Text("01"), selector.Text("1.5"), selector.Text("tRUE"), selector.Text("2.0"), selector.Text("-0.0"), selector.Byte(2), selector.Byte(100), selector.Long(3), selector.Text("3"))
	warned := 0
	for range 4000 {
		clause := func() string {
			return selectortest.Pick(g, g.Selector(1), g.Selector(0), "("+g.Loose("\x01", 2)+")", "("+g.Print(g.ConditionTerm(0), 0)+")")
		}
		source := fmt.Sprintf(selectortest.Pick(g, "%s AND %s AND %s", "%s AND NOT (%s OR %s)", "%s AND (%s OR %s)"), clause(), clause(), clause())
		s, err := selectortest.Pick(g, selector.Default, selector.Starlight).Compile(source)
		if err != nil || NeverTrue(s, nil) == nil {
			continue
		}
		warned++
		message := make([]selector.Value, len(s.Names()))
		for try := range 10 * len(values) {
			for i := range message {
				if message[i] = values[try%len(values)]; try >= len(values) && g.IntN(2) == 0 {
					message[i] = selectortest.Pick(g, values...)
				}
			}
			if s.Eval(message) == selector.True {
				t.Fatalf("%s (%v) is true on %v, but: %s", source, s.Dialect(), message, NeverTrue(s, nil).Message)
			}
		}
	}
	if warned < 300 {
		t.Errorf("only %d warnings, which tests too little", warned)
	}
}
