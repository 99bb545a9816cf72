package mend

import (
	"hash/crc32"
	"math/bits"
	"slices"

	"logtool/pkg/segment/batch"
)

// maxHealBytes bounds the odds of a wrong guess: random damage passes for one
// flipped bit about once in 2^32 / (8 × bytes) tries, here once in 256.
const maxHealBytes = 2 << 20

// Positions in a header.
const (
	lengthAt     = 8
	epochFieldAt = 12
	magicAt      = 16
)

// flip is one bit that makes a batch intact.
type flip struct {
	Position, Length int64 // of the batch
	at               int64 // the byte, within the batch
	mask             byte
	to               byte
	field            string
	guess            bool // the checksum gave it, so it has odds
}

// fieldFlip is the flip that turns one big-endian value into another.
func fieldFlip(at, size int64, from, to uint64, field string) flip {
	n := bits.TrailingZeros64(from^to) / 8
	return flip{at: at + size - 1 - int64(n), mask: byte((from ^ to) >> (8 * n)), to: byte(to >> (8 * n)), field: field}
}

// only finds the one single-bit change to value that fits best: where several
// fit, the one that is exact.
func only(value int64, width int, fits, exact func(int64) bool) (int64, bool) {
	var all []int64
	for bit := range width {
		if v := value ^ 1<<bit; fits(v) {
			all = append(all, v)
		}
	}
	if len(all) > 1 {
		all = slices.DeleteFunc(all, func(v int64) bool { return !exact(v) })
	}
	if len(all) != 1 {
		return 0, false
	}
	return all[0], true
}

// findFlip corrects, in data, the one bit that makes its first batch's checksum hold.
func findFlip(data []byte) (flip, bool) {
	var h batch.Header
	try := func(at int64, mask byte, field string) (flip, bool) {
		data[at] ^= mask
		if h.Verify(data) == nil {
			return flip{Length: h.Size, at: at, mask: mask, to: data[at], field: field, guess: true}, true
		}
		data[at] ^= mask
		return flip{}, false
	}
	if len(data) <= magicAt {
		return flip{}, false
	}
	for _, at := range []int64{lengthAt, lengthAt + 1, lengthAt + 2, lengthAt + 3, magicAt} {
		for bit := range 8 {
			if f, ok := try(at, 1<<bit, "length or magic"); ok {
				return f, true
			}
		}
	}
	if h.Parse(data) != nil || h.Size > int64(len(data)) {
		return flip{}, false
	}
	// A checksum is linear: the difference between the stored and the computed
	// one depends only on how far from the end the flipped bit lies.
	from, table := h.Checksum()
	syndrome := crc32.Checksum(data[from:h.Size], table) ^ h.CRC
	if bits.OnesCount32(syndrome) == 1 {
		f := fieldFlip(int64(from-crc32.Size), crc32.Size, uint64(h.CRC), uint64(h.CRC^syndrome), "")
		return try(f.at, f.mask, "checksum")
	}
	poly := table[0x80]
	for k, effect := int64(0), poly; k < 8*(h.Size-int64(from)); k, effect = k+1, effect>>1^poly&-(effect&1) {
		if effect == syndrome {
			return try(h.Size-1-k/8, 0x80>>(k%8), "content")
		}
	}
	return flip{}, false
}
