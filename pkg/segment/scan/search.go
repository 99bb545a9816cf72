package scan

import (
	"encoding/binary"
	"math"

	"logtool/pkg/segment/batch"
)

var be = binary.BigEndian

const magicAt = 16

// plausible reports whether the fields under the checksum could be Kafka's.
func plausible(h *batch.Header) bool {
	if h.Magic < 2 {
		return h.Codec() < batch.Zstd
	}
	delta := h.LastOffset - h.BaseOffset
	return h.Attributes < 1<<7 && h.Codec() <= batch.Zstd && delta >= 0 && h.Count >= 0 && int64(h.Count) <= delta+1 && h.ProducerID >= -1
}

// find moves *pos to the first batch that starts at or after it and before
// limit, is no larger than maxSize, and whose checksum holds.
func (s *Scanner) find(pos *int64, limit, maxSize int64, h *batch.Header) bool {
	for at := *pos; at < limit && s.err == nil; {
		data := s.peek(at, batch.HeaderSize)
		if len(data) <= magicAt {
			return false
		}
		skip, found := nextHeader(data)
		if at += int64(skip); !found || at >= limit {
			continue
		}
		if h.Parse(s.peek(at, batch.HeaderSize)) == nil && h.Size <= min(maxSize, s.size-at) && plausible(h) &&
			(h.Magic == 2 || s.messageEnd(at, h) == at+h.Size) && s.sumMatches(at, at+h.Size, h) {
			*pos = at
			return true
		}
		at++
	}
	return false
}

// nextHeader skips the places whose magic or length rule a batch out. If it
// finds none that is left, it says how far it came.
func nextHeader(data []byte) (skip int, found bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i := magicAt; i < len(data); i++ {
		if i+8 <= len(data) {
			word := be.Uint64(data[i:])
			noMagic := (word-3*ones)&^word&highs == 0
			if noLength := word == 0 && be.Uint64(data[i-8:]) == 0; noMagic || noLength {
				i += 7
				continue
			}
		}
		if data[i] <= 2 && int32(be.Uint32(data[i-8:])) >= 14 {
			return i - magicAt, true
		}
	}
	return len(data) - magicAt, false
}

// messageEnd is where a legacy message ends by the lengths of its key and
// value, or −1 if they cannot be read.
func (s *Scanner) messageEnd(pos int64, h *batch.Header) int64 {
	at := pos + 18 + 8*int64(h.Magic)
	for range 2 {
		var field [4]byte
		if in := at - s.start; in >= 0 && in+4 <= int64(len(s.buf)) {
			copy(field[:], s.buf[in:])
		} else if at+4 > min(s.size, pos+min(h.Size, s.reachOf())) || s.readAt(field[:], at) < 4 {
			return -1
		}
		n := int64(int32(be.Uint32(field[:])))
		if n < -1 {
			return -1
		}
		at += 4 + max(n, 0)
	}
	return at
}

// reachOf is how far past a bad batch's start the scanner may look for its end.
func (s *Scanner) reachOf() int64 {
	if s.stream != nil {
		return streamReach
	}
	return math.MaxInt32
}

// zerosEnd is the position of the first byte from pos on that is not zero.
func (w *window) zerosEnd(pos int64) int64 {
	for {
		data := w.peek(pos, 1)
		i := 0
		for i+8 <= len(data) && be.Uint64(data[i:]) == 0 {
			i += 8
		}
		for i < len(data) && data[i] == 0 {
			i++
		}
		if pos += int64(i); i < len(data) || len(data) == 0 {
			return pos
		}
	}
}
