package chain

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// witnesses is a set of kinds of evidence.
type witnesses uint8

const (
	offsetIndex witnesses = 1 << iota
	timeIndex
	epochs
	snapshots
	sequences
	// hearsay is what a sound log can have against it too: a checkpoint that lags,
	// a producer that has expired.
	hearsay
)

var witnessNames = []string{"the offset index", "the time index", "the leader epochs", "a producer snapshot", "the producers' sequences", "the checkpoints"}

// testimony is who speaks for some batches, and who against.
type testimony struct {
	pro, con witnesses
	padded   bool // an entry is against it that a truncation may have left in a padded index
	vague    bool // no time entry has just its last offset
	odd      bool // a sound log seldom has this against it, and it counts only beside damage
}

// pins reports whether a witness has the batch at just its offset.
func (t *testimony) pins() bool { return t.pro&^timeIndex != 0 || t.pro != 0 && !t.vague }

func (t *testimony) note(w witnesses, pro, con bool) {
	if pro {
		t.pro |= w
	}
	if con {
		t.con |= w
	}
}

// hear holds each batch that is listed singly against the files beside the log.
func (c *court) hear() {
	entries := make([]index.OffsetEntry, c.Offsets.Len())
	for i := range entries {
		entries[i] = c.Offsets.At(i)
	}
	slices.SortFunc(entries, func(a, b index.OffsetEntry) int { return cmp.Compare(a.Position, b.Position) })
	c.known = SnapshotsOf(c.Segment)
	c.said = make([]testimony, len(c.items))
	passed := c.Base // the offset in the entry before those
	current := 0     // a time entry is borne out here, so those before it were not left by a truncation
	for i := range c.items {
		it, t := &c.items[i], &c.said[i]
		for len(entries) > 0 && entries[0].Position < it.Position {
			passed, entries = entries[0].Offset, entries[1:]
		}
		// A salvage puts markers where the witnesses still have the batches that were lost.
		if !it.Kind.Ordered() || it.Length != it.Size || it.Attributes.Has(batch.Control) && (c.Edited || within(c.Accepted, it.BaseOffset, it.LastOffset)) {
			continue
		}
		if len(entries) > 0 && entries[0].Position < it.End() && entries[0] != (index.OffsetEntry{Offset: c.Base}) {
			e := entries[0] // a follower's may name a later batch of the same fetch
			t.note(offsetIndex, e.Position == it.Position && e.Offset == it.LastOffset, e.Position != it.Position || e.Offset < it.BaseOffset)
		} else if len(entries) > 0 && entries[0].Offset > passed {
			t.note(offsetIndex, false, entries[0].Offset <= it.LastOffset)
		}
		if n := sort.Search(c.Times.Len(), func(n int) bool { return c.Times.At(n).Offset >= it.BaseOffset }); n < c.Times.Len() {
			e := c.Times.At(n)
			// An entry may name any offset of its batch, so a small shift leaves it true.
			t.vague = e.Offset != it.LastOffset
			named := !t.vague || e.Offset < it.LastOffset && (!c.dense || c.joined(i) || c.joined(i+1))
			t.note(timeIndex, named && e.Timestamp == it.MaxTimestamp, it.MaxTimestamp > e.Timestamp || e.Offset <= it.LastOffset && e.Timestamp != it.MaxTimestamp)
		}
		if t.pro&timeIndex != 0 {
			current = i
		}
		if n := c.epochsTo(it.BaseOffset); n > 0 && it.LeaderEpoch >= 0 {
			t.note(epochs, false, it.LeaderEpoch < c.Epochs[n-1].Epoch || it.LeaderEpoch > c.Epochs[n-1].Epoch && (n < len(c.Epochs) || c.Closed || c.Ceiling > 0))
			t.note(epochs, false, n < len(c.Epochs) && c.Epochs[n].StartOffset <= it.LastOffset && c.Epochs[n].Epoch > it.LeaderEpoch)
			t.note(hearsay, false, it.LeaderEpoch > c.Epochs[n-1].Epoch)
			t.odd = it.LeaderEpoch > c.Epochs[n-1].Epoch && t.con&epochs == 0 && (!c.epochFlipped(i) || i > 0 && c.items[i-1].LeaderEpoch == it.LeaderEpoch)
		}
		for _, p := range c.known {
			p.hear(it, t)
		}
		t.note(hearsay, false, c.pastCleanStop(it))
		if t.vague && t.con&(offsetIndex|snapshots) != 0 {
			t.pro &^= timeIndex
		}
		c.credible |= t.pro
	}
	for i := 0; c.Preallocated && i < len(c.items); i++ {
		t, stale := &c.said[i], offsetIndex
		if i >= current {
			stale |= timeIndex
		}
		t.padded, t.con = t.con&stale != 0 && !c.Edited, t.con&^stale
	}
}

// displacesAbort reports whether a batch has an offset at which the transaction index has another's abort.
func (c *court) displacesAbort(it *scan.Item) bool {
	n := sort.Search(c.Aborts.Len(), func(n int) bool { return c.Aborts.At(n).LastOffset >= it.BaseOffset })
	return n < c.Aborts.Len() && c.Aborts.At(n).LastOffset <= it.LastOffset && (it.Marker != batch.Abort || it.ProducerID != c.Aborts.At(n).ProducerID)
}

func (c *court) pastCleanStop(it *scan.Item) bool {
	return c.Closed && c.Acknowledged > 0 && it.BaseOffset > c.Acknowledged
}

// epochsTo counts the epochs that start at or before an offset.
func (c *court) epochsTo(offset int64) int {
	return sort.Search(len(c.Epochs), func(n int) bool { return c.Epochs[n].StartOffset > offset })
}

// Snapshots are those of one file, ready to be asked about its batches.
type Snapshots []producers

// SnapshotsOf takes the snapshots among the evidence.
func SnapshotsOf(e evidence.Segment) (known Snapshots) {
	for _, s := range e.Snapshots {
		known = append(known, producersOf(s.Offset, s.Claims))
	}
	return known
}

// Against reports whether one of them contradicts a batch.
func (known Snapshots) Against(h *batch.Header) bool {
	var t testimony
	for _, p := range known {
		p.hear(&scan.Item{Header: *h, Length: h.Size}, &t)
	}
	return t.con&snapshots != 0
}

// unexpired is how many milliseconds a broker is sure to remember a producer for. Its default is a day.
const unexpired = 3_600_000

// producers is a snapshot, with the numbers of its entries in two orders.
type producers struct {
	offset       int64
	newest       int64 // timestamp
	list         []checkpoint.Producer
	byID, byLast []int32
}

func producersOf(offset int64, list []checkpoint.Producer) producers {
	p := producers{offset: offset, list: list, byID: make([]int32, len(list))}
	for i := range p.byID {
		p.byID[i], p.newest = int32(i), max(p.newest, list[i].Timestamp)
	}
	p.byLast = slices.Clone(p.byID)
	slices.SortFunc(p.byID, func(a, b int32) int { return cmp.Compare(list[a].ID, list[b].ID) })
	slices.SortFunc(p.byLast, func(a, b int32) int { return cmp.Compare(list[a].LastOffset, list[b].LastOffset) })
	return p
}

func (p producers) hear(it *scan.Item, t *testimony) {
	if n := sort.Search(len(p.list), func(n int) bool { return p.list[p.byLast[n]].LastOffset >= it.BaseOffset }); n < len(p.list) && p.list[p.byLast[n]].LastOffset <= it.LastOffset {
		e := p.list[p.byLast[n]]
		same := e.ID == it.ProducerID && e.LastOffset == it.LastOffset && e.LastSequence == lastOf(it).sequence
		// A marker gives the entry its own time, and a cleaner may have removed the newest record.
		timed := !it.Attributes.Has(batch.Transactional) && int64(it.Count) == it.Span()
		t.note(snapshots, same && e.Timestamp == it.MaxTimestamp, !same || timed && e.Timestamp != it.MaxTimestamp)
	}
	var e checkpoint.Producer
	n, listed := slices.BinarySearchFunc(p.byID, it.ProducerID, func(i int32, id int64) int { return cmp.Compare(p.list[i].ID, id) })
	if listed {
		e = p.list[p.byID[n]]
	}
	switch at := (point{e.Epoch, e.LastSequence, e.LastOffset}); {
	case !sequenced(it) || listed && e.LastOffset < 0:
	case !listed:
		t.note(hearsay, false, it.LastOffset < p.offset)
		t.odd = t.odd || it.LastOffset < p.offset && len(p.list) > 0 && it.MaxTimestamp > p.newest-unexpired
	case it.BaseOffset >= p.offset: // a follower never saw what the leader's cleaner had removed
		t.note(snapshots, false, !at.leadsTo(firstOf(it), it.BaseOffset-e.LastOffset-1))
		t.note(hearsay, false, !at.leadsTo(firstOf(it), it.BaseOffset-p.offset))
	case e.LastOffset != it.LastOffset:
		t.note(snapshots, false, e.LastOffset < it.LastOffset || !lastOf(it).leadsTo(at, e.LastOffset-it.LastOffset-1))
	}
}

// point is a record in a producer's sequence.
type point struct {
	epoch    int16
	sequence int32
	offset   int64
}

func sequenced(it *scan.Item) bool {
	return it.ProducerID >= 0 && it.BaseSequence >= 0 && it.Length == it.Size && !it.Attributes.Has(batch.Control)
}

func firstOf(it *scan.Item) point { return point{it.ProducerEpoch, it.BaseSequence, it.BaseOffset} }

func lastOf(it *scan.Item) point {
	return point{it.ProducerEpoch, int32((int64(it.BaseSequence) + it.Span() - 1) & math.MaxInt32), it.LastOffset}
}

// leadsTo reports whether a producer can have come from one point to another, if
// so many records between them are unaccounted for.
func (p point) leadsTo(next point, unseen int64) bool {
	if next.epoch != p.epoch {
		return next.epoch > p.epoch
	}
	return int64((next.sequence-p.sequence-1)&math.MaxInt32) <= unseen
}

// sequenceBreaks counts, for each stretch, how often a producer's sequence breaks
// between it and another, or for want of the offsets that it holds.
func (c *court) sequenceBreaks(all []stretch) []int {
	type seen struct {
		point
		stretch int
		others  int64
	}
	breaks, last, offsets := make([]int, len(all)), map[int64]seen{}, int64(0)
	suspect := -1 // the last stretch that may be a misplaced page
	for n, s := range all {
		for i := s.from; i < s.to; i++ {
			it := &c.items[i]
			if was, ok := last[it.ProducerID]; ok && sequenced(it) && was.stretch != n && !was.leadsTo(firstOf(it), it.BaseOffset-was.offset-1-(offsets-was.others)) {
				breaks[n], breaks[was.stretch] = breaks[n]+1, breaks[was.stretch]+1
				if suspect > was.stretch && was.leadsTo(firstOf(it), it.BaseOffset-was.offset-1) {
					breaks[suspect] += 2
				}
			}
			if it.Length == it.Size {
				offsets += it.Span()
			}
			if sequenced(it) {
				last[it.ProducerID] = seen{lastOf(it), n, offsets}
			}
		}
		if s.onePage && s.left != closed && s.right != closed {
			suspect = n
		}
	}
	return breaks
}
