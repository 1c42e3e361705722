package stored

import (
	"context"
	"math"
	"net/http"
	"net/url"
	"sort"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/admin"
)

// Log is the layout of one partition's entries, and of its cursors, at one moment.
type Log struct {
	Topic   string
	bytes   int64
	ledgers []ledger // in order, and none empty
	cursors map[string]cursorStats
}

type ledger struct {
	id      int64
	before  int64 // the entries of earlier ledgers
	entries int64
}

type internalStats struct {
	TotalSize          int64
	LastConfirmedEntry Position
	Ledgers            []struct{ LedgerID, Entries int64 }
	Cursors            map[string]cursorStats
}

type cursorStats struct {
	MarkDeletePosition          Position
	IndividuallyDeletedMessages string
}

// Span is a run of entries, by their places in a [Log], from 0. End is the place after its last.
type Span struct{ Start, End int64 }

// Len counts the span's entries.
func (s Span) Len() int64 { return s.End - s.Start }

// Describe asks the broker about a partition, or a topic that has none.
func Describe(ctx context.Context, client admin.Client, topic string) (*Log, error) {
	var stats internalStats
	if err := client.Call(ctx, http.MethodGet, admin.TopicPath(topic)+"/internalStats", nil, &stats); err != nil {
		return nil, err
	}
	return newLog(topic, stats), nil
}

func newLog(topic string, stats internalStats) *Log {
	log := &Log{Topic: topic, bytes: stats.TotalSize, cursors: map[string]cursorStats{}}
	for _, l := range stats.Ledgers {
		if l.LedgerID == stats.LastConfirmedEntry.Ledger { // an open ledger is listed as empty
			l.Entries = stats.LastConfirmedEntry.Entry + 1
		}
		if l.Entries > 0 && l.LedgerID <= stats.LastConfirmedEntry.Ledger {
			log.ledgers = append(log.ledgers, ledger{l.LedgerID, log.Len(), l.Entries})
		}
	}
	for name, cursor := range stats.Cursors {
		if decoded, err := url.QueryUnescape(name); err == nil {
			name = decoded
		}
		log.cursors[name] = cursor
	}
	return log
}

// Len counts the stored entries.
func (l *Log) Len() int64 {
	if len(l.ledgers) == 0 {
		return 0
	}
	last := l.ledgers[len(l.ledgers)-1]
	return last.before + last.entries
}

// Place counts the stored entries before a position, and says whether it is one itself.
func (l *Log) Place(p Position) (place int64, isStored bool) {
	at := sort.Search(len(l.ledgers), func(i int) bool { return l.ledgers[i].id >= p.Ledger })
	if at == len(l.ledgers) {
		return l.Len(), false
	}
	found := l.ledgers[at]
	if found.id != p.Ledger || p.Entry < 0 {
		return found.before, false
	}
	return found.before + min(p.Entry, found.entries), p.Entry < found.entries
}

// through counts the stored entries up to a position, and with it.
func (l *Log) through(p Position) int64 {
	place, isStored := l.Place(p)
	if isStored {
		place++
	}
	return place
}

// At gives the position at a place below [Log.Len].
func (l *Log) At(place int64) Position {
	found := l.ledgers[sort.Search(len(l.ledgers), func(i int) bool { return l.ledgers[i].before > place })-1]
	return Position{found.id, place - found.before}
}

// Endless is the end of a span that takes in all that is yet to be written.
const Endless = math.MaxInt64

var endless = Position{math.MaxInt64, math.MaxInt64}

// bounds gives the first and the last position of a span that is not empty.
func (l *Log) bounds(span Span) (first, last Position) {
	switch {
	case span.End != Endless:
		return l.At(span.Start), l.At(span.End - 1)
	case span.Start < l.Len():
		return l.At(span.Start), endless
	case l.Len() == 0:
		return Position{-1, -1}, endless
	}
	first = l.At(l.Len() - 1)
	first.Entry++
	return first, endless
}

// Since leaves out the ledgers that were closed before a time, if the broker says which. Publish times cannot narrow
// a log, since they are not in order: replication and retries store old messages after new ones.
func (l *Log) Since(ctx context.Context, client admin.Client, since time.Time) Span {
	const skew = time.Minute // of a producer's clock that is ahead
	span := Span{0, l.Len()}
	if !since.IsZero() {
		if last, err := client.LastLedgerClosedBefore(ctx, l.Topic, since.Add(-skew)); err == nil {
			span.Start, _ = l.Place(Position{last + 1, -1})
		}
	}
	return span
}
