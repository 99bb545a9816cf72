package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
)

// Need is what an index file needs.
type Need uint8

// The needs.
const (
	Leave Need = iota // it is harmless, or cannot be known until the log is mended
	Trim
	Rebuild
)

// IndexFault is what is wrong with one index file, and what it should hold.
type IndexFault struct {
	Segment *Segment
	Suffix  string
	Need    Need
	Data    []byte
	Dropped bool // Data was let go to save memory; Rederive has it

	code     string // "" if it is sound, and merely to be rebuilt
	severity Severity
	cause    error
}

var errPastEnd = errors.New("its last entry lies past the end of the log")

func (x IndexFault) words(p *Diagnosis, _ *Finding) Words {
	w := Words{Message: x.cause.Error()}
	switch timed := x.Suffix == layout.TimeIndex; {
	case x.code == IndexPadded && x.severity == Error && timed:
		w.Broker = "reads the newest timestamp as 0, and retention deletes the segment"
	case x.code == IndexPadded && x.severity == Error:
		w.Broker = "seeks from the start of the segment"
	case x.code == IndexWrong && x.severity != Error:
		w.Broker = "goes by the file's modification time, and may miss records when it looks up a time"
	case x.code == IndexWrong && timed:
		w.Broker = "misses records when it looks up a time, and retention may delete the segment early"
	}
	if x.Need == Leave && x.severity != Note {
		w.Fix = "mend the damage in the log first: " + p.RecoverCommand()
	}
	return w
}

// faults concludes the check.
func (c *indexCheck) faults(r *Reading) (faults []IndexFault) {
	s, p := c.segment, c.part
	offsets, times := c.offsetsFault(), c.timesFault(r)
	c.derived.Seal()
	// A mended log keeps its indexes only if both are right for it as they are.
	replaced := s.Swapped() || s.Edited && (offsets.cause != nil || times.cause != nil || !c.file.Offsets.Clean() || !c.file.Times.Clean() || len(r.damage) > 0)
	for _, x := range []struct {
		IndexFault
		table         evidence.Table
		have, rebuilt []byte
	}{{times, c.file.Times, c.times.Data, c.derived.Times.Data}, {offsets, c.file.Offsets, c.offsets.Data, c.derived.Offsets.Data}} {
		if x.table.Missing && !replaced && c.needless(x.Suffix, r) {
			continue
		}
		f, judged := x.IndexFault, len(r.damage) == 0 && r.overflowAt == nil
		if !replaced {
			f = c.classify(f, x.table, judged && (!p.Live || s.Ceiling > 0))
		}
		switch asked := p.RebuildAll && (!x.table.Clean() || !bytes.Equal(x.have, x.rebuilt)); {
		case !replaced && !judged:
		case f.code == IndexPadded && f.severity == Error && x.cause == nil && !asked:
			f.Need, f.Data = Trim, x.have
		case replaced || asked || f.code == IndexMissing || f.code != "" && f.severity != Note:
			f.Need, f.Data = Rebuild, x.rebuilt
		}
		if f.code != "" || f.Need != Leave {
			faults = append(faults, p.retain(f))
		}
	}
	return faults
}

// needless reports whether a broker leaves a segment without an index. It makes a
// new segment's when it first uses them, and format 0 came before the time index.
func (c *indexCheck) needless(suffix string, r *Reading) bool {
	return r.Size == 0 && c.segment.Ceiling == 0 || suffix == layout.TimeIndex && r.last != nil && r.last.Magic == 0 && c.derived.Largest.Timestamp < 0
}

// offsetsFault has a cause if an entry is wrong.
func (c *indexCheck) offsetsFault() IndexFault {
	f := IndexFault{Suffix: layout.Index, severity: Error, cause: c.offsetsWrong}
	if n := c.offsets.Len(); c.nextOffset < n || n > 0 && c.offsets.At(n-1).Offset > c.lastSeen {
		f.cause = cmp.Or(f.cause, errPastEnd)
	}
	return f
}

// timesFault has a cause if an entry is wrong, or the last is lacking.
func (c *indexCheck) timesFault(r *Reading) IndexFault {
	f := IndexFault{
		Suffix: layout.TimeIndex, severity: Error, cause: c.timesWrong,
	}
	newest, largest := int64(-1), c.derived.Largest.Timestamp
	if n := c.times.Len(); n > 0 {
		newest = c.times.At(n - 1).Timestamp
	}
	switch short := newest < largest && c.part.mustBeSealed(c.segment); {
	case f.cause != nil:
	case c.nextTime < c.times.Len():
		f.cause = errPastEnd
	case newest > largest:
		f.cause = fmt.Errorf("it ends with timestamp %d, which no batch reaches", newest)
	case short && c.times.Len() == 0 && c.file.Times.Clean():
		f.cause, f.severity = errors.New("it is empty, though the batches have timestamps"), Warning
		// A truncation leaves it so, where no entry was due. The epochs show one,
		// unless it was into a gap or among records that have since been deleted.
		next := c.segment.Ceiling
		if c.offsets.Len() == 0 && r.last.position <= derive.DefaultInterval && (next != r.End || next <= c.part.deletedBelow() || c.part.truncatedIn(next-1, next)) {
			f.severity = Note
		}
	case short:
		f.cause = fmt.Errorf("it ends with timestamp %d, short of the segment's largest, %d", newest, largest)
	}
	return f
}

// classify gives a file its code, if it has one. Entries are not judged against
// a log that is damaged or growing.
func (c *indexCheck) classify(f IndexFault, table evidence.Table, judged bool) IndexFault {
	switch p := c.part; {
	case table.Missing:
		f.code, f.severity, f.cause = IndexMissing, Error, errors.New("it is missing")
		if p.File != "" && !p.Listing.HasSuffix(layout.Index, layout.TimeIndex) {
			f.severity = Note
		}
	case !judged:
	case table.Padded && p.mustBeSealed(c.segment):
		f.code, f.cause = IndexPadded, errors.New("zeros follow its last entry, though the segment is closed")
	case table.Ragged && !table.Padded:
		f.code, f.severity, f.cause = IndexWrong, Error, evidence.ErrRagged
	case table.Padded: // a start rebuilds it, and a truncation does not wipe the entries that it drops
		f.code, f.severity, f.cause = IndexPadded, Note, errors.New("it has its preallocated size, as after an unclean stop")
	case f.cause != nil:
		f.code = IndexWrong
	}
	return f
}
