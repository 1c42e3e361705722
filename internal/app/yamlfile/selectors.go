package yamlfile

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Code is [Reader.Text] for a selector or an expression.
func (r *Reader) Code(n *yaml.Node, what string) string {
	text := r.Text(n, what)
	if text == "" {
		return ""
	}
	if escape := r.source.escapeInString(n); escape != "" {
		r.Fail(n.Line, `%s has %s, which YAML's double quotes turn into another character: write \%[2]s, or use lines of their own after "%[1]s: |"`, what, escape)
		return ""
	}
	if n.Style == 0 && n.LineComment != "" && strings.Count(text, "'")%2 == 1 {
		if _, err := selector.Default.CompileExpression(text); err != nil {
			r.FailAtComment(n, what)
			return ""
		}
	}
	if strings.Contains(stringOrComment.ReplaceAllString(text, " "), "--") {
		r.Fail(n.Line, "%s has --, which is two minus signs: write a comment as /* … */, or a blank between the signs", what)
		return ""
	}
	return text
}

var stringOrComment = regexp.MustCompile("(?s)'[^']*'|`[^`]*`|\"[^\"]*\"|/\\*.*?\\*/")

// FailAtComment reports text that YAML has cut short.
func (r *Reader) FailAtComment(n *yaml.Node, what string) {
	r.Fail(n.Line, `%s ends at " #", where YAML starts a comment: put all of it in double quotes`, what)
}

// FailIn reports an error in the selector or expression that a node holds.
func (r *Reader) FailIn(n *yaml.Node, what string, err error) {
	fault, located := errors.AsType[*selector.Error](err)
	if !located {
		r.Fail(n.Line, "%s: %v", what, err)
		return
	}
	line := n.Line
	if n.Style&yaml.LiteralStyle != 0 { // the other styles join lines
		line += fault.Line
	}
	r.Fail(line, "%s: %s\n%s", what, fault.Message, strings.Replace(fault.Report(), "\nhint:", "\n    hint:", 1))
}
