package subscription

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/batch/sieve"
	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
	"github.com/pulsar-filter/pulsar-filter/internal/pacing"
	"github.com/pulsar-filter/pulsar-filter/internal/selector/index"
	"github.com/pulsar-filter/pulsar-filter/selector"
)

// Work is estimated, since reading the clock costs as much as judging a member.
const (
	workPerYield  = time.Millisecond
	workPerMember = 50 * time.Nanosecond
	workPerByte   = time.Nanosecond
)

// sieveCredit is by how many the members caught may outnumber those passed, before
// an entry goes on without the sieve: a caught member is read twice.
const sieveCredit = 16

var errAbandoned = errors.New("abandoned before its last message")

// Position is where an entry is stored.
type Position struct{ Ledger, Entry int64 }

// Entry is a stored entry.
type Entry struct {
	Data     []byte
	Position *Position // nil if not known
	// Verified says that the broker has checked the checksum. Only then may a
	// single message's payload be left out of Data.
	Verified bool
	// NotJSON says that a single message's payload is left out because it cannot be a JSON object.
	NotJSON bool

	// Schemas may be nil. Then the fields of an entry that has a schema version are undecided for good.
	Schemas Schemas
	// AssumeSchema has Schemas asked for [UnnamedVersion] if the entry names no version. Set it unless the topic is known to have no schema.
	AssumeSchema bool
	// Now is the clock for {time}, in Unix milliseconds. If 0, the system's is read. A [Filter] sets it.
	Now int64
}

// Message is a message as a Pulsar client shows it.
type Message struct {
	Properties       map[string]string
	Key              string
	EventTime        int64     // milliseconds since the Unix epoch, or 0
	Position         *Position // nil if it was never stored
	Index, BatchSize int

	Payload       []byte // decrypted, uncompressed and whole
	NullValue     bool   // it has no payload, not even an empty one
	Encrypted     bool   // the client could not decrypt the payload
	SchemaVersion []byte // empty if the producer used no schema
	OrderingKey   string
	ProducerName  string
	PublishTime   int64 // milliseconds since the Unix epoch, or 0
	DeliveryTime  int64 // of a delayed message, or 0

	Schemas Schemas // as in [Entry]
	Now     int64   // as in [Entry]
}

// Answer is what a set of rules makes of an entry. It does not depend on what has been
// acknowledged, so it can be kept: but not for a rule that [Reads] the clock, nor for a match that is ForNow.
type Answer struct {
	Size       int     // the entry's indexes; 0 for a marker
	Unreadable error   // if set, nothing below is
	LaterChunk bool    // if set, nothing below is: the first chunk decides
	Absent     Bitmap  // compacted out
	ExpiresAt  []int64 // by index, in Unix milliseconds; 0 or missing means never
	Matches    []Match // a rule that is not here selects nothing, unless it selects all
	Doubts     []Doubt

	lacks []Lack

	// missingSchema is the version that the matches that are ForNow wait for, or empty.
	missingSchema []byte
}

// Match lists the messages that one rule does not rule out.
type Match struct {
	Rule                uint64
	Selected, Undecided Bitmap
	Local               Bitmap // those that it misses only because of noLocal
	ForNow              bool   // some are Undecided only until what is missing is supplied
	MissingModel        string // if that is a model, why it cannot be used
}

// Doubt says why a message is undecided for some rule.
type Doubt struct {
	Index  int
	Reason string
}

// Judge answers entries, and once warm does not allocate. An answer is valid until
// the judge's next call. The zero Judge is ready; it is not for concurrent use.
type Judge struct {
	paced

	reader  batch.Reader
	view    view
	hits    []index.Hit
	answer  Answer
	places  []int // by handle: 1 + the rule's place in answer.Matches
	matched []int // the handles in answer.Matches
	decoded batch.Message

	lackPlaces []int // by slot: 1 + the name's place in answer.lacks
}

type paced = pacing.Holder

// Entry judges every message of an entry against every rule of the set.
func (j *Judge) Entry(rules *RuleSet, entry Entry) *Answer { return j.entry(rules, &entry) }

func (j *Judge) entry(rules *RuleSet, entry *Entry) *Answer {
	j.reset(rules)
	if !entry.Verified {
		if j.answer.Unreadable = batch.VerifyChecksum(entry.Data); j.answer.Unreadable != nil {
			return &j.answer
		}
	}
	layout := rules.currentLayout()
	err := j.reader.Open(entry.Data, layout.names)
	header := j.reader.Header()
	j.answer.Size, j.answer.Unreadable = header.Size, err
	if j.answer.LaterChunk = header.Chunked && header.Chunk != 0; j.answer.LaterChunk || err != nil {
		return &j.answer
	}
	j.view.begin(layout, entry.Position, header.Size)
	j.view.pace.yield = pacing.YieldOf(&j.paced)
	j.view.stored, j.view.chunked, j.view.batched = true, header.Chunked, header.Batched
	if s := rules.currentSieve(); header.Batched {
		j.view.openEntry(entry, &j.reader)
		err = j.members(rules, s)
	} else if m := j.reader.Next(); m == nil {
		err = j.reader.Err()
	} else if s == nil || !s.Passes(m) {
		j.view.openEntry(entry, &j.reader)
		if j.message(rules, m, 0); j.view.pace.abandoned {
			err = errAbandoned
		}
	}
	if err != nil {
		j.reset(rules)
		j.answer.Size, j.answer.Unreadable = header.Size, err
	}
	return &j.answer
}

// members judges those members of the open batch that the sieve, if there is one, does not pass.
func (j *Judge) members(rules *RuleSet, s *sieve.Sieve) error {
	cursor := wire.CursorOf(&j.reader)
	yield := pacing.YieldOf(&j.paced)
	var judging, yieldedAt time.Duration
	for credit := sieveCredit; ; credit-- {
		if s != nil && credit > 0 {
			credit += s.Skip(cursor)
		}
		m := j.reader.Next()
		if m == nil {
			return j.reader.Err()
		}
		if yield != nil && m.Index > 0 {
			work := judging + time.Duration(m.Index)*workPerMember + time.Duration(j.reader.Offset())*workPerByte
			if work-yieldedAt >= workPerYield {
				if yieldedAt = work; !yield() {
					return errAbandoned
				}
			}
		}
		if m.CompactedOut {
			j.answer.Absent.add(m.Index)
			continue
		}
		if j.message(rules, m, m.Index); j.view.pace.abandoned {
			return errAbandoned
		}
		if yield != nil {
			judging += j.view.row.Work()
		}
	}
}

// Message judges one message as if it were an entry by itself.
func (j *Judge) Message(rules *RuleSet, m Message) *Answer {
	j.reset(rules)
	j.answer.Size = 1
	layout, properties := rules.currentLayout(), j.decoded.Properties[:0]
	for number, name := range layout.list {
		if value, present := m.Properties[name]; present {
			properties = append(properties, batch.Property{Name: bytesOf(name), Value: bytesOf(value), Number: number})
		}
	}
	j.decoded = batch.Message{Index: m.Index, Properties: properties, Key: bytesOf(m.Key), OrderingKey: bytesOf(m.OrderingKey), EventTime: m.EventTime, NullValue: m.NullValue}
	j.view.openMessage(&m)
	j.view.begin(layout, m.Position, m.BatchSize)
	j.view.stored, j.view.chunked, j.view.batched = false, false, false
	j.message(rules, &j.decoded, 0)
	return &j.answer
}

func (j *Judge) reset(rules *RuleSet) {
	for _, handle := range j.matched {
		j.places[handle] = 0
	}
	if len(j.places) < len(rules.members) {
		j.places = make([]int, cap(rules.members))
	}
	j.matched, j.view.pace = j.matched[:0], pace{}
	a := &j.answer
	a.Size, a.Unreadable, a.LaterChunk = 0, nil, false
	for i := range a.lacks {
		j.lackPlaces[a.lacks[i].Name] = 0
	}
	a.missingSchema, a.lacks = a.missingSchema[:0], a.lacks[:0]
	a.Absent, a.ExpiresAt, a.Matches, a.Doubts = a.Absent[:0], a.ExpiresAt[:0], a.Matches[:0], a.Doubts[:0]
}

func (j *Judge) message(rules *RuleSet, m *batch.Message, at int) {
	v, a := &j.view, &j.answer
	v.load(m)
	if expiresAt := v.expiresAt(); expiresAt != 0 {
		for len(a.ExpiresAt) < at {
			a.ExpiresAt = append(a.ExpiresAt, 0)
		}
		a.ExpiresAt = append(a.ExpiresAt, expiresAt)
	}
	j.hits = j.hits[:0]
	j.match(rules)
	if v.ambiguous {
		v.secondReading = true
		v.load(m)
		j.match(rules)
		v.secondReading = false
		slices.SortFunc(j.hits, func(a, b index.Hit) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Result, b.Result)) })
		j.hits = slices.CompactFunc(j.hits, func(a, b index.Hit) bool { return a.ID == b.ID }) // true before undecided
	}
	if v.mayLack {
		j.noteLacks(at)
	}
	doubted := false
	for _, hit := range j.hits {
		member := &rules.members[hit.ID]
		if j.places[hit.ID] == 0 {
			j.addMatch(hit.ID, member.id)
		}
		if match := &a.Matches[j.places[hit.ID]-1]; v.isLocal(member.rule) {
			match.Local.add(at)
		} else if hit.Result == selector.True {
			match.Selected.add(at)
		} else {
			match.Undecided.add(at)
			doubted = true
			if v.waitsAt(member.slots) { // first, since with the schema it may need no model
				j.wait(match)
			} else if member.rule.lacksModel && !match.ForNow {
				match.MissingModel = v.missingModel(member)
				match.ForNow = match.MissingModel != ""
			}
		}
	}
	if doubted {
		a.Doubts = append(a.Doubts, Doubt{at, v.doubt()})
	}
}

// match adds the loaded message's hits. It reads the payload only if the properties leave a selector open.
func (j *Judge) match(rules *RuleSet) {
	v, before := &j.view, len(j.hits)
	if !v.fields.deferred {
		j.hits = rules.index.Match(&v.row, j.hits)
		return
	}
	var settled bool
	if j.hits, settled = rules.index.Settle(&v.row, j.hits); !settled {
		v.fields.readsPayload = true
		v.load(v.message)
		v.fields.readsPayload = false
		j.hits = rules.index.Match(&v.row, j.hits[:before])
	}
}

func (j *Judge) wait(match *Match) {
	match.ForNow = true
	if j.view.fields.awaitsSchema {
		j.answer.missingSchema = append(j.answer.missingSchema[:0], j.view.version...)
	}
}

// addMatch reuses the bitmaps that an earlier answer left in the slice.
func (j *Judge) addMatch(handle int, id uint64) {
	count := len(j.answer.Matches) + 1
	j.answer.Matches = slices.Grow(j.answer.Matches, 1)[:count]
	match := &j.answer.Matches[count-1]
	match.Rule, match.Selected, match.Undecided, match.Local = id, match.Selected[:0], match.Undecided[:0], match.Local[:0]
	match.ForNow, match.MissingModel = false, ""
	j.places[handle], j.matched = count, append(j.matched, handle)
}
