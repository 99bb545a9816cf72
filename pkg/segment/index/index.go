// Package index reads and writes the three indexes beside a Kafka segment.
//
// Each is an array of big-endian entries, with no header and no checksum:
//
//	file        size  fields
//	.index      8     offset − base (4), position (4)
//	.timeindex  12    timestamp (8), offset − base (4)
//	.txnindex   34    version (2), producer id, first offset, marker's offset,
//	                  last stable offset (8 each)
//
// A broker preallocates the first two for its active segment, so after an
// unclean stop they end in zeros.
package index

import (
	"encoding/binary"
	"sort"
)

// The sizes of entries, in bytes.
const (
	OffsetEntrySize = 8
	TimeEntrySize   = 12
	AbortEntrySize  = 34
)

var be = binary.BigEndian

// OffsetEntry says that no batch before Position holds Offset or a later one.
type OffsetEntry struct{ Offset, Position int64 }

// Offsets is the content of a .index file of the segment at Base.
type Offsets struct {
	Base int64
	Data []byte
}

// Len is the number of whole entries.
func (x Offsets) Len() int { return len(x.Data) / OffsetEntrySize }

// At returns entry i.
func (x Offsets) At(i int) OffsetEntry {
	e := x.Data[i*OffsetEntrySize:]
	return OffsetEntry{x.Base + int64(int32(be.Uint32(e))), int64(int32(be.Uint32(e[4:])))}
}

// Append adds an entry.
func (x *Offsets) Append(e OffsetEntry) {
	x.Data = be.AppendUint32(be.AppendUint32(x.Data, uint32(e.Offset-x.Base)), uint32(e.Position))
}

// Floor is the number of the last entry at or below offset, or −1.
func (x Offsets) Floor(offset int64) int {
	return sort.Search(x.Len(), func(i int) bool { return x.At(i).Offset > offset }) - 1
}

// TimeEntry says that no batch before the one that holds Offset reaches Timestamp.
type TimeEntry struct{ Timestamp, Offset int64 }

// Times is the content of a .timeindex file of the segment at Base.
type Times struct {
	Base int64
	Data []byte
}

// Len is the number of whole entries.
func (x Times) Len() int { return len(x.Data) / TimeEntrySize }

// At returns entry i.
func (x Times) At(i int) TimeEntry {
	e := x.Data[i*TimeEntrySize:]
	return TimeEntry{int64(be.Uint64(e)), x.Base + int64(int32(be.Uint32(e[8:])))}
}

// Append adds an entry.
func (x *Times) Append(e TimeEntry) {
	x.Data = be.AppendUint32(be.AppendUint64(x.Data, uint64(e.Timestamp)), uint32(e.Offset-x.Base))
}

// Floor is the number of the last entry at or below timestamp, or −1.
func (x Times) Floor(timestamp int64) int {
	return sort.Search(x.Len(), func(i int) bool { return x.At(i).Timestamp > timestamp }) - 1
}

// Abort is an aborted transaction. It is kept in the segment of its marker.
type Abort struct {
	Version          int16
	ProducerID       int64
	FirstOffset      int64
	LastOffset       int64 // the marker's
	LastStableOffset int64
}

// Aborts is the content of a .txnindex file.
type Aborts struct{ Data []byte }

// Len is the number of whole entries.
func (x Aborts) Len() int { return len(x.Data) / AbortEntrySize }

// At returns entry i.
func (x Aborts) At(i int) Abort {
	e := x.Data[i*AbortEntrySize:]
	return Abort{int16(be.Uint16(e)), int64(be.Uint64(e[2:])), int64(be.Uint64(e[10:])), int64(be.Uint64(e[18:])), int64(be.Uint64(e[26:]))}
}

// Append adds an entry.
func (x *Aborts) Append(a Abort) {
	x.Data = be.AppendUint16(x.Data, uint16(a.Version))
	for _, v := range [...]int64{a.ProducerID, a.FirstOffset, a.LastOffset, a.LastStableOffset} {
		x.Data = be.AppendUint64(x.Data, uint64(v))
	}
}

// Before is the number of entries whose marker lies below offset.
func (x Aborts) Before(offset int64) int {
	return sort.Search(x.Len(), func(i int) bool { return x.At(i).LastOffset >= offset })
}
