package chain

import (
	"errors"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/scan"
	"slices"
)

var errDeposed = errors.New("a later leader had begun at their offset, so they are what a truncation should have erased")

// refuteDeposed finds a page that still holds a deposed leader's tail. That follows
// on perfectly, but from just where the next epoch starts, and no farther than the page.
func (c *court) refuteDeposed() {
	for i := 1; i < len(c.items); i++ {
		first := &c.items[i]
		if c.said[i].con&epochs == 0 || !first.Follows(&c.items[i-1]) || first.LeaderEpoch != c.items[i-1].LeaderEpoch ||
			!slices.ContainsFunc(c.Epochs, func(e checkpoint.Epoch) bool { return e.StartOffset == first.BaseOffset && e.Epoch > first.LeaderEpoch }) {
			continue
		}
		s := stretch{from: i, to: i + 1}
		for ; s.to < len(c.items) && c.items[s.to].Follows(&c.items[s.to-1]) && c.items[s.to].LeaderEpoch == first.LeaderEpoch; s.to++ {
		}
		end, t := c.items[s.to-1].End(), c.testimony(s)
		broken := s.to < len(c.items) && !c.items[s.to].Follows(&c.items[s.to-1])
		if (end-1)/scan.Page != first.Position/scan.Page || t.pro&^offsetIndex != 0 || c.vouchedFor(s) || !broken && end%scan.Page != 0 && (s.to < len(c.items) || s.to-s.from == 1 && t.con == epochs) {
			continue
		}
		for ; i < s.to; i++ {
			c.refuted[i], c.doubted[i] = errDeposed, !broken && t.con&^hearsay == epochs
		}
	}
}
