package migrate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/prover"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func gravest(warnings []selector.Warning) string {
	if len(warnings) == 0 {
		return "none"
	}
	return warnings[0].Kind.String()
}

func TestEveryDifferenceInTheCorpusIsFlagged(t *testing.T) {
	for _, c := range selectortest.ReadCorpus(t) {
		if c.Want == c.ActiveMQ || c.Selector == "" {
			continue
		}
		if got := gravest(Differences(c.Selector, nil)); got == "none" || (got == "starlight-refuses") != (c.ActiveMQ == "error") {
			t.Errorf("%s: %s is %s, and %s in ActiveMQ, but the warning is %s", c.ID, chars.KeepStart(c.Selector), c.Want, c.ActiveMQ, got)
		}
	}
}

// oddness returns the least grave kind of warning that must account for a difference on these values.
func oddness(s *selector.Selector, values []selector.Value) selector.WarningKind {
	kind := selector.Differs
	tree := program.Of(s).Tree()
	names := program.NewNumbering(s.Names())
	c := defaultDialect.NewCompiler(names, s.String())
	var visit func(n *syntax.Node)
	visit = func(n *syntax.Node) {
		if v := c.Operand(n).Value(values, program.Of(s).Slots); v.Kind() >= value.KindFloat && (math.IsNaN(v.Double()) || v.Double() == 0 && math.Signbit(v.Double())) {
			kind = selector.DiffersRarely
		}
		for _, operand := range n.Operands {
			visit(operand)
		}
	}
	visit(tree)
	program.EachUse(tree, syntax.TypeBoolean, defaultDialect, func(id *syntax.Node, use syntax.StaticType) {
		switch v := values[names.Number(id)]; {
		case v.Kind() == value.KindText:
			kind = max(kind, selector.DiffersIfUntyped)
		case v.Kind() != value.KindNull && use != syntax.TypeAny && (&syntax.Node{Value: v}).StaticType() != use:
			kind = max(kind, selector.DiffersIfMistyped)
		}
	})
	return kind
}

func TestEveryDifferenceIsFlaggedAsGraveAsItIs(t *testing.T) {
	g := selectortest.Generator{Rand: rand.New(rand.NewPCG(51, 52))}
	found := map[selector.WarningKind]int{}
	for range 25_000 {
		source := selectortest.Pick(g, strings.ReplaceAll(g.Print(g.ConditionTerm(g.IntN(2)), 0), "é", "d"), g.Loose("\x01", 1+g.IntN(4)))
		ours, err := selector.Compile(source)
		theirs, theirErr := selector.Starlight.Compile(source)
		warnings := Differences(source, nil)
		if (theirErr != nil) != (gravest(warnings) == "starlight-refuses") || (theirErr == nil && err != nil) != (gravest(warnings) == "default-refuses") {
			t.Fatalf("%q: %v and %v, but the warning is %s", source, err, theirErr, gravest(warnings))
		}
		for i := 0; err == nil && theirErr == nil && i < 30; i++ {
			message := selectortest.Props{}
			for _, name := range ours.Names() {
				message[name] = g.AvailableValue()
			}
			if selectortest.Effect(message.Eval(ours)) == selectortest.Effect(message.Eval(theirs)) {
				continue
			}
			needed := oddness(ours, message.Values(ours))
			if found[needed]++; len(warnings) == 0 || warnings[0].Kind > needed {
				t.Fatalf("%q is %v by default and %v in Starlight on %v, which calls for %v, not %s",
					source, message.Eval(ours), message.Eval(theirs), message, needed, gravest(warnings))
			}
		}
	}
	for kind := selector.Differs; kind <= selector.DiffersRarely; kind++ {
		if found[kind] < 500 {
			t.Errorf("only %d differences were %v, which tests too little", found[kind], kind)
		}
	}
}

func TestCommonSelectorsAreNotDrownedInWarnings(t *testing.T) {
	for source, want := range map[string]string{
		"": "none",
		"region = 'eu' AND tier IN ('gold', 'silver')":             "none",
		"sku LIKE 'A%' OR note LIKE '%rush%' OR coupon IS NULL":    "none",
		"NOT (region = 'eu') AND 'x' = kind AND port NOT IN ('a')": "none",
		"region = 'eu' AND total > 100":                            "differs-if-untyped",
		"kg BETWEEN 1 AND 5 OR rush":                               "differs-if-untyped",
		"region <> 'eu'":                                           "differs-if-mistyped",
		"total / 2.0 > 4":                                          "differs-if-mistyped",
		"note LIKE '%a%b%c'":                                       "differs-rarely",
		"total / 2 > 4":                                            "differs",
		"NOT region = 'eu'":                                        "differs",
		"a = b":                                                    "differs",
		"a = 1 --2\n":                                              "differs",
		"NOT total > 4":                                            "starlight-refuses",
		"n % 2 = 0":                                                "differs",
		"first + 'b' = 'ab'":                                       "default-refuses",
		"engine.temp > 4":                                          "starlight-refuses",
		"n IN (1, 2)":                                              "starlight-refuses",
		syntax.ConvertPrefix + "n > 4":                             "differs",
	} {
		if got := gravest(Differences(source, nil)); got != want {
			t.Errorf("%q: got %s, want %s", source, got, want)
		}
	}
}

func TestWarningsOnAHugeSelectorAreFew(t *testing.T) {
	var source strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&source, "n%d / 2 <> %d AND m <> %[2]d AND ", i, i)
	}
	source.WriteString("rush")
	if warnings := Differences(source.String(), nil); len(warnings) == 0 || len(warnings) > 20 {
		t.Errorf("got %d warnings", len(warnings))
	}
	if w := prover.NeverTrue(selectortest.MustCompile(t, source.String()), nil); w != nil {
		t.Errorf("got %s", w.Message)
	}
}
