package chain

import (
	"errors"
	"slices"

	"logtool/pkg/segment/scan"
)

// A name has no checksum either. What is against a batch may be against the name.

var (
	errOverruns = errors.New("they run on across a segment's name, which may be wrong")
	errName     = errors.New("most of the file does not fit its name, which may be wrong")
)

// doubtOverruns doubts the batches that only a file's name is against, if their block is this file's.
// Nobody can vouch for them, since they cannot stay under that name.
func (c *court) doubtOverruns(blocks []stretch, kept []bool) {
	for _, b := range blocks {
		inside := func(i int) bool { return i >= b.from && i < b.to && (kept[i] || c.doubted[i]) }
		if c.inOnePage(b) && !c.tied(b) {
			continue
		}
		for i := b.from + 1; i < b.to; i++ {
			if c.barred(i) && inside(i-1) && c.items[i].BaseOffset >= c.Base && c.goesOn(i) {
				c.refuted[i], c.doubted[i] = errOverruns, true
			}
		}
		for i := b.to - 2; i >= b.from; i-- {
			if c.items[i].BaseOffset < c.Base && inside(i+1) && c.goesOn(i+1) {
				c.refuted[i], c.doubted[i] = errOverruns, true
			}
		}
		if slices.Contains(kept[b.from:b.to], true) || slices.Contains(c.doubted[b.from:b.to], true) {
			c.doubtBarredPairs(b)
		}
	}
	for i := 1; i < len(c.items); i++ { // a batch that begins a page begins a block too
		if errors.Is(c.refuted[i-1], errOverruns) && c.barred(i) && (c.joined(i) || !c.dense && c.items[i].Follows(&c.items[i-1])) {
			c.refuted[i], c.doubted[i] = errOverruns, true
		}
	}
}

// doubtBarredPairs doubts the batches of a block that a name rules out, where two follow on.
// No flipped bit explains both.
func (c *court) doubtBarredPairs(b stretch) {
	for i := b.from + 1; i < b.to; i++ {
		if it, before := &c.items[i], &c.items[i-1]; c.barred(i-1) && c.barred(i) && it.Follows(before) && it.BaseOffset-before.LastOffset < farJump {
			c.refuted[i-1], c.doubted[i-1], c.refuted[i], c.doubted[i] = errOverruns, true, errOverruns, true
		}
	}
}

// barred reports whether the file's name, or the next one's, rules out batch i.
func (c *court) barred(i int) bool {
	it := &c.items[i]
	return it.Kind.Ordered() && (it.BaseOffset < c.Base || c.Ceiling > 0 && it.LastOffset >= c.Ceiling)
}

// doubtName doubts a whole file of which at most a page fits its name, and more does not though
// it fits the leader epochs. The file may have been renamed, and that page be the stranger.
func (c *court) doubtName(kept []bool) {
	rival := func(i int) bool { return c.barred(i) && c.said[i].con&epochs == 0 }
	var fitting, barred int64
	for i := range c.items {
		if kept[i] && (c.said[i].pro&offsetIndex != 0 || c.vouchedFor(stretch{from: i, to: i + 1})) {
			return
		} else if kept[i] || c.doubted[i] && !c.barred(i) {
			fitting += c.items[i].Length
		} else if rival(i) && i > 0 && c.items[i].Follows(&c.items[i-1]) {
			barred += c.items[i].Length
		}
	}
	for i := 0; fitting <= scan.Page && barred > scan.Page && i < len(kept); i++ {
		if kept[i] || rival(i) {
			kept[i], c.refuted[i], c.doubted[i] = false, errName, true
		}
	}
}

// goesOn reports whether item i follows on from the one before, and no flipped bit in either explains a gap.
func (c *court) goesOn(i int) bool {
	it, before := &c.items[i], &c.items[i-1]
	return c.joined(i) || !c.dense && it.Follows(before) && it.BaseOffset-before.LastOffset < farJump && (c.joined(i-1) && c.joined(i+1) || c.against(stretch{from: i - 1, to: i + 1}, offsetIndex|timeIndex|snapshots) == 0 && c.credible != 0)
}
