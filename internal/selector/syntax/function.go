package syntax

import (
	"errors"
	"fmt"
	"math"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// Function is a function's signature.
type Function struct {
	least, most int // arguments
	usage       string
	result      StaticType
	RegexAt     int        // which argument is a regular expression, or -1
	argument    StaticType // what each must be
	IsScalar    bool       // it is of one value, and only the default dialect has it
}

func scalarFunction(usage string, argument, result StaticType) *Function {
	return &Function{least: 1, most: 1, usage: usage, argument: argument, result: result, RegexAt: -1, IsScalar: true}
}

// Xquery is a keyword that is always false. The blank keeps it from being called as a function.
const Xquery = "XQUERY "

// Functions has the signatures by name, in capitals.
var Functions = map[string]*Function{
	"REGEX":    {2, 2, "REGEX('^A[0-9]+', sku)", TypeBoolean, 0, TypeAny, false},
	"REPLACE":  {3, 3, "REPLACE(sku, '-+', '_')", TypeString, 1, TypeAny, false},
	"SPLIT":    {2, 3, "SPLIT(tags, ',')", TypeList, 1, TypeAny, false},
	"INLIST":   {2, 2, "INLIST(SPLIT(tags, ','), 'new')", TypeBoolean, -1, TypeAny, false},
	"MAKELIST": {1, math.MaxInt, "MAKELIST(1, 2, 3)", TypeList, -1, TypeAny, false},
	Xquery:     {0, 0, "", TypeBoolean, -1, TypeAny, false},

	"LOWER":  scalarFunction("LOWER(email)", TypeString, TypeString),
	"UPPER":  scalarFunction("UPPER(region)", TypeString, TypeString),
	"LENGTH": scalarFunction("LENGTH(items)", TypeAny, TypeNumber),
	"ABS":    scalarFunction("ABS(delta)", TypeNumber, TypeNumber),
	"FLOOR":  scalarFunction("FLOOR(kg)", TypeNumber, TypeNumber),
	"HASH":   scalarFunction("HASH({key})", TypeAny, TypeNumber),
}

// Call parses the arguments that follow a name. f is nil if the name is no function's.
func (p *Parser) Call(callee *Node, f *Function, argument func(*Parser) *Node) *Node {
	if f == nil {
		p.Refuse(callee.Span, "unknown function "+chars.Quote(p.Text(callee.Span)), p.grammar.Hints().Functions)
		return callee
	}
	var arguments []*Node
	for p.Advance(); len(arguments) == 0 || p.Accept(TokenComma); {
		arguments = append(arguments, p.Nested(argument))
	}
	p.Expect(TokenClose, "in a call", p.grammar.Hints().Arguments+f.usage)
	n := p.NewNode(NodeCall, callee.Start, arguments...)
	n.Value = callee.Value
	if len(arguments) < f.least || len(arguments) > f.most {
		p.Refuse(n.Span, fmt.Sprintf("%s cannot take %d arguments", callee.Value.Text(), len(arguments)), "for example: "+f.usage)
	} else if f.RegexAt >= 0 && arguments[f.RegexAt].Kind == NodeLiteral && arguments[f.RegexAt].Value.Kind() == value.KindString {
		n.Details = &Details{Regex: p.regex(arguments[f.RegexAt])}
	}
	return n
}

func (p *Parser) regex(literal *Node) *pattern.Regex {
	r, err := pattern.CompileRegex(literal.Value.Text(), min(pattern.SmallRegexSize+len(p.source), pattern.MaxRegexSize)-p.regexSize)
	if err != nil {
		hint := "it is matched in linear time, so it can have no lookaround, back-reference, possessive quantifier or nested class"
		if errors.Is(err, pattern.ErrRegexSize) {
			hint = "a count such as {100} repeats what it follows: lower it, or write * or +"
		}
		p.Refuse(literal.Span, "regular expression "+err.Error(), hint)
		return nil
	}
	p.regexSize += r.Size
	return r
}
