package segfile

import (
	"math"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// maxTries bounds how many bad index entries are tried before a scan from the start.
const maxTries = 4

// Place is an intact batch from which a scan may start.
type Place struct {
	Position int64
	Entry    int // the index entry that names it; −1 for the start of the file
	Header   batch.Header
}

func (f *File) offsetEntry(data []byte) index.OffsetEntry {
	return index.Offsets{Base: f.Base, Data: data}.At(0)
}

func (f *File) timeEntry(data []byte) index.TimeEntry {
	return index.Times{Base: f.Base, Data: data}.At(0)
}

// Locate finds a place before which no batch holds offset or a later one.
func (f *File) Locate(offset int64) (Place, error) {
	i := f.Offsets.Entries - 1
	if offset <= f.Base {
		i = -1
	} else if offset < math.MaxInt64 {
		var err error
		if i, err = f.Offsets.Floor(func(e []byte) bool { return f.offsetEntry(e).Offset > offset }); err != nil {
			return Place{}, err
		}
	}
	for tries := 0; i >= 0 && tries < maxTries; i-- {
		data, err := f.Offsets.At(i)
		if err != nil {
			return Place{}, err
		}
		e := f.offsetEntry(data)
		if e.Position >= f.Size { // the log has lost its tail
			continue
		}
		tries++
		h, ok, err := f.batchAt(e.Position)
		if err != nil {
			return Place{}, err
		}
		shifted := h.BaseOffset < e.Offset && e.Offset < h.LastOffset               // no broker names the inside of a batch
		if e.Offset < h.LastOffset && h.Magic == 2 && e.Position+h.Size == f.Size { // old ones named its first offset, but nothing follows to bear that out
			shifted = true
		}
		if ok && !shifted && h.BaseOffset >= f.Base && h.BaseOffset <= min(e.Offset, offset) {
			return Place{e.Position, i, h}, nil
		}
	}
	return Place{Entry: -1}, nil
}

func (f *File) batchAt(position int64) (batch.Header, bool, error) {
	if position < 0 {
		return batch.Header{}, false, nil
	}
	frames := scan.NewFrames(f.Log, f.Path, position, f.Size)
	defer frames.Close()
	ok := frames.Next() && frames.Valid()
	return frames.Header, ok, frames.ReadErr()
}

// ScanFrom scans from a place. The index entry vouches for the offset there.
func (f *File) ScanFrom(p Place, opts scan.Options) *Reader {
	if opts.Start = p.Position; p.Header.Magic == 2 && p.Entry >= 0 {
		opts.Expect = p.Header.BaseOffset
	}
	return f.Scan(opts)
}

// confirm returns a place at or before a time entry's batch, if that batch has
// the entry's timestamp.
func (f *File) confirm(e index.TimeEntry) (Place, bool, error) {
	place, err := f.Locate(e.Offset)
	if err != nil {
		return place, false, err
	}
	s := f.ScanFrom(place, scan.Options{})
	defer s.Close()
	for s.Next() && s.Item().Kind == scan.Intact && s.Item().MaxTimestamp <= e.Timestamp {
		if it := s.Item(); it.LastOffset >= e.Offset {
			return place, it.MaxTimestamp == e.Timestamp, nil
		}
	}
	return place, false, s.Err()
}

// locateTime finds a place before which no batch reaches timestamp.
func (f *File) locateTime(timestamp int64) (Place, error) {
	start := Place{Entry: -1}
	if !f.Times.Clean() || !f.Offsets.Clean() {
		return start, nil
	}
	i, err := f.Times.Floor(func(e []byte) bool { return f.timeEntry(e).Timestamp > timestamp })
	if i < 0 || err != nil {
		return start, err
	}
	data, err := f.Times.At(i)
	if err != nil {
		return start, err
	}
	if place, ok, err := f.confirm(f.timeEntry(data)); ok || err != nil {
		return place, err
	}
	return start, nil
}

// vouched reports whether a batch stands where entry i of the offset index says.
// A failure to read is left to the closer look that follows.
func (f *File) vouched(i int) bool {
	data, err := f.Offsets.At(i)
	e := f.offsetEntry(data)
	if err != nil || e.Position < 0 {
		return false
	}
	h, ok := f.headerAt(e.Position)
	return ok && h.BaseOffset >= f.Base && h.BaseOffset <= e.Offset
}

// headerAt reads a header, unchecked, of a batch that ends within the file.
func (f *File) headerAt(position int64) (h batch.Header, ok bool) {
	head, _ := source.ReadRange(f.Log, f.Path, position, batch.HeaderSize)
	ok = h.Parse(head) == nil && position+h.Size <= f.Size
	return h, ok
}
