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

	"github.com/pulsar-filter/pulsar-filter/internal/selector/program"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// MaxLength is the most bytes that a selector may have.
const MaxLength = syntax.MaxLength

// Error says why a selector does not compile, and where. It has a Line and a Column, both from 1,
// a Message and a Hint. Its Report method draws the text around the fault, with a caret.
type Error = syntax.Error

// Result is the value of a condition.
type Result = value.Result

// Only True selects a message, and only False and Unknown rule it out.
const (
	False     = value.False
	True      = value.True
	Unknown   = value.Unknown   // SQL's third value
	Undecided = value.Undecided // depends on a value that is [Unavailable] or cannot be compared, or on a function that gives no answer
)

// Selector is a compiled selector.
type Selector struct {
	holder
	dialect Dialect
}

type holder = program.Holder

func (s *Selector) compiled() *program.Program { return program.Of(&s.holder) }

// Compile parses and checks a selector in the [Default] dialect. One that holds only
// white space and comments selects everything. The error, if any, is an [*Error].
func Compile(source string) (*Selector, error) { return Default.Compile(source) }

// Compile parses and checks a selector. The error, if any, is an [*Error].
func (d Dialect) Compile(source string) (*Selector, error) {
	tree, err := program.CheckedTree(dialectRules[d], source)
	if err != nil {
		return nil, err
	}
	s := &Selector{dialect: d}
	s.compiled().Compile(dialectRules[d], source, tree)
	return s, nil
}

// String returns the text that was compiled.
func (s *Selector) String() string { return s.compiled().Source }

// Dialect returns the dialect that the text was read in.
func (s *Selector) Dialect() Dialect { return s.dialect }

// Names returns the identifiers that the selector reads, each once. Macros, and calls of EXTENSION and of models, count too: see [Selector.Inputs].
func (s *Selector) Names() []string { return slices.Clone(s.compiled().Names) }

// SelectsAll reports whether the selector is empty or plain TRUE.
func (s *Selector) SelectsAll() bool { return s.compiled().Root == program.Constant(True) }

// Eval evaluates the selector. It needs one value for each of [Selector.Names],
// in that order. It puts an array's items in the array's place meanwhile.
func (s *Selector) Eval(values []Value) Result {
	return s.compiled().Root.Test(values, s.compiled().Slots)
}
