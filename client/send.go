package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/pulsar-client-go/pulsar/crypto"

	"github.com/pulsar-filter/pulsar-filter/internal/jms"
)

// Codec is a way to compress batches.
type Codec uint8

// The codecs. Pulsar's Go library reads them all.
const (
	Uncompressed Codec = iota
	LZ4
	Zlib
	Zstd
	Snappy
)

// ProducerOption configures [Session.NewProducer].
type ProducerOption func(*producerOptions)

type producerOptions struct {
	codec        Codec
	batchSize    int
	batchBytes   int
	batchDelay   time.Duration
	batchByGroup bool
	chunking     bool
	chunkBytes   int
	timeout      time.Duration
	maxPending   int
	keys         crypto.KeyReader
	keyNames     []string
	defaults     sendOptions
}

// Compression compresses each batch. The default is none.
func Compression(codec Codec) ProducerOption { return func(o *producerOptions) { o.codec = codec } }

// Batching lets [Producer.SendAsync] and a commit gather up to size messages, for up to delay.
// The default is 1000 and 10 ms. A size of 1 turns batching off.
func Batching(size int, delay time.Duration) ProducerOption {
	return func(o *producerOptions) { o.batchSize, o.batchDelay = size, delay }
}

// BatchBytes bounds the size of a batch. The default is 128 KiB.
func BatchBytes(bytes int) ProducerOption { return func(o *producerOptions) { o.batchBytes = bytes } }

// BatchByGroup keeps each [Message.GroupID] in batches of its own, which consumers that
// share [ByGroup] need of an asynchronous or transacted producer. Order then holds only within a group.
func BatchByGroup() ProducerOption { return func(o *producerOptions) { o.batchByGroup = true } }

// Chunking splits a message that is larger than bytes, or with 0 than the broker allows. It turns batching off.
func Chunking(bytes int) ProducerOption {
	return func(o *producerOptions) { o.chunking, o.chunkBytes = true, bytes }
}

// SendTimeout fails a send that the broker has not confirmed in that time. The default is 30 seconds; 0 is never.
func SendTimeout(d time.Duration) ProducerOption { return func(o *producerOptions) { o.timeout = d } }

// MaxPending makes a send wait while so many messages are unconfirmed on its partition. The default is 1000.
func MaxPending(messages int) ProducerOption {
	return func(o *producerOptions) { o.maxPending = messages }
}

// Encryption encrypts bodies from end to end, for each of the named public keys. A batch's
// properties are encrypted with it, so the broker cannot filter it, and the consumer does.
func Encryption(keys crypto.KeyReader, names ...string) ProducerOption {
	return func(o *producerOptions) { o.keys, o.keyNames = keys, names }
}

// SendDefaults applies before the options of each send.
func SendDefaults(options ...SendOption) ProducerOption {
	return func(o *producerOptions) {
		for _, option := range options {
			option(&o.defaults)
		}
	}
}

func (c *Connection) producerOptions(options []ProducerOption) (producerOptions, error) {
	o := producerOptions{
		batchSize: 1000, batchBytes: 128 << 10, batchDelay: 10 * time.Millisecond, timeout: 30 * time.Second, maxPending: 1000,
		defaults: sendOptions{priority: jms.DefaultPriority},
	}
	for _, option := range slices.Concat(c.config.ProducerDefaults, options) {
		option(&o)
	}
	switch {
	case o.codec > Snappy:
		return o, errors.New("client: Compression needs one of the Codec constants")
	case min(o.batchSize, o.batchBytes, o.maxPending) < 1:
		return o, errors.New("client: Batching, BatchBytes and MaxPending need a number from 1")
	case o.batchDelay < 0 || o.timeout < 0 || o.chunkBytes < 0:
		return o, errors.New("client: Batching, SendTimeout and Chunking take nothing negative")
	case (o.keys == nil) != (len(o.keyNames) == 0):
		return o, errors.New("client: Encryption needs a key reader and the name of a key")
	}
	return o, o.defaults.check()
}

// SendOption configures one send.
type SendOption func(*sendOptions)

type sendOptions struct {
	timeToLive, delay          time.Duration
	priority                   int
	nonPersistent, noTimestamp bool
	id                         string
}

// TimeToLive has the message dropped if it is not received within that time of its sending. The default, 0, is for ever.
func TimeToLive(d time.Duration) SendOption { return func(o *sendOptions) { o.timeToLive = d } }

// Priority sets JMSPriority, from 0 to 9. It changes the order only with [Config.PriorityMapping]. The default is 4.
func Priority(priority int) SendOption { return func(o *sendOptions) { o.priority = priority } }

// DeliveryDelay keeps the message from queues and shared subscriptions for that
// long. Pulsar gives it to the others at once; see [Config.SharedSimpleConsumers].
// It is exact to about a second.
func DeliveryDelay(d time.Duration) SendOption { return func(o *sendOptions) { o.delay = d } }

// NonPersistent sets JMSDeliveryMode. The message is stored all the same, unless its topic is non-persistent://.
func NonPersistent() SendOption { return func(o *sendOptions) { o.nonPersistent = true } }

// NoTimestamp leaves JMSTimestamp out.
func NoTimestamp() SendOption { return func(o *sendOptions) { o.noTimestamp = true } }

// MessageID gives the message an id that the sender knows, starting with "ID:". The
// default comes from where the broker stores it, and only its consumers learn that.
func MessageID(id string) SendOption { return func(o *sendOptions) { o.id = id } }

func (o *sendOptions) check() error {
	switch {
	case o.priority < 0 || o.priority > jms.MaxPriority:
		return fmt.Errorf("client: priority %d is not from 0 to 9", o.priority)
	case o.timeToLive < 0:
		return fmt.Errorf("client: time to live %v is negative", o.timeToLive)
	case o.delay < 0:
		return fmt.Errorf("client: delivery delay %v is negative", o.delay)
	case o.id != "" && (!strings.HasPrefix(o.id, "ID:") || !utf8.ValidString(o.id)):
		return fmt.Errorf(`client: message id %.80q is not text that starts with "ID:"`, o.id)
	}
	return nil
}
