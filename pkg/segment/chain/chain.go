// Package chain decides, once, what the log is. Resolve takes what a file holds
// and what the files beside it claim, and reads nothing itself.
//
// A valid checksum shows that a batch is whole, not that it is this log's: the
// offset lies outside it, and disks misdirect, repeat and swap pages and files.
package chain

import (
	"fmt"
	"math"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// Chain is the verdict on one file.
type Chain struct {
	// Damage is all that is not the log, in order. The rest of the file is.
	Damage []scan.Item
	// Rejects means that some of it is batches whose checksums hold.
	Rejects bool
	// End is where the witnesses end a log whose last batch disagrees; else 0.
	End int64
}

// maxRounds bounds how often a verdict may lead to another.
const maxRounds = 32

// court is one call of Resolve.
type court struct {
	evidence.Segment
	items []scan.Item
	// refuted says why an item cannot be the log's, whatever its neighbours are.
	refuted []error
	doubted []bool // of those: it may be the log's after all
	proven  []bool // of those: by more than suspicion

	known    Snapshots
	said     []testimony
	credible witnesses // that speak for something in the file
	dense    bool      // the file shows no sign of compaction
	factor   []int64
	copies   map[batch.Header]int
}

// Resolve keeps the rising series of batches that best agrees with the evidence.
func Resolve(survey *scan.Survey, e evidence.Segment) Chain {
	n := len(survey.Items)
	c := &court{Segment: e, items: survey.Items, refuted: make([]error, n), doubted: make([]bool, n)}
	c.Floor = max(c.Floor, c.Base, 0)
	c.bound()
	c.dense = c.isDense()
	c.hear()
	c.refuteDeposed()
	c.refuteBypassed()
	c.dense = c.isDense() // without the gaps that those made
	c.proven = make([]bool, n)
	for i, why := range c.refuted {
		c.proven[i] = why != nil
	}
	c.rank()
	kept := c.heaviest(false)
	for round := 0; round < maxRounds && (c.judge(kept) || c.judgeFirst(kept) || c.doubtContested(kept, 2)); round++ {
		kept = c.heaviest(false)
	}
	c.doubtTies(kept)
	c.doubtDeposed(kept)
	end := c.judgeLast(kept)
	c.doubtShifted(kept)
	c.doubtContested(kept, 1)
	c.doubtTainted(kept)
	blocks := c.blocks()
	c.doubtBlocks(blocks, kept)
	for round := 0; round < maxRounds && c.reviewRejected(kept); round++ {
	}
	c.doubtOverruns(blocks, kept)
	c.doubtName(kept)
	chain := c.verdict(kept)
	chain.End = end
	return chain
}

// bound refutes what lies outside the offsets that the file's name allows.
func (c *court) bound() {
	afterDamage := false // the run has had no offset within reach of the name
	for i := range c.items {
		it := &c.items[i]
		begins := i == 0 || !it.Follows(&c.items[i-1])
		afterDamage = (afterDamage && !begins || begins && i > 0) && c.overflows(it.BaseOffset)
		// Old cleaners left offsets beyond 31 bits, but never one batch of them alone.
		alone := i == len(c.items)-1 || !c.items[i+1].Kind.Ordered()
		switch {
		case !it.Kind.Ordered():
		case it.BaseOffset < c.Base:
			c.refuted[i] = fmt.Errorf("offset %d lies below the file's name", it.BaseOffset)
		case it.BaseOffset < c.Floor || it.LastOffset < it.BaseOffset:
			c.refuted[i] = goesBack(c.Floor, it)
		case c.Ceiling > 0 && it.LastOffset >= c.Ceiling:
			c.refuted[i] = fmt.Errorf("offset %d runs into the next segment, which starts at %d", it.LastOffset, c.Ceiling)
		case c.Ceiling == 0 && c.overflows(it.LastOffset) && (afterDamage || alone && (begins || !c.overflows(c.items[i-1].LastOffset) && it.BaseOffset > c.items[i-1].LastOffset+1)):
			c.refuted[i] = fmt.Errorf("offset %d lies more than 2^31-1 above the file's name", it.LastOffset)
		}
	}
}

func (c *court) overflows(offset int64) bool { return c.Base >= 0 && offset-c.Base > math.MaxInt32 }

func goesBack(next int64, it *scan.Item) error {
	return fmt.Errorf("offsets go back from %d to %d", next-1, it.BaseOffset)
}

// doubt puts a stretch in doubt, unless it is empty or a user has vouched for it, and reports whether it did.
func (c *court) doubt(s stretch, kept []bool, why error) bool {
	if s.from == s.to || c.vouchedFor(s) {
		return false
	}
	for i := s.from; i < s.to; i++ {
		kept[i], c.refuted[i], c.doubted[i] = false, why, true
	}
	return true
}

// verdict lists what was not kept.
func (c *court) verdict(kept []bool) (chain Chain) {
	next := c.Floor
	for i := 0; i < len(c.items); {
		if kept[i] {
			i, next = i+1, c.items[i].LastOffset+1
			continue
		}
		end, then := i, int64(math.MaxInt64)
		for end < len(kept) && !kept[end] {
			end++
		}
		if end < len(kept) {
			then = c.items[end].BaseOffset
		}
		for j := i; j < end; j++ {
			switch it := &c.items[j]; {
			case !it.Kind.Ordered():
				continue
			case it.BaseOffset < next && it.BaseOffset >= c.Base:
				c.refuted[j], c.doubted[j] = goesBack(next, it), false
			case c.doubted[j] && it.LastOffset >= then:
				c.doubted[j] = false
			case c.refuted[j] == nil:
				c.refuted[j] = fmt.Errorf("offset %d stands between %d and %d", it.BaseOffset, next-1, then)
			}
			chain.Rejects = true
		}
		for to := i; i < end; i = to {
			for to++; to < end && c.doubted[to] == c.doubted[i]; {
				to++
			}
			chain.Damage = c.appendRanges(chain.Damage, i, to, next)
		}
	}
	return chain
}

// appendRanges describes the items from i to end, none of which was kept. A lone
// batch at either edge stays by itself, since only its offset may be wrong.
func (c *court) appendRanges(ranges []scan.Item, i, end int, next int64) []scan.Item {
	lone := func(i, inward int) bool {
		it := &c.items[i]
		return it.Kind.Ordered() && it.Length == it.Size && (inward < 0 || !it.Follows(&c.items[inward]) && !c.items[inward].Follows(it))
	}
	single := func(i int) scan.Item {
		it := c.items[i]
		if c.refuted[i] != nil {
			it.Kind, it.Cause = scan.BadOffset, c.refuted[i]
		}
		return it
	}
	if c.doubted[i] {
		for ; i < end; i++ {
			ranges = append(ranges, c.items[i])
			ranges[len(ranges)-1].Kind, ranges[len(ranges)-1].Cause = scan.Doubtful, c.refuted[i]
		}
		return ranges
	}
	if end-i == 1 && lone(i, -1) {
		return append(ranges, single(i))
	}
	var last []scan.Item
	if end-i > 1 && lone(end-1, end-2) && end < len(c.items) {
		end, last = end-1, []scan.Item{single(end - 1)}
	}
	if end-i == 1 && lone(i, -1) || end-i > 1 && lone(i, i+1) {
		ranges, i = append(ranges, single(i)), i+1
	}
	if whole, foreign := c.join(i, end, next); foreign {
		return append(append(ranges, whole), last...)
	}
	return append(append(ranges, c.items[i:end]...), last...)
}

// join makes one range of items among which is a rejected batch, if there is one.
func (c *court) join(i, end int, next int64) (whole scan.Item, foreign bool) {
	var why error
	broken, above := false, false
	for j := i; j < end; j++ {
		it := &c.items[j]
		if broken = broken || !it.Kind.Ordered(); it.Kind.Ordered() && why == nil {
			why = c.refuted[j]
		}
		above = above || it.Kind.Ordered() && it.BaseOffset >= next && !c.overflows(it.BaseOffset)
	}
	if why == nil {
		return whole, false
	}
	first := &c.items[i]
	whole = scan.Item{Position: first.Position, Length: c.items[end-1].End() - first.Position, Marker: -1, Kind: scan.Foreign}
	if whole.Cause = fmt.Errorf("it holds batches from elsewhere: %w", why); !first.Kind.Whole() {
		whole.Header = first.Header
	}
	if broken && !above { // what a torn write leaves of old blocks can be no loss
		whole.Kind = scan.BadFraming
	}
	return whole, true
}
