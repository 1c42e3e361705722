package payload

import (
	"bytes"
	"encoding/xml"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// What a character may be in XML.
const (
	plainText  = 1 << iota // text that needs no second look
	startsName             // the first of a name
	inName
	asked // of the library, for one past ASCII
)

var xmlASCII = func() (classes [256]uint8) {
	for c := range utf8.RuneSelf {
		if isXMLCharacter(rune(c)) && !strings.ContainsRune(`<&]"'`, rune(c)) {
			classes[c] = plainText
		}
		if letter := byte(c)|0x20-'a' < 26; letter || c == '_' || c == ':' {
			classes[c] |= startsName | inName
		} else if byte(c)-'0' <= 9 || c == '.' || c == '-' {
			classes[c] |= inName
		}
	}
	return classes
}()

// xmlLetters remembers which characters encoding/xml takes into a name. It takes none past 16 bits.
var xmlLetters [1 << 16]atomic.Uint32

func xmlLetter(r rune) uint32 {
	if int(r) >= len(xmlLetters) {
		return 0
	}
	class := xmlLetters[r].Load()
	if class == 0 {
		class = asked | libraryTakes(string(r), startsName) | libraryTakes("a"+string(r), inName)
		xmlLetters[r].Store(class)
	}
	return class
}

func libraryTakes(name string, class uint32) uint32 {
	if _, err := xml.NewDecoder(strings.NewReader("<" + name + ">")).RawToken(); err != nil {
		return 0
	}
	return class
}

func isXMLCharacter(r rune) bool {
	return r >= ' ' && r != 0xFFFE && r != 0xFFFF || r == '\t' || r == '\n' || r == '\r'
}

func skipXMLName(data []byte, start int) int {
	i, needs := start, uint32(startsName)
	for uint(i) < uint(len(data)) {
		class, size := uint32(xmlASCII[data[i]]), 1
		if data[i] >= utf8.RuneSelf {
			var r rune
			if r, size = utf8.DecodeRune(data[i:]); xmlLetter(r)&needs == 0 {
				return malformed
			}
		} else if class&needs == 0 {
			break
		}
		i, needs = i+size, inName
	}
	if i == start {
		return malformed
	}
	return i
}

// skipQualifiedName also finds where the name starts without its prefix.
func skipQualifiedName(data []byte, start int) (end, local int) {
	for end = start; uint(end) < uint(len(data)) && xmlASCII[data[end]]&inName != 0 && data[end] != ':'; {
		end++
	}
	if c := at(data, end); c != ':' && c < utf8.RuneSelf && xmlASCII[at(data, start)]&startsName != 0 {
		return end, start
	}
	if end = skipXMLName(data, start); end < 0 {
		return end, start
	}
	prefix, rest, found := bytes.Cut(data[start:end], []byte(":"))
	switch {
	case bytes.IndexByte(rest, ':') >= 0:
		return malformed, start
	case !found || len(prefix) == 0 || len(rest) == 0:
		return end, start
	}
	return end, end - len(rest)
}

// skipEndTag starts after its "</".
func skipEndTag(data []byte, i int, name string) int {
	if i = skipSpace(data, skipWord(data, i, name)); is(data, i, '>') {
		return i + 1
	}
	return malformed
}

// eachAttribute returns the offset of the tag's "/" or ">". visit gets each value as it is written, and may refuse it.
func eachAttribute(data []byte, i int, visit func(prefix, local string, raw []byte) bool) int {
	for {
		if i = skipSpace(data, i); is(data, i, '/') || is(data, i, '>') {
			return i
		}
		nameEnd, local := skipQualifiedName(data, i)
		equals := skipSpace(data, nameEnd)
		if !is(data, equals, '=') {
			return malformed
		}
		open := skipSpace(data, equals+1)
		quote := at(data, open)
		if quote != '"' && quote != '\'' {
			return malformed
		}
		end := skipXMLText(data, open+1, quote)
		if !is(data, end, quote) || !visit(view(data[i:max(i, local-1)]), view(data[local:nameEnd]), data[open+1:end]) {
			return malformed
		}
		i = end + 1
	}
}

// skipXMLText goes up to a "<", the stop or the payload's end. The stop is "<" too, or an attribute's quote.
func skipXMLText(data []byte, i int, stop byte) int {
	for uint(i) < uint(len(data)) {
		switch c := data[i]; {
		case xmlASCII[c]&plainText != 0:
			i++
		case c == '<' || c == stop:
			return i
		case c == '&':
			_, i = xmlReference(data, i+1)
		case c == ']' && stop == '<' && is(data, i+1, ']') && is(data, i+2, '>'):
			return malformed
		default:
			i = skipXMLCharacter(data, i)
		}
	}
	return i
}

func skipXMLCharacter(data []byte, i int) int {
	r, size := utf8.DecodeRune(data[i:])
	if !isXMLCharacter(r) || r == utf8.RuneError && size == 1 {
		return malformed
	}
	return i + size
}

var xmlEntities = [...]struct {
	name string
	r    rune
}{{"lt;", '<'}, {"gt;", '>'}, {"amp;", '&'}, {"apos;", '\''}, {"quot;", '"'}}

// xmlReference starts after its "&".
func xmlReference(data []byte, i int) (r rune, end int) {
	if !is(data, i, '#') {
		for _, entity := range xmlEntities {
			if end = skipWord(data, i, entity.name); end >= 0 {
				return entity.r, end
			}
		}
		return 0, malformed
	}
	base := rune(10)
	if i++; is(data, i, 'x') {
		base = 16
		i++
	}
	for ; r <= utf8.MaxRune; i++ {
		switch c := at(data, i); {
		case c-'0' <= 9:
			r = r*base + rune(c-'0')
		case base == 16 && c|0x20-'a' <= 5:
			r = r*base + rune(c|0x20-'a'+10)
		case c == ';' && isXMLCharacter(r):
			return r, i + 1
		default:
			return 0, malformed
		}
	}
	return 0, malformed
}

// appendXMLText takes text that has been checked. Every kind of line end becomes a line feed.
func (s *Scratch) appendXMLText(raw []byte, hasReferences bool) {
	from := 0
	for i := 0; i < len(raw); {
		r, end := '\n', i+1
		switch {
		case raw[i] == '&' && hasReferences:
			r, end = xmlReference(raw, i+1)
		case raw[i] != '\r':
			i++
			continue
		case is(raw, i+1, '\n'):
			end++
		}
		s.text = utf8.AppendRune(append(s.text, raw[from:i]...), r)
		i, from = end, end
	}
	s.text = append(s.text, raw[from:]...)
}

// skipPast returns the offset after the next occurrence of a mark.
func skipPast(data []byte, i int, mark string) int {
	if found := strings.Index(view(data[i:]), mark); found >= 0 {
		return i + found + len(mark)
	}
	return malformed
}

func skipCDATA(data []byte, i int) int {
	end := skipPast(data, i, "]]>")
	for i >= 0 && i < end {
		i = skipXMLCharacter(data, i)
	}
	return min(i, end)
}

// skipInstruction starts after its "<?". It returns the charset, if it is a declaration that names another than UTF-8.
func skipInstruction(data []byte, start int) (end int, charset string) {
	i := skipXMLName(data, start)
	if i < 0 {
		return i, ""
	}
	if end = skipPast(data, i, "?>"); end < 0 || view(data[start:i]) != "xml" {
		return end, ""
	}
	declaration := view(data[i : end-len("?>")])
	if version := declared(declaration, "version="); version != "" && version != "1.0" {
		return malformed, ""
	}
	if charset = declared(declaration, "encoding="); strings.EqualFold(charset, "utf-8") {
		return end, ""
	}
	return end, charset
}

// declared returns the first quoted value that follows a lead, or "".
func declared(declaration, lead string) string {
	for {
		_, rest, _ := strings.Cut(declaration, lead)
		if rest == "" {
			return ""
		}
		if declaration = rest[1:]; rest[0] == '"' || rest[0] == '\'' {
			if value, _, closed := strings.Cut(declaration, rest[:1]); closed {
				return value
			}
			return ""
		}
	}
}

// skipDeclaration starts after the "<!" of a comment or a DOCTYPE, in which others may nest.
func skipDeclaration(data []byte, i int) int {
	if is(data, i, '-') && is(data, i+1, '-') {
		if i = skipPast(data, i+len("--"), "--"); is(data, i, '>') {
			return i + 1
		}
		return malformed
	}
	if is(data, i, '-') || is(data, i, '[') {
		return malformed
	}
	i++
	for open := 1; uint(i) < uint(len(data)); {
		c := data[i]
		switch i++; {
		case c == '"' || c == '\'':
			i = skipPast(data, i, view(data[i-1:i]))
		case c == '<' && skipWord(data, i, "!--") >= 0:
			i = skipPast(data, i+len("!--"), "-->")
		case c == '<':
			open++
		case c == '>':
			if open--; open == 0 {
				return i
			}
		}
	}
	return malformed
}
