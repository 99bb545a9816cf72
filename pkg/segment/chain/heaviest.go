package chain

import (
	"cmp"
	"errors"
	"math"
	"math/bits"
	"slices"

	"logtool/pkg/segment/batch"
)

// What speaks for a series of batches.
const (
	perBatch   = 2
	perLink    = 8 // a batch has just the offset that the one before leads to
	perWitness = 16
)

// series is the best that ends with some item.
type series struct {
	weight int64
	last   int // −1 for none
}

// heaviest finds the rising series, among the batches not refuted, that has the
// most to speak for it. Among equals it takes the earlier batch, or with later the later.
func (c *court) heaviest(later bool) []bool {
	better := func(a, b series) series {
		if b.weight > a.weight || b.weight == a.weight && b.last < a.last != later {
			return b
		}
		return a
	}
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
			weight *= c.factor[i]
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

var errTie = errors.New("their offsets clash with a neighbour's, and nothing shows which is right")

// doubtTies doubts the batches that another series, just as good, has or lacks.
// Of two copies of one batch either will do.
func (c *court) doubtTies(kept []bool) {
	other, copies := c.heaviest(true), map[batch.Header]int{}
	for i := range kept {
		if kept[i] != other[i] {
			copies[c.items[i].Header]++
		}
	}
	for i := range kept {
		if kept[i] != other[i] && copies[c.items[i].Header] == 1 {
			c.doubt(stretch{from: i, to: i + 1}, kept, errTie)
		}
	}
}

func (c *court) candidate(i int) bool { return c.items[i].Kind.Ordered() && c.refuted[i] == nil }

func (c *court) weight(i int) int64 {
	it, last := &c.items[i], i == len(c.items)-1
	weight := perBatch + (it.Length/it.Size-1)*(perBatch+perLink) + perWitness*int64(bits.OnesCount8(uint8(c.said[i].pro)))
	if last && it.LastOffset+1 == c.Ceiling {
		weight += perLink
	}
	if last && (c.Base < 0 || i > 0 && !c.items[i-1].Kind.Ordered()) { // by chance it would hardly end with the file
		weight += perBatch
	}
	if c.movable(i) || c.said[i].con&^hearsay != 0 {
		weight--
	}
	return weight * c.factor[i]
}

// movable reports whether a batch clashes with a neighbour, and one flipped bit
// would set it between them.
func (c *court) movable(i int) bool {
	it, low, high := &c.items[i], c.Floor, cmp.Or(c.Ceiling, math.MaxInt64)
	if i > 0 && c.items[i-1].Kind.Ordered() {
		low = c.items[i-1].LastOffset + 1
	}
	if i+1 < len(c.items) && c.items[i+1].Kind.Ordered() {
		high = c.items[i+1].BaseOffset
	} else if c.Ceiling == 0 {
		high = low + it.Span() // with no bound any bit would do
	}
	for bit := 0; bit < 63 && (it.BaseOffset < low || it.LastOffset >= high); bit++ {
		if v := it.BaseOffset ^ 1<<bit; low <= v && v <= high-it.Span() {
			return true
		}
	}
	return false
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
