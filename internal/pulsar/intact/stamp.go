package intact

import (
	"crypto/rand"
	"errors"
	"slices"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

// TransactionID names one of Pulsar's transactions. Most is the number of its coordinator.
type TransactionID struct{ Most, Least uint64 }

// ErrResent says that a transaction may hold a message twice.
var ErrResent = errors.New("a producer reconnected in the middle of the transaction")

var stampedProducers sync.Map // each open *stampedProducer, by its name

// Stamp puts all that its producers send into the transaction of the moment. The library would leave the id out of
// the stored entry, and the broker would then deliver what was aborted. With no transaction, they can send nothing.
type Stamp struct {
	mutex  sync.Mutex
	id     *TransactionID
	resent bool
}

type stampedProducer struct {
	pulsar.Producer
	stamp *Stamp

	// The stamp's mutex guards these.
	sockets map[*socket]uint64 // those that it has connected on, with its id
	sentIn  *TransactionID
}

// CreateProducer takes a client that [NewClient] made, and the options for one partition.
func (s *Stamp) CreateProducer(client pulsar.Client, options pulsar.ProducerOptions) (_ pulsar.Producer, err error) {
	p := &stampedProducer{stamp: s, sockets: map[*socket]uint64{}}
	options.Name = "jms-" + rand.Text()
	stampedProducers.Store(options.Name, p)
	if p.Producer, err = client.CreateProducer(options); err != nil {
		stampedProducers.Delete(options.Name)
		return nil, err
	}
	s.mutex.Lock()
	isSeen := len(p.sockets) > 0
	s.mutex.Unlock()
	if !isSeen {
		p.Close()
		return nil, ErrUnknownRelease
	}
	return p, nil
}

// Close forgets the producer only once the broker takes nothing more from it.
func (p *stampedProducer) Close() {
	p.Producer.Close()
	stampedProducers.Delete(p.Name())
	p.stamp.mutex.Lock()
	defer p.stamp.mutex.Unlock()
	for s, id := range p.sockets {
		s.producers.Delete(id)
	}
}

// Begin must not be called again after a transaction in which a send has failed, since the library may yet repeat that.
func (s *Stamp) Begin(id TransactionID) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.id, s.resent = &id, false
}

// End may give [ErrResent].
func (s *Stamp) End() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.id = nil; s.resent {
		return ErrResent
	}
	return nil
}

// noteProducer is told of each producer that the library opens, or opens again.
func (s *socket) noteProducer(command fields) {
	found, isStamped := stampedProducers.Load(string(command.get(fieldProducerName).bytes))
	if !isStamped {
		return
	}
	p, id := found.(*stampedProducer), command.get(fieldProducerID).value
	s.producers.Store(id, p)
	p.stamp.mutex.Lock()
	defer p.stamp.mutex.Unlock()
	p.sockets[s] = id
	p.stamp.resent = p.stamp.resent || p.sentIn != nil && p.sentIn == p.stamp.id
}

// stampSend gives the frame to write in place of a send, or nil for none.
func (s *socket) stampSend(f frame, data []byte) []byte {
	found, isStamped := s.producers.Load(f.command.get(fieldSendProducer).value)
	if !isStamped {
		return data
	}
	p := found.(*stampedProducer)
	p.stamp.mutex.Lock()
	id := p.stamp.id
	p.sentIn = id
	p.stamp.mutex.Unlock()
	e, ok := parseEntry(f.entry)
	if id == nil || !ok {
		return nil
	}
	f.command = slices.Clip(f.command).withVarint(fieldSendTransaction, id.Least).withVarint(fieldSendTransaction+1, id.Most)
	f.entry = e.encode(slices.Clip(e.metadata).withVarint(fieldTransaction, id.Least).withVarint(fieldTransaction+1, id.Most), e.body)
	return f.encode()
}
