package pattern

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
)

// regexTraits names what Java's engine and Go's read differently in some texts.
type regexTraits struct {
	asciiOnly  bool // (?i) folds only ASCII in Java, and its \b knows every letter
	endAnchor  bool // Java's $ also matches before a last line end
	multiline  bool // Java knows more line ends
	assertions bool
}

// regexTranslator rewrites Java's syntax in Go's. It refuses what Go would take in another sense.
type regexTranslator struct {
	regexTraits
	rest        string
	out         strings.Builder
	inClass     bool
	ignoresCase bool
	dotAll      []bool // for each open group
	err         error
}

func translateRegex(java string) (string, regexTraits, error) {
	t := regexTranslator{rest: java, dotAll: []bool{false}}
	for t.rest != "" && t.err == nil {
		switch c := t.take(1); {
		case c == `\`:
			t.escape()
		case t.inClass:
			t.classMember(c)
		default:
			t.plain(c)
		}
	}
	// Go would fold such letters, where Java does not, and takes long over a wide range of them.
	if t.ignoresCase && (!chars.IsASCII(java) || slices.ContainsFunc([]string{`\u`, `\x{`, `\p`, `\P`}, func(escape string) bool { return strings.Contains(java, escape) })) {
		t.refuse(`(?i) and \p, \u or non-ASCII`)
	}
	return t.out.String(), t.regexTraits, t.err
}

func (t *regexTranslator) take(bytes int) string {
	taken := t.rest[:min(bytes, len(t.rest))]
	t.rest = t.rest[len(taken):]
	return taken
}

// takeOneOf passes the next character on, if it is in the set.
func (t *regexTranslator) takeOneOf(set string) {
	t.out.WriteString(t.take(chars.SkipOneOf(t.rest, 0, set)))
}

func (t *regexTranslator) refuse(what string) {
	t.err = fmt.Errorf("cannot be used: it has %s", chars.Printable(chars.KeepStart(what)))
}

func (t *regexTranslator) classMember(c string) {
	if c == "[" || c == "&" && strings.HasPrefix(t.rest, "&") {
		t.refuse("a class within a class")
	}
	t.inClass = c != "]"
	t.out.WriteString(c)
}

func (t *regexTranslator) plain(c string) {
	innermost := len(t.dotAll) - 1
	if c == "." && !t.dotAll[innermost] {
		c = "[^" + lineEnds + "]"
	}
	t.out.WriteString(c)
	switch c {
	case "[":
		t.inClass = true
		t.takeOneOf("^")
		t.takeOneOf("]")
	case "{":
		bounds, _, closed := strings.Cut(t.rest, "}")
		low, high, _ := strings.Cut(bounds, ",")
		if !closed || !isPlainCount(low) || high != "" && !isPlainCount(high) {
			t.refuse("a { that starts no count")
		}
	case "^", "$":
		t.assertions, t.endAnchor = true, t.endAnchor || c == "$"
	case "(":
		t.group()
	case ")":
		t.dotAll = t.dotAll[:max(1, innermost)]
	}
}

func isPlainCount(text string) bool {
	return text != "" && chars.SkipWhile(text, 0, chars.IsDigit) == len(text) && (text[0] != '0' || text == "0")
}

func (t *regexTranslator) group() {
	dotAll := t.dotAll[len(t.dotAll)-1]
	if strings.HasPrefix(t.rest, "?") && !strings.HasPrefix(t.rest, "?<") {
		flags := t.take(chars.SkipWhile(t.rest, 1, func(c byte) bool { return strings.IndexByte("ims-", c) >= 0 }))
		t.out.WriteString(flags)
		on, off, _ := strings.Cut(flags, "-")
		dotAll = (dotAll || strings.Contains(on, "s")) && !strings.Contains(off, "s")
		t.ignoresCase, t.multiline = t.ignoresCase || strings.Contains(on, "i"), t.multiline || strings.Contains(on, "m")
		t.asciiOnly = t.asciiOnly || t.ignoresCase
		switch end := t.take(1); end {
		case ")": // the flags hold for the rest of the enclosing group
			t.dotAll = t.dotAll[:len(t.dotAll)-1]
			fallthrough
		case ":":
			t.out.WriteString(end)
		default:
			t.refuse("(" + flags + end)
		}
	}
	t.dotAll = append(t.dotAll, dotAll)
}

// javaClasses holds the members of the classes that Go lacks or fills otherwise.
var javaClasses = map[string]string{
	"s": "[:space:]", "S": "[:^space:]",
	"p{Lower}": "[:lower:]", "p{Upper}": "[:upper:]", "p{ASCII}": "[:ascii:]", "p{Alpha}": "[:alpha:]", "p{Digit}": "[:digit:]",
	"p{Alnum}": "[:alnum:]", "p{Punct}": "[:punct:]", "p{Graph}": "[:graph:]", "p{Print}": "[:print:]", "p{Blank}": "[:blank:]",
	"p{Cntrl}": "[:cntrl:]", "p{XDigit}": "[:xdigit:]", "p{Space}": "[:space:]",
}

func (t *regexTranslator) escape() {
	_, size := utf8.DecodeRuneInString(t.rest)
	name := t.take(size)
	if strings.EqualFold(name, "p") {
		name += t.take(max(1, chars.SkipOneOf(t.rest, 0, "{")*(strings.IndexByte(t.rest, '}')+1)))
	}
	members, isClass := javaClasses[name]
	switch {
	case isClass && t.inClass:
		t.out.WriteString(members)
	case isClass:
		t.out.WriteString("[" + members + "]")
	case name == "u" && isCharacterCode(t.rest):
		t.out.WriteString(`\x{` + t.take(4) + "}")
	case name == "Q" && !t.inClass:
		var quoted string
		quoted, t.rest, _ = strings.Cut(t.rest, `\E`)
		t.out.WriteString(`\Q` + quoted + `\E`)
	case len(name) == 1 && strings.ContainsAny(name, "AzbB"):
		t.assertions, t.asciiOnly = true, t.asciiOnly || strings.EqualFold(name, "b")
		t.out.WriteString(`\` + name)
	case len(name) == 1 && (strings.ContainsAny(name, "dDwWtnrfax") || !unicode.In(rune(name[0]), unicode.L, unicode.N)),
		len(name) > 1 && name[0]|0x20 == 'p' && unicode.Categories[strings.Trim(name[1:], "{}")] != nil:
		t.out.WriteString(`\` + name)
	default:
		t.refuse(`\` + name)
	}
}

// isCharacterCode reports whether the text starts with four hex digits that are no half of a surrogate pair.
func isCharacterCode(text string) bool {
	return chars.SkipWhile(text, 0, chars.IsHexDigit) >= 4 && (text[0]|0x20 != 'd' || text[1] < '8')
}
