package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/value"
)

const (
	// MaxRegexSize bounds the instructions of all of a selector's regular expressions, and so the cost of each character.
	MaxRegexSize = 10_000
	// SmallRegexSize bounds one that comes from a message, and is compiled for it. A selector
	// may have that much and one more for each of its bytes, so that its length bounds its memory.
	SmallRegexSize = 500
	// maxSearched bounds the matches times the text's length: each search may read to the end before it settles.
	maxSearched = 1 << 24
)

// Regex is a Java regular expression, matched in linear time.
type Regex struct {
	*regexp.Regexp
	regexTraits
	Size         int
	matchesEmpty bool // somewhere, at least
}

// ErrRegexSize is the error for an expression past its allowance.
var ErrRegexSize = errors.New("is too large")

// CompileRegex refuses what Go would read otherwise than Java, and what has more than maxSize instructions.
func CompileRegex(java string, maxSize int) (*Regex, error) {
	// What parsing costs counts too, before it is spent: a Unicode class has hundreds of ranges.
	parsing := len(java)/10 + 20*(strings.Count(java, `\p`)+strings.Count(java, `\P`))
	if parsing > maxSize {
		return nil, ErrRegexSize
	}
	translated, traits, err := translateRegex(java)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("cannot be used: %s: %s", fault.Code, chars.Quote(fault.Expr))
	}
	if err != nil {
		return nil, err
	}
	r := &Regex{regexTraits: traits}
	if r.Size, r.matchesEmpty, err = measureRegex(tree); err != nil {
		return nil, err
	}
	if r.Size = max(r.Size, parsing); r.Size > maxSize {
		return nil, ErrRegexSize
	}
	if r.Regexp, err = regexp.Compile(translated); err != nil {
		return nil, err
	}
	return r, nil
}

func measureRegex(tree *syntax.Regexp) (size int, matchesEmpty bool, err error) {
	size = 1 + len(tree.Rune)/64
	all, some := true, false
	for _, sub := range tree.Sub {
		subSize, empty, err := measureRegex(sub)
		if err != nil {
			return 0, false, err
		}
		size, all, some = size+subSize, all && empty, some || empty
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune), false, nil
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return size, false, nil
	case syntax.OpAlternate:
		return size, some, nil
	case syntax.OpQuest:
		return size, true, nil
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		if all { // Java leaves such a loop at another point
			return 0, false, errors.New("repeats a part that can be empty")
		}
		return size * max(1, tree.Min, tree.Max), tree.Op != syntax.OpPlus && tree.Min == 0, nil
	}
	return size, all, nil
}

const lineEnds = "\n\r\u0085\u2028\u2029"

// AgreesWithJavaOn reports whether the text is free of what the two engines read differently.
func (r *Regex) AgreesWithJavaOn(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(text)
	return (!r.asciiOnly || chars.IsASCII(text)) &&
		(!r.endAnchor || !strings.ContainsRune(lineEnds, last)) &&
		(!r.multiline || text != "" && !strings.ContainsAny(text, lineEnds[1:]) && last != '\n')
}

// findAll lists the matches that Java finds. With empty ones, that includes those that touch the match before.
func (r *Regex) findAll(text string, empty bool) (matches [][]int, ok bool) {
	most := value.MaxBuilt / value.MemberHeader / (r.NumSubexp() + 1)
	if _, isLiteral := r.LiteralPrefix(); !isLiteral {
		most = min(most, maxSearched/(len(text)+1)+1)
	}
	found := r.FindAllStringSubmatchIndex(text, most)
	if len(found) >= most {
		return nil, false
	}
	if !r.matchesEmpty || !empty {
		return found, true
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r > 0xFFFF }) {
		return nil, false // Java would cut it in half
	}
	for i, match := range found {
		matches = append(matches, match)
		if end := match[1]; end > match[0] && (i == len(found)-1 || found[i+1][0] > end) {
			if r.assertions || r.NumSubexp() > 0 {
				return nil, false
			}
			matches = append(matches, []int{end, end})
		}
	}
	return matches, true
}

// ReplaceAll is Java's String.replaceAll.
func (r *Regex) ReplaceAll(text, replacement string) value.Value {
	matches, ok := r.findAll(text, replacement != "")
	if !ok || len(matches)*len(replacement) > maxSearched {
		return value.Unavailable()
	}
	var out []byte
	from := 0
	for _, match := range matches {
		if out, ok = r.expand(append(out, text[from:match[0]]...), replacement, text, match); !ok {
			return value.Unavailable()
		}
		from = match[1]
	}
	return value.String(string(out) + text[from:])
}

// expand appends a replacement, in which $1 and ${name} are groups and a backslash quotes.
func (r *Regex) expand(out []byte, replacement, text string, match []int) ([]byte, bool) {
	for rest := replacement; len(out) <= value.MaxBuilt; {
		at := strings.IndexAny(rest, `\$`)
		if at < 0 {
			return append(out, rest...), true
		}
		mark := rest[at]
		if out, rest = append(out, rest[:at]...), rest[at+1:]; rest == "" {
			break
		}
		if mark == '\\' {
			out, rest = append(out, rest[0]), rest[1:]
			continue
		}
		var group int
		if group, rest = r.cutGroup(rest); group < 0 {
			break
		}
		if start := match[2*group]; start >= 0 {
			out = append(out, text[start:match[2*group+1]]...)
		}
	}
	return nil, false
}

// cutGroup reads what follows a $. It gives -1 if that names no group.
func (r *Regex) cutGroup(text string) (group int, rest string) {
	if text[0] == '{' {
		if name, rest, closed := strings.Cut(text[1:], "}"); closed {
			return r.SubexpIndex(name), rest
		}
	}
	group = -1
	for ; text != "" && chars.IsDigit(text[0]); text = text[1:] {
		longer := max(group, 0)*10 + int(text[0]-'0')
		if longer > r.NumSubexp() {
			break
		}
		group = longer
	}
	return group, text
}

// Split is Java's String.split.
func (r *Regex) Split(text string, limit int) value.Value {
	matches, ok := r.findAll(text, true)
	if !ok {
		return value.Unavailable()
	}
	var parts []string
	from := 0
	for _, match := range matches {
		if match[1] > 0 && len(parts) != limit-1 {
			parts, from = append(parts, text[from:match[0]]), match[1]
		}
	}
	parts = append(parts, text[from:])
	for limit == 0 && from > 0 && len(parts) > 0 && parts[len(parts)-1] == "" {
		parts = slices.Delete(parts, len(parts)-1, len(parts))
	}
	var members []byte
	for _, part := range parts {
		members = value.AppendMember(members, value.String(part))
	}
	return value.ListOf(members)
}
