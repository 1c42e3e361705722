package batch

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	codecNone = iota
	codecLZ4
	codecZlib
	codecZstd
	codecSnappy
)

const (
	// slack lets zstd use its faster loop, which writes past the end.
	slack = 64
	// keptBuffer is the largest buffer that outlives the need for it.
	keptBuffer = 4 << 20
)

type decompressor struct {
	buffer     []byte
	zstd       *zstd.Decoder
	zlib       io.ReadCloser
	zlibSource bytes.Reader
}

func (d *decompressor) decompress(codec uint64, source []byte, size uint64) ([]byte, error) {
	switch {
	case codec == codecNone:
		return source, nil
	case codec >= uint64(len(codecs)):
		return nil, corrupt("unknown codec %d", codec)
	case size == 0:
		return source[:0], nil
	case size > maxUncompressed:
		return nil, fmt.Errorf("%w: %d bytes uncompressed, where %d are allowed", ErrTooLarge, size, maxUncompressed)
	case size > mostBytes(codec, source):
		return nil, corrupt("%d bytes of %s cannot hold %d", len(source), codecs[codec].name, size)
	}
	need := int(size) + slack
	if cap(d.buffer) < need || cap(d.buffer) > max(keptBuffer, 2*need) {
		d.buffer = make([]byte, need+need/8)
	}
	target := d.buffer[:size:need]
	// A library's own error may quote the bytes, and ours reach logs.
	if written, err := d.decode(codec, source, target); err != nil || written != len(target) {
		return nil, corrupt("%s does not decode to the stated %d bytes", codecs[codec].name, size)
	}
	return target, nil
}

func (d *decompressor) decode(codec uint64, source, target []byte) (written int, err error) {
	switch codec {
	case codecLZ4:
		return lz4.UncompressBlock(source, target)
	case codecZlib:
		return d.decodeZlib(source, target)
	case codecZstd:
		if d.zstd == nil {
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
			if err != nil {
				return 0, err
			}
		}
		decoded, err := d.zstd.DecodeAll(source, target[:0])
		if len(decoded) == len(target) && &decoded[0] != &target[0] {
			copy(target, decoded)
		}
		return len(decoded), err
	}
	// Snappy states its own size, and would allocate a larger one.
	if size, err := snappy.DecodedLen(source); err != nil || size != len(target) {
		return 0, err
	}
	decoded, err := snappy.Decode(target, source)
	return len(decoded), err
}

func (d *decompressor) decodeZlib(source, target []byte) (written int, err error) {
	d.zlibSource.Reset(source)
	if resetter, ok := d.zlib.(zlib.Resetter); ok {
		err = resetter.Reset(&d.zlibSource, nil)
	} else {
		d.zlib, err = zlib.NewReader(&d.zlibSource)
	}
	if err != nil {
		return 0, err
	}
	// The byte of slack shows a stream that is longer than stated.
	target = target[:len(target)+1]
	for err == nil && written < len(target) {
		var n int
		n, err = d.zlib.Read(target[written:])
		written += n
	}
	// Java's client flushes its stream and never finishes it.
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return written, err
}
