package selector_test

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/selectortest"
)

// The naive evaluator spells out the default dialect's rules as plainly as it can, and shares no code with the engine.

// eval gives a clause on untyped text both ways of dividing. The one that favours the message counts.
func eval(t *selectortest.Term, message map[string]any, favoured bool) any {
	switch t.Operator {
	case "NOT":
		return naiveNot(eval(t.Operands[0], message, !favoured))
	case "AND":
		return naiveAnd(eval(t.Operands[0], message, favoured), eval(t.Operands[1], message, favoured))
	case "OR":
		return naiveOr(eval(t.Operands[0], message, favoured), eval(t.Operands[1], message, favoured))
	}
	if !readsText(t, message) {
		return valueBy(t, message, "java")
	}
	whole, exact := naiveTruth(valueBy(t, message, "whole")), naiveTruth(valueBy(t, message, "real"))
	if whole != favoured && (exact == favoured || exact == selectortest.Lost{}) {
		return exact
	}
	return whole
}

func readsText(t *selectortest.Term, message map[string]any) bool {
	_, isText := message[t.Text].(selectortest.Untyped)
	return t.Operator == "name" && isText || slices.ContainsFunc(t.Operands, func(operand *selectortest.Term) bool { return readsText(operand, message) })
}

func valueBy(t *selectortest.Term, message map[string]any, arithmetic string) any {
	var v []any
	for _, operand := range t.Operands {
		v = append(v, valueBy(operand, message, arithmetic))
		if small, isInt := operand.Value.(int32); isInt && arithmetic != "java" && slices.Contains(strings.Fields("+ - * / % plus minus"), t.Operator) {
			v[len(v)-1] = int64(small)
		}
	}
	if t.Operator == "/" && arithmetic == "real" {
		return naiveArithmetic("real /", v[0], v[1])
	}
	switch t.Operator {
	case "name":
		return message[t.Text]
	case "literal":
		return t.Value
	case "NOT":
		return naiveNot(v[0])
	case "AND":
		return naiveAnd(v[0], v[1])
	case "OR":
		return naiveOr(v[0], v[1])
	case "plus", "minus":
		return naiveSign(t.Operator == "minus", v[0])
	case "+", "-", "*", "/", "%":
		return naiveArithmetic(t.Operator, v[0], v[1])
	case "BETWEEN":
		return naiveAnd(naiveCompare(">=", v[0], v[1]), naiveCompare("<=", v[0], v[2]))
	case "NOT BETWEEN":
		return naiveOr(naiveCompare("<", v[0], v[1]), naiveCompare(">", v[0], v[2]))
	case "IS NULL", "IS NOT NULL":
		if v[0] == (selectortest.Lost{}) {
			return selectortest.Lost{}
		}
		return (v[0] == nil) == (t.Operator == "IS NULL")
	case "IN", "LIKE":
		return naiveSearch(t.Operator, v[0], v[1:])
	case "NOT IN", "NOT LIKE":
		return naiveNot(naiveSearch(t.Operator[len("NOT "):], v[0], v[1:]))
	}
	return naiveCompare(t.Operator, v[0], v[1])
}

var decimalNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)

func usedAsNumber(v any) any {
	if text, ok := v.(selectortest.Untyped); ok {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return selectortest.Read{Number: n}
		}
		if f, _ := strconv.ParseFloat(string(text), 64); decimalNumber.MatchString(string(text)) {
			return selectortest.Read{Number: f}
		}
	}
	return usedAsString(v)
}

func usedAsBoolean(v any) any {
	if text, ok := v.(selectortest.Untyped); ok {
		if lower := strings.ToLower(string(text)); lower == "true" || lower == "false" {
			return lower == "true"
		}
	}
	return usedAsString(v)
}

func usedAsString(v any) any {
	if text, ok := v.(selectortest.Untyped); ok {
		return string(text)
	}
	return v
}

func naiveTruth(v any) any {
	switch v := usedAsBoolean(v).(type) {
	case bool, selectortest.Lost:
		return v
	}
	return nil
}

func naiveNot(v any) any {
	if b, ok := naiveTruth(v).(bool); ok {
		return !b
	}
	return naiveTruth(v)
}

func naiveAnd(a, b any) any {
	a, b = naiveTruth(a), naiveTruth(b)
	for _, outcome := range []any{false, selectortest.Lost{}, nil} {
		if a == outcome || b == outcome {
			return outcome
		}
	}
	return true
}

func naiveOr(a, b any) any { return naiveNot(naiveAnd(naiveNot(a), naiveNot(b))) }

// rank is a number's place in Java's promotion, and 0 for what is no number.
func rank(v any) int {
	switch v := v.(type) {
	case selectortest.Read:
		return rank(v.Number)
	case int32:
		return 1
	case int64:
		return 2
	case float32:
		return 3
	case float64:
		return 4
	}
	return 0
}

type number interface {
	int32 | int64 | float32 | float64
}

func promoted[T number](v any) T {
	switch v := v.(type) {
	case selectortest.Read:
		return promoted[T](v.Number)
	case int32:
		return T(v)
	case int64:
		return T(v)
	case float32:
		return T(v)
	}
	return T(v.(float64))
}

func operate[T number](operator string, left, right any) any {
	a, b := promoted[T](left), promoted[T](right)
	switch integers := rank(b) <= rank(int64(0)); {
	case (operator == "/" || operator == "%") && integers && b == 0:
		return nil
	case operator == "/":
		return a / b
	case operator == "%" && integers:
		return a - a/b*b
	case operator == "%":
		return T(math.Mod(float64(a), float64(b)))
	}
	return map[string]any{"+": a + b, "-": a - b, "*": a * b, "=": a == b, "<>": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[operator]
}

func onNumbers(operator string, a, b any) any {
	return []func(string, any, any) any{operate[int32], operate[int64], operate[float32], operate[float64]}[max(rank(a), rank(b))-1](operator, a, b)
}

func naiveArithmetic(operator string, a, b any) any {
	switch a, b = usedAsNumber(a), usedAsNumber(b); {
	case a == selectortest.Lost{} || b == selectortest.Lost{}:
		return selectortest.Lost{}
	case rank(a) == 0 || rank(b) == 0:
		return nil
	case operator == "%" && isRounded(a), operator == "-" && isRounded(a) && isRounded(b):
		return selectortest.Lost{}
	}
	result := onNumbers(strings.TrimPrefix(operator, "real "), a, b)
	if operator == "real /" && max(rank(a), rank(b)) <= rank(int64(0)) && promoted[int64](a) != 0 && (result == nil || promoted[int64](a)%promoted[int64](b) != 0) {
		result = operate[float64]("/", a, b)
	}
	if result != nil && (isRead(a) || isRead(b)) {
		return selectortest.Read{Number: result}
	}
	return result
}

func isRead(v any) bool {
	_, is := v.(selectortest.Read)
	return is
}

func isRounded(v any) bool {
	size := math.Abs(promoted[float64](v))
	return isRead(v) && rank(v) == rank(0.0) && size >= 1<<53 && !math.IsInf(size, 0)
}

func naiveSign(negative bool, v any) any {
	zero := []any{int32(0), int32(0), int64(0), float32(math.Copysign(0, -1)), math.Copysign(0, -1)}[rank(usedAsNumber(v))]
	if negative {
		return naiveArithmetic("-", zero, v)
	}
	return naiveArithmetic("+", zero, v)
}

func naiveCompare(operator string, a, b any) any {
	if a == (selectortest.Lost{}) || b == (selectortest.Lost{}) {
		return selectortest.Lost{}
	}
	if a == nil || b == nil {
		return nil
	}
	isBoolean := func(v any) bool { return v == true || v == false }
	ordering := operator != "=" && operator != "<>"
	use := usedAsString
	if ordering || rank(a) > 0 || rank(b) > 0 {
		use = usedAsNumber
	} else if isBoolean(a) || isBoolean(b) {
		use = usedAsBoolean
	}
	switch a, b = use(a), use(b); {
	case rank(a) > 0 && rank(b) > 0:
		if x := promoted[float64](a); (isRead(a) || isRead(b)) && max(rank(a), rank(b)) == rank(0.0) && x == promoted[float64](b) && math.Abs(x) >= 1<<53 {
			return selectortest.Lost{}
		}
		return onNumbers(operator, a, b)
	case rank(a) > 0 || rank(b) > 0 || isBoolean(a) != isBoolean(b):
		return false
	case ordering:
		return nil
	}
	return (a == b) == (operator == "=")
}

// naiveSearch is IN with its list, or LIKE with its pattern and any escape.
func naiveSearch(operator string, subject any, literals []any) any {
	text, isString := usedAsString(subject).(string)
	switch {
	case subject == selectortest.Lost{}:
		return selectortest.Lost{}
	case operator == "IN":
		return naiveIn(subject, literals)
	case !isString:
		return nil
	case len(literals) == 1:
		return selectortest.NaiveLike(text, literals[0].(string), pattern.NoEscape)
	}
	return selectortest.NaiveLike(text, literals[0].(string), []rune(literals[1].(string))[0])
}

// naiveIn is unknown if no member has a type that the subject can be read as.
func naiveIn(subject any, literals []any) (found any) {
	_, isString := usedAsString(subject).(string)
	for _, literal := range literals {
		if rank(literal) > 0 && rank(usedAsNumber(subject)) > 0 || rank(literal) == 0 && isString {
			found = naiveOr(cmp.Or[any](found, false), naiveCompare("=", subject, literal))
		}
	}
	return found
}
