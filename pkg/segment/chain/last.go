package chain

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// farJump is a gap too wide to be chance where one flipped bit explains it.
const farJump = 1 << 10

// unsummed is the start of a batch that its checksum does not cover.
const unsummed = 17

// judgeLast judges the last batch of each run if a gap lies before it. It has only
// one neighbour, so others must testify that it belongs right after that. The
// result is where the log ends if its very last batch is such a one; else 0.
func (c *court) judgeLast(kept []bool) (end int64) {
	was := slices.Clone(kept)
	for i := range c.items {
		it, next, last := &c.items[i], c.Floor, i == len(c.items)-1
		if kept[i] && last && i > 0 && !kept[i-1] && c.said[i].pro == 0 {
			// After damage, only the next segment or a clean stop tells where the batch must end.
			switch newest, _ := c.newest(); {
			case c.Ceiling > 0 && c.dense && OneBit(it.BaseOffset, c.Ceiling-it.Span()):
				c.doubt(stretch{from: i, to: i + 1}, kept, endsElsewhere(it.BaseOffset, c.Ceiling))
			case c.Ceiling == 0 && c.Closed && OneBit(it.BaseOffset, newest-it.Span()) && it.LastOffset >= newest:
				end, kept[i], c.refuted[i] = newest, false, endsElsewhere(it.BaseOffset, newest)
			}
		}
		if !kept[i] || i > 0 && !kept[i-1] || !last && c.items[i+1].Kind.Ordered() || c.Base < 0 && (last || i == 0) {
			continue
		}
		if i > 0 {
			next = c.items[i-1].LastOffset + 1
		}
		want, pro := next+it.Span(), c.said[i].pro
		// A time entry names any offset of the batch, so a small shift leaves it true.
		if _, indexed := c.newest(); last && c.Ceiling == 0 && (c.Acknowledged == want || c.dense && indexed == want-1) {
			pro &^= timeIndex
		}
		switch {
		case it.Length == it.Size && c.namedElsewhere(it):
			c.refuted[i] = fmt.Errorf("a producer snapshot has the batch that claims offset %d at another", it.BaseOffset)
		case it.BaseOffset == next || pro != 0 || it.Length != it.Size:
		case last && c.Ceiling > 0 && c.indexedAt(it, want):
			c.refuted[i] = endsElsewhere(it.BaseOffset, want)
		case last && c.Ceiling == 0 && c.endsAt(i, want):
			end, c.refuted[i] = want, endsElsewhere(it.BaseOffset, want)
		case c.bypassed(i, next), c.flipped(i, next):
			c.refuted[i] = notDue(it, next)
		case last && c.mayBeShifted(i, next):
			c.refuted[i], c.doubted[i] = fmt.Errorf("a damaged offset would explain the only gap in the file, from offset %d", next), true
		}
		kept[i] = c.refuted[i] == nil
	}
	for i := range kept {
		c.proven[i] = c.proven[i] || was[i] && !kept[i] && !c.doubted[i]
	}
	return end
}

// bypassed reports whether the batch after item i, whole or not, goes on as if that began at next.
func (c *court) bypassed(i int, next int64) bool {
	return i+1 < len(c.items) && c.items[i+1].Size > 0 && c.items[i+1].BaseOffset == next+c.items[i].Span()
}

// refuteBypassed refutes such batches before they can claim the offsets of others.
func (c *court) refuteBypassed() {
	for i := 1; i < len(c.items); i++ {
		it, next := &c.items[i], c.items[i-1].LastOffset+1
		if c.candidate(i) && c.candidate(i-1) && c.joined(i-1) && it.Length == it.Size && it.BaseOffset != next && c.bypassed(i, next) &&
			(c.said[i].pro == 0 && it.BaseOffset > next && (!c.candidate(i+1) || c.dense && !c.parted(i)) || c.joined(i+2)) {
			c.refuted[i] = notDue(it, next)
		}
	}
}

func notDue(it *scan.Item, next int64) error {
	return fmt.Errorf("offset %d stands where %d is due, and nothing bears it out", it.BaseOffset, next)
}

func endsElsewhere(claimed, end int64) error {
	return fmt.Errorf("the last batch claims offset %d, but the indexes, snapshots or checkpoints end the log at %d", claimed, end)
}

// newest is the highest log end that any file has seen, and the last indexed offset.
func (c *court) newest() (end, indexed int64) {
	end, indexed = c.Acknowledged, -1
	if n := c.Offsets.Len(); n > 0 {
		indexed = c.Offsets.At(n - 1).Offset
	}
	if n := c.Times.Len(); n > 0 {
		indexed = max(indexed, c.Times.At(n-1).Offset)
	}
	for _, snapshot := range c.Snapshots {
		end = max(end, snapshot.Offset)
	}
	return max(end, indexed+1), indexed
}

// indexedAt reports whether the indexes end just before want, in the gap before a batch.
func (c *court) indexedAt(it *scan.Item, want int64) bool {
	_, indexed := c.newest()
	return indexed == want-1 && it.BaseOffset >= want && !c.Edited // or the repair made the gap
}

// judgeFirst refutes the first batch after damage if its offset does not lead to the next
// batch's, and the damage or a flipped bit explains that. It reports whether there was one.
func (c *court) judgeFirst(kept []bool) (found bool) {
	for i := 1; i+1 < len(c.items); i++ {
		it, after := &c.items[i], &c.items[i+1]
		if !kept[i] || kept[i-1] || !after.Kind.Ordered() || c.joined(i+1) || c.tiled(i+1) || c.said[i].pro != 0 || it.Length != it.Size {
			continue
		}
		reached := !c.items[i-1].Kind.Ordered() && it.Position%scan.Page >= scan.Page-unsummed && (it.BaseOffset == c.Base || c.said[i].con&^hearsay != 0 || !after.Follows(it) && after.Position%scan.Page != 0)
		endsFile := i+2 == len(c.items) && after.LastOffset+1 == cmp.Or(c.Ceiling, c.Acknowledged)
		if reached || c.dense && (c.joined(i+2) || endsFile) && OneBit(it.BaseOffset, after.BaseOffset-it.Span()) && !within(c.Accepted, it.LastOffset+1, after.BaseOffset-1) {
			found, c.proven[i], c.refuted[i] = true, true, fmt.Errorf("offset %d follows damage, and does not lead to %d", it.BaseOffset, after.BaseOffset)
		}
	}
	return found
}

// endsAt reports whether the witnesses have the last batch, item i, end before want.
func (c *court) endsAt(i int, want int64) bool {
	it := &c.items[i]
	newest, _ := c.newest()
	exact := c.indexedAt(it, want)
	for _, snapshot := range c.Snapshots {
		exact = exact || slices.ContainsFunc(snapshot.Claims, func(p checkpoint.Producer) bool {
			return p.ID == it.ProducerID && p.LastOffset == want-1 && p.LastSequence == lastOf(it).sequence
		})
	}
	// The rest may merely lag, so it counts only for what one flipped bit explains.
	return exact || newest == want && (want != it.BaseOffset || c.Closed) && OneBit(it.BaseOffset, want-it.Span())
}

// flipped reports whether one bit explains the gap before item i better than
// compaction or a salvage does.
func (c *court) flipped(i int, next int64) bool {
	it := &c.items[i]
	if newest, _ := c.newest(); !c.dense || i == 0 || !OneBit(it.BaseOffset, next) || i == len(c.items)-1 && (newest > it.LastOffset || c.Ceiling > 0) {
		return false
	}
	for j := i - 1; j >= 0 && sequenced(it) && c.items[j].Kind.Ordered(); j-- {
		if before := &c.items[j]; before.ProducerID == it.ProducerID && sequenced(before) {
			return lastOf(before).leadsTo(firstOf(it), 0)
		}
	}
	return it.BaseOffset-next >= farJump || c.said[i].con&^hearsay != 0
}

// mayBeShifted reports whether the log's last batch, item i, lies past the end of a file that
// has no other gap, as damage to its offset would leave it. Only a follower of a compacted topic writes that by itself.
func (c *court) mayBeShifted(i int, next int64) bool {
	it := &c.items[i]
	newest, _ := c.newest()
	return c.Ceiling == 0 && c.dense && i > 1 && newest != it.LastOffset+1 && !c.Cut &&
		(OneBit(it.BaseOffset, next) || newest == next+it.Span() || it.BaseOffset-next >= farJump && i > quorum) &&
		!within(c.Accepted, next, it.BaseOffset-1) && !c.vouchedFor(stretch{from: i, to: i + 1})
}

// namedElsewhere reports whether a snapshot has this very batch one bit from its offset.
func (c *court) namedElsewhere(it *scan.Item) bool {
	return sequenced(it) && slices.ContainsFunc(c.Snapshots, func(s evidence.Snapshot) bool {
		return slices.ContainsFunc(s.Claims, func(p checkpoint.Producer) bool {
			return p.ID == it.ProducerID && p.Epoch == it.ProducerEpoch && p.LastSequence == lastOf(it).sequence &&
				p.Timestamp == it.MaxTimestamp && OneBit(p.LastOffset+1-it.Span(), it.BaseOffset)
		})
	})
}

// OneBit reports whether two numbers differ in just one bit.
func OneBit(a, b int64) bool { return bits.OnesCount64(uint64(a^b)) == 1 }
