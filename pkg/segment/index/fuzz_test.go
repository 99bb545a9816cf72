package index

import (
	"bytes"
	"encoding/binary"
	"testing"
)

// layout reads the whole entries of data by a struct's layout.
func layout[T any](t *testing.T, data []byte) []T {
	entries := make([]T, len(data)/binary.Size(*new(T)))
	if _, err := binary.Decode(data, binary.BigEndian, entries); err != nil {
		t.Fatal(err)
	}
	return entries
}

// checkBoundary holds a search to what is true even of entries in no order.
func checkBoundary(t *testing.T, at, n int, below func(int) bool) {
	if at < 0 || at > n || at > 0 && !below(at-1) || at < n && below(at) {
		t.Fatalf("%d of %d is not a boundary", at, n)
	}
}

// Any bytes read as their layout says, are written back the same, and can be searched.
func FuzzIndexes(f *testing.F) {
	f.Add([]byte{}, int64(0), int64(0))
	f.Add(make([]byte, 70), int64(100), int64(100))
	f.Add(bytes.Repeat([]byte{0, 0, 0, 9, 0xff, 0, 0x10}, 11), int64(1)<<40, int64(9))
	f.Fuzz(func(t *testing.T, data []byte, base, target int64) {
		offsets, offsetsCopy := Offsets{base, data}, Offsets{Base: base}
		for i, e := range layout[struct{ Offset, Position int32 }](t, data) {
			if offsetsCopy.Append(offsets.At(i)); offsets.At(i) != (OffsetEntry{base + int64(e.Offset), int64(e.Position)}) {
				t.Fatalf("offset entry %d is %v, want %v", i, offsets.At(i), e)
			}
		}
		times, timesCopy := Times{base, data}, Times{Base: base}
		for i, e := range layout[struct {
			Timestamp int64
			Offset    int32
		}](t, data) {
			if timesCopy.Append(times.At(i)); times.At(i) != (TimeEntry{e.Timestamp, base + int64(e.Offset)}) {
				t.Fatalf("time entry %d is %v, want %v", i, times.At(i), e)
			}
		}
		aborts, abortsCopy := Aborts{data}, Aborts{}
		for i, e := range layout[Abort](t, data) {
			if abortsCopy.Append(aborts.At(i)); aborts.At(i) != e {
				t.Fatalf("abort %d is %v, want %v", i, aborts.At(i), e)
			}
		}
		for size, written := range map[int][]byte{8: offsetsCopy.Data, 12: timesCopy.Data, 34: abortsCopy.Data} {
			if !bytes.Equal(written, data[:len(data)/size*size]) {
				t.Fatalf("entries of %d bytes are written back as %x", size, written)
			}
		}
		checkBoundary(t, offsets.Floor(target)+1, offsets.Len(), func(i int) bool { return offsets.At(i).Offset <= target })
		checkBoundary(t, times.Floor(target)+1, times.Len(), func(i int) bool { return times.At(i).Timestamp <= target })
		checkBoundary(t, aborts.Before(target), aborts.Len(), func(i int) bool { return aborts.At(i).LastOffset < target })
	})
}
