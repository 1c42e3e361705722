package selector

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// defaultDialect is the rules of [Default].
type defaultDialect struct{}

func (defaultDialect) Grammar() syntax.Grammar { return syntax.Standard }

func (defaultDialect) CheckSelector(source string, tree *syntax.Node) *Error {
	return syntax.Checker{Source: source}.Expect(tree, syntax.TypeBoolean, "a selector")
}

func (defaultDialect) CheckExpression(source string, tree *syntax.Node) *Error {
	return syntax.Checker{Source: source}.Expect(tree, syntax.TypeAny, "")
}

func (defaultDialect) NewCompiler(names *program.Numbering, source string) program.Compiler {
	return &compiler{Numbering: names, convertStrings: syntax.ConvertsStrings(source)}
}

func (defaultDialect) MayDoubt(root program.Condition) bool               { return mayDoubt(root) }
func (defaultDialect) Misreading(string, *syntax.Node) (why, hint string) { return "", "" }
func (defaultDialect) NeedsNumbers(*syntax.Node) bool                     { return true }
func (defaultDialect) Reads(v Value) Value                                { return v }

func (defaultDialect) WhyUndecided(all value.Traits, sides []Value) string {
	var a, b Value
	if len(sides) > 1 {
		a, b = sides[0].AsText().AsNumber(), sides[1].AsText().AsNumber()
	}
	switch bothNumbers := a.Kind().IsNumber() && b.Kind().IsNumber(); {
	case all&value.Symbolic != 0:
		return "the schema does not say which symbol of the enum that stands for, so compare with the value itself"
	case bothNumbers && (value.MayBeInAnotherUnit(a, b) || value.MayBeInAnotherUnit(b, a)):
		return "a time is in milliseconds, and that number seems to be in another unit"
	case bothNumbers && a.Double() == b.Double():
		return "numbers so large may be equal only by rounding"
	case (all|a.Traits()|b.Traits())&(value.FromPayload|value.Instant) != 0:
		return "that cannot be compared as asked"
	}
	return "a function gives no answer here"
}

func (defaultDialect) WhyNotConverted(v Value) string {
	if v.Kind() == value.KindString {
		return "a declared string is never converted"
	}
	return ""
}

func (defaultDialect) Surprise(a, b Value, ordering bool) string {
	class := a.Class()
	if ordering && class == b.Class() && (class == value.ClassBoolean || class == value.ClassString && a.AsNumber().Kind().IsString() && b.AsNumber().Kind().IsString()) {
		return "only numbers have an order"
	}
	return ""
}
