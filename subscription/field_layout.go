package subscription

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pulsar-filter/pulsar-filter/internal/payload"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// fieldLayout says what a set of rules may read of a payload. One plan serves every format.
type fieldLayout struct {
	fields     []boundField
	fieldAt    map[int]int // by slot
	extensions []boundExtension
	paths      []string

	planOnce sync.Once // most topics never need it
	plan     *payload.Plan
	readers  sync.Map // a *payload.Reader by its *payload.Format
	bound    atomic.Int32
}

// boundField is a name that is looked up in the payload if its property is absent.
type boundField struct {
	slot, property, path int
	isJMS                bool // the specification allows the name, so on a JMS message it is only a property
}

type boundExtension struct {
	slot, path int // path is -1 if the arguments are not one path
	parser     parser
	property   int // the one that names the parser, or -1
	arguments  []string
}

// parser is built in, or registered, or with neither unknown.
type parser struct {
	format     *payload.Format
	registered selector.Parser
}

// parserNamed prefers a program's own, so that a new built-in parser changes no verdict.
func parserNamed(name string) parser {
	if registered := selector.RegisteredParser(name); registered != nil {
		return parser{registered: registered}
	}
	format, _ := payload.Named(name)
	return parser{format: format}
}

func (l *fieldLayout) addField(use *slotUse, property int) {
	name := strings.TrimSuffix(use.input.Name, payload.EveryItem)
	l.fieldAt[use.slot] = len(l.fields)
	l.fields = append(l.fields, boundField{use.slot, property, len(l.paths), !strings.ContainsAny(name, ".[`")})
	l.addPath(use.input.Path, use.input.AsList)
}

func (l *fieldLayout) addPath(path string, asList bool) {
	if asList {
		path += payload.EveryItem
	}
	l.paths = append(l.paths, path)
}

func (l *fieldLayout) addExtension(use *slotUse, number func(property string) int) {
	e := boundExtension{slot: use.slot, path: -1, property: -1, arguments: use.input.Arguments}
	if use.input.Parser == "" {
		e.property = number(use.input.Property)
	} else {
		e.parser = parserNamed(use.input.Parser)
	}
	if len(e.arguments) == 1 && payload.CheckPath(e.arguments[0]) == nil {
		e.path = len(l.paths)
		l.addPath(e.arguments[0], use.input.AsList)
	}
	l.extensions = append(l.extensions, e)
}

// maxReaders lets go of schemas that their supplier has forgotten.
const maxReaders = 256

func (l *fieldLayout) readerOf(format *payload.Format) *payload.Reader {
	found, _ := l.readers.Load(format)
	if reader, ok := found.(*payload.Reader); ok {
		return reader
	}
	if l.bound.Add(1)%maxReaders == 0 {
		l.readers.Clear()
	}
	l.planOnce.Do(func() { l.plan = payload.NewPlan(l.paths) })
	reader := format.Bind(l.plan)
	l.readers.Store(format, reader)
	return reader
}
