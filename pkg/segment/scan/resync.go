package scan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/segment/batch"
)

// Finding the next intact batch has two ways to go wrong. Believing a damaged
// length skips batches of the log; disbelieving a sound one promotes a batch
// that a record's value merely holds, as in backups and mirrors. So the search
// meets runs of back-to-back intact batches, and asks of each whether the bad
// batch's own claim covers it, and whether anything refutes that claim.

// longRun is the length from which a run is taken for the log's own.
const longRun = 4 << 20

// run is a stretch of back-to-back intact batches.
type run struct {
	start, end  int64
	first, last int64 // offsets
	sure        int64 // the first offset that was not read from the page before
	epoch       int32 // of that batch
	indexed     bool  // the offset index names one of its batches
}

var (
	errChecksum = errors.New("the checksum does not match")
	errZeros    = errors.New("nothing but zeros")
	errNoBatch  = errors.New("no batch starts here")
)

// damageAt fills it with the damaged range at pos. It is false at the end.
func (s *Scanner) damageAt(pos int64, it *Item) bool {
	if s.endsAt(pos) {
		return false
	}
	c := s.claimAt(pos)
	zeros := s.zerosEnd(pos)
	end := s.resume(&c, max(pos+1, zeros-magicAt))
	*it = Item{Position: pos, Length: end - pos, Marker: -1, Kind: BadFraming, Cause: errNoBatch}
	if c.plausible {
		it.Header = c.Header
	}
	switch {
	case zeros >= end:
		it.Kind, it.Cause = Zeros, errZeros
	case c.refuted && c.Size != it.Length:
		it.OneBit, it.Cause = true, fmt.Errorf("the batch's length says %d bytes, but it ends after %d", c.Size, it.Length)
	case c.plausible && c.end <= end:
		it.Kind, it.Cause = BadChecksum, errChecksum
		if c.Size <= 2*Page && pos/Page != (c.end-1)/Page {
			_, _, it.OneBit = FlippedBit(s.peek(pos, int(c.Size)))
		}
	case c.plausible && end == s.size:
		it.Kind, it.Cause = Torn, fmt.Errorf("the file ends %d bytes into a batch of %d", it.Length, c.Size)
	case c.plausible:
		it.Cause = fmt.Errorf("a batch of %d bytes breaks off after %d", c.Size, it.Length)
	case end == s.size && it.Length < batch.HeaderSize:
		it.Kind, it.Cause = Torn, fmt.Errorf("the file ends %d bytes into a header", it.Length)
	}
	return s.err == nil && it.Length > 0
}

// resume is the position of the next batch that is no part of the bad one that
// made claim c, or else the end of the file.
func (s *Scanner) resume(c *claim, from int64) int64 {
	var h batch.Header
	for at := from; s.find(&at, math.MaxInt64, math.MaxInt64, &h); {
		if ends := s.sumEndsAt(c, at); ends || at >= c.end {
			c.refuted = c.refuted || ends
			return at
		}
		r := s.runAt(at, c.end)
		if s.refutes(r, c) {
			return at
		}
		at = r.end
	}
	for at := max(from, s.start); !s.endsAt(at); { // a stream learns its size only at its end
		at += int64(len(s.peek(at, 1)))
	}
	c.refuted = c.refuted || s.size != c.end && s.sumEndsAt(c, s.size)
	return s.size
}

// runAt follows intact batches from pos, stopping at a boundary at stop.
func (s *Scanner) runAt(pos, stop int64) run {
	if s.opts.Indexed != nil {
		s.indexed, s.opts.Indexed = s.opts.Indexed(), nil
	}
	r := run{start: pos, end: pos}
	var h batch.Header
	for second := false; r.end-pos < longRun && r.end != stop && s.wholeAt(r.end, &h); {
		if r.end == pos {
			r.first, r.epoch, r.sure = h.BaseOffset, h.LeaderEpoch, h.BaseOffset
		} else if second && pos%Page+magicAt > Page {
			r.epoch, r.sure = h.LeaderEpoch, h.BaseOffset
		}
		second = r.end == pos
		_, named := slices.BinarySearch(s.indexed, r.end)
		r.last, r.end, r.indexed = h.LastOffset, r.end+h.Size, r.indexed || named
		if named {
			break
		}
	}
	return r
}

// refutes reports whether a run inside what the bad batch claims is the log's.
func (s *Scanner) refutes(r run, c *claim) bool {
	inRecords := r.end <= c.parsed
	switch {
	case r.indexed, r.start-c.start <= magicAt: // no value begins inside a header
		return true
	case !c.refuted && (r.start+magicAt-1)/Page > c.start/Page && s.mayBeMisplaced(c, r):
		return true
	case r.first == c.BaseOffset && r.end != c.end && s.endsAt(r.end):
		return true // a broker appended after a torn batch, reusing its offsets
	case r.first == c.BaseOffset+int64(c.Count) && r.first <= c.LastOffset && r.end != c.end && s.endsAt(r.end):
		return true // the damage has reached its last offset too
	case inRecords && (c.complete || s.endsAt(c.parsed) && c.end > s.size):
		return false
	case r.start < c.end && r.end > c.end:
		return true // nothing inside a batch can straddle its end
	case r.end-r.start >= longRun && r.first >= c.BaseOffset:
		return true
	case r.first <= c.LastOffset:
		return false
	}
	var after batch.Header
	if s.wholeAt(c.end, &after) {
		return r.first == c.LastOffset+1 && after.BaseOffset > r.last && r.end == c.end
	}
	return r.first == c.LastOffset+1 || r.end != c.end && s.endsAt(r.end)
}

// mayBeMisplaced reports whether a claim may have come with a misplaced page, and not
// hold the run that begins in a later one.
func (s *Scanner) mayBeMisplaced(c *claim, r run) bool {
	followed, near := c.start-s.since, r.sure > c.BaseOffset-Page && r.sure < c.LastOffset+Extent
	switch {
	case followed < Page, s.since > 0 && followed < Extent && near && r.sure > c.LastOffset:
		return true
	case followed < Extent && s.opts.Base >= 0 && r.sure >= s.led && (r.last < s.first || s.first < s.led && r.sure < s.led+Extent):
		return true // it goes on from where the log was, and the batches that lead to the claim do not fit between
	case s.since > 0 && followed < Extent && r.sure >= s.led && r.end != c.end && s.endsAt(r.end): // by chance it would hardly end with the file
		return true
	case near && r.epoch > c.LeaderEpoch && c.LeaderEpoch >= 0: // it is a deposed leader's, left in a stale page
		return true
	}
	return c.Magic < 2 && !c.complete && c.start%Page+magicAt >= Page // few bytes pass for an old header, and these lie in two pages
}

// Slack is how far before a page a batch can start and still be whole by that page
// alone: it begins with zeros, the high bytes of its offset.
const Slack = 7

// overlapReach is how far into a run a batch may still give way to another.
const overlapReach = 3 * Page

// overlapped reports whether a batch that ends near a page's edge must give way to one that
// starts just before its end, over the same zeros. One of the two came with a misplaced page.
func (s *Scanner) overlapped(it *Item) bool {
	end := it.End()
	edge := (end + Slack) / Page * Page
	var h batch.Header
	if s.wholeAt(end, &h) {
		return false
	}
	for at := edge - Slack; at < end; at++ {
		if end-at > Slack || !s.wholeAt(at, &h) || h.BaseOffset>>(64-8*(end-at)) != 0 {
			continue
		}
		head := at == edge // a batch seldom starts just there, but for the first of a file
		if lone := it.Position-s.since < Page; s.stream != nil || lone && (!head || h.BaseOffset > s.led) && s.since > 0 && !s.runAt(s.since, end).indexed {
			return lone
		}
		other := s.runAt(at, -1)
		return other.indexed || other.end > edge+Page+Slack && !head || s.endsAt(other.end)
	}
	return false
}
