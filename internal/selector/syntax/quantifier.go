package syntax

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

const (
	maxItemNames    = 256 // in one ANY or ALL; each level of nesting doubles them
	maxArrayName    = 256
	quantifierUsage = "for example: ANY(items, sku = 'A' AND qty > 1)"
)

// ItemName is a name within ANY or ALL, as a field of the items and as it would be read outside.
type ItemName struct {
	Inner, Outer *Node
	NullTested   bool
}

// quantifier parses the arguments of ANY or ALL, and makes each name in the condition a path through the array.
func (p *Parser) quantifier(callee *Node) *Node {
	p.Advance()
	array := p.Nested((*Parser).Primary)
	p.Expect(TokenComma, "after the array", quantifierUsage)
	body := p.Nested((*Parser).disjunction)
	p.Expect(TokenClose, "in "+callee.Value.Text(), quantifierUsage)
	n := p.NewNode(NodeQuantifier, callee.Start, array, body)
	n.Value = callee.Value
	if array.Kind != NodeName || !array.Source().hasPath() || len(array.Value.Text()) > maxArrayName {
		p.Refuse(array.Span, callee.Value.Text()+" needs the name of an array", quantifierUsage)
	}
	if p.err != nil {
		return n
	}
	scope := itemScope{array: array.Source(), places: map[string]int{}}
	if scope.enter(body, false); len(scope.names) > maxItemNames {
		p.Refuse(n.Span, fmt.Sprintf("%s reads more than %d names", callee.Value.Text(), maxItemNames), "nest it less deeply, or split it")
	}
	n.Details = &Details{ItemNames: scope.names}
	array.wantList()
	return n
}

// Source describes a name, plain or not.
func (n *Node) Source() *Input { return cmp.Or(n.Input, PlainInput(n.Value.Text())) }

func (input *Input) hasPath() bool {
	return input.Kind == NamedInput || input.Kind == ExtensionInput && len(input.Arguments) == 1
}

// within gives the path to a field of the input's items.
func (input *Input) within(field *Input) *Input {
	inner := *input
	inner.AsList = field.AsList
	path := field.Path
	if !strings.HasPrefix(path, "[") {
		path = "." + path
	}
	if input.Kind == NamedInput {
		inner.Name, inner.Property, inner.Path = input.Name+"."+field.Name, input.Property+"."+field.Property, input.Path+path
		return &inner
	}
	inner.Arguments = []string{input.Arguments[0] + path}
	inner.Name = strings.TrimSuffix(input.Name, chars.SpellString(input.Arguments[0])+")") + chars.SpellString(inner.Arguments[0]) + ")"
	if inner.AsList {
		inner.Name += ListSuffix
	}
	return &inner
}

type itemScope struct {
	array  *Input
	names  []ItemName
	places map[string]int // in names, by the name outside
}

func (s *itemScope) enter(n *Node, nullTested bool) {
	for _, operand := range n.Operands {
		s.enter(operand, n.Kind == NodeIsNull)
	}
	for _, nested := range n.ItemNames {
		s.enter(nested.Inner, false)
		s.enter(nested.Outer, false)
	}
	if n.Kind != NodeName || n.Source().Kind != NamedInput || strings.HasPrefix(n.Value.Text(), "$.") {
		return
	}
	outer := *n
	n.Input = s.array.within(outer.Source())
	n.Value = value.String(n.Input.Name)
	at, known := s.places[outer.Value.Text()]
	if !known {
		at, s.places[outer.Value.Text()] = len(s.names), len(s.names)
		s.names = append(s.names, ItemName{Inner: new(*n), Outer: &outer})
		outer.IsFallback = true
	}
	s.names[at].NullTested = s.names[at].NullTested || nullTested
}
