package chain

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"logtool/pkg/segment/scan"
)

// The weights pick the likeliest log. Two faults together can make that the wrong one, so the
// choice is reviewed: nothing stays against a witness, and nothing goes without proof.

// So many stretches that agree with each other outvote one, however weak each is.
const quorum = 4

// reviewRejected doubts the stretches that were only outweighed or suspected, and
// with each the kept ones in its way, unless those are beyond suspicion. It reports whether any kept one was.
func (c *court) reviewRejected(kept []bool) (found bool) {
	winners := c.stretches(func(i int) bool { return kept[i] })
	copied := func(i int) bool { // a kept batch is the same
		n := sort.Search(len(winners), func(n int) bool { return c.items[winners[n].to-1].LastOffset >= c.items[i].BaseOffset })
		if n == len(winners) {
			return false
		}
		among := c.items[winners[n].from:winners[n].to]
		at, found := slices.BinarySearchFunc(among, c.items[i].BaseOffset, func(it scan.Item, offset int64) int { return cmp.Compare(it.BaseOffset, offset) })
		return found && among[at].Header == c.items[i].Header
	}
	for _, r := range c.pieces(c.stretches(func(i int) bool { return c.items[i].Kind.Ordered() && !kept[i] && !c.proven[i] })) {
		astray := c.factor[r.from] == astrayRank
		if copied(r.from) && copied(r.to-1) || !astray && (c.firmlyAgainst(r) || c.besideProven(r, kept)) {
			continue
		}
		// Winners rise in position and in offset, so those in its way lie together.
		at := sort.Search(len(winners), func(n int) bool { return winners[n].from > r.from })
		from := sort.Search(len(winners), func(n int) bool { return c.items[winners[n].to-1].LastOffset >= c.items[r.from].BaseOffset })
		to := sort.Search(len(winners), func(n int) bool { return c.items[winners[n].from].BaseOffset > c.items[r.to-1].LastOffset })
		if astray {
			found = c.doubtUsurpers(r, winners[from:], kept) || found
			continue
		}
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

// doubtUsurpers holds a page of the log's own that lies elsewhere against the kept stretches from its
// offsets on. No other batch should have those, and damage should lie where they are missing.
func (c *court) doubtUsurpers(astray stretch, winners []stretch, kept []bool) (found bool) {
	for n, s := range winners {
		if c.items[s.from].BaseOffset > c.items[astray.to-1].LastOffset {
			hides := n == 0 && s.onePage && c.dense && (s.from == 0 || kept[s.from-1]) && c.testimony(s).pro&offsetIndex == 0
			return hides && c.doubt(s, kept, errTraded) || found
		}
		found = s.onePage && c.loose(s) && !c.sharesBatch(s, astray) && c.doubt(s, kept, errTie) || found
	}
	return found
}

// sharesBatch reports whether a page repeats any batch of another.
func (c *court) sharesBatch(page, other stretch) bool {
	return slices.ContainsFunc(c.items[page.from:page.to], func(it scan.Item) bool {
		return slices.ContainsFunc(c.items[other.from:other.to], func(twin scan.Item) bool { return twin.Header == it.Header })
	})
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
	firm := c.firm() &^ timeIndex // one bit in a time entry or an epoch can be against many batches
	if s.onePage && !c.leads(s) {
		firm |= epochs
	}
	return c.testimony(s).con&firm != 0 && (s.onePage || 2*c.against(s, firm) >= s.to-s.from)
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
// that there is no doubt. Every partition begins at 0, so that name ties nothing.
func (c *court) prevails(s, rival stretch) bool {
	t, other, run := c.testimony(s), c.testimony(rival), c.run(s)
	first, last := &c.items[run.from], &c.items[run.to-1]
	switch {
	case c.vouchedFor(s), t.pro&offsetIndex != 0, c.leads(run) && (c.Base > 0 || s.right == closed), !c.short(run):
		return true
	case t.con&offsetIndex != 0, other.pro&offsetIndex != 0, t.pro == 0 && s.onePage && other.pro&snapshots != 0, !c.inOnePage(c.run(rival)):
		return false
	case last.End()-first.Position >= Horizon, t.pro&snapshots != 0 && !c.inOnePage(run):
		return true
	case other.con == 0 && c.items[rival.from].Position/scan.Page != first.Position/scan.Page: // a few pages may be misplaced together
		return false
	case run.to == len(c.items) && c.anchored(s) && (first.Position%scan.Page != 0 || last.LastOffset+1 == c.Ceiling):
		return true // by chance it would hardly end with the file
	}
	return (last.End()-1)/scan.Page-first.Position/scan.Page >= 2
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
