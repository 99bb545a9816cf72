package scan

import (
	"encoding/binary"
	"math"

	"logtool/pkg/segment/batch"
)

// claim is what a bad batch says of its own extent.
type claim struct {
	batch.Header
	start     int64
	plausible bool  // the header could be the log's next
	end       int64 // by its length; 0 unless that is worth weighing
	parsed    int64 // how far its records parse
	complete  bool  // all of them do
	refuted   bool  // its checksum holds at another end

	summable bool
	sum      uint32
	summed   int64
}

func (s *Scanner) claimAt(pos int64) claim {
	c := claim{start: pos}
	head := s.peek(pos, batch.HeaderSize)
	parses := c.Parse(head) == nil
	floor := min(s.behind[0], s.behind[1])
	inOrder := c.BaseOffset >= floor && (c.BaseOffset-floor <= math.MaxInt32 || s.opts.Base < 0 && c.BaseOffset < 1<<48)
	c.plausible = parses && inOrder && plausible(&c.Header)
	// The checksum and the records do not depend on the offset or the length.
	c.summable = c.CRC != 0 && plausible(&c.Header)
	skip, _ := c.Checksum()
	c.summed = pos + int64(skip)
	switch {
	case c.summable && c.Magic == 2 && c.Codec() == batch.None:
		s.parseRecords(&c)
	case c.plausible && c.Magic < 2:
		// Few bytes pass for an old header, so its lengths must agree.
		end := s.messageEnd(pos, &c.Header)
		c.plausible = end == pos+c.Size || c.BaseOffset-s.expect < 1<<16
		c.parsed, c.complete = max(end, 0), end >= 0 && end-pos <= s.reachOf()
	}
	var next batch.Header
	if c.plausible || inOrder && c.Size > magicAt && c.Size < s.reachOf() && s.wholeAt(pos+c.Size, &next) && next.BaseOffset > c.BaseOffset {
		c.end = pos + c.Size
	}
	// Where the length and the records disagree, only the checksum can favour the records.
	if c.complete && c.parsed != c.end {
		if c.complete = c.parsed <= s.size && s.sumMatches(pos, c.parsed, &c.Header); c.complete {
			c.end, c.refuted = c.parsed, true
		}
	}
	c.parsed = min(c.parsed, c.end)
	return c
}

// parseRecords follows the lengths of an uncompressed batch's records for as
// long as their offsets rise as they should.
func (s *Scanner) parseRecords(c *claim) {
	at, last := c.start+batch.HeaderSize, int64(-1)
	for n := int32(0); n < c.Count; n++ {
		if c.parsed = at; at-c.start > s.reachOf() {
			return
		}
		data := s.peek(at, 32)
		s.spend(at, 32)
		length, width := binary.Varint(data)
		if width <= 0 || length < 6 || length > math.MaxInt32 || len(data) <= width || data[width] != 0 {
			break
		}
		_, timeWidth := binary.Varint(data[width+1:])
		delta, deltaWidth := binary.Varint(data[width+1+max(timeWidth, 0):])
		if timeWidth <= 0 || deltaWidth <= 0 || delta <= last || delta > c.LastOffset-c.BaseOffset {
			break
		}
		at, last = at+int64(width)+length, delta
		if n == c.Count-1 {
			c.parsed, c.complete = at, at-c.start <= s.reachOf()
			return
		}
	}
	if len(s.peek(c.parsed, 32)) < 32 { // the file ends in a record's first bytes
		c.parsed = s.size
	}
}

// sumEndsAt reports whether the bad batch's checksum holds if it ends at end.
// Ends must be asked in rising order.
func (s *Scanner) sumEndsAt(c *claim, end int64) bool {
	if !c.summable || end < c.summed || end-c.start > s.reachOf() {
		return false
	}
	_, table := c.Checksum()
	c.sum, c.summable = s.update(c.sum, table, c.summed, end)
	c.summed = end
	return c.summable && c.sum == c.CRC
}
