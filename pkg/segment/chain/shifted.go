package chain

import (
	"errors"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

var errSqueezed = errors.New("their producer has more records between them than there are offsets, as if a bit had moved one")

// Squeezed reports whether a batch and the next are one producer's, with too few
// offsets between them for the sequences that it skips.
func Squeezed(before, after *batch.Header) bool {
	a, b := scan.Item{Header: *before, Length: before.Size}, scan.Item{Header: *after, Length: after.Size}
	return a.ProducerID == b.ProducerID && a.ProducerEpoch == b.ProducerEpoch && sequenced(&a) && sequenced(&b) &&
		!lastOf(&a).leadsTo(firstOf(&b), b.BaseOffset-a.LastOffset-1)
}

// doubtShifted doubts a batch that a flipped bit may have moved within the gaps that a
// cleaner left around it, as its producer's sequences show.
func (c *court) doubtShifted(kept []bool) {
	// fits reports whether item i, with one bit changed, suits the batches on both sides.
	fits := func(i int) bool {
		before, it, after := &c.items[i-1], &c.items[i], &c.items[i+1]
		for bit := 0; bit < 31 && it.Follows(before) && after.Follows(it) && c.said[i].pro == 0; bit++ {
			h := it.Header
			h.BaseOffset ^= 1 << bit
			h.LastOffset += h.BaseOffset - it.BaseOffset
			if h.BaseOffset > before.LastOffset && h.LastOffset < after.BaseOffset && !Squeezed(&h, &after.Header) && (before.Length != before.Size || !Squeezed(&before.Header, &h)) {
				return true
			}
		}
		return false
	}
	squeezed := func(i int) bool {
		a, b := &c.items[i-1], &c.items[i]
		return b.Follows(a) && a.Length == a.Size && Squeezed(&a.Header, &b.Header)
	}
	for i := 1; i+1 < len(c.items); i++ {
		if it := &c.items[i]; kept[i] && it.Length == it.Size && (squeezed(i) || squeezed(i+1)) && fits(i) && !c.vouchedFor(stretch{from: i, to: i + 1}) {
			kept[i], c.refuted[i], c.doubted[i] = false, errSqueezed, true
		}
	}
}
