package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/intact"
)

// A reader waits so long before it asks whether anything is still to come, and then twice as long each time.
const firstQuiet, longestQuiet = 20 * time.Millisecond, 250 * time.Millisecond

// cursor is one reader on its way to a last entry.
type cursor struct {
	Reader
	reader pulsar.Reader
	name   string
	trail  *intact.Trail
	last   Position
	had    ID // the newest message that has been taken

	lastSent *ID // known once a filtered cursor has passed the last entry
}

// next gives no message and no error once all have come. No message comes of a marker, of an aborted
// or unfinished message, or of a miss, so only the cursor itself shows that.
func (c *cursor) next(ctx context.Context) (pulsar.Message, error) {
	if c.last == endless {
		return c.reader.Next(ctx)
	}
	var passed Position
	for quiet, chunks, movedAt := firstQuiet, c.trail.Chunks(), time.Now(); !c.hasAll(); quiet = min(2*quiet, longestQuiet) {
		if time.Since(movedAt) > max(longestQuiet, c.Patience) {
			return nil, fmt.Errorf("read %s: %w", c.reader.Topic(), ErrStalled)
		}
		waiting, cancel := context.WithTimeout(ctx, quiet)
		received, err := c.reader.Next(waiting)
		cancel()
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return received, err
		}
		now, err := c.look(ctx)
		if err != nil {
			return nil, err
		}
		if now != passed || c.trail.Chunks() > chunks {
			passed, chunks, movedAt = now, c.trail.Chunks(), time.Now()
		}
	}
	return nil, nil
}

func (c *cursor) hasAll() bool {
	return c.lastSent != nil && (c.lastSent.Entry < 0 || c.had.compare(*c.lastSent) >= 0)
}

// look gives the position up to which the cursor has acknowledged all.
func (c *cursor) look(ctx context.Context) (Position, error) {
	log, err := Describe(ctx, c.Admin, c.reader.Topic())
	if err != nil {
		return Position{}, err
	}
	stats, exists := log.cursors[c.name]
	passed := stats.MarkDeletePosition
	if exists && c.Progress != nil {
		c.Progress(passed)
	}
	switch {
	case !exists || passed.Compare(c.last) < 0 || c.lastSent != nil:
	case c.Filter == nil:
		c.lastSent = &c.had
	default: // the plugin acknowledges a batch before it has arrived
		id, err := c.reader.GetLastMessageID()
		if err != nil {
			return passed, fmt.Errorf("read %s: %w", c.reader.Topic(), err)
		}
		c.lastSent = &ID{Position: Position{id.LedgerID(), id.EntryID()}, Index: int(id.BatchIdx())}
	}
	return passed, nil
}

// compare takes a single message for the first of its batch, since the library shows a batch of one as either.
func (id ID) compare(other ID) int {
	return cmp.Or(id.Compare(other.Position), cmp.Compare(max(0, id.Index), max(0, other.Index)))
}
