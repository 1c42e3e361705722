package selectortest

import (
	"math"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// A naive value is nil for NULL or unknown, a bool, a string, an int32, an int64, a float32, a float64, or one of these.
type (
	// Untyped is text of no declared type.
	Untyped string
	// Lost is unavailable, or undecided.
	Lost struct{}
	// Read is a number that came of untyped text.
	Read struct{ Number any }
)

// Term is a selector as a tree. Its operator is spelt as in a selector.
type Term struct {
	Operator string
	Operands []*Term
	Text     string // of a name or a literal
	Value    any    // of a literal
}

func operation(operator string, operands ...*Term) *Term {
	return &Term{Operator: operator, Operands: operands}
}

func written(text string, value any) *Term {
	return &Term{Operator: "literal", Text: text, Value: value}
}

func quoted(text string) *Term { return written("'"+strings.ReplaceAll(text, "'", "''")+"'", text) }

func (g Generator) nameTerm() *Term {
	return &Term{Operator: "name", Text: Pick(g, "a", "b", "c", "é")}
}

func (g Generator) text() string {
	return Pick(g, "", "a", "ab", "a_b", "a%", "it's", "螺b", "1", "7", "007", "-1", "+2", "0.5", "1e1", ".5", "7.", "1e", "0x7", " 7", "7L",
		"true", "FALSE", "NaN", "16777217", "2147483648", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "1e999")
}

func (g Generator) numberTerm(depth int) *Term {
	switch n := g.IntN(10); {
	case depth > 0 && n < 4:
		return operation(Pick(g, "+", "-", "*", "/", "%"), g.numberTerm(depth-1), g.numberTerm(depth-1))
	case depth > 0 && n < 5:
		return operation(Pick(g, "plus", "minus"), g.numberTerm(depth-1))
	case g.IntN(2) == 0:
		return g.nameTerm()
	}
	return Pick(g, written("0", int32(0)), written("1", int32(1)), written("2", int32(2)), written("07", int32(7)), written("0x10", int32(16)),
		written("16777217", int32(16777217)), written("2147483647", int32(math.MaxInt32)), written("4294967296", int64(1<<32)),
		written("7L", int64(7)), written("9223372036854775807", int64(math.MaxInt64)), written("0.1f", float32(0.1)),
		written("16777216F", float32(16777216)), written("0.1", 0.1), written(".5", 0.5), written("0.", 0.0), written("1e1", 10.0), written("7d", 7.0))
}

// ConditionTerm builds a well-typed condition.
func (g Generator) ConditionTerm(depth int) *Term {
	if depth > 0 && g.IntN(2) == 0 {
		left, right := g.ConditionTerm(depth-1), g.ConditionTerm(depth-1)
		return Pick(g, operation("AND", left, right), operation("AND", left, right), operation("OR", left, right), operation("OR", left, right),
			operation("NOT", left), operation(Pick(g, "=", "<>"), left, right), operation("IS NULL", left))
	}
	not, equality := Pick(g, "", "NOT "), Pick(g, "=", "<>")
	switch g.IntN(10) {
	case 0, 1, 2:
		return operation(Pick(g, "=", "<>", "<", "<=", ">", ">="), g.numberTerm(g.IntN(3)), g.numberTerm(g.IntN(3)))
	case 3:
		return operation(not+"BETWEEN", g.numberTerm(1), g.numberTerm(1), g.numberTerm(0))
	case 4:
		return Pick(g, operation(equality, g.nameTerm(), quoted(g.text())), operation(equality, quoted(g.text()), g.nameTerm()))
	case 5:
		in := operation(not+"IN", g.nameTerm())
		for range 1 + g.IntN(8) {
			member := quoted(g.text())
			if number := g.numberTerm(0); number.Operator == "literal" && g.IntN(3) == 0 {
				member = number
			}
			in.Operands = append(in.Operands, member)
		}
		return in
	case 6:
		like := operation(not+"LIKE", g.nameTerm(), quoted(Pick(g, "", "%", "_", "a", "a!")+Pick(g, "", "%", "_", "7")+Pick(g, "", "%", "_", "b")))
		if g.IntN(2) == 0 {
			like.Operands = append(like.Operands, quoted(Pick(g, "!", "%", "_")))
		}
		return like
	case 7:
		return operation("IS "+not+"NULL", g.numberTerm(1))
	case 8:
		return operation(equality, g.nameTerm(), Pick(g, g.nameTerm(), written("TRUE", true), written("false", false)))
	}
	return Pick(g, g.nameTerm(), g.nameTerm(), written("true", true), written("FALSE", false))
}

const predicateLevel = 4

// level says how tightly a term binds.
func (t *Term) level() int {
	levels := map[string]int{"OR": 1, "AND": 2, "NOT": 3, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6, "plus": 7, "minus": 7, "name": 8, "literal": 8}
	if level, listed := levels[t.Operator]; listed {
		return level
	}
	return predicateLevel
}

// Print brackets a term that binds less tightly than least, and now and then another.
func (g Generator) Print(t *Term, least int) string {
	level := t.level()
	if level < least || g.IntN(12) == 0 {
		return "(" + g.Print(t, 0) + ")"
	}
	var parts []string
	for i, operand := range t.Operands {
		switch {
		case i > 0 && (strings.HasSuffix(t.Operator, "IN") || strings.HasSuffix(t.Operator, "LIKE")):
			parts = append(parts, operand.Text)
		case i > 0 || level == predicateLevel:
			parts = append(parts, g.Print(operand, level+1))
		default:
			parts = append(parts, g.Print(operand, level))
		}
	}
	operator := Pick(g, " ", " ", "\n", " /* */ ") + Pick(g, t.Operator, strings.ToLower(t.Operator)) + " "
	switch strings.TrimPrefix(t.Operator, "NOT ") {
	case "name", "literal":
		return t.Text
	case "plus":
		return "+" + parts[0]
	case "minus":
		return "-" + parts[0]
	case "NOT":
		return operator + parts[0]
	case "IN":
		return parts[0] + operator + "(" + strings.Join(parts[1:], ", ") + ")"
	case "LIKE":
		return parts[0] + operator + strings.Join(parts[1:], " ESCAPE ")
	}
	return parts[0] + operator + strings.Join(parts[1:], " AND ")
}

// BothValues returns one value as the naive evaluator and as the engine hold it.
func (g Generator) BothValues() (any, selector.Value) {
	whole := Pick[int64](g, 0, 0, 1, -1, 2, 7, 16777217, math.MaxInt32, math.MinInt32, math.MaxInt64, math.MinInt64)
	fraction := Pick(g, 0, math.Copysign(0, -1), 0.1, 0.5, 7, 16777216, 1e30, math.NaN(), math.Inf(1))
	switch text := g.text(); g.IntN(12) {
	case 0:
		return nil, selector.Value{}
	case 1:
		return Lost{}, selector.Unavailable()
	case 2:
		return whole > 0, selector.Bool(whole > 0)
	case 3, 4:
		return int32(whole), selector.Int(int32(whole))
	case 5:
		return whole, selector.Long(whole)
	case 6:
		return float32(fraction), selector.Float(float32(fraction))
	case 7:
		return fraction, selector.Double(fraction)
	case 8:
		return text, selector.String(text)
	default:
		return Untyped(text), selector.Text(text)
	}
}
