package campaign

import (
	"math"
	"slices"
)

// impostors finds the batches that were never the victim's, or not at those
// offsets, and that nothing on the disk contradicts. Batches that lie back to
// back stand or fall together, but a page that begins with a batch shows nothing of the one before.
func (d *damage) impostors() (credible []stored) {
	for _, s := range d.victim.segments {
		found, _ := carve(d.log(s))
		found = slices.DeleteFunc(found, func(b stored) bool { return d.own(b) != nil })
		for len(found) > 0 {
			n := 1
			for n < len(found) && found[n].position == found[n-1].end() && found[n].base > found[n-1].last && found[n].position%pageSize != 0 {
				n++
			}
			if run := found[:n]; d.fits(s, run) && !slices.ContainsFunc(run, func(b stored) bool { return d.contradicted(s, b) }) {
				credible = append(credible, run...)
			}
			found = found[n:]
		}
	}
	return credible
}

// fits reports whether a run's offsets suit the untouched batches around it.
// Bytes between two batches held an offset; and with none between, no offset
// is skipped but by the cleaner.
func (d *damage) fits(s *segment, run []stored) bool {
	joins := func(offsets int64, bytes int) bool {
		return bytes > 0 && offsets > 0 || bytes == 0 && (offsets == 0 || offsets > 0 && d.mayBeCleaned(s))
	}
	next, position := s.base, 0
	for _, b := range s.batches {
		if b.end() <= run[0].position && d.untouched(b) {
			next, position = b.last+1, b.end()
		}
	}
	for _, b := range run {
		if b.base < next || !joins(b.base-next, b.position-position) {
			return false
		}
		next, position = b.last+1, b.end()
	}
	for _, b := range s.batches {
		if b.position >= position && d.untouched(b) {
			return joins(b.base-next, b.position-position)
		}
	}
	return next <= d.limit(s)
}

// limit is the offset that the disk shows a segment not to pass.
func (d *damage) limit(s *segment) int64 {
	for _, later := range d.victim.segments {
		if later.base > s.base && (d.named(later) || len(d.log(later)) > 0) {
			return later.base
		}
	}
	if d.clean {
		return d.victim.end
	}
	return math.MaxInt64
}

func (d *damage) contradicted(s *segment, b stored) bool {
	// An open segment that is truncated into its first page leaves all its entries in the padding.
	h, current := d.victim, s.closed || len(d.log(s)) > pageSize
	return d.intact(h.name+epochFile) && (h.epochAt(b.base) != b.epoch || h.epochAt(b.last) != b.epoch) ||
		current && d.indexed(s, ".index") && againstIndex(s, b) ||
		current && d.indexed(s, ".timeindex") && againstTimes(s, b) ||
		d.indexed(s, ".txnindex") && againstAborts(s, b) ||
		d.againstSnapshots(b) || d.againstSequences(b)
}

func againstIndex(s *segment, b stored) bool {
	return slices.ContainsFunc(s.index, func(e indexEntry) bool {
		switch {
		case e.position < b.position:
			return e.offset >= b.base
		case e.position >= b.end():
			return e.offset <= b.last
		}
		return e.position != b.position || e.offset != b.last
	})
}

func againstTimes(s *segment, b stored) bool {
	return s.closed && b.maxTime > s.times[len(s.times)-1].time || slices.ContainsFunc(s.times, func(e timeEntry) bool {
		return b.holds(e.offset) && b.maxTime != e.time || b.last < e.offset && b.maxTime > e.time
	})
}

func againstAborts(s *segment, b stored) bool {
	i := slices.IndexFunc(s.batches, func(w *written) bool { return w.aborts() && b.holds(w.base) })
	return b.aborts() != (i >= 0) || i >= 0 && s.batches[i].producer != b.producer
}

func (d *damage) againstSnapshots(b stored) bool {
	for offset, producers := range d.snapshots() {
		if offset <= b.base {
			continue
		}
		known := b.producer < 0
		for _, p := range producers {
			if b.holds(p.lastOffset) && (p.id != b.producer || p.lastOffset != b.last || p.sequence != b.nextSequence() || !p.coordinated && p.time != b.maxTime) {
				return true
			}
			known = known || p.id == b.producer && (p.epoch > b.producerEpoch || p.epoch == b.producerEpoch && (b.control || p.lastOffset >= b.last))
		}
		if !known || offset <= b.last {
			return true
		}
	}
	return false
}

// againstSequences holds b against its producer's untouched batches: the
// sequences between two must fit in the offsets that no untouched batch has.
func (d *damage) againstSequences(b stored) bool {
	follows := func(earlier, later stored) bool {
		if earlier.producerEpoch != later.producerEpoch || earlier.control || later.control {
			return earlier.producerEpoch <= later.producerEpoch
		}
		room := later.base - earlier.last - 1
		for _, w := range d.victim.batches {
			if earlier.last < w.base && w.last < later.base && w.producer != b.producer && d.untouched(w) {
				room -= w.last - w.base + 1
			}
		}
		skipped := int64(later.sequence - earlier.nextSequence())
		return 0 <= skipped && skipped <= room
	}
	var before *written
	for _, w := range d.victim.batches {
		switch {
		case b.producer < 0 || w.producer != b.producer || !d.untouched(w):
		case w.base < b.base:
			before = w
		default:
			return !follows(b, w.stored) || before != nil && !follows(before.stored, b)
		}
	}
	return before != nil && !follows(before.stored, b)
}
