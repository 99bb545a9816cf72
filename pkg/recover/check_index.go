package recover

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"logtool/pkg/internal/derive"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/scan"
	"logtool/pkg/internal/segfile"
	"logtool/pkg/segment/index"
)

// indexCheck holds a segment's offset and time indexes against its batches.
// Brokers place entries in many ways, so an entry counts as sound if a lookup
// that starts from it gives the right answer.
type indexCheck struct {
	part    *part
	segment *segment
	file    *segfile.File
	offsets index.Offsets
	times   index.Times
	derived derive.Indexes

	interval             int64
	nextOffset, nextTime int   // the entries not met yet
	atPosition, atOffset int64 // where those come due
	lastSeen             int64 // offset
	largestAt            int64 // the position of the batch with the largest timestamp
	offsetsWrong         string
	timesWrong           string
}

// indexFault is what is wrong with one index file, and what it should hold.
type indexFault struct {
	suffix   string
	code     string // "" if it is sound, and merely to be rebuilt
	severity Severity
	message  string
	broker   string // if not the code's usual
	action   string // "" if it is left as it is
	data     []byte
	dropped  bool // data was let go to save memory
}

func (p *part) startIndexCheck(s *segment, f *segfile.File) (*indexCheck, error) {
	offsets, err1 := f.Offsets.Load()
	times, err2 := f.Times.Load()
	c := &indexCheck{
		part: p, segment: s, file: f, derived: derive.NewIndexes(s.Base), interval: p.job.interval, lastSeen: s.Base - 1,
		offsets: index.Offsets{Base: s.Base, Data: offsets}, times: index.Times{Base: s.Base, Data: times},
	}
	if !p.job.repairing {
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
	c.derived.Add(&it.Header, it.Position, c.interval)
	c.lastSeen = it.LastOffset
}

func (c *indexCheck) meetOffsets(it *scan.Item) {
	for c.atPosition = math.MaxInt64; c.nextOffset < c.offsets.Len() && c.offsetsWrong == ""; c.nextOffset++ {
		switch e := c.offsets.At(c.nextOffset); {
		case e.Position >= it.End():
			c.atPosition = e.Position
			return
		case e.Position != it.Position:
			c.offsetsWrong = fmt.Sprintf("entry %d names position %d, where no batch starts", c.nextOffset+1, e.Position)
		case e.Offset <= c.lastSeen:
			c.offsetsWrong = fmt.Sprintf("entry %d names position %d for offset %d, which lies before that", c.nextOffset+1, e.Position, e.Offset)
		case c.nextOffset > 0 && e.Offset <= c.offsets.At(c.nextOffset-1).Offset:
			c.offsetsWrong = fmt.Sprintf("the offsets of entries %d and %d do not rise", c.nextOffset, c.nextOffset+1)
		}
	}
}

func (c *indexCheck) meetTimes(it *scan.Item) {
	before := c.derived.Largest.Timestamp
	for c.atOffset = math.MaxInt64; c.nextTime < c.times.Len() && c.timesWrong == ""; c.nextTime++ {
		switch e := c.times.At(c.nextTime); {
		case e.Offset > it.LastOffset:
			c.atOffset = e.Offset
			return
		case e.Offset < c.segment.Base || c.nextTime > 0 && (e.Timestamp <= c.times.At(c.nextTime-1).Timestamp || e.Offset < c.times.At(c.nextTime-1).Offset):
			c.timesWrong = fmt.Sprintf("entry %d is out of order", c.nextTime+1)
		case e.Timestamp < before || e.Timestamp == before && c.lookupStart(e.Offset) > c.largestAt:
			c.timesWrong = fmt.Sprintf("entry %d names offset %d for timestamp %d, which an earlier batch reaches", c.nextTime+1, e.Offset, e.Timestamp)
		}
	}
}

func (c *indexCheck) lookupStart(offset int64) int64 {
	if i := c.offsets.Floor(offset); i >= 0 {
		return c.offsets.At(i).Position
	}
	return 0
}

func (c *indexCheck) lastOffset() int64 {
	last := int64(-1)
	if n := c.offsets.Len(); n > 0 {
		last = c.offsets.At(n - 1).Offset
	}
	if n := c.times.Len(); n > 0 {
		last = max(last, c.times.At(n-1).Offset)
	}
	return last
}

// faults concludes the check.
func (c *indexCheck) faults(r *scanned) (faults []indexFault) {
	sealed := c.part.mustBeSealed(c.segment)
	if n := c.offsets.Len(); c.nextOffset < n || n > 0 && c.offsets.At(n-1).Offset > c.lastSeen {
		c.offsetsWrong = cmp.Or(c.offsetsWrong, "its last entry lies past the end of the log")
	}
	newest, largest := int64(-1), c.derived.Largest.Timestamp
	if n := c.times.Len(); n > 0 {
		newest = c.times.At(n - 1).Timestamp
	}
	times := indexFault{suffix: layout.TimeIndex, severity: Error, broker: "misses records when it looks up a time, and retention may delete the segment early"}
	switch {
	case c.nextTime < c.times.Len():
		c.timesWrong = cmp.Or(c.timesWrong, "its last entry lies past the end of the log")
	case c.timesWrong != "":
	case newest > largest:
		c.timesWrong = fmt.Sprintf("it ends with timestamp %d, which no batch reaches", newest)
	case newest < largest && sealed && c.times.Len() == 0 && c.file.Times.Clean():
		c.timesWrong, times.severity, times.broker = "it is empty, though the batches have timestamps", Warning, "goes by the file's modification time, and may miss records when it looks up a time"
	case newest < largest && sealed:
		c.timesWrong = fmt.Sprintf("it ends with timestamp %d, short of the segment's largest, %d", newest, largest)
	}
	c.derived.Seal()
	times.message = c.timesWrong
	for _, f := range []indexFault{
		c.conclude(r, times, c.file.Times, c.times.Data, c.derived.Times.Data),
		c.conclude(r, indexFault{suffix: layout.Index, severity: Error, message: c.offsetsWrong}, c.file.Offsets, c.offsets.Data, c.derived.Offsets.Data),
	} {
		if f.code != "" || f.action != "" {
			faults = append(faults, c.part.job.retain(f))
		}
	}
	return faults
}

// conclude judges one file, given what its entries showed.
func (c *indexCheck) conclude(r *scanned, f indexFault, table segfile.Table, have, rebuilt []byte) indexFault {
	s, p := c.segment, c.part
	sealed, differs := p.mustBeSealed(s), !table.Clean() || !bytes.Equal(have, rebuilt)
	f.data, f.action = rebuilt, "rebuild"
	switch {
	case s.edited || s.swapped():
		f.code = ""
		return f
	case table.Missing:
		f.code, f.severity, f.message, f.broker = indexMissing, Error, "it is missing", ""
		if p.File != "" && !p.listing.HasSuffix(layout.Index, layout.TimeIndex) {
			f.severity = Note
		}
	case len(r.damage) > 0 || r.overflowAt != nil || p.live && s.Ceiling == 0:
		// Entries cannot be judged against a log that is damaged, or growing.
	case table.Padded && sealed:
		f.code, f.message = indexPadded, "zeros follow its last entry, though the segment is closed"
		if f.broker = "seeks from the start of the segment"; f.suffix == layout.TimeIndex {
			f.broker = "reads the newest timestamp as 0, and retention deletes the segment"
		}
		if wrong := map[string]string{layout.Index: c.offsetsWrong, layout.TimeIndex: c.timesWrong}[f.suffix]; wrong == "" && !p.job.rebuildAll {
			f.data, f.action = have, "trim"
		}
	case table.Ragged && !table.Padded:
		f.code, f.severity, f.message = indexWrong, Error, "it is cut in the middle of an entry"
	case f.message != "":
		f.code = indexWrong
	case table.Padded:
		f.code, f.severity, f.message, f.broker = indexPadded, Note, "it has its preallocated size, as after an unclean stop", ""
	}
	if len(r.damage) > 0 || r.overflowAt != nil || (f.code == "" || f.code == indexPadded && f.severity == Note) && !(p.job.rebuildAll && differs) {
		f.action, f.data = "", nil
	}
	return f
}
