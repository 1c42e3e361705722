// Package javaprops reads .properties files as java.util.Properties does, and so expands no ${...}.
// github.com/magiconair/properties misreads a line that is continued across CRLF, and escaped surrogate pairs.
package javaprops

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const blanks = " \t\f"

// Entry is one key with its value.
type Entry struct {
	Key, Value string
	Line       int // where it starts, from 1
}

// Parse returns a file's entries in their order. In Java the last of a repeated key counts.
// Without a byte order mark the file is UTF-8 if it can be, and otherwise Latin-1.
// An error quotes nothing, since the file may hold secrets.
func Parse(content []byte) (entries []Entry, err error) {
	var unmarked transform.Transformer = transform.Nop
	if !utf8.Valid(content) {
		unmarked = charmap.ISO8859_1.NewDecoder()
	}
	if content, _, err = transform.Bytes(unicode.BOMOverride(unmarked), content); err != nil {
		return nil, err
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), "\n")
	var joined strings.Builder
	var start int
	for i, line := range lines {
		line = strings.TrimLeft(line, blanks)
		if joined.Len() == 0 {
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			start = i + 1
		}
		continues := (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1
		if continues {
			line = line[:len(line)-1]
		}
		joined.WriteString(line)
		if continues && i < len(lines)-1 {
			continue
		}
		entry, err := parseEntry(joined.String())
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", start, err)
		}
		entry.Line = start
		entries = append(entries, entry)
		joined.Reset()
	}
	return entries, nil
}

func parseEntry(line string) (entry Entry, err error) {
	end := 0
	for ; end < len(line) && strings.IndexByte("=:"+blanks, line[end]) < 0; end++ {
		if line[end] == '\\' {
			end++
		}
	}
	value := strings.TrimLeft(line[end:], blanks)
	if value != "" && (value[0] == '=' || value[0] == ':') {
		value = strings.TrimLeft(value[1:], blanks)
	}
	if entry.Key, err = unescape(line[:end]); err == nil {
		entry.Value, err = unescape(value)
	}
	return entry, err
}

var (
	errBadEscape = errors.New(`\u needs four hexadecimal digits; in a path, write \\ or /`)

	controls = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f'}
)

// unescape takes text that does not end in half an escape.
func unescape(text string) (string, error) {
	var units []uint16
	for rest := []rune(text); len(rest) > 0; rest = rest[1:] {
		r := rest[0]
		if r == '\\' {
			rest = rest[1:]
			if r = rest[0]; r == 'u' {
				unit, err := strconv.ParseUint(string(rest[1:min(5, len(rest))]), 16, 16)
				if err != nil || len(rest) < 5 {
					return "", errBadEscape
				}
				units, rest = append(units, uint16(unit)), rest[4:]
				continue
			}
			if control, isControl := controls[r]; isControl {
				r = control
			}
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), nil
}
