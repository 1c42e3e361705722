package savedmodel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
)

const (
	indexFile = "variables/variables.index"

	// The index is a LevelDB table: blocks of entries, a block that locates them, and a footer that locates that.
	footerBytes  = 48
	footerMagic  = "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
	trailerBytes = 5 // after each block: its compression and its checksum

	bundleShards, bundleBigEndian = 1, 2

	entryType, entryShape, entryShard, entryOffset, entrySize, entryChecksum, entrySlices = 1, 2, 3, 4, 5, 6, 7
)

var errIndex = errors.New(indexFile + " is cut short or corrupt")

// A checkpoint holds the values of a model's variables.
type checkpoint struct {
	files   opener
	entries map[string][]byte
	shards  map[uint64][]byte
	held    int // bytes of shards
}

func openCheckpoint(files opener) (*checkpoint, error) {
	table, err := files.read(indexFile, maxIndexBytes, 0)
	if err != nil {
		return nil, err
	}
	if len(table) < footerBytes || !bytes.HasSuffix(table, []byte(footerMagic)) {
		return nil, errIndex
	}
	var footer [4]uint64 // the offset and size of two blocks, of which the first is unused
	if _, ok := uvarints(table[len(table)-footerBytes:], footer[:]); !ok {
		return nil, errIndex
	}
	c := &checkpoint{files: files, entries: map[string][]byte{}, shards: map[uint64][]byte{}}
	var end uint64 // blocks come in order, so that none is read twice
	ok := eachEntry(table, footer[2], footer[3], func(_, location []byte) bool {
		var block [2]uint64
		if _, ok := uvarints(location, block[:]); !ok || block[0] < end {
			return false
		}
		end = block[0] + block[1]
		return eachEntry(table, block[0], block[1], func(key, entry []byte) bool {
			c.entries[string(key)] = entry
			return len(c.entries) <= maxSteps
		})
	})
	if !ok {
		return nil, errIndex
	}
	return c, nil
}

// eachEntry reports whether a block is sound and take accepted all its entries.
func eachEntry(table []byte, offset, size uint64, take func(key, value []byte) bool) bool {
	block, ok := within(table[:len(table)-trailerBytes], offset, size)
	if !ok || size < 4 {
		return false
	}
	end := offset + size
	if compressed := table[end] != 0; compressed || checksum(table[offset:end+1]) != binary.LittleEndian.Uint32(table[end+1:]) {
		return false
	}
	restarts := uint64(binary.LittleEndian.Uint32(block[size-4:]))
	if block, ok = within(block, 0, size-4-4*restarts); !ok {
		return false
	}
	var key []byte
	for len(block) > 0 {
		var lengths [3]uint64
		block, ok = uvarints(block, lengths[:])
		shared, own := lengths[0], lengths[1] // a key begins with part of the one before
		value, fits := within(block, own, lengths[2])
		if !ok || !fits || shared > uint64(len(key)) || shared+own > maxNameBytes {
			return false
		}
		key = append(key[:shared], block[:own]...)
		if !take(key, value) {
			return false
		}
		block = block[int(own)+len(value):]
	}
	return true
}

// content returns the checked bytes of the variable that an entry describes.
func (c *checkpoint) content(d *decoder, entry []byte) []byte {
	header := c.entries[""]
	if d.one(header, bundleBigEndian).bits != 0 || d.one(entry, entrySlices).content != nil {
		d.fail("it is big-endian, or saved in slices: save it without a partitioner or a sharding policy")
		return nil
	}
	number := d.one(entry, entryShard).bits
	name := fmt.Sprintf("variables/variables.data-%05d-of-%05d", number, d.one(header, bundleShards).bits)
	shard, found := c.shards[number]
	if !found {
		var err error
		if shard, err = c.files.read(name, maxWeightBytes, c.held); err != nil {
			d.fail("%w", err)
			return nil
		}
		c.shards[number] = shard
		c.held += len(shard)
	}
	content, ok := within(shard, d.one(entry, entryOffset).bits, d.one(entry, entrySize).bits)
	if !ok {
		d.fail("%s is cut short", name)
	} else if uint64(checksum(content)) != d.one(entry, entryChecksum).bits {
		d.fail("%s is corrupt, or of another export than %s: a checksum does not match", name, indexFile)
	}
	return content
}

// checksum is CRC-32C, masked as LevelDB does.
func checksum(data []byte) uint32 {
	return bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15) + 0xa282ead8
}

func within(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size], true
}

func uvarints(data []byte, into []uint64) (rest []byte, ok bool) {
	for i := range into {
		var n int
		if into[i], n = binary.Uvarint(data); n <= 0 {
			return nil, false
		}
		data = data[n:]
	}
	return data, true
}
