package dataset

import (
	"errors"
	"fmt"
	"strings"
)

type tokenKind uint8

const (
	endOfLine tokenKind = iota
	bare
	quoted
	openBrace
	closeBrace
)

type token struct {
	kind tokenKind
	text string
}

func (t token) isValue() bool { return t.kind == bare || t.kind == quoted }

func (t token) String() string {
	if t.kind == endOfLine {
		return "the end of the line"
	}
	return fmt.Sprintf("%.40q", t.text)
}

// tokens splits one line of ARFF. After a fault it gives only the end of the line.
type tokens struct {
	rest string
	err  error
}

// As in Weka, a run of commas and blanks is one separator.
func isSeparator(c byte) bool { return c <= ' ' || c == ',' }

func endsBareValue(c byte) bool { return isSeparator(c) || c == '%' || c == '{' || c == '}' }

func (t *tokens) next() token {
	for t.rest != "" && isSeparator(t.rest[0]) {
		t.rest = t.rest[1:]
	}
	if t.rest == "" {
		return token{}
	}
	kind, end := bare, 1
	switch t.rest[0] {
	case '%':
		return token{}
	case '\'', '"':
		return t.nextQuoted()
	case '{':
		kind = openBrace
	case '}':
		kind = closeBrace
	default:
		for end < len(t.rest) && !endsBareValue(t.rest[end]) {
			end++
		}
	}
	found := token{kind, t.rest[:end]}
	t.rest = t.rest[end:]
	return found
}

func (t *tokens) nextQuoted() token {
	var text []byte
	line := t.rest
	t.rest = ""
	for i := 1; i < len(line); i++ {
		c := line[i]
		if c == line[0] {
			if i+1 < len(line) && line[i+1] == c {
				t.err = fmt.Errorf(`a quote inside quotes is written \%c, not doubled`, c)
				return token{}
			}
			t.rest = line[i+1:]
			return token{quoted, string(text)}
		}
		if c == '\\' && i+1 < len(line) {
			i++
			c = line[i]
			if control := strings.IndexByte("nrt", c); control >= 0 {
				c = "\n\r\t"[control]
			}
		}
		text = append(text, c)
	}
	t.err = errors.New("a quote is not closed")
	return token{}
}
