package chain

import (
	"slices"
)

// What speaks for a series of batches.
const (
	perBatch = 2
	perLink  = 8 // a batch has just the offset that the one before leads to
	atTheEnd = 1 // the last ends where the file does
)

// series is the best that ends with some item.
type series struct {
	weight int64
	last   int // −1 for none
}

// heaviest finds the rising series, among the batches not refuted, that has the
// most to speak for it.
func (c *court) heaviest() []bool {
	var lasts []int64
	for i := range c.items {
		if c.candidate(i) {
			lasts = append(lasts, c.items[i].LastOffset)
		}
	}
	slices.Sort(lasts)
	// below is a Fenwick tree over lasts: the best series that ends under an offset.
	none := series{last: -1}
	below, ending, from, best := slices.Repeat([]series{none}, len(lasts)+1), make([]int64, len(c.items)), make([]int, len(c.items)), none
	for i := range c.items {
		if !c.candidate(i) {
			continue
		}
		it, before := &c.items[i], none
		for n, _ := slices.BinarySearch(lasts, it.BaseOffset); n > 0; n &= n - 1 {
			before = better(before, below[n])
		}
		if j, weight := c.link(i); weight > 0 {
			if j >= 0 {
				weight += ending[j]
			}
			before = better(before, series{weight, j})
		}
		ending[i], from[i] = before.weight+c.weight(i), before.last
		n, _ := slices.BinarySearch(lasts, it.LastOffset)
		for n++; n < len(below); n += n & -n {
			below[n] = better(below[n], series{ending[i], i})
		}
		best = better(best, series{ending[i], i})
	}
	kept := make([]bool, len(c.items))
	for i := best.last; i >= 0; i = from[i] {
		kept[i] = true
	}
	return kept
}

// better prefers the earlier batch among equals.
func better(a, b series) series {
	if b.weight > a.weight || b.weight == a.weight && b.last < a.last {
		return b
	}
	return a
}

func (c *court) candidate(i int) bool { return c.items[i].Kind.Ordered() && c.refuted[i] == nil }

func (c *court) weight(i int) int64 {
	it := &c.items[i]
	weight := perBatch + (it.Length/it.Size-1)*(perBatch+perLink)
	if i == len(c.items)-1 {
		weight += atTheEnd
	}
	return weight
}

// link names the item that leads exactly to item i, −1 being the start of the
// file. That is the one before it, or the one before a single bad batch.
func (c *court) link(i int) (from int, weight int64) {
	next := func(j int) (int64, bool) {
		if j < 0 {
			return c.Floor, true
		}
		return c.items[j].LastOffset + 1, c.candidate(j)
	}
	it := &c.items[i]
	if offset, ok := next(i - 1); ok && offset == it.BaseOffset {
		return i - 1, perLink
	}
	if i > 0 && c.items[i-1].Size == c.items[i-1].Length {
		if offset, ok := next(i - 2); ok && offset <= it.BaseOffset && offset+c.items[i-1].Span() == it.BaseOffset {
			return i - 2, perLink
		}
	}
	return 0, 0
}
