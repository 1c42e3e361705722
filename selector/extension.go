package selector

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/syntax"
)

// Parser gives the value of EXTENSION(name, arguments...) for one payload, or NULL for what is absent.
// An error leaves the message undecided. Goroutines call it at once. It must not change or keep its arguments.
type Parser func(payload []byte, arguments []string) (Value, error)

// reservedParsers must never grow: a program may have registered any other name.
var reservedParsers = []string{"json", "cbor", "msgpack", "xml", "csv"}

// RegisterParser adds a parser for EXTENSION, whose name counts in any case. Call it before compiling,
// in every program that reads the selector. It panics if the parser is nil, or the name is empty,
// registered already, or one of json, cbor, msgpack, xml and csv. A registered parser wins over any
// built-in one that a later release adds under its name.
func RegisterParser(name string, parser Parser) {
	name = strings.ToLower(name)
	if name == "" || parser == nil || slices.Contains(reservedParsers, name) {
		panic(fmt.Sprintf("selector: cannot register the parser %q", name))
	}
	if _, taken := syntax.RegisteredParsers.LoadOrStore(name, parser); taken {
		panic(fmt.Sprintf("selector: the parser %q is registered twice", name))
	}
}

// RegisteredParser returns what [RegisterParser] was given under a name, or nil.
func RegisteredParser(name string) Parser {
	found, _ := syntax.RegisteredParsers.Load(strings.ToLower(name))
	parser, _ := found.(Parser)
	return parser
}
