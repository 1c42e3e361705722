// Package selector compiles JMS message selectors and evaluates them. Compile
// once: a [Selector] never changes, so goroutines may share it. Evaluating does
// not allocate, unless it builds a string or a list, and takes time linear in the
// values that each clause reads.
//
// Logic has three values. Comparing a missing property gives unknown, and only
// true selects: a message with no region passes neither "region = 'eu'" nor
// "NOT (region = 'eu')". A fourth result, [Undecided], says that the answer
// depends on a value that the caller could not supply.
package selector

import (
	"slices"
	"sync/atomic"
)

// Result is the value of a condition.
type Result uint8

// Only True selects a message, and only False and Unknown rule it out.
const (
	False Result = iota
	True
	Unknown   // SQL's third value
	Undecided // depends on a value that is [Unavailable] or cannot be compared, or on a function that gives no answer
)

func (r Result) String() string {
	return [...]string{"false", "true", "unknown", "undecided"}[r]
}

// MarshalText returns the result's name.
func (r Result) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

func resultOf(holds bool) Result {
	if holds {
		return True
	}
	return False
}

func (r Result) not() Result {
	if r <= True {
		return r ^ 1
	}
	return r
}

func (r Result) notIf(negated bool) Result {
	if negated {
		return r.not()
	}
	return r
}

// Selector is a compiled selector.
type Selector struct {
	source    string
	dialect   Dialect
	root      condition
	cost      cost
	names     []string
	inputs    map[string]*Input // of the names that are no plain words
	fallbacks []bool            // by name, if some are; see Input.Fallback
	slots     []int             // 0, 1, 2...: the layout that Eval reads

	outline atomic.Pointer[outline] // nil until something is explained
}

// Compile parses and checks a selector in the [Default] dialect. One that holds only
// white space and comments selects everything. The error, if any, is an [*Error].
func Compile(source string) (*Selector, error) { return Default.Compile(source) }

// Compile parses and checks a selector. The error, if any, is an [*Error].
func (d Dialect) Compile(source string) (*Selector, error) {
	tree, err := d.checkedTree(source)
	if err != nil {
		return nil, err
	}
	return d.compileTree(source, tree), nil
}

func (d Dialect) compileTree(source string, tree *node) *Selector {
	s := &Selector{source: source, dialect: d, root: constant(True)}
	if tree == nil {
		return s
	}
	c := newCompiler(d, source)
	s.root, s.cost = c.root(tree), tree.cost()
	s.names, s.inputs, s.fallbacks = c.names, c.inputs, c.fallbacks
	s.slots = make([]int, len(s.names))
	for i := range s.slots {
		s.slots[i] = i
	}
	return s
}

// String returns the text that was compiled.
func (s *Selector) String() string { return s.source }

// Dialect returns the dialect that the text was read in.
func (s *Selector) Dialect() Dialect { return s.dialect }

// Names returns the identifiers that the selector reads, each once. Macros, and calls of EXTENSION and of models, count too: see [Selector.Inputs].
func (s *Selector) Names() []string { return slices.Clone(s.names) }

// SelectsAll reports whether the selector is empty or plain TRUE.
func (s *Selector) SelectsAll() bool { return s.root == constant(True) }

// Eval evaluates the selector. It needs one value for each of [Selector.Names],
// in that order. It puts an array's items in the array's place meanwhile.
func (s *Selector) Eval(values []Value) Result {
	return s.root.test(values, s.slots)
}
