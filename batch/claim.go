package batch

import (
	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
)

// codecs gives the most bytes that one compressed byte can stand for in each
// format, so that a small entry cannot claim a large buffer.
var codecs = [...]struct {
	name     string
	maxRatio uint64
}{
	codecLZ4:    {"LZ4", 255},
	codecZlib:   {"zlib", 1032},
	codecZstd:   {"zstd", 32768},
	codecSnappy: {"Snappy", 22},
}

// mostBytes bounds what source decodes to, without decoding it.
func mostBytes(codec uint64, source []byte) uint64 {
	most := uint64(len(source)) * codecs[codec].maxRatio
	switch codec {
	case codecZstd:
		return min(most, mostZstdBytes(source))
	case codecSnappy:
		stated, _ := snappy.DecodedLen(source) // 0 on an error
		return min(most, uint64(stated))
	}
	return most
}

// mostZstdBytes adds up the blocks of the first frame, since by ratio alone two
// kilobytes could claim the largest buffer. Clients write one frame.
func mostZstdBytes(source []byte) (most uint64) {
	const blockHeaderSize, largestBlock = 3, 128 << 10
	const rawBlock, runBlock = 0, 1
	var frame zstd.Header
	rest, err := frame.DecodeAndStrip(source)
	if err != nil {
		return 0
	}
	for last := frame.Skippable; !last; {
		if len(rest) < blockHeaderSize {
			return 0
		}
		header := int(rest[0]) | int(rest[1])<<8 | int(rest[2])<<16
		stored, decoded := header>>3, largestBlock
		switch header >> 1 & 3 {
		case rawBlock:
			decoded = stored
		case runBlock:
			stored, decoded = 1, min(stored, largestBlock)
		}
		if stored > len(rest)-blockHeaderSize {
			return 0
		}
		most, rest, last = most+uint64(decoded), rest[blockHeaderSize+stored:], header&1 != 0
	}
	if frame.HasFCS {
		most = min(most, frame.FrameContentSize)
	}
	return most + uint64(len(rest))*codecs[codecZstd].maxRatio
}
