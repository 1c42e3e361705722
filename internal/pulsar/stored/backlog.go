package stored

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strings"
)

// Backlog is the entries that a subscription has not acknowledged, in order. A batch
// is in it until all its messages are acknowledged: the broker does not tell which are.
type Backlog []Span

// rangePattern is one of a cursor's acknowledged ranges, such as (12:3..12:9].
var rangePattern = regexp.MustCompile(`([(\[])(-?\d+:-?\d+)(?:\.\.|‥)(-?\d+:-?\d+)([)\]])`)

// Backlog leaves out what is acknowledged out of order too.
func (l *Log) Backlog(subscription string) (Backlog, error) {
	cursor, exists := l.cursors[subscription]
	if !exists {
		return nil, fmt.Errorf("%s has no subscription %q", l.Topic, subscription)
	}
	// To pass over a range in some other form would count acknowledged messages as waiting.
	ranges := cursor.IndividuallyDeletedMessages
	if rest := strings.Trim(rangePattern.ReplaceAllString(ranges, ""), "[], "); rest != "" {
		return nil, fmt.Errorf("%s: the broker lists acknowledgements in an unknown form: %.60q", l.Topic, rest)
	}
	var backlog Backlog
	next := l.through(cursor.MarkDeletePosition)
	for _, parts := range rangePattern.FindAllStringSubmatch(ranges, -1) {
		var low, high Position
		if err := errors.Join(low.UnmarshalText([]byte(parts[2])), high.UnmarshalText([]byte(parts[3]))); err != nil {
			return nil, err
		}
		if parts[1] == "[" {
			low.Entry--
		}
		if parts[4] == ")" {
			high.Entry--
		}
		if start := l.through(low); start > next {
			backlog = append(backlog, Span{next, start})
		}
		next = max(next, l.through(high))
	}
	if next < l.Len() {
		backlog = append(backlog, Span{next, l.Len()})
	}
	return backlog, nil
}

// Has reports whether the entry at a place is in the backlog.
func (b Backlog) Has(place int64) bool {
	at := sort.Search(len(b), func(i int) bool { return b[i].End > place })
	return at < len(b) && b[at].Start <= place
}

// Len counts the entries.
func (b Backlog) Len() (entries int64) {
	for _, span := range b {
		entries += span.Len()
	}
	return entries
}

// Newest keeps the last entries only.
func (b Backlog) Newest(entries int64) Backlog {
	for i := len(b) - 1; i >= 0; i-- {
		if entries <= 0 {
			return b[i+1:]
		}
		if entries < b[i].Len() {
			return append(Backlog{{b[i].End - entries, b[i].End}}, b[i+1:]...)
		}
		entries -= b[i].Len()
	}
	return b
}

// Stretches joins the spans into those worth one reader each.
func (b Backlog) Stretches() []Span {
	const entriesThatCostAReader = 2000
	var stretches []Span
	for _, span := range b {
		if last := len(stretches) - 1; last >= 0 && span.Start-stretches[last].End < entriesThatCostAReader {
			stretches[last].End = span.End
		} else {
			stretches = append(stretches, span)
		}
	}
	return stretches
}
