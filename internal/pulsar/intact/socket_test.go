package intact

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/pulsar-client-go/pulsar/log"

	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/testing/entrytest"
)

const testConsumer, testRequest, exclusive = 7, 9, 0

// link has a socket between a broker and a library, both played by the test.
type link struct {
	*testing.T
	broker  net.Conn
	library *socket

	mutex   sync.Mutex
	shown   []frame  // to the library
	asked   []string // of the broker, but for permits
	permits uint64
}

// onLink runs a test on a clock that moves only when all wait.
func onLink(t *testing.T, subscriptionType uint64, test func(*link)) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		l := &link{T: t, broker: far, library: newSocket(near, log.DefaultNopLogger())}
		defer func() {
			l.library.Close()
			time.Sleep(reviewPeriod)
		}()
		go l.collect(l.library, func(f frame) { l.shown = append(l.shown, f) })
		go l.collect(far, l.hear)
		l.subscribe(subscriptionType)
		test(l)
	})
}

func (l *link) collect(from io.Reader, keep func(frame)) {
	for {
		var data bytes.Buffer
		_, err := io.CopyN(&data, from, sizeBytes)
		for err == nil && parseFrame(data.Bytes()).kind == 0 {
			_, err = io.CopyN(&data, from, 1)
		}
		if err != nil {
			return
		}
		l.mutex.Lock()
		keep(parseFrame(data.Bytes()))
		l.mutex.Unlock()
	}
}

func (l *link) hear(f frame) {
	for each := range f.command.all() {
		switch {
		case f.kind == commandFlow && each.number == fieldFlowPermits:
			l.permits += each.value
		case f.kind == commandAck && each.number == fieldAckID:
			l.asked = append(l.asked, fmt.Sprint("ack ", each.bytes.get(fieldEntry).value))
		case f.kind == commandRedeliver && each.number == fieldRedeliverID:
			l.asked = append(l.asked, fmt.Sprint("redeliver ", each.bytes.get(fieldEntry).value))
		}
	}
}

func (l *link) write(to io.Writer, f frame) {
	l.Helper()
	if _, err := to.Write(f.encode()); err != nil {
		l.Fatal(err)
	}
	synctest.Wait()
}

func (l *link) subscribe(subscriptionType uint64) {
	command := fields{}.withVarint(fieldSubscribeType, subscriptionType).withVarint(fieldSubscribeConsumer, testConsumer)
	l.write(l.library, frame{kind: commandSubscribe, command: command.withVarint(fieldSubscribeRequest, testRequest)})
}

func (l *link) deliver(place uint64, entry []byte) {
	l.write(l.broker, frame{commandMessage, fields{}.withVarint(fieldConsumer, testConsumer).withBytes(fieldMessageID, position{1, place}.id()), entry})
}

// expect takes what has happened since the last call.
func (l *link) expect(bodies, asked string) {
	l.Helper()
	synctest.Wait()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	var got []byte
	for _, f := range l.shown {
		e, _ := parseEntry(f.entry)
		got = append(got, e.body...)
	}
	if slices.Sort(l.asked); string(got) != bodies || strings.Join(l.asked, ", ") != asked {
		l.Errorf("the library got %q and the broker %q, want %q and %q", got, l.asked, bodies, asked)
	}
	l.shown, l.asked = nil, nil
}

func publishedAt(when time.Time) []byte {
	return entrytest.Frame([]byte("."), entrytest.Varint(fieldPublishTime, uint64(when.UnixMilli())))
}

var abc = entrytest.Chunks("producer-0", []byte("abc"), 3)

func TestChunksWaitForAsLongAsTheRestMayBeAtTheBroker(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		began := time.Now()
		l.deliver(0, abc[0])
		time.Sleep(time.Hour)
		l.deliver(1, publishedAt(began))
		l.deliver(2, publishedAt(began.Add(24*time.Hour))) // by a clock that is wrong
		time.Sleep(time.Hour)
		l.expect("..", "")
		l.deliver(3, abc[1])
		l.deliver(4, abc[2])
		l.expect("abc", "")
	})
}

func TestChunksAreGivenUpOnceTheTopicHasMovedOnWithoutTheRest(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		l.deliver(0, abc[0])
		l.deliver(1, abc[1])
		time.Sleep(patience - time.Second)
		l.deliver(2, publishedAt(time.Now()))
		time.Sleep(time.Minute)
		l.expect(".", "")
		l.deliver(3, publishedAt(time.Now()))
		time.Sleep(reviewPeriod)
		l.expect(".", "ack 0, ack 1")
	})
}

func TestAMessageThatKeepsComingBackIsNeverGivenUp(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		for range 2 * patience / (10 * time.Second) {
			l.deliver(0, abc[0])
			l.deliver(3, publishedAt(time.Now()))
			time.Sleep(10 * time.Second)
			l.deliver(1, abc[1])
			l.deliver(2, abc[2])
			l.expect(".abc", "")
		}
	})
}

func TestEachDeliveryHasAUUIDOfItsOwn(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		for i := range 6 {
			l.deliver(uint64(i%3), abc[i%3])
		}
		first, _ := parseEntry(l.shown[0].entry)
		if again, _ := parseEntry(l.shown[3].entry); bytes.Equal(first.uuid, again.uuid) {
			l.Error("the library's timer for the first delivery could acknowledge part of the second")
		}
	})
}

func TestChunksThatWereHandedBackMayComeAfterTheRest(t *testing.T) {
	onLink(t, keyShared, func(l *link) {
		l.deliver(0, abc[0])
		time.Sleep(firstHandBack)
		l.expect("", "redeliver 0")
		l.deliver(1, abc[1])
		l.deliver(2, abc[2])
		l.deliver(0, abc[0])
		l.expect("abc", "")
	})
}

func TestAnotherMessageWithTheirUUIDDoesNotCondemnChunks(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		for place, entry := range slices.Concat(abc[:2], entrytest.Chunks("producer-0", []byte("xy"), 2)) {
			l.deliver(uint64(place), entry)
		}
		l.expect("xy", "")
		time.Sleep(patience - time.Minute)
		for i, entry := range stamped("producer-0", "uvw", 0, 0) {
			l.deliver(uint64(4+i), entry)
		}
		time.Sleep(2 * time.Minute)
		l.deliver(7, publishedAt(time.Now()))
		time.Sleep(reviewPeriod)
		l.expect("uvw.", "ack 0, ack 1")
	})
}

func TestOnlyAnExactCopyOfAChunkIsAcknowledged(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		other := entrytest.Chunks("producer-0", []byte("xyz"), 3)
		for place, entry := range slices.Concat(other[:1], abc[:2], abc, abc[1:], other[1:2]) {
			l.deliver(uint64(place), entry)
		}
		l.expect("abc", "ack 1, ack 2, ack 6, ack 7")
	})
}

func TestChunksAreHandedBackOnSharedUntilTheyAreGivenUp(t *testing.T) {
	onLink(t, shared, func(l *link) {
		began := time.Now()
		for wait := firstHandBack; time.Since(began)+wait <= patience; wait = min(2*wait, longestHandBack) {
			l.deliver(0, abc[0])
			time.Sleep(wait)
			l.expect("", "redeliver 0")
		}
		l.deliver(0, abc[0])
		time.Sleep(longestHandBack - reviewPeriod)
		l.deliver(1, publishedAt(time.Now()))
		time.Sleep(reviewPeriod)
		l.expect(".", "ack 0")
	})
}

func TestChunksWithPublishTimesOfTheirOwnAreJoined(t *testing.T) {
	deliver := func(l *link, from, apart uint64, entries [][]byte) {
		for i, entry := range entries {
			l.deliver(from+uint64(i)*apart, entry)
		}
	}
	onLink(t, exclusive, func(l *link) {
		deliver(l, 0, 10, stamped("producer-0", "abc", 0, 1))
		l.expect("abc", "")
	})
	onLink(t, shared, func(l *link) {
		deliver(l, 0, 1, stamped("producer-0", "abc", 0, 1))
		l.expect("abc", "")
	})
	onLink(t, shared, func(l *link) {
		for round := range vainHandBacks {
			deliver(l, 0, 10, stamped("producer-0", "ab", 0, 1))
			time.Sleep(firstHandBack << round)
			l.expect("", "redeliver 0, redeliver 10")
		}
		deliver(l, 0, 10, stamped("producer-0", "ab", 0, 1))
		l.expect("ab", "")
		deliver(l, 20, 10, stamped("producer-1", "xy", 5, 1))
		l.expect("xy", "")
	})
}

func TestEachChunksPermitIsReturnedOnce(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		for place, entry := range abc {
			if l.permits != uint64(place) {
				l.Errorf("%d permits after %d chunks", l.permits, place)
			}
			l.deliver(uint64(place), entry)
		}
		l.write(l.library, flow(testConsumer, 1))
		l.write(l.library, flow(testConsumer, 2))
		if l.permits != 3 {
			l.Errorf("%d permits for 3 chunks", l.permits)
		}
	})
}

func TestAConsumerThatSubscribesAgainOwesNoPermits(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		for place, entry := range abc {
			l.deliver(uint64(place), entry)
		}
		l.subscribe(exclusive)
		before := l.permits
		if l.write(l.library, flow(testConsumer, 1)); l.permits != before+1 {
			l.Error("its first permit was kept back")
		}
	})
}

func TestOnlyARefusedSubscribeForgetsAConsumer(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		for i, request := range []uint64{testRequest + 1, testRequest} {
			l.write(l.broker, frame{kind: commandError, command: fields{}.withVarint(fieldErrorRequest, request)})
			if got := len(l.library.consumers); got != 1-i {
				l.Errorf("%d consumers after the refusal of request %d", got, request)
			}
		}
	})
}

func TestAnEntryGainsAChecksumButDamageIsNotHidden(t *testing.T) {
	onLink(t, exclusive, func(l *link) {
		const brokerMetadata = "\x0e\x02\x00\x00\x00\x02\x10\x05"
		sound := entrytest.Frame([]byte("body"), entrytest.Varint(fieldUncompressedSize, 4))
		damaged := bytes.Replace(abc[0], []byte("producer"), []byte("pr0ducer"), 1)
		l.deliver(0, append([]byte(brokerMetadata), sound[6:]...))
		l.deliver(1, damaged)
		if got := l.shown[0].entry; string(got) != brokerMetadata+string(sound) {
			l.Errorf("got %q", got)
		}
		if batch.VerifyChecksum(l.shown[1].entry) == nil {
			l.Error("a damaged chunk has become sound")
		}
	})
}

func TestAnOrdinaryEntryDoesNotAllocate(t *testing.T) {
	s := newSocket(nil, log.DefaultNopLogger())
	s.consumers[0] = &consumer{}
	data := frame{kind: commandMessage, entry: entrytest.Single(entrytest.Message{Properties: []string{"a", "b"}, Payload: []byte("body")})}.encode()
	if count := testing.AllocsPerRun(100, func() { s.incoming(data) }); count > 0 {
		t.Errorf("%v allocations", count)
	}
}

func FuzzIncoming(f *testing.F) {
	f.Add(abc[0][6:], abc[1][6:])
	f.Add(entrytest.Frame(nil), entrytest.Batch(entrytest.LZ4, entrytest.With("a", "b")))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		s := newSocket(nil, log.DefaultNopLogger())
		s.reviewing, s.consumers[0] = true, &consumer{send: func(frame) {}}
		for place, entry := range [][]byte{first, second} {
			s.incoming(entry)
			for _, data := range s.incoming(frame{commandMessage, fields{}.withBytes(fieldMessageID, position{1, uint64(place)}.id()), entry}.encode()) {
				if got := parseFrame(data).entry; !bytes.Equal(got, entry) && !isSound(got) {
					t.Errorf("%q became %q", entry, got)
				}
			}
		}
	})
}
