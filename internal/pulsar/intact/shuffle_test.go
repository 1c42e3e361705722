package intact

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

// stamped writes a body as chunks of one byte. Each is published a step after the one before.
func stamped(uuid, body string, published, step int, fields ...[]byte) (entries [][]byte) {
	for i := range body {
		own := append(slices.Clip(fields), entrytest.Varint(fieldPublishTime, uint64(published+i*step)))
		entries = append(entries, entrytest.Chunks(uuid, []byte(body), len(body), own...)[i])
	}
	return entries
}

// shuffler is a broker that delivers what it has in any order.
type shuffler struct {
	*link
	random  *rand.Rand
	stored  [][]byte
	waiting []int
	unseen  map[string]bool // the bodies that the library has yet to acknowledge
	sent    map[string]bool
}

// store interleaves the topic's own messages with those of another cluster. A producer may send chunks again.
func (s *shuffler) store() {
	var origins [2][][]byte
	for n := range 8 {
		body, origin := strings.Repeat(string(rune('a'+n)), 2+s.random.IntN(2)), s.random.IntN(len(origins))
		body = strings.ToUpper(body[:1]) + body[1:]
		chunks := stamped("job-0", body, len(origins[origin]), 0, entrytest.Bytes(fieldOrigin, fmt.Append(nil, origin)))
		if s.random.IntN(4) == 0 {
			stop := 1 + s.random.IntN(len(chunks))
			chunks = slices.Concat(chunks[:stop], chunks[s.random.IntN(stop):])
		}
		origins[origin], s.unseen[body], s.sent[body] = append(origins[origin], chunks...), true, true
	}
	for len(origins[0])+len(origins[1]) > 0 {
		if from := &origins[s.random.IntN(len(origins))]; len(*from) > 0 {
			s.waiting = append(s.waiting, len(s.stored))
			s.stored, *from = append(s.stored, (*from)[0]), (*from)[1:]
		}
	}
}

// settle takes what was handed back, and has the library refuse a message or acknowledge it.
func (s *shuffler) settle() {
	synctest.Wait()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, request := range s.asked {
		var place int
		if _, err := fmt.Sscanf(request, "redeliver %d", &place); err == nil {
			s.waiting = append(s.waiting, place)
		}
	}
	var body string
	var places []int
	for _, f := range s.shown {
		e, _ := parseEntry(f.entry)
		body, places = body+string(e.body), append(places, int(f.position().entry))
	}
	switch s.asked, s.shown = nil, nil; {
	case body == "":
	case !s.sent[body]:
		s.Fatalf("the library got %q, from the entries %v", body, places)
	case s.random.IntN(2) == 0:
		s.waiting = append(s.waiting, places...)
	default:
		delete(s.unseen, body)
	}
}

func TestMessagesWithOneUUIDComeWholeInAnyOrder(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			onLink(t, []uint64{shared, keyShared}[seed%2], func(l *link) {
				s := &shuffler{link: l, random: rand.New(rand.NewPCG(seed, 0)), unseen: map[string]bool{}, sent: map[string]bool{}}
				s.store()
				for deadline := time.Now().Add(time.Hour); len(s.unseen) > 0; s.settle() {
					if time.Now().After(deadline) {
						t.Fatalf("these never came: %v", s.unseen)
					}
					if len(s.waiting) == 0 || s.random.IntN(50) == 0 {
						time.Sleep(reviewPeriod)
						continue
					}
					next := s.random.IntN(len(s.waiting))
					l.deliver(uint64(s.waiting[next]), s.stored[s.waiting[next]])
					s.waiting = slices.Delete(s.waiting, next, next+1)
				}
			})
		})
	}
}
