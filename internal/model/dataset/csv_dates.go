package dataset

import (
	"regexp"
	"strings"
	"time"
)

// orders is a set of ways to read a date such as 01/02/2024.
type orders uint8

const (
	dayFirst orders = 1 << iota
	monthFirst
	eitherOrder = dayFirst | monthFirst
)

var (
	// dateParts passes over a weekday and an ordinal's ending, and finds three parts and a time of day.
	dateParts = regexp.MustCompile(`^(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?` +
		`(\d+|[a-z]+)(?:st|nd|rd|th)?(?:[-/ ]|\. ?)(\d+|[a-z]+)(?:st|nd|rd|th)?(?:[-/ ]|[.,] ?)(\d+)(?:(?:T|,? +)(\d.*))?$`)
	// otherDate is written as a date, but has no sure meaning. As a word it would train nonsense.
	otherDate = regexp.MustCompile(`^(\d+/\d+/\d+|\d\d?\.\d\d?\.\d\d+|\d\d?[- ]\pL{3,}[- ]\d{2,4})( .*)?$`)

	dayLayouts = []struct {
		layout string
		orders orders
	}{
		{"2006 1 2", eitherOrder}, {"2 1 2006", dayFirst}, {"1 2 2006", monthFirst},
		{"2 Jan 2006", eitherOrder}, {"Jan 2 2006", eitherOrder}, {"2006 Jan 2", eitherOrder},
		{"2 January 2006", eitherOrder}, {"January 2 2006", eitherOrder}, {"2006 January 2", eitherOrder},
	}
	timeLayouts = []string{"", "15:04:05Z07:00", "15:04:05", "15:04", "3:04:05PM", "3:04PM", "15:04:05Z0700", "15:04:05Z07", "15:04Z07:00"}
	plainTime   = strings.NewReplacer(" ", "", "\u202f", "", "UTC", "Z", "GMT", "Z")
)

// date is what a cell means with the day first and with the month first, in milliseconds since 1970.
type date struct {
	possible             orders // none if it is no date
	dayFirst, monthFirst float64
}

func parseDate(text string) (d date) {
	parts := dateParts.FindStringSubmatch(text)
	if parts == nil {
		return d
	}
	sinceMidnight, isTime := parseTimeOfDay(parts[4])
	if !isTime {
		return d
	}
	spelt := strings.Join(parts[1:4], " ")
	for _, l := range dayLayouts {
		day, err := time.Parse(l.layout, spelt)
		if err != nil {
			continue
		}
		millis := float64(day.Add(sinceMidnight).UnixMilli())
		if l.orders&dayFirst != 0 {
			d.dayFirst = millis
		}
		if l.orders&monthFirst != 0 {
			d.monthFirst = millis
		}
		if d.possible |= l.orders; d.possible == eitherOrder {
			break
		}
	}
	return d
}

func parseTimeOfDay(text string) (sinceMidnight time.Duration, isTime bool) {
	text = plainTime.Replace(strings.ToUpper(text))
	for _, layout := range timeLayouts {
		if clock, err := time.Parse(layout, text); err == nil {
			return clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)), true
		}
	}
	return 0, false
}

// in reads the date by the orders that its column allows.
func (d date) in(allowed orders) (millis float64, isSure bool) {
	if allowed == monthFirst {
		return d.monthFirst, true
	}
	return d.dayFirst, allowed == dayFirst || d.dayFirst == d.monthFirst
}
