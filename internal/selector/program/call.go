package program

import (
	"github.com/pulsar-filter/pulsar-filter/internal/selector/pattern"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// implementation takes operands of any dialect. Where Starlight's would throw, it gives an unavailable value.
type implementation func(c *Call, values []value.Value, slots []int) value.Value

// Implementations has one for each of [syntax.Functions].
var Implementations = map[string]implementation{
	"REGEX":       (*Call).regexMatch,
	"REPLACE":     (*Call).replace,
	"SPLIT":       (*Call).split,
	"INLIST":      (*Call).inList,
	"MAKELIST":    (*Call).makeList,
	syntax.Xquery: func(*Call, []value.Value, []int) value.Value { return value.Bool(false) },

	"LOWER":  scalar(lower),
	"UPPER":  scalar(upper),
	"LENGTH": scalar(length),
	"ABS":    scalar(absolute),
	"FLOOR":  scalar(floor),
	"HASH":   scalar(hash),
}

// Call applies a function to its arguments.
type Call struct {
	Apply     implementation
	Arguments []Operand
	Regex     *pattern.Regex // nil if it must be compiled for each message
}

// NewCall compiles a call, and builds a list of literals only once.
func NewCall(n *syntax.Node, arguments []Operand) Operand {
	c := &Call{Implementations[n.Value.Text()], arguments, n.Regex}
	for _, argument := range arguments {
		if _, isLiteral := argument.(*Literal); !isLiteral {
			return c
		}
	}
	if n.Value.Text() == "MAKELIST" { // the others can give far more than their text's worth
		return &Literal{c.Value(nil, nil)}
	}
	return c
}

// Value implements [Operand].
func (c *Call) Value(values []value.Value, slots []int) value.Value { return c.Apply(c, values, slots) }

// regexOf returns nil for an expression that cannot be used.
func (c *Call) regexOf(expression value.Value) *pattern.Regex {
	if c.Regex != nil {
		return c.Regex
	}
	r, _ := pattern.CompileRegex(expression.JavaString(), pattern.SmallRegexSize)
	return r
}

func (c *Call) regexMatch(values []value.Value, slots []int) value.Value {
	var given [2]value.Value
	for i := range given {
		switch given[i] = c.Arguments[i].Value(values, slots); given[i].Kind() {
		case value.KindNull:
			return value.Bool(false)
		case value.KindUnavailable, value.KindObject:
			return value.Unavailable()
		}
		// A field's fraction or time has lost the spelling that the expression may be about.
		if v := given[i]; v.Has(value.FromPayload) && (v.Kind() == value.KindList || v.Kind() == value.KindDouble || v.Has(value.Instant)) {
			return value.Unavailable()
		}
	}
	r, text := c.regexOf(given[0]), given[1].JavaString()
	if r == nil || !r.AgreesWithJavaOn(text) {
		return value.Unavailable()
	}
	return value.Bool(r.MatchString(text))
}

// textAndRegex gives no regex unless the first two arguments are strings that can be used.
func (c *Call) textAndRegex(values []value.Value, slots []int) (string, *pattern.Regex) {
	text, expression := c.Arguments[0].Value(values, slots), c.Arguments[1].Value(values, slots)
	if !text.Kind().IsString() || !expression.Kind().IsString() {
		return "", nil
	}
	if r := c.regexOf(expression); r != nil && r.AgreesWithJavaOn(text.Text()) {
		return text.Text(), r
	}
	return "", nil
}

func (c *Call) replace(values []value.Value, slots []int) value.Value {
	text, r := c.textAndRegex(values, slots)
	switch replacement := c.Arguments[2].Value(values, slots); {
	case r == nil:
	case replacement.Kind().IsString():
		return r.ReplaceAll(text, replacement.Text())
	case replacement.Kind() == value.KindNull && !r.MatchString(text):
		return value.String(text)
	}
	return value.Unavailable()
}

func (c *Call) split(values []value.Value, slots []int) value.Value {
	text, r := c.textAndRegex(values, slots)
	limit := value.Int(0)
	if len(c.Arguments) > 2 {
		limit = c.Arguments[2].Value(values, slots)
	}
	if r == nil || limit.Class() != value.ClassInt {
		return value.Unavailable()
	}
	return r.Split(text, int(limit.Integer()))
}

// inList converts nothing: the int 1 is not in a list of the long 1.
func (c *Call) inList(values []value.Value, slots []int) value.Value {
	list, sought := c.Arguments[0].Value(values, slots), c.Arguments[1].Value(values, slots).Canonical()
	if list.Kind() != value.KindList || sought.Kind() == value.KindUnavailable {
		return value.Unavailable()
	}
	for member := range list.Members {
		if member.Kind() == value.KindNull {
			return value.Unavailable()
		}
		if member == sought {
			return value.Bool(true)
		}
	}
	return value.Bool(false)
}

func (c *Call) makeList(values []value.Value, slots []int) value.Value {
	var members []byte
	for _, argument := range c.Arguments {
		v := argument.Value(values, slots)
		if v.Kind() == value.KindUnavailable || len(members) > value.MaxBuilt {
			return value.Unavailable()
		}
		members = value.AppendMember(members, v)
	}
	return value.ListOf(members)
}
