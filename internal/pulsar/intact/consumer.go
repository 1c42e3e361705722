package intact

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"math"
	"sync"
	"sync/atomic"

	"github.com/apache/pulsar-client-go/pulsar"
)

// ErrLost is returned by a [Consumer] that the broker no longer has.
var ErrLost = errors.New("the consumer has lost its connection")

// keyToken is the consumer property by which a socket finds a [Consumer]. The broker never sees it.
const keyToken = "filterd.intact"

var subscribing sync.Map // each *Consumer that is being opened, by its token

// Consumer is a consumer of one partition, for as long as the broker has it. It opens batches and acknowledges by itself.
//
// It never reconnects, since the library can then lose its place:
//
//  1. The topic is unloaded while the library subscribes. It notes the broker's notice, tries again and succeeds.
//  2. It acts on the notice: it empties its queue, and subscribes once more under the same id.
//  3. The broker has that consumer already, and so sends none of those entries again.
type Consumer struct {
	library pulsar.Consumer
	socket  atomic.Pointer[socket]
	id      uint64 // set before the socket
	lost    chan struct{}
	losing  sync.Once

	// These belong to the goroutine that calls Open.
	owed, mostOwed int // permits
}

// Subscribe takes a client that [NewClient] made, and the options for one partition.
func Subscribe(client pulsar.Client, options pulsar.ConsumerOptions) (*Consumer, error) {
	// The library holds up to half of the permits back. So with a quarter here, the broker always has some.
	c, token := &Consumer{lost: make(chan struct{}), mostOwed: options.ReceiverQueueSize / 4}, rand.Text()
	subscribing.Store(token, c)
	defer subscribing.Delete(token)

	properties := map[string]string{keyToken: token}
	maps.Copy(properties, options.Properties)
	options.Properties, options.MaxReconnectToBroker, options.AutoDiscoveryPeriod = properties, new(uint(0)), math.MaxInt64
	options.AckGroupingOptions, options.NackPrecisionBit = &pulsar.AckGroupingOptions{MaxSize: 1}, new(int64(0))
	var err error
	if c.library, err = client.Subscribe(options); err != nil {
		return nil, err
	}
	if c.socket.Load() == nil {
		c.library.Close()
		return nil, ErrUnknownRelease
	}
	return c, nil
}

// attach finds the Consumer that a subscribe command is for, and takes its token out.
func (s *socket) attach(command fields) (c *Consumer, cleaned fields) {
	for f := range command.all() {
		if f.number != fieldSubscribeMetadata || string(f.bytes.get(fieldPairKey).bytes) != keyToken {
			cleaned = append(cleaned, f.whole...)
		} else if found, isKnown := subscribing.Load(string(f.bytes.get(fieldPairValue).bytes)); isKnown {
			c = found.(*Consumer)
			c.id = command.get(fieldSubscribeConsumer).value
			c.socket.Store(s)
		}
	}
	return c, cleaned
}

// Entries gives what [Consumer.Open] takes.
func (c *Consumer) Entries() <-chan pulsar.ConsumerMessage { return c.library.Chan() }

// Lost is closed once the broker no longer has the consumer. What that had not acknowledged comes again to the next.
func (c *Consumer) Lost() <-chan struct{} { return c.lost }

// IsLost reports whether [Consumer.Lost] is closed.
func (c *Consumer) IsLost() bool {
	select {
	case <-c.lost:
		return true
	default:
		return false
	}
}

// Abandon makes the consumer count as lost. It must still be closed.
func (c *Consumer) Abandon() {
	if c != nil {
		c.losing.Do(func() { close(c.lost) })
	}
}

// Close waits for the broker's answer.
func (c *Consumer) Close() {
	c.Abandon()
	c.library.Close()
}

// Sync returns when the broker has read all that was sent so far.
func (c *Consumer) Sync(ctx context.Context) error {
	answer := make(chan error, 1)
	go func() {
		_, err := c.library.GetLastMessageIDs()
		answer <- err
	}()
	return c.await(ctx, answer)
}

func (c *Consumer) await(ctx context.Context, answer <-chan error) error {
	select {
	case err := <-answer:
		return err
	case <-c.lost:
		return ErrLost
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *Consumer) returnPermits(permits int) {
	if c.owed += permits; c.owed > c.mostOwed {
		c.socket.Load().send(flow(c.id, uint64(c.owed)))
		c.owed = 0
	}
}
