package batch

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/pulsar-filter/pulsar-filter/internal/batch/wire"
)

const (
	brokerMetadataMagic = 0x0e02
	checksumMagic       = 0x0e01
	magicSize           = 2
	checksumSize        = 4
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func hasMagic(data []byte, magic uint16) bool {
	return len(data) >= magicSize && binary.BigEndian.Uint16(data) == magic
}

// cutSized splits off a part that its big-endian length precedes.
func cutSized(data []byte) (part, rest []byte, ok bool) {
	if len(data) < wire.LengthSize {
		return nil, nil, false
	}
	size, data := binary.BigEndian.Uint32(data), data[wire.LengthSize:]
	if uint64(size) > uint64(len(data)) {
		return nil, nil, false
	}
	return data[:size], data[size:], true
}

// cutChecksum passes the optional parts that lead an entry. checksum is nil if there is none.
func cutChecksum(data []byte) (checksum, rest []byte, err error) {
	if hasMagic(data, brokerMetadataMagic) {
		var ok bool
		if _, data, ok = cutSized(data[magicSize:]); !ok {
			return nil, nil, corrupt("broker entry metadata runs past the end")
		}
	}
	if !hasMagic(data, checksumMagic) {
		return nil, data, nil
	}
	if len(data) < magicSize+checksumSize {
		return nil, nil, corrupt("checksum is cut short")
	}
	return data[magicSize : magicSize+checksumSize], data[magicSize+checksumSize:], nil
}

// VerifyChecksum checks a whole entry against its CRC32C, if it has one. It is
// apart from [Reader.Open] because a broker checks what it stores, and so
// entries that come straight from one need no second pass.
func VerifyChecksum(data []byte) error {
	checksum, rest, err := cutChecksum(data)
	if checksum != nil && binary.BigEndian.Uint32(checksum) != crc32.Checksum(rest, castagnoli) {
		return corrupt("checksum does not match")
	}
	return err
}
