package carve

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

var be = binary.BigEndian

const (
	maxJoined  = 16 << 20 // the largest batch that is joined
	maxGuessed = 64 << 10 // of a lone header, which may be none, the largest that is guessed at
	guesses    = 16       // of each kind, for one batch
	deltaAt    = 23       // the position of a batch's last offset delta
)

// tear is the start of a batch at the end of a run.
type tear struct {
	*run
	at, offset, size int64
	after            int64 // the offset after the batch, or −1 if that is on the lost side
	whole            bool
}

// tearOf reads only the run's last page, as the next may be another file's, unless
// the checksum is there.
func (c *carver) tearOf(r *run) (t tear, ok bool) {
	data := c.after(r.to)
	if r.size == 0 && len(data) == 0 || loose(r.to) {
		data = c.read(r.to, r.to+batch.HeaderSize)
	}
	var h batch.Header
	if len(data) < scan.Unchecked || h.Parse(append(data, zeros[:batch.HeaderSize]...)) != nil || h.Magic != 2 || r.size > 0 && !ordered(&r.last, &h) {
		return t, false
	}
	if loose(r.to) && !consecutive(&r.last, &h) {
		return t, false
	}
	if t = (tear{run: r, at: r.to, offset: h.BaseOffset, size: h.Size, after: -1}); len(data) >= deltaAt+4 {
		t.after = h.LastOffset + 1
	}
	return t, true
}

// join completes split batches. A tail lies just before another run, or ends a file.
func (c *carver) join() {
	var tears []*tear
	starts := map[int64][]*run{} // by the place in the page
	for _, r := range c.runs {
		starts[r.from%page] = append(starts[r.from%page], r)
		if t, ok := c.tearOf(r); ok && t.size <= maxJoined {
			tears = append(tears, &t)
		}
	}
	for _, list := range starts {
		slices.SortStableFunc(list, func(a, b *run) int { return cmp.Compare(a.first.BaseOffset, b.first.BaseOffset) })
	}
	claims := map[*run][]*run{}
	for _, guess := range []bool{false, true} { // guesses come last, as they may be cut short
		for _, t := range tears {
			if t.whole || guess && (c.budget <= 0 || loose(t.at) || t.run.size == 0 && t.size > maxGuessed) {
				continue
			}
			if c.joinRun(t, starts[(t.at+t.size)%page], guess, claims); guess && !t.whole {
				c.joinEnd(t)
			}
		}
	}
	for _, t := range tears {
		if !t.whole && t.run.size > 0 && !loose(t.at) {
			c.Torn++
		}
	}
	if c.budget <= 0 {
		c.Warnings = append(c.Warnings, "so many batches are torn that the search for their tails was cut short")
	}
	for s, rivals := range claims {
		r := rivals[0]
		if r.next == s && s.size > 0 && !slices.ContainsFunc(rivals, func(o *run) bool { return o.last != r.last }) {
			s.follows, rivals = true, rivals[1:]
		}
		for _, o := range rivals {
			if o.next == s {
				o.next = nil
			}
		}
	}
	c.runs = slices.DeleteFunc(c.runs, func(r *run) bool { return r.size == 0 })
	c.joinHeaders()
}

// joinRun tries the runs that start at the batch's next offset or, as a guess, later.
// The run goes on with the one that fits, if the tail proves that.
func (c *carver) joinRun(t *tear, starts []*run, guess bool, claims map[*run][]*run) {
	least := t.after
	if guess {
		least = max(t.after, t.offset) + 1
	}
	starts = starts[sort.Search(len(starts), func(i int) bool { return starts[i].first.BaseOffset >= least }):]
	var fits []*run
	for i, s := range starts {
		if s.first.BaseOffset != t.after && (!guess || i >= guesses) {
			break
		}
		if loose(t.at) && !c.tied(&batch.Header{Size: t.size}, s.from, t.at, s.from+s.first.Size) {
			continue // only the run after it can vouch for its offset
		}
		if c.complete(t, s.from, guess) {
			fits, s.led, claims[s] = append(fits, s), true, append(claims[s], t.run)
		}
	}
	if len(fits) == 0 || slices.ContainsFunc(fits, func(s *run) bool { return identify(&s.first) != identify(&fits[0].first) }) {
		return
	}
	if s := fits[0]; ordered(&t.last, &s.first) && c.tied(&t.last, s.from, t.at, s.from+s.first.Size) {
		t.next = s
	}
}

// joinEnd tries the nearest ends of files. A batch's own last bytes may be zeros.
func (c *carver) joinEnd(t *tear) {
	for blanks := range int64(8) {
		ends := c.ends[(t.at+t.size-blanks)%page]
		i, _ := slices.BinarySearch(ends, t.at)
		for _, end := range ends[max(i-guesses, 0):min(i+guesses, len(ends))] {
			if c.complete(t, end+blanks, true) {
				return
			}
		}
	}
}

// complete reports whether the torn batch can end at a position. The first time, it
// adds the batch to its run. Among many tries a checksum can hold by chance, so the
// records must be sound too.
func (c *carver) complete(t *tear, end int64, guess bool) bool {
	if guess {
		c.budget -= 2*t.size + page
	}
	data, tail := c.read(t.at, t.at+t.size), c.read(end-t.size, end)
	split, ok := scan.Splice(data, tail, int(scan.Unchecked+room(t.at+scan.Unchecked)))
	from := end - t.size + int64(split)
	if !ok || t.whole || from < 0 || end > c.Size || t.at+int64(split) > c.Size {
		return ok && t.whole
	}
	copy(data[split:], tail[split:])
	if !sound(data, &t.last) {
		return false
	}
	if t.run.size == 0 {
		t.first = t.last
	}
	t.whole = true
	c.fill(t.run, t.at, int64(split), from, end)
	return true
}

// sound sets h if data is an intact batch.
func sound(data []byte, h *batch.Header) bool {
	var found batch.Header
	ok := found.Verify(data) == nil && found.Magic == 2 && found.Size == int64(len(data)) && new(batch.Decoder).Check(data) == nil
	if ok {
		*h = found
	}
	return ok
}

// fill adds a batch that has n bytes at one position, and the rest in a range.
func (c *carver) fill(r *run, at, n, from, to int64) {
	r.add(at, at+n)
	r.add(from, to)
	c.filled = append(c.filled, extent{from: at + 1, to: at + n}, extent{from: from, to: to})
	c.Joined++
}

// joinHeaders completes the batches that are split before their checksum ends. That
// proves nothing about the run with the first bytes, so the batch goes to the run
// after it, whose offset must agree with them.
func (c *carver) joinHeaders() {
	stubs := map[place][]*run{}
	for _, r := range c.runs {
		if r.next == nil && loose(r.to) {
			stubs[placeOf(r.end(), r.to)] = append(stubs[placeOf(r.end(), r.to)], r)
		}
	}
	for _, s := range c.runs {
		for from := s.from - cmp.Or(s.from%page, page); len(stubs) > 0 && !s.led && from >= s.from-min(s.lead, 1<<20); from -= page {
			rest := c.read(from, from+deltaAt+4)
			for n := int64(1); n < scan.Unchecked; n++ {
				for _, r := range stubs[placeOf(s.first.BaseOffset-1-int64(be.Uint32(rest[deltaAt-n:])), page-n)] {
					var h batch.Header
					if !s.led && sound(append(c.after(r.to), c.read(from, s.from)...), &h) && consecutive(&h, &s.first) && h.LeaderEpoch == s.first.LeaderEpoch {
						old := *s
						s.extents, s.size, s.first, s.led = nil, 0, h, true
						c.fill(s, r.to, n, from, old.from)
						s.take(&old, 0, old.size)
					}
				}
			}
		}
	}
}
