package chain

import (
	"errors"
	"slices"

	"logtool/pkg/segment/scan"
)

// A checksum that holds across a page's edge shows that both pages have one source. So the
// batches of such a block came together: what is against one is against all, and so is what is for one.

var errBlock = errors.New("nothing ties their pages to this place, and some batches in them do not fit")

// doubtBlocks doubts what is kept of each block that one misdirected write may have brought,
// that no witness names, and of which some batch is contradicted.
func (c *court) doubtBlocks(all []stretch, kept []bool) {
	broken := make([]bool, len(c.items))  // by the first item of a stretch
	if slices.Contains(c.doubted, true) { // the wrong one of two may have been blamed for a producer's sequence
		standing := c.stretches(func(i int) bool { return kept[i] || c.doubted[i] })
		for n, breaks := range c.sequenceBreaks(standing) {
			broken[standing[n].from] = breaks > 0
		}
	}
	var suspects []stretch
	for n, b := range all {
		left, right := c.marked(b.from, kept), c.marked(b.to, kept) || b.to == len(kept) && !c.Cut && c.endsBadly(b)
		if c.Base < 0 || c.Edited || !left && !right || !c.heldBack(b) || c.tied(b) {
			continue
		}
		// A power cut leaves a torn tail, and indexes that do not fit what is before it.
		crashed := !left && n == len(all)-1 && (c.Ceiling == 0 || c.Preallocated)
		if c.contradicted(b, kept) || slices.Contains(broken[b.from:b.to], true) || !crashed && c.againstIndexes(b, kept) || c.tornAfterStranger(b, kept) {
			suspects = append(suspects, b)
		}
	}
	for _, b := range suspects {
		for i := b.from; i < b.to; i++ {
			if kept[i] {
				c.doubt(stretch{from: i, to: i + 1}, kept, errBlock)
			}
		}
	}
}

// blocks divides the batches where no checksum reaches across a page's edge.
func (c *court) blocks() (all []stretch) {
	within := func(i int) bool { // it is a batch, or one with a flipped bit
		it := &c.items[i]
		return it.Kind.Ordered() || c.enclosed(i) || it.Size == it.Length && (it.OneBit || it.Position/scan.Page == (it.End()-1)/scan.Page)
	}
	for i := 0; i < len(c.items); i++ {
		if b := (stretch{from: i, to: i + 1}); within(i) {
			for b.to < len(c.items) && within(b.to) && !c.beginsBlock(b.to) {
				b.to++
			}
			all, i = append(all, b), b.to-1
		}
	}
	return all
}

// beginsBlock reports whether all that item i's checksum covers may lie past a page's edge,
// and it is more than chance that it fits there.
func (c *court) beginsBlock(i int) bool {
	it := &c.items[i]
	return (it.Position+unsummed)%scan.Page <= unsummed && (c.tiled(i) || !c.joined(i) || !c.joined(i+1) || it.LeaderEpoch != c.items[i-1].LeaderEpoch)
}

// tiled reports whether item i begins a page among batches of one size.
func (c *court) tiled(i int) bool {
	return i > 0 && i < len(c.items) && c.items[i].Position%scan.Page == 0 && c.items[i].Size == c.items[i-1].Size && scan.Page%max(c.items[i].Size, 1) == 0
}

// marked reports whether a misdirected write may begin or end between item i and the one before.
// Damage shows that only if it reaches a page's edge or an end of the file.
func (c *court) marked(i int, kept []bool) bool {
	switch {
	case i == 0 || i == len(kept):
		return false
	case c.items[i-1].Kind.Ordered() && c.items[i].Kind.Ordered():
		return !kept[i-1] || !kept[i] || c.tiled(i) || c.dense && !c.joined(i) && !within(c.Accepted, c.items[i-1].LastOffset+1, c.items[i].BaseOffset-1)
	case c.items[i].Kind.Ordered():
		i--
	}
	d := &c.items[i]
	return i == len(kept)-1 || (d.Position+scan.Page-1-spill)/scan.Page*scan.Page <= d.End()+unsummed
}

// heldBack reports whether no reader has given out any of a block by the time it meets its end.
func (c *court) heldBack(b stretch) bool {
	return c.short(b) || b.from == 0 && c.items[b.to-1].End() <= scan.Extent
}

// tied reports whether a witness names a batch of a block. Among batches of one size
// another partition's may lie just where the offset index says, but hardly twice with the same time.
func (c *court) tied(b stretch) bool {
	sameSize := b.to-b.from > 1
	var pro, con witnesses
	byBoth := 0
	for i := b.from; i < b.to; i++ {
		sameSize = sameSize && c.items[i].Size == c.items[b.from].Size
		if t := c.said[i]; t.con&^(hearsay|epochs) == 0 {
			pro |= t.pro
		}
		if con |= c.said[i].con; c.said[i].con == 0 && c.said[i].pro&(offsetIndex|timeIndex) == offsetIndex|timeIndex {
			byBoth++
		}
	}
	return byBoth > 1 || pro&^offsetIndex != 0 && con&offsetIndex == 0 || pro&offsetIndex != 0 && !sameSize
}

// contradicted reports whether more is against a block than one flipped bit in it explains.
func (c *court) contradicted(b stretch, kept []bool) bool {
	out := func(i int) bool { return i >= b.from && i < b.to && !kept[i] && c.items[i].Kind.Ordered() }
	for i := b.from; i < b.to; i++ {
		switch t := c.said[i]; {
		case !c.items[i].Kind.Ordered(), out(i) && !c.doubted[i] && !out(i-1) && !out(i+1):
		case out(i), t.odd, t.con&snapshots != 0:
			return true
		case t.con&epochs != 0 && (c.against(b, epochs) > 1 || !c.epochFlipped(i) || c.tiled(b.to) && (i == b.from || i == b.to-1)):
			return true
		}
	}
	first := &c.items[b.from]
	return c.dense && b.from == 0 && kept[0] && first.BaseOffset > c.Floor && b.to < len(kept) && !c.items[b.to].Kind.Ordered() && !within(c.Accepted, c.Floor, first.BaseOffset-1)
}

// tornAfterStranger reports whether a page lies between a rejected one and a torn end that no
// power cut explains. One more misplaced page explains that as well as a cut does.
func (c *court) tornAfterStranger(b stretch, kept []bool) bool {
	return (c.Closed || c.Ceiling > 0) && b.from > 1 && c.items[b.from-2].Kind.Ordered() && !kept[b.from-2] && c.inOnePage(b) &&
		b.to == len(kept)-1 && c.items[b.to].Kind == scan.Torn
}

// againstIndexes reports whether any of the three indexes is against a kept batch of a block.
func (c *court) againstIndexes(b stretch, kept []bool) bool {
	for i := b.from; i < b.to; i++ {
		if t := c.said[i]; kept[i] && (t.padded || t.con&(offsetIndex|timeIndex) != 0 || c.displacesAbort(&c.items[i])) {
			return true
		}
	}
	return false
}
