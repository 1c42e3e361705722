package selectortest

import "strings"

// Loose expands a rule of a grammar that heeds neither types nor precedence.
func (g Generator) Loose(rule string, depth int) string {
	var out strings.Builder
	for _, c := range []byte(rule) {
		choices := looseGrammar[c]
		if choices == nil {
			out.WriteByte(c)
			continue
		}
		if depth <= 0 {
			choices = choices[:(len(choices)+3)/4]
		}
		out.WriteString(g.Loose(Pick(g, choices...), depth-1))
	}
	return out.String()
}

// looseGrammar has its rules under control characters. The first quarter of each is the simplest.
var looseGrammar = map[byte][]string{
	1: { // a condition
		"\x03 \x06 \x02", "\x02 \x06 \x02", "\x03 = \x05", "\x03", "\x03 \x07IN (\x05, \x05)", "\x02 IS \x07NULL",
		"\x1c \x07LIKE '\x0e\x0e\x0e'\x0f", "\x02 \x07BETWEEN \x02 AND \x02", "\x02 \x06 \x02", "\x02 \x06 \x02", "\x1c \x06 \x1c",
		"\x01 AND \x01", "\x01 and \x01", "\x01 OR \x01", "(\x01 OR \x01)", "NOT (\x01)", "NOT (\x01 AND \x01)", "NOT \x01", "(\x01) = \x02", "\x01 IS NULL",
		"REGEX(\x10, \x1c)", "INLIST(\x1d, \x1c)", "\x01 -- c\n", "\x1d = \x1d",
	},
	2: { // a value
		"\x03", "\x03", "\x04", "\x04", "\x03", "\x03", "\x04", "-\x02", "+\x02", "\x02 + \x02", "\x02 - \x02", "\x02*\x02", "\x02 / \x02", "\x02 % \x02",
		"(\x02)", "\x1e",
	},
	3:    {"a", "b", "c", "a", "b", "c", "a", "b", "c", "a", "b", "c"},
	4:    {"0", "1", "7", "0.5", "7.0", "2", "07", "0x10", "7L", "2147483647", "2147483648", "16777217", "0.0", "1e1", ".1", "9223372036854775807"},
	5:    {"'a'", "'7'", "'ab'", "''", "'true'", "'a7'", "'it''s'", "'0.5'"},
	6:    {"=", "<>", ">", "<", "<=", ">=", "=", "=", "<>", ">", "<", "="},
	7:    {"", "NOT ", "", "", "", "NOT ", "", ""},
	0x0e: {"%", "_", "a", "", "b", "!", "€€", "!!", "7", "%", "", ""},
	0x0f: {"", "", " ESCAPE '!'", " ESCAPE '€'", " ESCAPE '%'", ""},
	0x10: {"'\x1f'", "'\x1f\x1f'", "'\x1f\x1f\x1f'", "'\x1f|\x1f'", "\x03", "'(?i)A'", "'(?i:B)|[C-Z]'"},
	0x1c: {"\x03", "\x05", "\x03", "\x03", "\x04", "(\x03 + \x02)", "REPLACE(\x03, \x10, \x15)", "(\x05 + \x03)"}, // mostly a string
	0x1d: {"SPLIT(\x03, \x10)", "MAKELIST(\x04, \x05, \x03)", "SPLIT(\x1c, \x10, \x16)", "MAKELIST(\x1c)", "SPLIT(\x03, ',')"},
	0x1e: { // what is odd in any place
		"TRUE", "false", "NULL", "\x05", "9223372036854775808", "18446744073709551623", "99999999999999999999", "0L", "1f", "1e999", "XQUERY 'x'", "é",
		"\x1d", "09", "\x05", "TRUE",
	},
	0x15: {"''", "'x'", "'$0$0'", "'<$1>'", `'\$'`, "'$'", "\x03", "'$10'"},
	0x16: {"0", "1", "2", "-1", "\x03"},
	0x1f: {"a", "b", ",", ".", "a*", "[a-c]+", "^", "$", `\d`, `\s`, "(a|b)", "(b)?", "A", `\b`, ".*?", "[^a]", `\p{Alpha}`, "(?s).", `\Q.\E`, "7{1,2}", "(?m)", `\u0061`, ""},
}
