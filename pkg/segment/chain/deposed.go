package chain

import (
	"errors"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/scan"
)

var errDeposed = errors.New("their page has batches of a leader that had been deposed by then")

// refuteDeposed finds a page that still holds a deposed leader's tail. That follows
// on perfectly, but from just where the next epoch starts, and, unless an index is
// against it too, no farther than the page.
func (c *court) refuteDeposed() {
	for i := 1; i < len(c.items); i++ {
		first, before := &c.items[i], &c.items[i-1]
		start, follows := first.BaseOffset, first.Follows(before)
		if !before.Kind.Ordered() && before.Size == before.Length { // a flipped bit may have struck the tail's first batch
			start, follows = before.BaseOffset, true
		}
		if c.said[i].con&epochs == 0 || c.said[i-1].con&epochs != 0 || !follows || first.LeaderEpoch != before.LeaderEpoch ||
			!slices.ContainsFunc(c.Epochs, func(e checkpoint.Epoch) bool { return e.StartOffset == start && e.Epoch > first.LeaderEpoch }) {
			continue
		}
		s := stretch{from: i, to: i + 1}
		for ; s.to < len(c.items) && c.items[s.to].Follows(&c.items[s.to-1]) && c.items[s.to].LeaderEpoch == first.LeaderEpoch; s.to++ {
		}
		end, t := c.items[s.to-1].End(), c.testimony(s)
		broken := s.to < len(c.items) && !c.items[s.to].Follows(&c.items[s.to-1])
		atEnd := s.to == len(c.items) && c.short(s)
		if !c.inOnePage(s) && !atEnd && (!broken || t.con&(offsetIndex|timeIndex) == 0) || t.pro&^offsetIndex != 0 || c.vouchedFor(s) || !broken && (end+scan.Slack)%scan.Page > scan.Slack && !atEnd {
			continue
		}
		// A leader's tail has not been cleaned, so with gaps in it the page is another partition's.
		cleaned := false
		for j := s.from + 1; j < s.to; j++ {
			cleaned = cleaned || !c.joined(j) && !OneBit(c.items[j].BaseOffset, c.items[j-1].LastOffset+1)
		}
		for cleaned && i > 0 && c.said[i-1].pro == 0 && c.items[i].Follows(&c.items[i-1]) && c.inOnePage(stretch{from: i - 1, to: s.to}) {
			i--
		}
		for !broken && i > 0 && c.items[i].Position%scan.Page != 0 && c.items[i-1].Position/scan.Page == first.Position/scan.Page && c.joined(i) {
			i-- // with no seam, all of the page may as well be another partition's
		}
		for ; i < s.to; i++ {
			c.refuted[i], c.doubted[i] = errDeposed, !broken
		}
	}
}

var errMayBeDeposed = errors.New("their page does not lead on to the next leader's batches, and may be from before a truncation")

// doubtDeposed finds such a page where no checkpoint says at which offset the next epoch
// starts. What follows it clashes with its offsets or its producers' sequences.
func (c *court) doubtDeposed(kept []bool) {
	all := c.stretches(func(i int) bool { return kept[i] || c.doubted[i] })
	for n := 1; n < len(all); n++ {
		page, next := all[n-1], all[n]
		last, d, after := &c.items[page.to-1], &c.items[page.to], &c.items[next.from]
		if next.from != page.to+1 || page.right != seam || d.Kind.Ordered() || after.LeaderEpoch <= last.LeaderEpoch ||
			slices.ContainsFunc(c.Epochs, func(e checkpoint.Epoch) bool { return e.Epoch == after.LeaderEpoch }) {
			continue
		}
		for page.from < page.to && c.items[page.from].Position/scan.Page < d.Position/scan.Page {
			page.from++
		}
		for i := page.from; i < page.to; i++ { // the truncation came after any batch that a witness names
			if c.said[i].pro != 0 {
				page.from = i + 1
			}
		}
		overlap := len(c.Epochs) == 0 && d.Size != d.Length || after.BaseOffset == last.LastOffset+1 || d.BaseOffset == last.LastOffset+1 && d.LastOffset >= after.BaseOffset
		if page.from == page.to || !overlap && c.sequenceBreaks([]stretch{page, next})[0] == 0 {
			continue
		}
		c.doubt(page, kept, errMayBeDeposed)
	}
}
