package batch

import (
	"bytes"
	"errors"
	"slices"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// zstdWindow keeps the encoder small. Its default would take 16 MB.
const zstdWindow = 128 << 10

// compressor uses each codec at its fastest, since a dispatcher may be waiting.
type compressor struct {
	buffer []byte
	lz4    *lz4.Compressor
	zstd   *zstd.Encoder
	zlib   *zlib.Writer
}

// compress gives bytes that are valid until its next call.
func (c *compressor) compress(codec uint64, source []byte) ([]byte, error) {
	if codec == codecNone {
		return source, nil
	}
	stored, err := c.encode(codec, source, c.buffer[:0])
	if cap(stored) <= keptBuffer {
		c.buffer = stored
	}
	return stored, err
}

func (c *compressor) encode(codec uint64, source, target []byte) (stored []byte, err error) {
	switch codec {
	case codecLZ4:
		if c.lz4 == nil {
			c.lz4 = new(lz4.Compressor)
		}
		bound := lz4.CompressBlockBound(len(source))
		target = slices.Grow(target, bound)[:bound]
		written, err := c.lz4.CompressBlock(source, target)
		return target[:written], err
	case codecZlib:
		return c.encodeZlib(source, target)
	case codecZstd:
		if c.zstd == nil {
			c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest),
				zstd.WithWindowSize(zstdWindow), zstd.WithEncoderCRC(false))
			if err != nil {
				return nil, err
			}
		}
		return c.zstd.EncodeAll(source, target), nil
	}
	return snappy.Encode(target[:cap(target)], source), nil
}

func (c *compressor) encodeZlib(source, target []byte) (stored []byte, err error) {
	stream := bytes.NewBuffer(target)
	if c.zlib != nil {
		c.zlib.Reset(stream)
	} else if c.zlib, err = zlib.NewWriterLevel(stream, zlib.BestSpeed); err != nil {
		return nil, err
	}
	_, err = c.zlib.Write(source)
	err = errors.Join(err, c.zlib.Close())
	return stream.Bytes(), err
}
