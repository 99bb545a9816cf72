package batch

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// HeaderSize is the size of a magic 2 header, and all that Header.Parse reads.
const HeaderSize = 61

const (
	framingSize = 12 // offset and length, which the length does not count
	magicAt     = 16
	checkedFrom = 21
	minMessage0 = 26
	minMessage1 = 34
)

// Attributes are a batch's codec (the low three bits) and flags.
type Attributes uint16

// The flags among a batch's attributes.
const (
	LogAppendTime Attributes = 1 << (3 + iota)
	Transactional
	Control
	DeleteHorizon

	codecMask Attributes = 7
)

// Has reports whether flag is set.
func (a Attributes) Has(flag Attributes) bool { return a&flag != 0 }

// Header is what a batch says of itself. What an older format lacks is −1.
//
// A compressed message of magic 0 or 1 tells its base offset and count only
// when decompressed: Parse gives the last offset and 1 for them.
type Header struct {
	BaseOffset    int64
	LastOffset    int64
	Size          int64 // of the whole batch, in bytes
	BaseTimestamp int64
	MaxTimestamp  int64
	ProducerID    int64
	LeaderEpoch   int32
	BaseSequence  int32
	Count         int32
	CRC           uint32
	Attributes    Attributes
	ProducerEpoch int16
	Magic         int8
}

var (
	errShortHeader = errors.New("the header is cut short")
	errMagic       = errors.New("the magic byte is not 0, 1 or 2")
	errLength      = errors.New("the length is too small for a batch")
	errChecksum    = errors.New("the checksum does not match")
	errCutShort    = errors.New("the batch is cut short")

	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	be         = binary.BigEndian
)

// Parse reads the header at the start of data. It does not look at the checksum.
func (h *Header) Parse(data []byte) error {
	if len(data) <= magicAt {
		return errShortHeader
	}
	h.BaseOffset = int64(be.Uint64(data))
	h.Size = framingSize + int64(int32(be.Uint32(data[8:])))
	h.Magic = int8(data[magicAt])
	if h.Magic != 2 {
		return h.parseMessage(data)
	}
	if len(data) < HeaderSize {
		return errShortHeader
	}
	h.LeaderEpoch = int32(be.Uint32(data[12:]))
	h.CRC = be.Uint32(data[17:])
	h.Attributes = Attributes(be.Uint16(data[21:]))
	h.LastOffset = h.BaseOffset + int64(int32(be.Uint32(data[23:])))
	h.BaseTimestamp = int64(be.Uint64(data[27:]))
	h.MaxTimestamp = int64(be.Uint64(data[35:]))
	h.ProducerID = int64(be.Uint64(data[43:]))
	h.ProducerEpoch = int16(be.Uint16(data[51:]))
	h.BaseSequence = int32(be.Uint32(data[53:]))
	h.Count = int32(be.Uint32(data[57:]))
	if h.Size < HeaderSize {
		return errLength
	}
	return nil
}

func (h *Header) parseMessage(data []byte) error {
	least := minMessage0
	if h.Magic == 1 {
		least = minMessage1
	} else if h.Magic != 0 {
		return errMagic
	}
	if len(data) < least {
		return errShortHeader
	}
	*h = Header{
		BaseOffset: h.BaseOffset, LastOffset: h.BaseOffset, Size: h.Size, Magic: h.Magic,
		CRC: be.Uint32(data[12:]), Attributes: Attributes(data[17]) & codecMask, Count: 1,
		MaxTimestamp: -1, ProducerID: -1, ProducerEpoch: -1, BaseSequence: -1, LeaderEpoch: -1,
	}
	if h.Magic == 1 {
		h.Attributes |= Attributes(data[17]) & LogAppendTime
		h.MaxTimestamp = int64(be.Uint64(data[18:]))
	}
	h.BaseTimestamp = h.MaxTimestamp
	if h.Size < int64(least) {
		return errLength
	}
	return nil
}

// Codec is the batch's compression.
func (h *Header) Codec() Codec { return Codec(h.Attributes & codecMask) }

// Checksum says which bytes CRC covers, from a position in the batch to its
// end, and with which polynomial.
func (h *Header) Checksum() (from int, table *crc32.Table) {
	if h.Magic == 2 {
		return checkedFrom, castagnoli
	}
	return magicAt, crc32.IEEETable
}

// Verify parses the header at the start of data, and checks that the whole
// batch is there and that its checksum holds.
func (h *Header) Verify(data []byte) error {
	if err := h.Parse(data); err != nil {
		return err
	}
	if h.Size > int64(len(data)) {
		return errCutShort
	}
	if from, table := h.Checksum(); crc32.Checksum(data[from:h.Size], table) != h.CRC {
		return errChecksum
	}
	return nil
}

// Assign sets the base offset and leader epoch of an encoded batch of magic 2.
// The checksum stays valid.
func Assign(data []byte, baseOffset int64, leaderEpoch int32) {
	be.PutUint64(data, uint64(baseOffset))
	be.PutUint32(data[12:], uint32(leaderEpoch))
}
