package check

import (
	"errors"
	"fmt"
	"math"

	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// indexCheck holds a segment's offset and time indexes against its batches.
// Brokers place entries in many ways, so an entry counts as sound if a lookup
// that starts from it gives the right answer.
type indexCheck struct {
	part    *Diagnosis
	segment *Segment
	file    *segfile.File
	offsets index.Offsets
	times   index.Times
	derived derive.Indexes

	interval             int64
	nextOffset, nextTime int   // the entries not met yet
	atPosition, atOffset int64 // where those come due
	lastSeen             int64 // offset
	largestAt            int64 // the position of the batch with the largest timestamp
	offsetsWrong         error
	timesWrong           error
}

func (p *Diagnosis) startIndexCheck(s *Segment, f *segfile.File) (*indexCheck, error) {
	offsets, err1 := f.Offsets.Load()
	times, err2 := f.Times.Load()
	c := &indexCheck{
		part: p, segment: s, file: f, derived: derive.NewIndexes(s.Base), interval: p.Interval, lastSeen: s.Base - 1,
		offsets: index.Offsets{Base: s.Base, Data: offsets}, times: index.Times{Base: s.Base, Data: times},
	}
	if p.Interval == 0 {
		c.interval = math.MaxInt64 // only the largest timestamp is wanted
	}
	return c, errors.Join(err1, err2)
}

func (c *indexCheck) add(it *scan.Item) {
	if it.End() > c.atPosition {
		c.meetOffsets(it)
	}
	if it.LastOffset >= c.atOffset {
		c.meetTimes(it)
	}
	if it.MaxTimestamp > c.derived.Largest.Timestamp {
		c.largestAt = it.Position
	}
	if c.derived.Note(&it.Header); c.interval < math.MaxInt64 {
		c.derived.Add(&it.Header, it.Position, c.interval)
	}
	c.lastSeen = it.LastOffset
}

// addAlike is add for batches that follow on from the last one, which ends at position.
func (c *indexCheck) addAlike(run []scan.Brief, position int64) {
	var it scan.Item
	for _, b := range run {
		end := position + int64(b.Length)
		if end > c.atPosition || b.LastOffset >= c.atOffset || c.interval < math.MaxInt64 {
			it.Position, it.Length, it.BaseOffset, it.LastOffset, it.MaxTimestamp = position, int64(b.Length), c.lastSeen+1, b.LastOffset, b.MaxTimestamp
			c.add(&it)
		} else if b.MaxTimestamp > c.derived.Largest.Timestamp { // no entry is due
			c.largestAt, c.derived.Largest = position, index.TimeEntry{Timestamp: b.MaxTimestamp, Offset: b.LastOffset}
		}
		position, c.lastSeen = end, b.LastOffset
	}
}

func (c *indexCheck) meetOffsets(it *scan.Item) {
	for c.atPosition = math.MaxInt64; c.nextOffset < c.offsets.Len() && c.offsetsWrong == nil; c.nextOffset++ {
		switch e := c.offsets.At(c.nextOffset); {
		case e.Position >= it.End():
			c.atPosition = e.Position
			return
		case e.Position != it.Position:
			c.offsetsWrong = fmt.Errorf("entry %d names position %d, where no batch starts", c.nextOffset+1, e.Position)
		case e.Offset <= c.lastSeen:
			c.offsetsWrong = fmt.Errorf("entry %d names position %d for offset %d, which lies before that", c.nextOffset+1, e.Position, e.Offset)
		case c.segment.Shifted && e.Offset < it.BaseOffset: // it would serve, but would speak against the batch
			c.offsetsWrong = fmt.Errorf("entry %d names offset %d, which is gone", c.nextOffset+1, e.Offset)
		case c.nextOffset > 0 && e.Offset <= c.offsets.At(c.nextOffset-1).Offset:
			c.offsetsWrong = fmt.Errorf("the offsets of entries %d and %d do not rise", c.nextOffset, c.nextOffset+1)
		}
	}
}

func (c *indexCheck) meetTimes(it *scan.Item) {
	before := c.derived.Largest.Timestamp
	for c.atOffset = math.MaxInt64; c.nextTime < c.times.Len() && c.timesWrong == nil; c.nextTime++ {
		switch e := c.times.At(c.nextTime); {
		case e.Offset > it.LastOffset:
			c.atOffset = e.Offset
			return
		case e.Offset < c.segment.Base || c.nextTime > 0 && (e.Timestamp <= c.times.At(c.nextTime-1).Timestamp || e.Offset < c.times.At(c.nextTime-1).Offset):
			c.timesWrong = fmt.Errorf("entry %d is out of order", c.nextTime+1)
		case e.Timestamp < before || e.Timestamp == before && c.lookupStart(e.Offset) > c.largestAt:
			c.timesWrong = fmt.Errorf("entry %d names offset %d for timestamp %d, which an earlier batch reaches", c.nextTime+1, e.Offset, e.Timestamp)
		}
	}
}

func (c *indexCheck) lookupStart(offset int64) int64 {
	if i := c.offsets.Floor(offset); i >= 0 {
		return c.offsets.At(i).Position
	}
	return 0
}
