package value

import (
	"strings"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/selector/chars"
)

const nanosPerMilli = int64(time.Millisecond)

// Time returns an instant: a long of milliseconds since 1970. The nanoseconds past those count only against another instant.
func Time(millis int64, nanos int) Value {
	return Value{kind: KindLong, bits: uint64(millis), traits: Instant | Traits(int64(nanos)%nanosPerMilli)<<traitBits}
}

// Millis returns ISO 8601 text as milliseconds since 1970, rounded down.
func Millis(text string) (float64, bool) { return ReadTime(text).Number() }

// Nanos gives a time's nanoseconds within its millisecond.
func (v Value) Nanos() int64 { return int64(v.traits >> traitBits) }

// The milliseconds of 1973 and of 5138. A time of our days lies below in days or seconds, and above in finer units.
const (
	EarliestMillis = 1e11
	LatestMillis   = 1e14
)

// EarliestSeconds is the least number that is taken for a time in seconds.
const EarliestSeconds = 1e9 // in 2001

// MayBeInAnotherUnit reports whether n, set against a time, could be one in days, seconds, microseconds or nanoseconds.
func MayBeInAnotherUnit(n, when Value) bool {
	const mostNanos = 5e18 // below the greatest long, which often means "never"
	x, at := n.Double(), when.Double()
	return when.Has(Instant) && !n.Has(Instant) && EarliestMillis <= at && at < LatestMillis &&
		(x >= EarliestSeconds || x > 0 && n.Has(Undeclared)) && (x < EarliestMillis || LatestMillis <= x && x < mostNanos)
}

// mayBeTime is false for nearly all other text.
func mayBeTime(text string) bool {
	return len(text) >= len("2026-01-01") && chars.IsDigit(text[0]) && (text[4] == '-' || text[8] == 'T')
}

// MayBeOtherTime holds for text with the digits that a date needs in any spelling.
func MayBeOtherTime(text string) bool {
	digits := 0
	for i := range min(len(text), 64) {
		if chars.IsDigit(text[i]) {
			digits++
		}
	}
	return digits >= 3
}

// IsTime holds for an ISO 8601 date or time.
func IsTime(text string) bool { return ReadTime(text).kind != KindNull }

// ReadTime reads an ISO 8601 date, with or without a time and a zone. With no zone it is in UTC.
// It gives NULL for other text. time.Parse would need a try for each spelling, and allocates its errors.
func ReadTime(text string) Value {
	if !mayBeTime(text) {
		return Value{}
	}
	r := timeReader{text: text}
	year := r.number("", 4, 9999)
	month, day := time.Month(r.number("-", 2, 12)), r.number("-", 2, 31)
	date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	if r.failed || date.Month() != month {
		return Value{}
	}
	var sinceMidnight time.Duration
	if r.accept("Tt ") {
		sinceMidnight = r.clock() - r.zone()
	}
	if r.failed || r.text != "" {
		return Value{}
	}
	at := date.Add(sinceMidnight)
	return Time(at.UnixMilli(), at.Nanosecond())
}

type timeReader struct {
	text   string
	failed bool
}

func (r *timeReader) accept(set string) bool {
	length := chars.SkipOneOf(r.text, 0, set)
	r.text = r.text[length:]
	return length > 0
}

// number reads so many digits, which the separator may precede.
func (r *timeReader) number(separator string, digits, most int) (n int) {
	if r.accept(separator); chars.SkipWhile(r.text[:min(digits, len(r.text))], 0, chars.IsDigit) < digits {
		r.failed = true
		return 0
	}
	for i := range digits {
		n = n*10 + int(r.text[i]-'0')
	}
	r.text, r.failed = r.text[digits:], r.failed || n > most
	return n
}

func (r *timeReader) hasField() bool {
	return r.text != "" && (r.text[0] == ':' || chars.IsDigit(r.text[0]))
}

func (r *timeReader) hoursAndMinutes() time.Duration {
	d := time.Duration(r.number("", 2, 24)) * time.Hour
	if r.hasField() {
		d += time.Duration(r.number(":", 2, 59)) * time.Minute
	}
	return d
}

func (r *timeReader) clock() time.Duration {
	d := r.hoursAndMinutes()
	if !r.hasField() {
		return d
	}
	if d += time.Duration(r.number(":", 2, 60)) * time.Second; r.accept(".,") {
		end := chars.SkipWhile(r.text, 0, chars.IsDigit)
		for i, unit := 0, time.Second/10; i < end && unit > 0; i, unit = i+1, unit/10 {
			d += time.Duration(r.text[i]-'0') * unit
		}
		r.text, r.failed = r.text[end:], r.failed || end == 0
	}
	return d
}

// zone reads an offset, and any name after it, as in Java's +02:00[Europe/Paris] and Go's +0200 CEST.
func (r *timeReader) zone() (offset time.Duration) {
	switch r.accept(" "); {
	case r.text == "UTC", r.text == "GMT":
		r.text = ""
	case r.accept("Zz"):
	case r.accept("+"):
		offset = r.hoursAndMinutes()
	case r.accept("-"):
		offset = -r.hoursAndMinutes()
	default:
		return 0
	}
	if strings.HasPrefix(r.text, "[") && strings.HasSuffix(r.text, "]") ||
		strings.HasPrefix(r.text, " ") && chars.SkipWhile(r.text, 1, func(c byte) bool { return 'A' <= c && c <= 'Z' }) == len(r.text) {
		r.text = ""
	}
	return offset
}
