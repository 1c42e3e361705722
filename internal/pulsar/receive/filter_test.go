package receive

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
	"github.com/pulsar-filter/pulsar-filter/internal/pulsar/registry"
)

type numbered struct {
	pulsar.Message
	serial, size int
}

func (m numbered) ID() pulsar.MessageID { return pulsar.NewMessageID(1, int64(m.serial), -1, 0) }
func (m numbered) Properties() map[string]string {
	return map[string]string{"size": strconv.Itoa(m.size)}
}
func (numbered) Key() string                                     { return "" }
func (numbered) EventTime() time.Time                            { return time.Time{} }
func (numbered) OrderingKey() string                             { return "" }
func (numbered) ProducerName() string                            { return "" }
func (numbered) PublishTime() time.Time                          { return time.Time{} }
func (numbered) IsNullValue() bool                               { return false }
func (numbered) SchemaVersion() []byte                           { return nil }
func (numbered) GetEncryptionContext() *pulsar.EncryptionContext { return nil }
func (numbered) Payload() []byte                                 { return []byte("x") }

// TestAStaleCopyDropsNothing changes the selector, "size < limit", at random among arrivals and slow fetches.
func TestAStaleCopyDropsNothing(t *testing.T) {
	p := planOf(t, true, Options{Named: true, Queue: true, Shared: true})
	var byLimit [10]*rules
	for limit := range byLimit {
		byLimit[limit] = rulesOf(t, p, settings{properties: map[string]string{jms.KeyFiltering: "true", jms.KeySelector: fmt.Sprint("size < ", limit)}})
	}
	for seed := range uint64(300) {
		random, slowAdmin := rand.New(rand.NewPCG(seed, 5)), seed%2 == 0
		now, limit := time.Unix(1000, 0), 5
		var lowestSince, delivered []int // the narrowest limit since each message arrived
		emitted := map[int]int{}
		s := localFilter{rules: byLimit[limit], askedAt: now, maxAge: time.Hour, schemas: new(registry.Cache).For, emit: func(d *Delivery, result outcome) {
			m := d.message.(numbered)
			if emitted[m.serial]++; result == deliver {
				delivered = append(delivered, m.serial)
			} else if m.size < lowestSince[m.serial] {
				t.Fatalf("seed %d: dropped %+v, which every selector since its arrival selects", seed, m)
			}
		}}
		var askedAt time.Time
		var fetched *rules
		for range 200 {
			now = now.Add(time.Millisecond)
			switch step := random.IntN(10); {
			case step < 5:
				lowestSince = append(lowestSince, limit)
				s.add(&Delivery{message: numbered{serial: len(lowestSince) - 1, size: random.IntN(10)}}, now)
			case step == 5:
				limit = random.IntN(10)
				for i := range lowestSince {
					lowestSince[i] = min(lowestSince[i], limit)
				}
			case step == 6:
				s.impatient = slowAdmin
				if slowAdmin && random.IntN(2) == 0 { // another partition has found no change
					s.othersAt = now
				}
			case fetched != nil:
				s.adopt(fetched, askedAt, now)
				fetched = nil
			case s.wantsCopy():
				askedAt, fetched = now, byLimit[limit]
			}
			if s.release(); s.impatient && s.matches > 0 {
				t.Fatalf("seed %d: %d matches wait for an admin API that is slow", seed, s.matches)
			}
		}
		s.adopt(byLimit[limit], now.Add(time.Millisecond), now)
		s.release()
		for serial := range lowestSince {
			if emitted[serial] != 1 {
				t.Fatalf("seed %d: message %d was passed on %d times", seed, serial, emitted[serial])
			}
		}
		if s.bytes != 0 || s.matches != 0 || !slowAdmin && !slices.IsSorted(delivered) {
			t.Fatalf("seed %d: %d bytes and %d matches are left; the order was %v", seed, s.bytes, s.matches, delivered)
		}
	}
}
