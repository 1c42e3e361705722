package spec

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Template is text with ${expression} in it. Values come from the message, and never from the environment.
type Template struct {
	Values []*selector.Expression
	texts  []string // before each value, and after the last
}

// IsFixed reports whether the template takes nothing from a message.
func (t *Template) IsFixed() bool { return len(t.Values) == 0 }

// Fill puts in the texts of the values, each through escape.
func (t *Template) Fill(values []string, escape func(string) string) string {
	text := t.texts[0]
	for i, value := range values {
		text += escape(value) + t.texts[i+1]
	}
	return text
}

// String spells the template as the file does.
func (t *Template) String() string {
	sources := make([]string, len(t.Values))
	for i, value := range t.Values {
		sources[i] = value.String()
	}
	return t.Fill(sources, func(source string) string { return "${" + source + "}" })
}

func (t *Template) hasControl() bool {
	return slices.ContainsFunc(t.texts, func(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) })
}

// cutText is a comment that is rather the rest of a text, as in "Pump #2 is hot".
var cutText = regexp.MustCompile(`^#(\d| ?\$\{)`)

// template returns nil for a node that is absent or at fault.
func (r *reader) template(n *yaml.Node, what string) *Template {
	rest := strings.TrimSpace(r.Text(n, what))
	if rest == "" {
		return nil
	}
	if n.Style == 0 && cutText.MatchString(n.LineComment) {
		r.FailAtComment(n, what)
		return nil
	}
	for t := new(Template); ; {
		text, after, found := strings.Cut(rest, "${")
		if t.texts = append(t.texts, text); !found {
			return t
		}
		end := closingBrace(after)
		if end < 0 {
			r.Fail(n.Line, "%s has a ${ that is never closed", what)
			return nil
		}
		value := r.expression(n, what, after[:end])
		if value == nil {
			return nil
		}
		t.Values, rest = append(t.Values, value), after[end+1:]
	}
}

// closingBrace passes over strings, quoted names, and macros such as {key}.
func closingBrace(text string) int {
	depth, quote := 0, rune(0)
	for i, r := range text {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '\'', r == '`':
			quote = r
		case r == '{':
			depth++
		case r == '}':
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return -1
}
