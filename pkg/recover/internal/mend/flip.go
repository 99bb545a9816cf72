package mend

import (
	"math/bits"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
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
	header           batch.Header // of the batch, once it is intact
	guess            bool         // the checksum gave it, so it has odds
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
	at, mask, found := scan.FlippedBit(data)
	if !found {
		return flip{}, false
	}
	_ = h.Parse(data) // FlippedBit has
	if from, _ := h.Checksum(); at < int64(from) {
		return try(at, mask, "checksum")
	}
	return try(at, mask, "content")
}
