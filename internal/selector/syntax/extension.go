package syntax

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

// BuiltInParsers each take one path. Whoever supplies a selector's values implements them.
var BuiltInParsers = []string{"json", "cbor", "msgpack", "xml", "csv"}

// RegisteredParsers holds each selector.Parser by its name in lower case.
var RegisteredParsers sync.Map

func isRegistered(name string) bool {
	_, found := RegisteredParsers.Load(name)
	return found
}

const extensionUsage = "for example: EXTENSION('json', 'engine.temp'), or EXTENSION(format, 'engine.temp') if a property names the parser"

// SlashInXML is the message for a path such as 'a/b', which an earlier release accepted.
const SlashInXML = "a path in XML has dots"

var wellFormedPath = func() *regexp.Regexp {
	const name, bracket = `[^.[]+`, `(\[\d{1,9}]|\["[^"]*"])`
	return regexp.MustCompile(`^(` + name + `|` + bracket + `)(\.` + name + `|` + bracket + `)*$`)
}()

// extension parses the arguments of EXTENSION. The whole call is one name to the rest of the program.
func (p *Parser) extension(start int) *Node {
	p.Advance()
	input := &Input{Kind: ExtensionInput}
	first := p.Nested((*Parser).Primary)
	spelt := []string{first.Value.Text()}
	switch {
	case first.Kind == NodeLiteral && first.Value.Kind() == value.KindString:
		input.Parser = strings.ToLower(first.Value.Text())
		spelt[0] = chars.SpellString(input.Parser)
		if !slices.Contains(BuiltInParsers, input.Parser) && !isRegistered(input.Parser) {
			p.Refuse(first.Span, "unknown parser "+chars.Quote(first.Value.Text()), "the parsers are "+strings.Join(BuiltInParsers, ", ")+", and those that a Go program registers")
		}
	case first.Kind == NodeName && first.Input == nil:
		input.Property = first.Value.Text()
	case first.Kind == NodeName && first.Input.Kind == NamedInput:
		input.Property = first.Input.Property
	default:
		p.Refuse(first.Span, "EXTENSION needs a parser's name", extensionUsage)
	}
	for p.Accept(TokenComma) {
		argument, _ := p.stringLiteral("in EXTENSION, which takes strings", extensionUsage)
		input.Arguments, spelt = append(input.Arguments, argument), append(spelt, chars.SpellString(argument))
	}
	p.Expect(TokenClose, "in EXTENSION", extensionUsage)
	isBuiltIn := slices.Contains(BuiltInParsers, input.Parser) && !isRegistered(input.Parser)
	if isBuiltIn && (len(input.Arguments) != 1 || !wellFormedPath.MatchString(input.Arguments[0])) {
		p.Refuse(Span{start, p.lastEnd}, "the parser "+input.Parser+" takes one path", `a path looks like 'engine.temp', 'items[0].sku', 'items.0.sku' or 'tags["a.b"]'`)
	}
	if input.Parser == "xml" && len(input.Arguments) == 1 && strings.Contains(input.Arguments[0], "/") {
		p.Refuse(Span{start, p.lastEnd}, SlashInXML, "for <order><sum><net>, write 'sum.net'")
	}
	input.Name = "EXTENSION(" + strings.Join(spelt, ", ") + ")"
	return p.input(start, input)
}
