package segfile

import (
	"math"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// Ends is what the last index entries and the batches after them tell.
type Ends struct {
	End          int64 // the offset after the last intact batch; the base if there is none
	MaxTimestamp int64 // −1 if no batch has one
	Last         batch.Header
	Position     int64 // after that
	Rest         int64 // bytes from there on
	Batches      int64 // read
	Records      int64
	Bytes        int64
	Damage       *batch.CorruptionError // the first that was met
	Doubted      bool                   // some of the damage is doubtful batches
	// Indexed means that both indexes are clean and their last entries hold up.
	Indexed bool
	// Sealed means that the time index also ends with the largest timestamp.
	Sealed bool
}

// Ends reads the end of the segment, or all of it if the indexes do not hold up.
func (f *File) Ends() (Ends, error) {
	place, err := f.Locate(math.MaxInt64)
	if err != nil {
		return Ends{}, err
	}
	largest := index.TimeEntry{Timestamp: -1, Offset: -1}
	if n := f.Times.Entries; n > 0 {
		data, err := f.Times.At(n - 1)
		if err != nil {
			return Ends{}, err
		}
		largest = f.timeEntry(data)
	}
	e, seen, err := f.readTail(place, largest)
	if err != nil {
		return e, err
	}
	// A time entry is written with every offset entry, so it cannot lag behind.
	timed := !f.Times.Missing && (place.Entry < 0 || place.Header.MaxTimestamp <= largest.Timestamp) && largest.Offset < e.End
	if timed && !seen && f.Times.Entries > 0 {
		if _, timed, err = f.confirm(largest); err != nil {
			return e, err
		}
	}
	if !timed {
		if place.Position > 0 {
			e, _, err = f.readTail(Place{Entry: -1}, largest)
		}
		return e, err
	}
	e.Indexed = f.Offsets.Clean() && f.Times.Clean() && place.Entry == f.Offsets.Entries-1
	e.Sealed = e.Indexed && e.MaxTimestamp <= largest.Timestamp
	e.MaxTimestamp = max(e.MaxTimestamp, largest.Timestamp)
	return e, nil
}

// readTail also reports whether it met the batch that a time entry names.
func (f *File) readTail(from Place, entry index.TimeEntry) (e Ends, seen bool, err error) {
	e = Ends{End: max(f.Base, 0), MaxTimestamp: -1}
	s := f.ScanFrom(from, scan.Options{})
	defer s.Close()
	for s.Next() {
		it := s.Item()
		if it.Kind != scan.Intact {
			if e.Doubted = e.Doubted || it.Kind == scan.Doubtful; e.Damage == nil {
				e.Damage = it.Corruption(f.Path)
			}
			continue
		}
		e.End, e.MaxTimestamp, e.Last = it.LastOffset+1, max(e.MaxTimestamp, it.MaxTimestamp), it.Header
		e.Position = it.End()
		e.Batches, e.Records, e.Bytes = e.Batches+1, e.Records+int64(it.Count), e.Bytes+it.Length
		seen = seen || it.MaxTimestamp == entry.Timestamp && it.BaseOffset <= entry.Offset && entry.Offset <= it.LastOffset
	}
	e.Rest = f.Size - e.Position
	return e, seen, s.Err()
}

// IndexedLargest is a rolled segment's largest timestamp by its time index alone,
// if that can be read and is not evidently wrong.
func IndexedLargest(ref Ref) (int64, bool) {
	e, ok := LastIndexed(ref)
	return e.Timestamp, ok
}

// LastIndexed is the entry from which IndexedLargest has its answer.
func LastIndexed(ref Ref) (index.TimeEntry, bool) {
	data := make([]byte, index.TimeEntrySize)
	size, ok := source.ReadEnd(ref.Source, ref.Sidecar(layout.TimeIndex), data)
	e := index.Times{Base: ref.Base, Data: data}.At(0)
	return e, ok && size%index.TimeEntrySize == 0 && e.Timestamp > 0 && ref.Base <= e.Offset && e.Offset < ref.Ceiling
}

// First is the first intact batch, if there is one.
func (f *File) First() (batch.Header, bool, error) {
	s := f.Scan(scan.Options{})
	defer s.Close()
	for s.Next() {
		if s.Item().Kind == scan.Intact {
			return s.Item().Header, true, nil
		}
	}
	return batch.Header{}, false, s.Err()
}
