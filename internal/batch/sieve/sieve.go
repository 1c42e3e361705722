// Package sieve passes over the messages that no selector can want, without decoding them.
package sieve

import (
	"github.com/pulsar-filter/pulsar-filter/batch"
	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
)

// Sieve tells cheaply that a caller has no use for a message. It may catch a
// message that it could have passed, but never the reverse. A Sieve never
// changes, so readers may share it.
type Sieve struct {
	meshes [256]*mesh // by the name's bucket
	sought uint64     // the bits of all meshes
}

// mesh is one test on one name.
type mesh struct {
	key  wire.NameKey
	next *mesh
	name string

	bit     uint64      // set for a name that is sought
	catches valueFilter // for such a name
	allowed uint64      // for any other, the key of the value that passes
}

const (
	// maxMeshes keeps the chains short, and the sought names within a word.
	maxMeshes = 64
	// maxAllowed is the size up to which a value's key is the whole value.
	maxAllowed = 7
)

// New returns a sieve that passes a message only if it has every name in
// sought, with none of the values listed there, and has a name in allowed only
// with the value given there. It returns nil if these are too many or too long.
func New(sought map[string][]string, allowed map[string]string) *Sieve {
	if len(sought)+len(allowed) > maxMeshes {
		return nil
	}
	s := new(Sieve)
	add := func(m *mesh) {
		bucket := &s.meshes[wire.BucketOf(m.name)]
		m.key, m.next, *bucket = wire.NewNameKey(m.name), *bucket, m
	}
	for name, values := range sought {
		if len(name) > wire.KeyedBytes {
			return nil
		}
		bit := s.sought + 1
		add(&mesh{name: name, bit: bit, catches: newValueFilter(values)})
		s.sought |= bit
	}
	for name, value := range allowed { // to mistake another name for one of these only catches more
		if len(value) > maxAllowed {
			return nil
		}
		add(&mesh{name: name, allowed: valueKey([]byte(value))})
	}
	return s
}

func (m *mesh) passes(key uint64) bool {
	if m.bit != 0 {
		return !m.catches.mayHold(key)
	}
	return key == m.allowed
}

// Passes tests a message that has been read with all of the sieve's names.
func (s *Sieve) Passes(message *batch.Message) bool {
	missing := s.sought
	for i := range message.Properties {
		p := &message.Properties[i]
		for m := s.meshes[wire.BucketOf(p.Name)]; m != nil; m = m.next {
			if m.name != string(p.Name) {
				continue
			}
			if m.bit == 0 && len(p.Value) > maxAllowed || !m.passes(valueKey(p.Value)) {
				return false
			}
			missing &^= m.bit
		}
	}
	return missing == 0
}
