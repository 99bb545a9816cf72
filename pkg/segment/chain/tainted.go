package chain

import (
	"errors"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

var errTainted = errors.New("they run on into batches that do not fit")

// doubtTainted doubts the kept batches that were written along with rejected ones.
func (c *court) doubtTainted(kept []bool) {
	was := slices.Clone(kept)
	for _, s := range c.stretches(func(i int) bool { return was[i] }) {
		c.doubt(c.tainted(s, was), kept, errTainted)
	}
}

// tainted is the part of a stretch that was written along with rejected batches, if any.
func (c *court) tainted(s stretch, kept []bool) stretch {
	runsOn := func(i, other int) bool {
		if i == 0 || i == len(kept) || kept[other] || !c.items[other].Kind.Ordered() || c.parted(i) || c.repeated(other) {
			return false
		}
		lone := s.to-s.from == 1 && !c.joined(s.from) && !c.joined(s.to) && c.joined(max(other, 2*other-s.from)) // its own offset may be wrong
		return c.joined(i) || lone || !c.dense && c.refuted[other] == nil && c.items[i].Follows(&c.items[i-1]) && s.onePage
	}
	left, right := runsOn(s.from, s.from-1), runsOn(s.to, s.to)
	switch {
	case right && errors.Is(c.refuted[s.to], errDeposed): // that is the log's own page, if anything ties it
		if c.unsupported(s) && s.onePage {
			return s
		}
	case (left || right || c.overlapsOnward(s, kept)) && c.loose(s):
		return s
	case right && (c.refuted[s.to] == nil || errors.Is(c.refuted[s.to], errTie)): // a page from before a truncation, which came after any batch that a witness names
		page := stretch{from: s.to, to: s.to}
		for page.from > s.from && c.items[page.from-1].Position/scan.Page == c.items[s.to].Position/scan.Page && c.said[page.from-1].pro == 0 {
			page.from--
		}
		return page
	}
	return stretch{}
}

// overlapsOnward reports whether the broken batch that carries a stretch on claims offsets
// of the kept one after it, though its header is whole and its length leads elsewhere.
func (c *court) overlapsOnward(s stretch, kept []bool) bool {
	if s.to+1 >= len(kept) || !kept[s.to+1] || c.items[s.to].Kind.Ordered() {
		return false
	}
	d, next := &c.items[s.to], c.items[s.to+1].BaseOffset
	return d.Size != d.Length && d.Position%scan.Page+batch.HeaderSize <= scan.Page && d.BaseOffset == c.items[s.to-1].LastOffset+1 &&
		d.LastOffset >= next && (d.BaseOffset < next || d.BaseOffset == next && d.Length > d.Size) // or a broker went on after a torn one
}
