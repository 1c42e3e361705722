package dataset

import (
	"regexp"
	"strings"
)

// marks is a set of decimal marks.
type marks uint8

const (
	point marks = 1 << iota
	comma
	eitherMark = point | comma
)

var (
	groupedWithPoint = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,'’\p{Zs}]\d{3})+(\.\d*)?$`)
	groupedWithComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.'’\p{Zs}]\d{3})+(,\d*)?$`)

	// formatted is what a spreadsheet makes of a number or a failed formula. As a word it would train nonsense.
	formatted = regexp.MustCompile(`^([-+(]?\p{Sc}?\p{Zs}?[-+]?\d[\d.,'’\p{Zs}]*[%\p{Sc})-]?|#[A-Z/0]+[!?]|###+)$`)
)

// parseLocalNumber reads a number with the given decimal mark, and perhaps with its thousands grouped.
func parseLocalNumber(text string, mark marks) (float64, bool) {
	if rest, isNegative := strings.CutPrefix(text, "−"); isNegative {
		text = "-" + rest
	}
	decimal, others, grouped := '.', ",'’ \u00a0\u202f", groupedWithPoint
	if mark == comma {
		decimal, others, grouped = ',', ".'’ \u00a0\u202f", groupedWithComma
	}
	if mark == point {
		if number, isNumber := ParseNumber(text); isNumber {
			return number, true
		}
	}
	if strings.ContainsAny(text, others) && !grouped.MatchString(text) {
		return 0, false
	}
	return ParseNumber(strings.Map(func(r rune) rune {
		if r == decimal {
			return '.'
		} else if strings.ContainsRune(others, r) {
			return -1
		}
		return r
	}, text))
}

// marksOf gives the decimal marks with which the text is a number, and whether they give different ones.
func marksOf(text string) (possible marks, isAmbiguous bool) {
	if _, isPlain := ParseNumber(text); isPlain { // the common case, which needs no pattern
		whole, decimals, hasPoint := strings.Cut(strings.TrimLeft(text, "+-"), ".")
		if hasPoint && (len(decimals) != 3 || whole == "" || whole[0] == '0' || len(whole) > 3 || strings.ContainsAny(decimals, "eE")) {
			return point, false
		}
		return eitherMark, hasPoint
	}
	withPoint, isNumber := parseLocalNumber(text, point)
	if isNumber {
		possible = point
	}
	withComma, isNumber := parseLocalNumber(text, comma)
	if isNumber {
		possible |= comma
	}
	return possible, possible == eitherMark && withPoint != withComma
}

// isMissing knows how spreadsheets, R, pandas and databases write an absent value.
func isMissing(cell string) bool {
	switch cell {
	case "", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", `\N`:
		return true
	}
	return false
}
