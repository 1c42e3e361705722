package yamlfile

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// source is the file as it was typed. It shows what YAML takes out of a value without a word.
type source struct {
	text    string
	offsets map[*yaml.Node]int  // where each scalar starts, with its anchor and tag
	aliased map[*yaml.Node]bool // the nodes that an alias stands for
}

func newSource(text string, root *yaml.Node) source {
	s := source{text, map[*yaml.Node]int{}, map[*yaml.Node]bool{}}
	scalars := map[[2]int]*yaml.Node{}
	for pending := []*yaml.Node{root}; len(pending) > 0; pending = pending[1:] {
		n := pending[0]
		if n.Kind == yaml.ScalarNode && n.Value != "" {
			scalars[[2]int{n.Line, n.Column}] = n
		}
		s.aliased[n.Alias], pending = true, append(pending, n.Content...)
	}
	line, column := 1, 1
	for i, r := range text {
		if n := scalars[[2]int{line, column}]; n != nil {
			s.offsets[n] = i
		}
		if column++; strings.ContainsRune(lineBreaks, r) && !strings.HasPrefix(text[i:], "\r\n") {
			line, column = line+1, 1
		}
	}
	return s
}

const lineBreaks = "\r\n\u0085\u2028\u2029"

var (
	anchor       = regexp.MustCompile(`^&[\w-]+(\s|#.*)*`)
	doubleQuoted = regexp.MustCompile(`(?s)^"(\\.|[^"\\])*`)
)

// from returns the rest of the file from a scalar on, past its anchor.
func (s source) from(n *yaml.Node) string {
	offset, found := s.offsets[n]
	if !found {
		return ""
	}
	return s.text[offset+len(anchor.FindString(s.text[offset:])):]
}

// hasTag sees a bare ! too, of which the node keeps no trace.
func (s source) hasTag(n *yaml.Node) bool {
	return n.Style&yaml.TaggedStyle != 0 || strings.HasPrefix(s.from(n), "!")
}

func (s source) hasIdleAnchor(n *yaml.Node) bool { return n.Anchor != "" && !s.aliased[n] }

// escapeInString finds an escape, such as the \_ of a LIKE pattern, that YAML's double quotes turn
// into another character within a selector's string. It passes those that writers of JSON and YAML need.
func (s source) escapeInString(n *yaml.Node) string {
	text, inString := doubleQuoted.FindString(s.from(n)), false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\'':
			inString = !inString
		case '\\':
			if i++; inString && !strings.ContainsRune("\\\"/uU\r\n", rune(text[i])) {
				return text[i-1 : i+1]
			}
		}
	}
	return ""
}
