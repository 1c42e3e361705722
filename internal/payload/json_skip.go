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

func skipSpace(data []byte, i int) int {
	for uint(i) < uint(len(data)) && data[i] <= ' ' && (1<<' '|1<<'\n'|1<<'\r'|1<<'\t')>>data[i]&uint64(1) != 0 {
		i++
	}
	return i
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// stops marks, in the lowest byte that has one, a quote, a backslash or a control character.
func stops(word uint64) uint64 {
	// Flipping bit 1 puts the quote right after the control characters.
	return ((word ^ lowBits*2 - lowBits*0x21) | (word ^ lowBits*'\\' - lowBits)) &^ word & highBits
}

// plainEnd returns where a run of a string's ordinary bytes ends.
func plainEnd(data []byte, i int) int {
	for ; i+8 <= len(data); i += 8 {
		if found := stops(binary.LittleEndian.Uint64(data[i:])); found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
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
	for at(data, i)-'0' <= 9 {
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

// skipJSON checks a value and keeps nothing of it.
func skipJSON(data []byte, i, depth int) int {
	switch c := at(data, i); c {
	case '"':
		return skipString(data, i+1)
	case 't':
		return skipWord(data, i, "true")
	case 'f':
		return skipWord(data, i, "false")
	case 'n':
		return skipWord(data, i, "null")
	case '{', '[':
		return skipContainer(data, i+1, c+2, depth+1)
	}
	return skipNumber(data, i)
}

func skipContainer(data []byte, i int, closer byte, depth int) int {
	if depth > maxDepth {
		return tooDeep
	}
	if i = skipSpace(data, i); at(data, i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if at(data, i) != '"' {
				return malformed
			}
			if i = skipSpace(data, skipString(data, i+1)); at(data, i) != ':' {
				return malformed
			}
			i = skipSpace(data, i+1)
		}
		if i = skipJSON(data, i, depth); i < 0 {
			return i
		}
		switch i = skipSpace(data, i); at(data, i) {
		case ',':
			i = skipSpace(data, i+1)
		case closer:
			return i + 1
		default:
			return malformed
		}
	}
}
