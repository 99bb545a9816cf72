package scan

import (
	"slices"

	"logtool/pkg/internal/crc32c"
	"logtool/pkg/segment/batch"
)

// An Item for each of a log's small batches costs more than reading them. So while a survey
// defers them, workers note only briefly those of which there is nothing to say, and they are
// taken at once. A scanner that wants one singly after all reads it, like any that is not listed.

// Brief is a batch that is more of the one before: intact, small, of magic 2 and the same
// epoch, in no transaction, and with offsets that follow on. It does not start where a page does.
type Brief struct {
	LastOffset, MaxTimestamp int64
	Length, Count            int32
}

// stretch is the briefs that lead up to a span's item, the last of which is that item.
type stretch struct {
	item   int
	briefs []Brief
}

// Where the fields lie in a header of magic 2.
const (
	lengthAt, epochAt, attributesAt  = 8, 12, 21
	deltaAt, maxTimestampAt, countAt = 23, 35, 57
)

// alikeBytes are checksummed at a time, and are then still in the nearest cache for their headers.
const alikeBytes = 16 << 10

// deferring reports whether a survey that deferred the span's first batch would defer the next.
func (l *listing) deferring() bool {
	for ; l.counted < len(l.items); l.counted++ {
		if it := &l.items[l.counted]; it.Length > smallBatch || l.counted > 0 && it.BaseOffset != l.items[l.counted-1].LastOffset+1 {
			l.deferFrom = l.counted + 2*edge + 1
		}
	}
	return len(l.items) > l.deferFrom
}

// listAlike notes the batches that lie in the buffer, start before end, and are
// more of the last listed one. It gives the position after them.
func (s *Scanner) listAlike(l *listing, end int64) int64 {
	before, known := &l.items[len(l.items)-1], len(l.briefs)
	pos, next := before.End(), before.LastOffset+1
	if before.Magic != 2 || pos < s.start || pos-s.start > int64(len(s.buf)) {
		return pos
	}
	l.briefs = slices.Grow(l.briefs, max(briefsPerItem*spanItems-known, 0))
	for more := true; more; {
		data := s.buf[pos-s.start:]
		data = data[:crc32c.Batches(data[:min(len(data), alikeBytes)])]
		for more = len(data) > 0; len(data) >= batch.HeaderSize && pos < end && pos%Page != 0; {
			h := (*[batch.HeaderSize]byte)(data)
			size, count := be.Uint32(h[lengthAt:])+epochAt, int32(be.Uint32(h[countAt:]))
			after := next + int64(int32(be.Uint32(h[deltaAt:]))) + 1
			if size < batch.HeaderSize || size > smallBatch || h[magicAt] != 2 || int32(be.Uint32(h[epochAt:])) != before.LeaderEpoch ||
				int64(be.Uint64(h[:])) != next || after <= next || count < 0 ||
				batch.Attributes(be.Uint16(h[attributesAt:])).Has(batch.Transactional|batch.Control) ||
				s.opts.Deep && (int64(size) > s.opts.MaxBytes || s.decoder.Check(data[:size]) != nil) {
				break
			}
			l.briefs = append(l.briefs, Brief{after - 1, int64(be.Uint64(h[maxTimestampAt:])), int32(size), count})
			data, pos, next = data[size:], pos+int64(size), after
		}
		more = more && len(data) == 0
	}
	if run := l.briefs[known:]; len(run) > 0 {
		it := Item{Length: int64(run[len(run)-1].Length), Marker: -1}
		it.Position = pos - it.Length
		_ = it.Parse(s.buf[it.Position-s.start:]) // it has just held up
		l.stretches, l.items, l.counted = append(l.stretches, stretch{len(l.items), run}), append(l.items, it), len(l.items)+1
	}
	return pos
}

// DeferAlike is Next and Defer, after a batch that was deferred, for any briefs that the scanner
// has at hand, if their offsets stay below ceiling. They are lent until the scanner's next call.
func (s *Survey) DeferAlike(from *Scanner, ceiling int64) []Brief {
	if s.until == 0 {
		return nil
	}
	position, offset := from.pos, from.expect
	run := from.alike(ceiling)
	for rest := run; len(rest) > 0; {
		n := min(len(rest), edge-s.small%edge) // Defer notes every edge-th
		for _, b := range rest[:n-1] {
			position, offset = position+int64(b.Length), b.LastOffset+1
		}
		if s.small += n; s.small%edge == 0 {
			s.deferred = [2]place{s.deferred[1], {position, offset}}
		}
		position, offset, rest = position+int64(rest[n-1].Length), rest[n-1].LastOffset+1, rest[n:]
	}
	s.until = position
	return run
}

func (s *Scanner) alike(ceiling int64) []Brief {
	a := s.ahead
	if a == nil || s.err != nil || s.since > 0 && s.pos-s.since < overlapReach {
		return nil
	}
	if !a.brief.Load() {
		a.brief.Store(true)
	}
	sp := a.current
	for a.stretch < len(sp.stretches) && sp.stretches[a.stretch].item < a.cursor {
		a.stretch++
	}
	if a.stretch == len(sp.stretches) || sp.stretches[a.stretch].item != a.cursor || s.pos != sp.items[a.cursor-1].End() || s.current != &sp.items[a.cursor-1] {
		return nil
	}
	last := &sp.items[a.cursor]
	if last.LastOffset >= ceiling {
		return nil
	}
	a.cursor++
	s.current, s.pos, s.expect, s.behind = last, last.End(), last.LastOffset+1, [2]int64{last.BaseOffset, last.LastOffset + 1}
	return sp.stretches[a.stretch].briefs
}
