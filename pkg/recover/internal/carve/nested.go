package carve

import (
	"cmp"
	"encoding/binary"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// dropNested drops the runs that are the value of a record, as in a topic of backups.
// The sweep has passed over those in whole batches. It also makes one run of those
// that joins have tied together.
func (c *carver) dropNested() {
	slices.SortFunc(c.filled, func(a, b extent) int { return cmp.Compare(a.from, b.from) })
	slices.SortStableFunc(c.runs, func(a, b *run) int { return cmp.Compare(a.from, b.from) })
	var kept []*run
	var covered int64
	for _, r := range c.runs {
		for ; len(c.filled) > 0 && c.filled[0].from <= r.from; c.filled = c.filled[1:] {
			covered = max(covered, c.filled[0].to)
		}
		if r.follows {
			continue
		}
		for s := r.next; s != nil; s = s.next {
			r.take(s, 0, s.size)
			r.last = s.last
		}
		if r.next = nil; r.from < covered || r.size <= maxJoined && c.isValue(r) {
			c.Nested += r.size
		} else {
			kept = append(kept, r)
		}
	}
	c.runs = kept
}

// isValue judges a run by its surroundings, for when the batch around it is lost. In
// a log, zeros or another batch come after it. In a record, its length comes before.
func (c *carver) isValue(r *run) bool {
	after := c.after(r.to)
	closed := len(after) >= 8 && blank(after)
	if r.to%page >= ownBytes && !blank(after) && !mayBeHeader(after, r.end()) {
		return true
	}
	for width := int64(2); width <= min(3, r.from%page) && !r.led; width++ {
		if length, n := binary.Varint(c.read(r.from-width, r.from)); int64(n) == width && (length == r.size || length > r.size && !closed) {
			return true
		}
	}
	return false
}

// mayBeHeader judges as many of a header's first bytes as there are.
func mayBeHeader(data []byte, near int64) bool {
	padded := append(data, zeros[:batch.HeaderSize]...)
	var h batch.Header
	return be.Uint64(padded) < uint64(near)+1<<32 && (len(data) < scan.Unchecked || h.Parse(padded) == nil && h.Magic == 2)
}
