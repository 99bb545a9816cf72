package campaign

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

var (
	be         = binary.BigEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

const headerSize = 61

// stored is a batch whose checksum holds, and its place in a file.
type stored struct {
	raw               []byte
	position          int
	base, last        int64
	maxTime, producer int64
	epoch, sequence   int32
	producerEpoch     int16
	control           bool
}

func parse(file []byte, position int) (stored, bool) {
	b := file[position:]
	if len(b) < headerSize || b[16] != 2 {
		return stored{}, false
	}
	size := 12 + int64(be.Uint32(b[8:]))
	if size < headerSize || size > int64(len(b)) || crc32.Checksum(b[21:size], castagnoli) != be.Uint32(b[17:]) {
		return stored{}, false
	}
	base := int64(be.Uint64(b))
	return stored{
		raw: b[:size], position: position, base: base, last: base + int64(be.Uint32(b[23:])),
		epoch: int32(be.Uint32(b[12:])), control: b[22]&0x20 != 0, maxTime: int64(be.Uint64(b[35:])),
		producer: int64(be.Uint64(b[43:])), producerEpoch: int16(be.Uint16(b[51:])), sequence: int32(be.Uint32(b[53:])),
	}, true
}

// carve finds every batch in a file, wherever it lies, and counts the other bytes.
func carve(file []byte) (found []stored, junk int) {
	for position := 0; position < len(file); {
		if b, ok := parse(file, position); ok {
			found, position = append(found, b), b.end()
		} else {
			position, junk = position+1, junk+1
		}
	}
	return found, junk
}

func (b stored) end() int { return b.position + len(b.raw) }

func (b stored) holds(offset int64) bool { return b.base <= offset && offset <= b.last }

func (b stored) nextSequence() int32 { return b.sequence + int32(b.last-b.base) + 1 }

// sameAs disregards the leader epoch.
func (b stored) sameAs(other stored) bool {
	return b.base == other.base && bytes.Equal(b.raw[16:], other.raw[16:])
}

// aborts reads a marker's type, which ends the key of its one short record.
func (b stored) aborts() bool { return b.control && b.raw[headerSize+8] == 0 }
