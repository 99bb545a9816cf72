package recover

import (
	"bytes"
	"cmp"
	"fmt"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/evidence"
)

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

// faults concludes the check.
func (c *indexCheck) faults(r *scanned) (faults []indexFault) {
	s, p := c.segment, c.part
	offsets, times := c.offsetsFault(), c.timesFault()
	c.derived.Seal()
	// A mended log keeps its indexes only if both are right for it as they are.
	replaced := s.swapped() || s.edited && (offsets.message+times.message != "" || !c.file.Offsets.Clean() || !c.file.Times.Clean() || len(r.damage) > 0)
	for _, x := range []struct {
		indexFault
		table         evidence.Table
		have, rebuilt []byte
	}{{times, c.file.Times, c.times.Data, c.derived.Times.Data}, {offsets, c.file.Offsets, c.offsets.Data, c.derived.Offsets.Data}} {
		f, judged := x.indexFault, len(r.damage) == 0 && r.overflowAt == nil
		if !replaced {
			f = c.classify(f, x.table, judged && (!p.live || s.Ceiling > 0))
		}
		switch asked := p.job.rebuildAll && (!x.table.Clean() || !bytes.Equal(x.have, x.rebuilt)); {
		case !replaced && !judged:
		case f.code == indexPadded && f.severity == Error && x.message == "" && !asked:
			f.action, f.data = "trim", x.have
		case replaced || asked || f.code == indexMissing || f.code != "" && f.severity != Note:
			f.action, f.data = "rebuild", x.rebuilt
		}
		if f.code != "" || f.action != "" {
			faults = append(faults, p.job.retain(f))
		}
	}
	return faults
}

// offsetsFault has a message if an entry is wrong.
func (c *indexCheck) offsetsFault() indexFault {
	f := indexFault{suffix: layout.Index, severity: Error, message: c.offsetsWrong}
	if n := c.offsets.Len(); c.nextOffset < n || n > 0 && c.offsets.At(n-1).Offset > c.lastSeen {
		f.message = cmp.Or(f.message, "its last entry lies past the end of the log")
	}
	return f
}

// timesFault has a message if an entry is wrong, or the last is lacking.
func (c *indexCheck) timesFault() indexFault {
	f := indexFault{
		suffix: layout.TimeIndex, severity: Error, message: c.timesWrong,
		broker: "misses records when it looks up a time, and retention may delete the segment early",
	}
	newest, largest := int64(-1), c.derived.Largest.Timestamp
	if n := c.times.Len(); n > 0 {
		newest = c.times.At(n - 1).Timestamp
	}
	switch short := newest < largest && c.part.mustBeSealed(c.segment); {
	case f.message != "":
	case c.nextTime < c.times.Len():
		f.message = "its last entry lies past the end of the log"
	case newest > largest:
		f.message = fmt.Sprintf("it ends with timestamp %d, which no batch reaches", newest)
	case short && c.times.Len() == 0 && c.file.Times.Clean():
		f.message, f.severity = "it is empty, though the batches have timestamps", Warning
		f.broker = "goes by the file's modification time, and may miss records when it looks up a time"
	case short:
		f.message = fmt.Sprintf("it ends with timestamp %d, short of the segment's largest, %d", newest, largest)
	}
	return f
}

// classify gives a file its code, if it has one. Entries are not judged against
// a log that is damaged or growing.
func (c *indexCheck) classify(f indexFault, table evidence.Table, judged bool) indexFault {
	switch p := c.part; {
	case table.Missing:
		f.code, f.severity, f.message, f.broker = indexMissing, Error, "it is missing", ""
		if p.File != "" && !p.listing.HasSuffix(layout.Index, layout.TimeIndex) {
			f.severity = Note
		}
	case !judged:
	case table.Padded && p.mustBeSealed(c.segment):
		f.code, f.message = indexPadded, "zeros follow its last entry, though the segment is closed"
		if f.broker = "seeks from the start of the segment"; f.suffix == layout.TimeIndex {
			f.broker = "reads the newest timestamp as 0, and retention deletes the segment"
		}
	case table.Ragged && !table.Padded:
		f.code, f.severity, f.message = indexWrong, Error, "it is cut in the middle of an entry"
	case f.message != "":
		f.code = indexWrong
	case table.Padded:
		f.code, f.severity, f.message, f.broker = indexPadded, Note, "it has its preallocated size, as after an unclean stop", ""
	}
	return f
}
