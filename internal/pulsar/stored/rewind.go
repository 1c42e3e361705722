package stored

import "fmt"

// Rewind is what taking a subscription back to a position would do.
type Rewind struct {
	Now     Position // after the last entry up to which all are acknowledged
	To      Position // a stored entry, if Entries is not 0
	Entries int64    // from there on
	Gone    bool     // the subscription has passed the position, and what was there is stored no more
}

// Rewind stops short at the first unacknowledged entry, since a reset acknowledges all before it.
func (l *Log) Rewind(subscription string, from Position) (Rewind, error) {
	cursor, exists := l.cursors[subscription]
	if !exists {
		return Rewind{}, fmt.Errorf("%s has no subscription %q", l.Topic, subscription)
	}
	acknowledged := cursor.MarkDeletePosition
	place, isStored := l.Place(from)
	start := min(place, l.through(acknowledged))
	r := Rewind{
		Now:     Position{acknowledged.Ledger, acknowledged.Entry + 1},
		Entries: l.Len() - start,
		Gone:    place == 0 && !isStored && from.Compare(acknowledged) <= 0,
	}
	if r.Entries > 0 {
		r.To = l.At(start)
	}
	return r, nil
}
