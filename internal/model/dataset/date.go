package dataset

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

const defaultDatePattern = "yyyy-MM-dd'T'HH:mm:ss"

// datePattern reads dates by a pattern of Java's SimpleDateFormat.
// One without a zone is in UTC, so that every machine agrees.
type datePattern struct {
	pattern, layout string
}

// patternParts finds a quoted text, a run of one letter that we know, or any other character.
var patternParts = regexp.MustCompile(`'[^']*'|y+|M+|d+|H+|h+|m+|s+|S+|a+|E+|z+|Z+|X+|.`)

var (
	layouts = map[string]string{
		"y": "2006", "yy": "06", "yyyy": "2006", "MMM": "Jan", "MMMM": "January", "H": "15", "HH": "15", "a": "PM", "aa": "PM",
		"E": "Mon", "EE": "Mon", "EEE": "Mon", "EEEE": "Monday", "z": "MST", "zzz": "MST", "Z": "Z0700", "X": "Z07", "XX": "Z0700", "XXX": "Z07:00",
		"M": "01", "MM": "01", "d": "02", "dd": "02", "h": "03", "hh": "03", "m": "04", "mm": "04", "s": "05", "ss": "05",
	}
	// layoutProbe differs from Go's reference time in every field.
	layoutProbe = time.Date(1999, 11, 28, 9, 38, 47, 0, time.UTC)
)

func newDatePattern(pattern string) (*datePattern, error) {
	parts := patternParts.FindAllString(pattern, -1)
	standsApart := func(i int) bool { return i < 0 || i == len(parts) || layouts[parts[i]] == "" && parts[i] != "_" }
	var layout string
	for i, part := range parts {
		literal := strings.Trim(part, "'")
		switch field := layouts[part]; {
		case strings.ContainsAny(part[:1], "Mdhms") && len(part) <= 2 && standsApart(i-1) && standsApart(i+1):
			layout += field[1:] // Java takes one digit for two
		case field != "":
			layout += field
		case part == "SSS" && (strings.HasSuffix(layout, "5.") || strings.HasSuffix(layout, "5,")):
			layout += "000"
		case part == "''":
			layout += "'"
		case part == "'", literal == part && strings.ToLower(part) != strings.ToUpper(part) && part[0] < 0x80, layoutProbe.Format(literal) != literal:
			return nil, fmt.Errorf("%.20q is not supported in the date pattern %.40q", part, pattern)
		default:
			layout += literal
		}
		if len(layout) > 200 {
			return nil, fmt.Errorf("the date pattern %.40q is too long", pattern)
		}
	}
	return &datePattern{pattern, layout}, nil
}

func (p *datePattern) parse(text string) (millis float64, isDate bool) {
	date, err := time.ParseInLocation(p.layout, text, time.UTC)
	zone, offset := date.Zone()
	isZoneKnown := zone == "" || offset == 0 && (zone == "UTC" || zone == "GMT") // Go reads CET as UTC
	return float64(date.UnixMilli()), err == nil && isZoneKnown
}
