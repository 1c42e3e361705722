package selector

import (
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Expression is a compiled expression of any type but a list, such as temp * 1.8 + 32,
// engine.temp, 'a' or temp > 85. It never changes, so goroutines may share it.
type Expression struct {
	source  string
	root    program.Operand
	present *Selector
}

// CompileExpression parses and checks an expression. The error, if any, is an [*Error].
func (d Dialect) CompileExpression(source string) (*Expression, error) {
	tree, fault := d.checkedExpression(source)
	if fault != nil {
		return nil, fault
	}
	body := strings.TrimPrefix(source, syntax.ConvertPrefix)
	present, err := d.Compile(source[:len(source)-len(body)] + "(" + body + ") IS NOT NULL")
	if err != nil {
		return nil, err
	}
	c := dialectRules[d].NewCompiler(program.NewNumbering(present.compiled().Names), source)
	return &Expression{source, c.Operand(tree), present}, nil
}

func (d Dialect) checkedExpression(source string) (*syntax.Node, *Error) {
	tree, err := syntax.Parse(dialectRules[d].Grammar(), source)
	switch {
	case err != nil:
		return nil, err
	case tree == nil:
		return nil, syntax.NewError(source, syntax.Span{}, "the expression is empty", "write a name, a number, a 'string' or a calculation")
	case tree.StaticType() == syntax.TypeList:
		return nil, syntax.NewError(source, tree.Span, "a list is no value", "search it: INLIST(SPLIT(tags, ','), 'new')")
	}
	return tree, dialectRules[d].CheckExpression(source, tree)
}

// String returns the text that was compiled.
func (e *Expression) String() string { return e.source }

// Present returns the selector "(expression) IS NOT NULL". Its names and inputs are the expression's.
func (e *Expression) Present() *Selector { return e.present }

// Eval needs one value for each of the names of [Expression.Present], in that order. A condition
// gives a boolean, or NULL if it is unknown. What cannot be decided is [Unavailable].
func (e *Expression) Eval(values []Value) Value {
	v := e.root.Value(values, e.present.compiled().Slots)
	if v.Kind() == value.KindUnavailable && slices.ContainsFunc(values, func(v Value) bool { return v.Has(value.Repeated | value.Symbolic | value.Spread) }) {
		singles := make([]Value, len(values))
		for i := range values {
			if !values[i].IsAbsent() {
				singles[i] = values[i].Single()
			}
		}
		v = e.root.Value(singles, e.present.compiled().Slots)
	}
	if v.IsAbsent() {
		return Value{}
	}
	if v = v.Single(); v.Kind() == value.KindString && v.Has(value.FromPayload) { // so that it goes on being a number or a time where it is used as one
		return Text(v.Text())
	}
	return v.Plain()
}
