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
	prepared sync.Map // a *payload.Reader by its *payload.Format, and misspellings by their *Schema
	bound    atomic.Int32
}

// boundField is a name that is looked up in the payload if its property is absent.
type boundField struct {
	slot, property, path int
	isPlain, isFallback  bool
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
	l.fieldAt[use.slot] = len(l.fields)
	l.fields = append(l.fields, boundField{use.slot, property, len(l.paths), isPlain(&use.input), use.input.Fallback})
	l.addPath(use.input.Path, use.input.AsList)
}

func (l *fieldLayout) pathOf(f *boundField) string {
	return strings.TrimSuffix(l.paths[f.path], payload.EveryItem)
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

// maxPrepared lets go of schemas that their supplier has forgotten.
const maxPrepared = 512

func remember[T any](l *fieldLayout, key any, prepare func() T) T {
	found, _ := l.prepared.Load(key)
	if value, ok := found.(T); ok {
		return value
	}
	if l.bound.Add(1)%maxPrepared == 0 {
		l.prepared.Clear()
	}
	value := prepare()
	l.prepared.Store(key, value)
	return value
}

func (l *fieldLayout) readerOf(format *payload.Format) *payload.Reader {
	return remember(l, format, func() *payload.Reader {
		l.planOnce.Do(func() { l.plan = payload.NewPlan(l.paths) })
		return format.Bind(l.plan)
	})
}
