package chain

import (
	"errors"
	"slices"

	"logtool/pkg/segment/scan"
)

// One rank is 2^tier times the next: more than the batches of a page can weigh.
const (
	tier    = 10
	topRank = 1 << (3 * tier)
	// astrayRank is that of a page whose offsets are due some whole pages away.
	astrayRank = 1
)

// rank gives each item the factor of its weight: a stretch that may be a misplaced
// page never outweighs one that cannot be, however many batches it has.
func (c *court) rank() {
	c.factor = make([]int64, len(c.items))
	all := c.stretches(c.candidate)
	for _, s := range all {
		seams := s.seams()
		if c.testimony(s).pro&offsetIndex != 0 || c.anchored(s) {
			seams = 0
		} else if s.onePage && c.testimony(s).con&c.credible&offsetIndex != 0 {
			seams = 2
		} else if !s.onePage { // it may as well lie between two misplaced pages
			seams = min(seams, 1)
		}
		c.setFactor(s, topRank>>(tier*seams))
	}
	due, reached := c.due(all)
	astray := func(offset, position int64) bool {
		return !slices.Contains(due[offset], position) && slices.ContainsFunc(due[offset], func(at int64) bool { return (at-position)%scan.Page == 0 })
	}
	for _, s := range all {
		if first := &c.items[s.from]; s.onePage && c.testimony(s).pro&offsetIndex == 0 && (astray(first.BaseOffset, first.Position) || astray(c.leadsTo(s))) {
			c.setFactor(s, astrayRank)
		}
	}
	if n := len(all) - 1; n > 0 && all[n].to == len(c.items) && c.factor[all[n].from] == astrayRank {
		c.refuteTraded(all, reached)
	}
}

// due is the positions at which offsets begin, by the stretches that are beyond suspicion: those
// that follow on for more than a page to an index entry or the file's end, for more than an extent,
// or from the file's name. The last end before item reached.
func (c *court) due(all []stretch) (due map[int64][]int64, reached int) {
	due = map[int64][]int64{c.Base: {0}}
	for from, to := 0, 1; from < len(all); from, to = to, to+1 {
		for ; to < len(all); to++ {
			next := all[to].from
			if offset, _ := c.leadsTo(all[to-1]); offset != c.items[next].BaseOffset || next != all[to-1].to && !c.bridged(all[to-1], all[to]) {
				break
			}
		}
		run := stretch{from: all[from].from, to: all[to-1].to}
		if c.leads(run) && c.factor[run.from] == topRank {
			reached = run.to
		} else if c.inOnePage(run) || c.short(run) && run.to < len(c.items) && c.testimony(run).pro&offsetIndex == 0 {
			continue
		}
		for _, s := range all[from:to] {
			offset, position := c.leadsTo(s)
			due[offset] = append(due[offset], position)
			for _, it := range c.items[s.from:s.to] {
				due[it.BaseOffset] = append(due[it.BaseOffset], it.Position)
			}
		}
	}
	return due, reached
}

var errTraded = errors.New("two pages have changed places")

// refuteTraded refutes the file's last page if it goes on from item at, and the page that
// lies there in its stead. Either alone would hide that offsets are gone beside the other.
func (c *court) refuteTraded(all []stretch, at int) {
	n, last := slices.IndexFunc(all, func(s stretch) bool { return s.from == at }), all[len(all)-1]
	if n < 1 || !all[n].onePage || all[n].left != seam || c.items[last.from].BaseOffset != c.items[at-1].LastOffset+1 ||
		c.items[at].BaseOffset <= c.items[last.to-1].LastOffset || c.vouchedFor(all[n]) || c.vouchedFor(last) {
		return
	}
	for _, s := range []stretch{all[n], last} {
		for i := s.from; i < s.to; i++ {
			c.refuted[i] = errTraded
		}
	}
}

func (c *court) setFactor(s stretch, factor int64) {
	for i := s.from; i < s.to; i++ {
		c.factor[i] = factor
	}
}

// leadsTo is the offset and position of the batch after a stretch, or after the
// broken one that carries it on.
func (c *court) leadsTo(s stretch) (offset, position int64) {
	last := &c.items[s.to-1]
	if s.to < len(c.items) {
		if d := &c.items[s.to]; !d.Kind.Ordered() && d.Size > 0 && (!d.OneBit || d.Kind == scan.BadChecksum) && d.BaseOffset == last.LastOffset+1 {
			return d.LastOffset + 1, d.Position + d.Size
		}
	}
	return last.LastOffset + 1, last.End()
}
