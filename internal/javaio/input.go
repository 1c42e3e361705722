package javaio

import (
	"bytes"
	"errors"
)

var errCutShort = errors.New("the body ends too soon")

// input is what remains to be read. After the first error it is empty, and every read gives zero.
type input struct {
	rest []byte
	err  error
}

func (in *input) fail(err error) {
	if in.err == nil {
		in.rest, in.err = nil, err
	}
}

// take is the only way to a length that the input states, so none can allocate more than is there.
func (in *input) take(size uint64) (taken []byte) {
	if size > uint64(len(in.rest)) {
		in.fail(errCutShort)
		return nil
	}
	taken, in.rest = in.rest[:size], in.rest[size:]
	return taken
}

func (in *input) number(size int) uint64 { return numberOf(in.take(uint64(size))) }

func numberOf(bigEndian []byte) (bits uint64) {
	for _, b := range bigEndian {
		bits = bits<<8 | uint64(b)
	}
	return bits
}

func (in *input) tag() byte { return byte(in.number(1)) }

func (in *input) primitive(kind *primitive) any { return kind.fromBits(in.number(kind.size)) }

func (in *input) byteArray() []byte { return bytes.Clone(in.take(in.number(4))) }

// utf reads a length of so many bytes, and then the string.
func (in *input) utf(lengthSize int) string { return in.decode(in.take(in.number(lengthSize))) }

func (in *input) decode(modifiedUTF8 []byte) string {
	text, err := decodeUTF(modifiedUTF8)
	if err != nil {
		in.fail(err)
	}
	return text
}
