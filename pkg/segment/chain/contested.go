package chain

import (
	"cmp"
	"errors"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

var errContested = errors.New("they lie beside damage, and disagree with the files beside the log")

// doubtContested doubts the kept batches beside damage that something speaks against, where there
// are at least so many together, and reports whether there were any.
func (c *court) doubtContested(kept []bool, least int) (found bool) {
	var contested []stretch
	for _, s := range c.stretches(func(i int) bool { return kept[i] }) {
		before, after := c.breaksAt(s.from, kept), c.breaksAt(s.to, kept)
		if c.vouchedFor(s) || !before && !after && !c.fallsShort(s) {
			continue
		}
		switch tail := c.afterSupport(s); {
		case c.rumoured(s, kept), c.hidesGap(s, kept):
			contested = append(contested, s)
		case (after || tail == s) && c.against(tail, c.firm()) > 0 && c.short(tail):
			contested = append(contested, tail)
		default:
			contested = append(contested, c.afterGap(tail))
		}
		contested = append(contested, c.ofWrongEpoch(s))
		if before {
			contested = append(contested, c.beforeSupport(s))
		}
	}
	for _, s := range contested {
		found = s.to-s.from >= least && c.doubt(s, kept, errContested) || found
	}
	return found
}

// breaksAt reports whether the log fails to follow on between item i and the one before. The
// file's end counts if two witnesses are against its last batch.
func (c *court) breaksAt(i int, kept []bool) bool {
	if i == 0 || i == len(kept) {
		return i > 0 && c.said[i-1].con&(epochs|timeIndex) == epochs|timeIndex
	}
	return !kept[i-1] || !kept[i] || c.dense && !c.joined(i) || c.deposes(i) || c.parted(i) && (c.said[i-1].con^c.said[i].con)&epochs != 0
}

// rumoured reports whether what a sound log can have against it too singles out a stretch that
// may be a misplaced page. Hearsay alone is common: producers expire.
func (c *court) rumoured(s stretch, kept []bool) bool {
	if !c.unsupported(s) {
		return false
	}
	if c.beginsLate(s) && c.pastCleanStop(&c.items[s.to-1]) {
		return true
	}
	spared := func(i, step int) bool { // the nearest kept batch that way
		for ; i >= 0 && i < len(kept) && max(s.from-i, i-s.to) < nearby; i += step {
			if kept[i] {
				return c.said[i].con&hearsay == 0
			}
		}
		return false
	}
	heard, alone := c.against(s, hearsay), spared(s.from-1, -1) || spared(s.to, +1)
	if c.breaksAt(s.from, kept) && s.left != closed || s.onePage && s.from > 0 && c.parted(s.from) && c.breaksAt(s.to, kept) {
		return heard > 0 && (alone || 2*heard > s.to-s.from && s.right >= seam) || slices.ContainsFunc(c.said[s.from:s.to], func(t testimony) bool { return t.padded })
	}
	return 2*heard > s.to-s.from && c.breaksAt(s.to, kept) &&
		(s.right >= seam || alone && (s.right == open && s.to+1 < len(kept) || s.onePage && c.parted(s.from)))
}

// hidesGap reports whether a page that is due elsewhere lies back to back with kept batches that it
// does not join. Nothing would then show that the offsets between them are gone.
func (c *court) hidesGap(s stretch, kept []bool) bool {
	return c.factor[s.from] == astrayRank && (s.left == seam && kept[s.from-1] || s.right == seam && kept[s.to])
}

// nearby is more items than two pages hold.
const nearby = 2 * scan.Page / batch.HeaderSize

// deposes reports whether item i goes back to an earlier leader than the batch before it.
func (c *court) deposes(i int) bool {
	return i > 0 && i < len(c.items) && c.items[i].Follows(&c.items[i-1]) && c.items[i].LeaderEpoch < c.items[i-1].LeaderEpoch
}

// fallsShort reports whether a page at an end of the file does not begin or end as the file should.
// A cleaner leaves that too.
func (c *court) fallsShort(s stretch) bool {
	last := &c.items[s.to-1]
	return c.Base >= 0 && !c.Cut && (s.onePage || c.afterGap(s).to > 0) &&
		(s.from == 0 && !c.leads(s) || s.to == len(c.items) && cmp.Or(c.Ceiling, c.Acknowledged) > last.LastOffset+1)
}

// afterSupport is the end of a stretch, after the last batch that a witness names.
func (c *court) afterSupport(s stretch) stretch {
	if c.testimony(s).pro == 0 {
		return s
	}
	tail := stretch{from: s.to, to: s.to, right: s.right}
	for c.said[tail.from-1].pro == 0 {
		tail.from--
	}
	return tail
}

// beforeSupport is the start of a stretch up to the last batch in its first page that a witness is
// against, if no witness is for one of them, and they do not lead on to the rest.
func (c *court) beforeSupport(s stretch) stretch {
	head, against := stretch{from: s.from, to: s.from}, false
	for i := s.from; i+1 < s.to && c.said[i].pro == 0 && c.items[i].Position/scan.Page == c.items[s.from].Position/scan.Page; i++ {
		if against = against || c.said[i].con&c.firm() != 0; against && !c.joined(i+1) {
			head.to = i + 1
		}
	}
	return head
}

// firm is the witnesses whose word against a batch counts by itself. An index that fits
// nothing in the file may be the stranger, and one epoch may be a flipped bit.
func (c *court) firm() witnesses { return c.credible&(offsetIndex|timeIndex) | snapshots }

// afterGap is the end of a stretch that lies between damage and the only gap of its kind in the file.
func (c *court) afterGap(s stretch) stretch {
	if !c.dense || c.Cut || c.Base < 0 || s.from == s.to || !c.short(s) || !c.endsBadly(s) {
		return stretch{}
	}
	end, next := stretch{from: s.to - 1, to: s.to}, c.Floor
	for end.from > s.from && c.joined(end.from) {
		end.from--
	}
	first := &c.items[end.from]
	if end.from > 0 {
		if next = c.items[end.from-1].LastOffset + 1; !first.Follows(&c.items[end.from-1]) {
			return stretch{}
		}
	}
	if first.BaseOffset == next || within(c.Accepted, next, first.BaseOffset-1) || !c.inOnePage(end) && end.to-end.from > 1 {
		return stretch{}
	}
	return end
}

// endsBadly reports whether more than a failed checksum follows a stretch, or the file has lost what did.
func (c *court) endsBadly(s stretch) bool {
	if s.to < len(c.items) {
		d := &c.items[s.to]
		return !d.Kind.Ordered() && (s.right != closed || d.Size != d.Length) || d.Kind.Ordered() && c.parted(s.to) && !d.Follows(&c.items[s.to-1])
	}
	last, n := &c.items[s.to-1], c.Offsets.Len()
	return n > 0 && !c.Preallocated && c.Offsets.At(n-1).Position >= last.End() || c.Ceiling == 0 && c.Acknowledged > last.LastOffset+1
}

// against counts the batches of a stretch that a witness speaks against.
func (c *court) against(s stretch, w witnesses) (n int) {
	for _, t := range c.said[s.from:s.to] {
		if t.con&w != 0 {
			n++
		}
	}
	return n
}

// ofWrongEpoch is the part of a stretch that its leader epochs make suspect, if any.
func (c *court) ofWrongEpoch(s stretch) stretch {
	wrong, n := s, c.against(s, epochs)
	if n == 0 {
		return stretch{}
	}
	for c.said[wrong.from].con&epochs == 0 {
		wrong.from++
	}
	for c.said[wrong.to-1].con&epochs == 0 {
		wrong.to--
	}
	atEdge := wrong.from == s.from && (s.from > 0 || c.short(s)) || wrong.to == s.to
	switch {
	case n == 1 && (!atEdge || s.to-s.from > 1 && c.said[wrong.from].con&^hearsay == epochs && c.epochFlipped(wrong.from)):
	case c.loose(s):
		return s
	case atEdge && c.short(wrong) && c.testimony(wrong).pro&snapshots == 0:
		return wrong
	}
	return stretch{}
}

// epochFlipped reports whether item i is one bit from the epoch that the checkpoint gives it,
// and does not just carry on the one before.
func (c *court) epochFlipped(i int) bool {
	it := &c.items[i]
	carriesOn := c.joined(i) && it.LeaderEpoch == c.items[i-1].LeaderEpoch && i < len(c.items)-1
	return !carriesOn && OneBit(int64(it.LeaderEpoch), int64(c.Epochs[c.epochsTo(it.BaseOffset)-1].Epoch))
}
