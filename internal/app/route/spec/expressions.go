package spec

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/internal/app/yamlfile"
	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/anatomy"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/prover"
	"github.com/pulsar-filter/pulsar-filter/internal/subscription"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

func (r *reader) when(n *yaml.Node) *selector.Selector {
	text := r.Code(n, "when")
	if text == "" {
		return nil
	}
	compiled, err := selector.Compile(text)
	if err != nil {
		r.FailIn(n, "when", err)
		return nil
	}
	if compiled.SelectsAll() {
		if _, err := selector.Default.CompileExpression(text); err != nil {
			r.Fail(n.Line, "when holds no condition; for every message, leave it out")
			return nil
		}
	}
	warnings := subscription.Warnings(compiled)
	if len(warnings) > 0 && warnings[0].Kind == selector.NeverTrue && takesAnArray(compiled) {
		warnings[0].Message += ", unless that is an array in the payload"
	}
	r.warnOf(n, warnings)
	return compiled
}

// takesAnArray reports whether only an array could make the selector true, as with tags = 'a' AND tags = 'b'.
func takesAnArray(s *selector.Selector) bool {
	arrays := map[string]prover.Known{}
	for _, input := range s.Inputs() {
		arrays[input.Name] = prover.Known{IsArray: input.Kind != selector.MacroInput && !strings.HasPrefix(input.Name, "JMS")}
	}
	return prover.NeverTrue(s, nil) != nil && prover.NeverTrue(s, arrays) == nil
}

// expression compiles text that the node holds, and returns nil after a fault.
func (r *reader) expression(n *yaml.Node, what, text string) *selector.Expression {
	compiled, err := selector.Default.CompileExpression(text)
	if err != nil {
		r.FailIn(n, what, err)
		return nil
	}
	whole, err := selector.Compile(text + " IS NULL") // the parentheses of Present would mark a lone a-b as meant
	if err != nil {
		whole = compiled.Present()
	}
	r.warnOf(n, anatomy.Mistakes(whole))
	return compiled
}

// warnOf leaves out how the dialects differ, since a route has only one.
func (r *reader) warnOf(n *yaml.Node, warnings []selector.Warning) {
	for _, warning := range warnings {
		switch warning.Kind {
		case selector.NeverTrue:
			r.Warn(n.Line, "%s", warning.Message)
		case selector.Slip:
			r.Warn(n.Line, "%s: %s", warning.Message, warning.Hint)
		default:
		}
	}
}

func (r *reader) annotation(p yamlfile.Pair) Annotation {
	a := Annotation{Name: r.Text(p.Key, "an annotation's name")}
	if strings.HasPrefix(a.Name, "JMS") || strings.HasSuffix(a.Name, jms.TypeSuffix) || a.Name == jms.RealTopic || a.Name == jms.OriginMessageID {
		r.Fail(p.Key.Line, "%.60q cannot be annotated, since JMS or Pulsar gives it a meaning", a.Name)
	}
	return r.computed(a.Name, p.Value)
}

func (r *reader) computed(name string, value *yaml.Node) Annotation {
	a := Annotation{Name: name}
	if value.Tag == "!!null" && value.Value != "" && !r.HasTag(value) {
		value = &yaml.Node{Kind: yaml.ScalarNode, Line: value.Line, Value: "NULL"}
	}
	switch text := r.Code(value, a.Name); {
	case text == "":
	case value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && oneWord.MatchString(text):
		r.Fail(value.Line, "YAML removes these quotes: %s", bothSpellings(text))
	case value.Tag == "!!timestamp" || dateOrCode.MatchString(text):
		r.Fail(value.Line, "%s would be computed as a number: %s", a.Name, bothSpellings(text))
	default:
		a.Value = r.expression(value, a.Name, text)
	}
	return a
}

var (
	oneWord    = regexp.MustCompile(`^([Nn]ot |[+-])?[\pL\pN_.][\pL\pN_./+-]*$`)
	dateOrCode = regexp.MustCompile(`^(0\d+|\d+(-\d+)+|\d+/\d+/\d+)$`)
	number     = regexp.MustCompile(`^([+-]?)0*(\d*\.?\d+([eE][+-]?\d+)?)$`)
	hyphenated = regexp.MustCompile(`^[\pL_][^/+ ]*-[^/+ ]*$`)
	operators  = strings.NewReplacer("-", " - ", "/", " / ", "+", " + ", "not ", "NOT ", "Not ", "NOT ")
)

// bothSpellings says how to write a word as text, and how as what else it may be meant for.
func bothSpellings(word string) string {
	other := word + " for its value"
	switch spaced := strings.TrimSpace(operators.Replace(word)); {
	case number.MatchString(word):
		other = number.ReplaceAllString(word, "$1$2") + " for the number"
	case hyphenated.MatchString(word):
		other = "\"`" + word + "`\" for the value of that name"
	case spaced != word:
		other = "(" + spaced + ") to compute it"
	}
	return fmt.Sprintf(`write "'%s'" for the text, or %s`, word, other)
}
