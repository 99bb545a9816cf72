package carve

import (
	"math"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// place is where one batch ends and the next starts: an offset, and a byte of a page.
type place struct{ offset, inPage int64 }

func placeOf(offset, pos int64) place { return place{offset, pos % page} }

// cut parts runs where a page's edge is near and another run begins or ends at the
// same place: partitions that fill in step can lie so that one seems to go on with
// the other's page. It also notes each run's producers.
func (c *carver) cut() {
	open := map[place]bool{}
	for _, r := range c.runs {
		open[placeOf(r.first.BaseOffset, r.from)], open[placeOf(r.end(), r.to)] = true, true
		if t, ok := c.tearOf(r); ok {
			open[placeOf(t.after, t.at+t.size)] = true
		}
	}
	var parts []*run
	for _, whole := range c.runs {
		var r *run
		for f := range c.batches(whole, 0) {
			h := &f.Header
			if r == nil || contested(r, h, open) {
				r = &run{image: c.Image, first: *h}
				parts = append(parts, r)
			}
			r.take(whole, f.Position, f.Position+h.Size)
			r.note(h)
		}
	}
	c.runs = parts
}

func contested(r *run, next *batch.Header, open map[place]bool) bool {
	if room(r.to) >= scan.Unchecked && r.last.Size <= r.to%page {
		return false
	}
	return open[placeOf(next.BaseOffset, r.to)] || loose(r.to) && open[placeOf(next.LastOffset+1, r.to+next.Size)]
}

// mark is a producer's next sequence at one end of a run; −1 if it has none.
type mark struct {
	producer int64
	sequence int32
	epoch    int16
}

const maxMarks = 8

func openingMark(h *batch.Header) mark { return mark{h.ProducerID, h.BaseSequence, h.ProducerEpoch} }

func closingMark(h *batch.Header) mark {
	m := openingMark(h)
	if m.sequence >= 0 {
		m.sequence = int32((int64(m.sequence) + h.LastOffset - h.BaseOffset + 1) & math.MaxInt32)
	}
	return m
}

func (m mark) sameProducer(other mark) bool { return m.producer == other.producer }

// contradicts reports whether the producer cannot have gone straight on to after.
func (m mark) contradicts(after mark) bool {
	return m.sameProducer(after) && (m.epoch > after.epoch || m.epoch == after.epoch && min(m.sequence, after.sequence) >= 0 && m.sequence != after.sequence)
}

// note takes in the run's next batch.
func (r *run) note(h *batch.Header) {
	r.thinned = r.thinned || r.last.Size > 0 && h.BaseOffset > r.end()
	if r.last = *h; h.Attributes.Has(batch.Control) {
		return
	}
	if r.ended = h.MaxTimestamp; len(r.opening) == 0 {
		r.began = r.ended
	}
	m := openingMark(h)
	if len(r.opening) < maxMarks && !slices.ContainsFunc(r.opening, m.sameProducer) {
		r.opening = append(r.opening, m)
	}
	if r.closing = append(slices.DeleteFunc(r.closing, m.sameProducer), closingMark(h)); len(r.closing) > maxMarks {
		r.closing = slices.Delete(r.closing, 0, 1)
	}
}
