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
		first := &c.items[i]
		if c.said[i].con&epochs == 0 || c.said[i-1].con&epochs != 0 || !first.Follows(&c.items[i-1]) || first.LeaderEpoch != c.items[i-1].LeaderEpoch ||
			!slices.ContainsFunc(c.Epochs, func(e checkpoint.Epoch) bool { return e.StartOffset == first.BaseOffset && e.Epoch > first.LeaderEpoch }) {
			continue
		}
		s := stretch{from: i, to: i + 1}
		for ; s.to < len(c.items) && c.items[s.to].Follows(&c.items[s.to-1]) && c.items[s.to].LeaderEpoch == first.LeaderEpoch; s.to++ {
		}
		end, t := c.items[s.to-1].End(), c.testimony(s)
		broken := s.to < len(c.items) && !c.items[s.to].Follows(&c.items[s.to-1])
		if !c.inOnePage(s) && (!broken || t.con&(offsetIndex|timeIndex) == 0) || t.pro&^offsetIndex != 0 || c.vouchedFor(s) || !broken && end%scan.Page != 0 && (s.to < len(c.items) || s.to-s.from == 1 && t.con == epochs) {
			continue
		}
		for !broken && i > 0 && c.items[i].Position%scan.Page != 0 && c.items[i-1].Position/scan.Page == first.Position/scan.Page && c.joined(i) {
			i-- // with no seam, all of the page may as well be another partition's
		}
		for ; i < s.to; i++ {
			c.refuted[i], c.doubted[i] = errDeposed, !broken
		}
	}
}
