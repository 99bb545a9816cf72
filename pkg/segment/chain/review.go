package chain

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// The weights pick the likeliest log. Two faults together can make that the wrong one, so
// the choice is reviewed: nothing stays against a witness, and nothing goes without proof.

// So many stretches that agree with each other outvote one, however weak each is.
const quorum = 4

// doubt puts a stretch in doubt.
func (c *court) doubt(s stretch, kept []bool, why error) {
	for i := s.from; i < s.to; i++ {
		kept[i], c.refuted[i], c.doubted[i] = false, why, true
	}
}

// leads reports whether a stretch begins the file, with the offset in its name.
func (c *court) leads(s stretch) bool { return s.from == 0 && c.items[0].BaseOffset == c.Base }

// loose reports whether all of a stretch may have come with one misdirected write. Every
// partition begins at 0, so that name ties nothing.
func (c *court) loose(s stretch) bool {
	return c.unsupported(s) && (!c.leads(s) || c.Base == 0)
}

func (c *court) unsupported(s stretch) bool { return c.short(s) && c.testimony(s).pro == 0 }

func (c *court) short(s stretch) bool { return c.items[s.to-1].End()-c.items[s.from].Position <= scan.Extent }

// breaksAt reports whether the log fails to follow on just before item i.
func (c *court) breaksAt(i int, kept []bool) bool {
	switch i {
	case 0:
		return c.Base >= 0 && c.items[0].BaseOffset != c.Base
	case len(kept):
		return c.dense && cmp.Or(c.Ceiling, c.Acknowledged) > c.items[i-1].LastOffset+1
	}
	return !kept[i-1] || !kept[i] || c.dense && !c.joined(i) || c.items[i].LeaderEpoch < c.items[i-1].LeaderEpoch
}

var (
	errContested = errors.New("they lie beside damage, and disagree with the files beside the log")
	errTainted   = errors.New("they run on into batches that do not fit")
)

// doubtContested doubts the kept batches beside damage that something speaks against, where there
// are at least so many together, and reports whether there were any.
func (c *court) doubtContested(kept []bool, least int) (found bool) {
	spared := false // hearsay is not against the whole file
	for i := range c.items {
		spared = spared || c.items[i].Kind.Ordered() && !c.proven[i] && c.said[i].con&hearsay == 0
	}
	var contested []stretch
	for _, s := range c.stretches(func(i int) bool { return kept[i] }) {
		before, after := c.breaksAt(s.from, kept), c.breaksAt(s.to, kept)
		if c.vouchedFor(s) || !before && !after {
			continue
		}
		tail := c.afterSupport(s)
		padded := slices.ContainsFunc(c.said[s.from:s.to], func(t testimony) bool { return t.padded })
		switch {
		case c.unsupported(s) && spared && 2*c.against(s, hearsay) > s.to-s.from,
			c.loose(s) && before && (padded || spared && c.against(s, hearsay) > 0):
			contested = append(contested, s)
		case (after || tail == s) && c.against(tail, c.firm()) > 0 && c.short(tail):
			contested = append(contested, tail)
		default:
			contested = append(contested, c.ofWrongEpoch(s), c.afterGap(tail))
		}
		if before {
			contested = append(contested, c.beforeSupport(s))
		}
	}
	for _, s := range contested {
		if s.to-s.from >= least {
			c.doubt(s, kept, errContested)
			found = true
		}
	}
	return found
}

// afterSupport is the end of a stretch, after the last batch that a witness names.
func (c *court) afterSupport(s stretch) stretch {
	for i := s.to; i > s.from; i-- {
		if c.said[i-1].pro != 0 && c.testimony(s).pro != 0 {
			return stretch{from: i, to: s.to}
		}
	}
	return s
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
	cut := c.Offsets.Len() > 0 && !c.Preallocated && c.Offsets.At(c.Offsets.Len()-1).Position >= c.items[len(c.items)-1].End()
	if !c.dense || s.from == s.to || !c.short(s) || s.to < len(c.items) && c.items[s.to].Kind.Ordered() || s.to == len(c.items) && !cut {
		return stretch{}
	}
	from := s.to - 1
	for from > s.from && c.joined(from) {
		from--
	}
	next := c.Floor
	if from > 0 {
		next = c.items[from-1].LastOffset + 1
	}
	if it := &c.items[from]; c.Base < 0 || from > 0 && !it.Follows(&c.items[from-1]) || it.BaseOffset == next || within(c.Accepted, next, it.BaseOffset-1) || !c.inOnePage(stretch{from: from, to: s.to}) && s.to-from > 1 {
		return stretch{}
	}
	return stretch{from: from, to: s.to}
}

// doubtTainted doubts the kept batches that were written along with rejected ones.
func (c *court) doubtTainted(kept []bool) {
	was := slices.Clone(kept)
	for _, s := range c.stretches(func(i int) bool { return was[i] }) {
		if !c.vouchedFor(s) {
			c.doubt(c.tainted(s, was), kept, errTainted)
		}
	}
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
	atEdge := wrong.from == s.from || wrong.to == s.to
	switch {
	case n == 1 && (!atEdge || s.to-s.from > 1 && c.said[wrong.from].con == epochs && c.epochFlipped(wrong.from)):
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
	return (!c.joined(i) || c.items[i].LeaderEpoch != c.items[i-1].LeaderEpoch || i == len(c.items)-1) && OneBit(int64(uint32(c.items[i].LeaderEpoch)), int64(c.Epochs[c.epochsTo(c.items[i].BaseOffset)-1].Epoch))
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
	case right && c.refuted[s.to] == nil: // a page from before a truncation, which came after any batch that a witness names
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
	d := &c.items[s.to]
	return d.Size != d.Length && d.Position%scan.Page+batch.HeaderSize <= scan.Page && d.BaseOffset == c.items[s.to-1].LastOffset+1 &&
		d.BaseOffset < c.items[s.to+1].BaseOffset && d.LastOffset >= c.items[s.to+1].BaseOffset
}

// reviewRejected doubts the stretches that were only outweighed or suspected, and
// with each the kept ones in its way, unless those are beyond suspicion.
// It reports whether there were such.
func (c *court) reviewRejected(kept []bool) (found bool) {
	winners := c.stretches(func(i int) bool { return kept[i] })
	copied := c.copiesAmong(kept)
	for _, r := range c.pieces(c.stretches(func(i int) bool { return c.items[i].Kind.Ordered() && !kept[i] && !c.proven[i] })) {
		if c.factor[r.from] == astrayRank || copied(r.from) && copied(r.to-1) || c.firmlyAgainst(r) || c.besideProven(r, kept) {
			continue
		}
		// Winners rise in position and in offset, so those in its way lie together.
		at := sort.Search(len(winners), func(n int) bool { return winners[n].from > r.from })
		from := sort.Search(len(winners), func(n int) bool { return c.items[winners[n].to-1].LastOffset >= c.items[r.from].BaseOffset })
		to := sort.Search(len(winners), func(n int) bool { return c.items[winners[n].from].BaseOffset > c.items[r.to-1].LastOffset })
		inTheWay := winners[min(from, at):max(to, at)]
		if len(inTheWay) >= quorum || slices.ContainsFunc(inTheWay, func(s stretch) bool { return c.prevails(s, r) }) {
			continue
		}
		why := errTie
		if len(inTheWay) == 0 && c.refuted[r.from] != nil {
			why = c.refuted[r.from]
		}
		for _, s := range append(slices.Clip(inTheWay), r) {
			c.doubt(s, kept, why)
		}
		found = found || len(inTheWay) > 0
	}
	return found
}

// pieces parts stretches at the gaps that no cleaner made. One batch may have been moved by itself.
func (c *court) pieces(all []stretch) (pieces []stretch) {
	for _, s := range all {
		for i := s.from + 1; i < s.to && c.dense; i++ {
			if piece := s; !c.joined(i) {
				piece.to, s.from = i, i
				pieces = append(pieces, piece)
			}
		}
		pieces = append(pieces, s)
	}
	return pieces
}

// firmlyAgainst reports whether a file that has proved itself contradicts a stretch.
func (c *court) firmlyAgainst(s stretch) bool {
	return c.testimony(s).con&(c.firm()|epochs)&^timeIndex != 0 // one bit in a time entry can be against many batches
}

// besideProven reports whether a rejected stretch lies back to back, within a page, with a
// batch whose case is settled: it goes on into one that is foreign, or fails to fit one that is kept.
func (c *court) besideProven(r stretch, kept []bool) bool {
	beside := func(i, other int) bool {
		return i > 0 && i < len(kept) && c.items[other].Kind.Ordered() && c.items[i].Position%scan.Page != 0 &&
			(c.joined(i) && c.proven[other] && !errors.Is(c.refuted[other], errDeposed) || !c.joined(i) && kept[other] && r.to-r.from == 1)
	}
	return beside(r.from, r.from-1) || beside(r.to, r.to)
}

// prevails reports whether a kept stretch is so much less likely to be misplaced than its rival
// that there is no doubt.
func (c *court) prevails(s, rival stretch) bool {
	t, run := c.testimony(s), c.run(s)
	switch {
	case c.vouchedFor(s), t.pro&offsetIndex != 0, c.leads(run), !c.short(run):
		return true
	case t.con&offsetIndex != 0, c.testimony(rival).pro&offsetIndex != 0:
		return false
	case !c.inOnePage(c.run(rival)):
		return false
	case run.to == len(c.items) && c.anchored(s) && (c.items[run.from].Position%scan.Page != 0 || c.items[run.to-1].LastOffset+1 == c.Ceiling):
		return true // by chance it would hardly end with the file
	}
	return (c.items[run.to-1].End()-1)/scan.Page-c.items[run.from].Position/scan.Page >= 2 // two faults may strike two pages in a row
}

// run is a stretch with those that it joins on either side, as far as an extent reaches.
func (c *court) run(s stretch) stretch {
	for c.joined(s.from) && c.short(s) {
		s.from--
	}
	for c.joined(s.to) && c.short(s) {
		s.to++
	}
	return s
}
