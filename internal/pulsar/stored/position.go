// Package stored reads what a topic holds, and what a subscription has
// acknowledged of it, without moving any subscription.
package stored

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Position is where an entry is stored.
type Position struct{ Ledger, Entry int64 }

// Compare orders positions as they were written.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Ledger, q.Ledger), cmp.Compare(p.Entry, q.Entry))
}

func (p Position) String() string { return fmt.Sprintf("%d:%d", p.Ledger, p.Entry) }

// UnmarshalText reads LEDGER:ENTRY.
func (p *Position) UnmarshalText(text []byte) error {
	ledger, entry, _ := strings.Cut(string(text), ":")
	var badLedger, badEntry error
	p.Ledger, badLedger = strconv.ParseInt(ledger, 10, 64)
	p.Entry, badEntry = strconv.ParseInt(entry, 10, 64)
	if errors.Join(badLedger, badEntry) != nil {
		return fmt.Errorf("%.40q is not a position", text)
	}
	return nil
}

// ID names a message. Partition and Index are -1 where it has none, or none was stated.
type ID struct {
	Position
	Partition, Index int
}

// String spells the id as Pulsar's Java client does.
func (id ID) String() string {
	if id.Index < 0 {
		return fmt.Sprintf("%v:%d", id.Position, id.Partition)
	}
	return fmt.Sprintf("%v:%d:%d", id.Position, id.Partition, id.Index)
}

var idPattern = regexp.MustCompile(`^(1?\d{1,18})[:,]([1-8]?\d{1,18})(?:[:,](-1|\d{1,9}))?(?:[:,](-1|\d{1,9}))?$`)

// These make a tagged id, as in the plugin's DeliveryId.
const (
	taggedLedgers = 1_000_000_000_000_000_000
	entriesPerTag = 10_000_000_000
)

// adminsPrefix leads the line in which pulsar-admin prints the id of a batch's member.
const adminsPrefix = "Batch "

// IsAdminsID reports whether pulsar-admin has printed the id, which is then a stored one.
func IsAdminsID(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), adminsPrefix) }

// ParseID reads LEDGER:ENTRY[:PARTITION[:INDEX]], with JMS's "ID:" before it or not, and
// the C++ and Python clients' (LEDGER,ENTRY,PARTITION,INDEX), and the lines that pulsar-admin
// prints. Of a chunked message's FIRST;LAST it gives the first.
func ParseID(text string) (ID, error) {
	bare, indexIsThird := strings.CutPrefix(strings.TrimSpace(text), adminsPrefix)
	first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(bare, "Message "), "ID:"), ";")
	parts := idPattern.FindStringSubmatch(strings.ReplaceAll(strings.Trim(first, " ()"), ", ", ","))
	if parts == nil {
		return ID{}, fmt.Errorf("%.60q is not a message id: write LEDGER:ENTRY[:PARTITION[:INDEX]], such as 12:345 or 12:345:-1:7", text)
	}
	if indexIsThird {
		parts[3], parts[4] = "", parts[3]
	}
	number := func(digits string) int64 {
		n, _ := strconv.ParseInt(cmp.Or(digits, "-1"), 10, 64) // the pattern has bounded it
		return n
	}
	position := Position{number(parts[1]), number(parts[2])}
	if position.Ledger >= taggedLedgers {
		position = Position{position.Ledger - taggedLedgers, position.Entry % entriesPerTag}
	}
	return ID{position, int(number(parts[3])), int(number(parts[4]))}, nil
}
