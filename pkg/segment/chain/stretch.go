package chain

import (
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// A disk misplaces whole pages. The batches that lie across such a page's edges
// fail their checksums, and those inside it pass. So a stretch of batches is
// suspect where taking it for a misplaced page explains the damage around it.

// stretch is items from and up to to, which follow on with no page's edge between them.
type stretch struct {
	from, to    int
	left, right side
	onePage     bool
}

// side is what lies at one end of a stretch.
type side uint8

const (
	closed side = iota // a page cannot end here
	open               // one can, and nothing suggests it
	seam               // all that is wrong here is what a misplaced page would cause
	twin               // the same, but batches are of one size, so positions prove nothing
)

// seams counts the sides that a misplaced page would explain. One is enough only
// for a stretch inside a single page.
func (s *stretch) seams() (n int) {
	for _, side := range []side{s.left, s.right} {
		if side >= seam {
			n++
		}
	}
	if n == 1 && (!s.onePage || s.left == closed || s.right == closed) {
		return 0
	}
	return n
}

// stretches divides the items that are in play. A seam whose other side has been
// put out of play is explained by that.
func (c *court) stretches(inPlay func(int) bool) (all []stretch) {
	for i := 0; i < len(c.items); i++ {
		if !inPlay(i) {
			continue
		}
		s := stretch{from: i, to: i + 1}
		for ; s.to < len(c.items) && inPlay(s.to) && c.items[s.to].Follows(&c.items[s.to-1]) && !c.parted(s.to); s.to++ {
		}
		s.left, s.right = c.side(s.from, -1, inPlay), c.side(s.to-1, +1, inPlay)
		s.onePage = c.inOnePage(s)
		all, i = append(all, s), s.to-1
	}
	for n := 1; n < len(all); n++ { // a flipped bit does not make two pages of one
		if a, b := &all[n-1], &all[n]; max(a.left, b.right) >= seam && c.bridged(*a, *b) && c.inOnePage(stretch{from: a.from, to: b.to}) {
			a.right, b.left = b.right, a.left
		}
	}
	return all
}

// parted reports whether a page's edge may part item i from the one before: it begins at one,
// or so nearly that only zeros lie before that, and does not follow on.
func (c *court) parted(i int) bool {
	past := c.items[i].Position % scan.Page
	return past == 0 || past >= scan.Page-scan.Slack && (!c.joined(i) || c.items[i].LeaderEpoch < c.items[i-1].LeaderEpoch)
}

// bridged reports whether all that parts two stretches is a batch that fails its checksum.
func (c *court) bridged(a, b stretch) bool {
	d := &c.items[a.to]
	return b.from == a.to+1 && !d.Kind.Ordered() && (d.Size == d.Length || c.enclosed(a.to))
}

// enclosed reports whether item i lies in one page with the batches on both sides of it, and
// their offsets leave just room for it.
func (c *court) enclosed(i int) bool {
	if i == 0 || i+1 == len(c.items) {
		return false
	}
	it, room := &c.items[i], c.items[i+1].BaseOffset-c.items[i-1].LastOffset-1
	return room > 0 && room < min(it.Length, farJump) && it.Position%scan.Page != 0 && it.Position/scan.Page == (it.End()+unsummed)/scan.Page
}

// spill is how far a misplaced page's last batch may reach into the next and pass by chance.
const spill = 2

func (c *court) inOnePage(s stretch) bool {
	return (c.items[s.from].Position+scan.Slack)/scan.Page >= (c.items[s.to-1].End()-1-spill)/scan.Page
}

// side looks one step from item i.
func (c *court) side(i, step int, inPlay func(int) bool) side {
	next, beyond := i+step, i+2*step
	exists := func(j int) bool { return j >= 0 && j < len(c.items) }
	if !exists(next) {
		return open
	}
	if c.items[next].Kind.Ordered() {
		before, after := &c.items[min(i, next)], &c.items[max(i, next)]
		switch {
		case !c.parted(max(i, next)) && (inPlay(next) || !exists(beyond) || inPlay(beyond)):
			return closed
		case inPlay(next) && (after.BaseOffset <= before.LastOffset || c.dense && !c.Edited && after.BaseOffset > before.LastOffset+1 && !within(c.Accepted, before.LastOffset+1, after.BaseOffset-1)):
			return seam
		}
		return open
	}
	d := &c.items[next]
	edge := (d.Position + scan.Page - 1) / scan.Page * scan.Page // the first in it
	if edge == d.Position && d.Size > 0 {
		edge += scan.Page
	}
	if exists(beyond) && c.items[beyond].Kind.Ordered() && !inPlay(beyond) {
		return open
	} else if past := d.Position % scan.Page; step > 0 && past > 0 && past <= spill && d.Size == 0 && d.Kind != scan.Zeros && d.Length < scan.Page {
		return seam
	} else if edge > d.End()+scan.Slack {
		return map[bool]side{true: closed, false: open}[exists(beyond) || d.Size == d.Length]
	}
	// The batch that begins the damage must reach the edge, and no whole page lie beyond its reach.
	reach := d.Position + max(d.Size, batch.HeaderSize)
	switch {
	case d.Kind == scan.Zeros || d.Kind.Whole() || d.OneBit || reach <= edge || d.End()/scan.Page*scan.Page > reach:
		return open
	case d.Size != d.Length:
		return seam
	case d.Size == c.items[i].Size && (!exists(beyond) || d.Size == c.items[beyond].Size):
		return twin
	}
	return closed // its length leads just to the next batch
}

// isDense reports whether offsets follow on wherever batches do, but at pages' edges,
// after the first batch that follows damage and before the last batch of a run.
func (c *court) isDense() bool {
	for i := 1; i+1 < len(c.items); i++ {
		it, before := &c.items[i], &c.items[i-1]
		if c.refuted[i] != nil || c.refuted[i-1] != nil {
			continue
		}
		if it.Follows(before) && c.items[i+1].Follows(it) && (i == 1 || before.Follows(&c.items[i-2])) && it.BaseOffset > before.LastOffset+1 && !c.parted(i) || it.Kind == scan.Intact && it.Length == it.Size && int64(it.Count) < it.Span() {
			return false
		}
	}
	return true
}

// leads reports whether a stretch begins the file, with the offset in its name, or goes on
// from a batch with one flipped bit that does.
func (c *court) leads(s stretch) bool {
	first := &c.items[0]
	return first.BaseOffset == c.Base && (s.from == 0 || s.from == 1 && first.OneBit && first.LastOffset+1 == c.items[1].BaseOffset)
}

// loose reports whether all of a stretch may have come with one misdirected write. Every
// partition begins at 0, so that name ties nothing.
func (c *court) loose(s stretch) bool {
	return c.unsupported(s) && (!c.leads(s) || c.Base == 0)
}

func (c *court) unsupported(s stretch) bool { return c.short(s) && c.testimony(s).pro == 0 }

// Horizon is how much must follow on from a batch's start before a reader gives the batch out.
// A misplaced page shows within it. A file's first batches wait for a whole extent.
const Horizon = 16 << 10

// short reports whether one misdirected write may cover a stretch. Where nothing is amiss
// before it, a reader will have given out all but its end.
func (c *court) short(s stretch) bool {
	size := c.items[s.to-1].End() - c.items[s.from].Position
	return size < Horizon || size <= scan.Extent && (s.from > 0 && !c.items[s.from].Follows(&c.items[s.from-1]) || c.beginsLate(s))
}

// beginsLate reports whether a stretch begins the active segment with a gap.
func (c *court) beginsLate(s stretch) bool {
	return s.from == 0 && c.Ceiling == 0 && c.Base >= 0 && c.items[0].BaseOffset > c.Floor
}
