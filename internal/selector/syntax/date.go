package syntax

import (
	"regexp"
	"strings"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
)

var unquotedDate = func() *regexp.Regexp {
	const year, month, day = `(19|2\d)\d\d`, `(0?[1-9]|1[0-2])`, `(0?[1-9]|[12]\d|3[01])`
	var forms []string
	for _, separator := range []string{"-", "/"} {
		forms = append(forms, year+separator+month+separator+day, day+separator+day+separator+year)
	}
	return regexp.MustCompile(`^(` + strings.Join(forms, "|") + `)(\b|T)`)
}()

// DateNeedsQuotes is the message for 2026-10-15, which an earlier release took for arithmetic.
const DateNeedsQuotes = "a date needs quotes"

// refuseDate stops at a date without quotes, which would be arithmetic.
func (s *Scanner) refuseDate(start int) bool {
	rest := s.source[start:]
	if next := chars.SkipWhile(rest, 0, chars.IsDigit); chars.SkipOneOf(rest, next, "-/") == next {
		return false
	}
	date := strings.TrimSuffix(unquotedDate.FindString(rest[:min(len(rest), len("2026-10-15T"))]), "T")
	if date != "" {
		s.fail(Span{start, start + len(date)}, DateNeedsQuotes,
			"write it as '2026-10-15' or '2026-10-15T08:00:00Z'; to calculate, put blanks around the operators")
	}
	return date != ""
}
