package chain

import (
	"errors"
	"math"
	"sort"

	"logtool/pkg/segment/scan"
)

// Sequences follows a few producers through a log with gaps. Between two of its batches a
// producer can have skipped no more sequences than the log has skipped offsets.
type Sequences struct {
	next, skipped int64
	last          [32]lastBatch // by producer id
}

type lastBatch struct {
	point
	producer, skipped, position int64
	known                       bool
}

// Add takes in the next batch. If its producer has skipped too many sequences, it
// gives by how many, and the position of that producer's batch before.
func (s *Sequences) Add(it *scan.Item) (lacking, before int64) {
	if s.skipped, s.next = s.skipped+it.BaseOffset-s.next, it.LastOffset+1; !sequenced(it) {
		return 0, 0
	}
	last := &s.last[it.ProducerID%int64(len(s.last))]
	if last.known && last.producer == it.ProducerID && last.epoch == it.ProducerEpoch {
		lacking, before = int64((it.BaseSequence-last.sequence-1)&math.MaxInt32)-(s.skipped-last.skipped), last.position
	}
	*last = lastBatch{lastOf(it), it.ProducerID, s.skipped, it.Position, true}
	return max(lacking, 0), before
}

var errShifted = errors.New("their offsets do not suit their producer's sequences, as if a bit had moved one")

// doubtShifted doubts a batch that a flipped bit may have moved within the gaps that a
// cleaner left around it, as its producer's other batches or a snapshot show.
func (c *court) doubtShifted(kept []bool) {
	var sequences Sequences
	var shifted []int
	for i := range c.items {
		if other := c.clashesWith(i, kept); other >= 0 {
			shifted = append(shifted, i, other)
		}
		if !kept[i] || c.items[i].Length != c.items[i].Size {
			sequences = Sequences{}
			continue
		}
		lacking, position := sequences.Add(&c.items[i])
		suitsSnapshots := func(by int64) bool {
			moved := c.items[i].Header
			moved.BaseOffset, moved.LastOffset = moved.BaseOffset+by, moved.LastOffset+by
			return !c.known.Against(&moved)
		}
		if lacking > 0 && c.canMove(i, kept, func(by int64) bool { return by >= lacking }) || c.said[i].con&snapshots != 0 && sequenced(&c.items[i]) && !c.Cut && c.canMove(i, kept, suitsSnapshots) {
			shifted = append(shifted, i)
		}
		if lacking > 0 && c.canMove(c.itemAt(position), kept, func(by int64) bool { return -by >= lacking }) {
			shifted = append(shifted, c.itemAt(position))
		}
	}
	for _, i := range shifted {
		c.doubt(stretch{from: i, to: i + 1}, kept, errShifted)
	}
}

// clashesWith names the neighbour that lost to kept item i, if a flipped bit in i explains the clash as well; else −1.
func (c *court) clashesWith(i int, kept []bool) int {
	for _, j := range []int{i - 1, i + 1} {
		if j >= 0 && j < len(kept) && !c.dense && kept[i] && !kept[j] && c.candidate(j) && !c.said[i].pins() && c.said[j].con&^hearsay == 0 && c.movable(i) && !c.parted(max(i, j)) {
			return j
		}
	}
	return -1
}

// canMove reports whether one bit would move item i by a distance that helps, and leave it between its neighbours.
func (c *court) canMove(i int, kept []bool, helps func(by int64) bool) bool {
	it, low, high := &c.items[i], c.Floor, c.Ceiling
	if i > 0 && kept[i-1] {
		low = c.items[i-1].LastOffset + 1
	}
	if i+1 < len(kept) && kept[i+1] {
		high = c.items[i+1].BaseOffset
	}
	if c.said[i].pins() {
		return false
	}
	for bit := range 31 {
		if v := it.BaseOffset ^ 1<<bit; low <= v && (v < it.BaseOffset || v+it.Span() <= high) && helps(v-it.BaseOffset) {
			return true
		}
	}
	return false
}

// itemAt finds the item at a position.
func (c *court) itemAt(position int64) int {
	return sort.Search(len(c.items), func(i int) bool { return c.items[i].Position >= position })
}
