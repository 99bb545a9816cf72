// Package derive computes what follows from a log's batches: its indexes, its
// leader epochs and the state of its transactions. Appending, verifying and
// rebuilding all use it, so they cannot disagree.
package derive

import (
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/index"
)

// DefaultInterval is a broker's index.interval.bytes.
const DefaultInterval = 4096

// Indexes builds a segment's offset and time indexes, byte for byte as a
// broker's recovery does.
type Indexes struct {
	Offsets index.Offsets
	Times   index.Times
	// Largest is the largest timestamp so far, or −1, with the last offset of
	// the first batch that reached it.
	Largest index.TimeEntry
	indexed int64 // the position of the last entry
}

// NewIndexes starts on an empty segment.
func NewIndexes(base int64) Indexes {
	return Resume(index.Offsets{Base: base}, index.Times{Base: base})
}

// Resume carries on from sound entries. Add the batches from the last one's position on.
func Resume(offsets index.Offsets, times index.Times) Indexes {
	x := Indexes{Offsets: offsets, Times: times, Largest: index.TimeEntry{Timestamp: -1, Offset: offsets.Base}}
	if n := offsets.Len(); n > 0 {
		x.indexed = offsets.At(n - 1).Position
	}
	if n := times.Len(); n > 0 {
		x.Largest = times.At(n - 1)
	}
	return x
}

// Add takes in the batch at position, and indexes it if more than interval
// bytes lie between it and the last entry. A negative interval forces an entry.
func (x *Indexes) Add(h *batch.Header, position, interval int64) {
	x.Note(h)
	if position-x.indexed > interval {
		x.Offsets.Append(index.OffsetEntry{Offset: h.LastOffset, Position: position})
		x.indexed = position
		x.Seal()
	}
}

// Note is Add for a batch that gets no entry.
func (x *Indexes) Note(h *batch.Header) {
	if h.MaxTimestamp > x.Largest.Timestamp {
		x.Largest = index.TimeEntry{Timestamp: h.MaxTimestamp, Offset: h.LastOffset}
	}
}

// Seal makes the time index end with the largest timestamp.
func (x *Indexes) Seal() {
	last := int64(-1)
	if n := x.Times.Len(); n > 0 {
		last = x.Times.At(n - 1).Timestamp
	}
	if x.Largest.Timestamp > last {
		x.Times.Append(x.Largest)
	}
}
