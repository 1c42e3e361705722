package payload

import (
	"encoding/binary"
	"math/bits"
)

// at returns the byte at an offset, and past the end a byte that JSON allows nowhere.
func at(data []byte, i int) byte {
	if uint(i) < uint(len(data)) {
		return data[i]
	}
	return 0
}

var spaces = [256]bool{' ': true, '\n': true, '\r': true, '\t': true}

func isSpace(c byte) bool { return spaces[c] }

func skipSpace(data []byte, i int) int {
	for uint(i) < uint(len(data)) && spaces[data[i]] {
		i++
	}
	return i
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// plainWords passes a string's ordinary bytes, eight at a time. It stops at a quote, a
// backslash or a control character, or less than eight bytes from the end.
func plainWords(data []byte, i int) int {
	for ; i <= len(data)-8; i += 8 {
		word := binary.LittleEndian.Uint64(data[i : i+8])
		// Flipping bit 1 puts the quote right after the control characters.
		if stops := ((word ^ lowBits*2 - lowBits*0x21) | (word ^ lowBits*'\\' - lowBits)) &^ word & highBits; stops != 0 {
			return i + bits.TrailingZeros64(stops)>>3
		}
	}
	return i
}

// plainEnd returns where a run of a string's ordinary bytes ends.
func plainEnd(data []byte, i int) int {
	i = plainWords(data, i)
	for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
		i++
	}
	return i
}

// skipString starts anywhere between a string's characters.
func skipString(data []byte, i int) int {
	for {
		i = plainEnd(data, i)
		if at(data, i) == '"' {
			return i + 1
		}
		if at(data, i) != '\\' {
			return malformed
		}
		switch c := at(data, i+1); {
		case unescaped[c] != 0:
			i += 2
		case c == 'u' && hex4(data, i+2) >= 0:
			i += 6
		default:
			return malformed
		}
	}
}

func skipDigits(data []byte, i int) int {
	for uint(i) < uint(len(data)) && data[i]-'0' <= 9 {
		i++
	}
	return i
}

func skipNumber(data []byte, i int) int {
	if at(data, i) == '-' {
		i++
	}
	end := skipDigits(data, i)
	if end == i || data[i] == '0' && end > i+1 {
		return malformed
	}
	if at(data, end) == '.' {
		i = end + 1
		if end = skipDigits(data, i); end == i {
			return malformed
		}
	}
	if at(data, end)|0x20 == 'e' {
		if i = end + 1; at(data, i) == '+' || at(data, i) == '-' {
			i++
		}
		if end = skipDigits(data, i); end == i {
			return malformed
		}
	}
	return end
}

func skipWord(data []byte, i int, word string) int {
	if end := i + len(word); end <= len(data) && string(data[i:end]) == word {
		return end
	}
	return malformed
}

// skipJSON checks a value and keeps nothing of it. Most of a read is spent here,
// so it is one loop, which makes no call for plain strings and plain numbers,
// and looks for white space only after what it expected was not there.
func skipJSON(data []byte, i, depth int) int {
	var closers [128]byte // of the open containers, from 1
	var c byte
	open := 0
value:
	c = at(data, i)
	switch {
	case c == '"':
		if i = plainWords(data, i+1); at(data, i) == '"' {
			i++
		} else {
			i = skipString(data, i)
		}
	case c-'1' <= 8:
		start := i
		if i = skipDigits(data, i+1); at(data, i) == '.' && at(data, i+1)-'0' <= 9 {
			i = skipDigits(data, i+2)
		}
		if at(data, i)|0x20 == 'e' {
			i = skipNumber(data, start)
		}
	case c|0x20 == '{':
		if open++; depth+open > maxDepth {
			return tooDeep
		}
		closers[open&127] = c + 2
		if i = skipSpace(data, i+1); at(data, i) == c+2 {
			goto after
		}
		if c == '[' {
			goto value
		}
		goto name
	case c == 't':
		i = skipWord(data, i, "true")
	case c == 'f':
		i = skipWord(data, i, "false")
	case c == 'n':
		i = skipWord(data, i, "null")
	case isSpace(c):
		i = skipSpace(data, i+1)
		goto value
	default:
		i = skipNumber(data, i)
	}
	if open == 0 {
		return i
	}
after:
	switch c = at(data, i); {
	case c == ',':
		if i++; closers[open&127] == ']' {
			goto value
		}
	case c == closers[open&127]:
		i++
		if open--; open == 0 {
			return i
		}
		goto after
	case isSpace(c):
		i = skipSpace(data, i+1)
		goto after
	default:
		return malformed
	}
name:
	if at(data, i) != '"' {
		if i = skipSpace(data, i); at(data, i) != '"' {
			return malformed
		}
	}
	if i = plainWords(data, i+1); at(data, i) == '"' && at(data, i+1) == ':' {
		i += 2
		goto value
	}
	if i = skipSpace(data, skipString(data, i)); at(data, i) != ':' {
		return malformed
	}
	i++
	goto value
}
