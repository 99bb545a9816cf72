package segment_test

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/index"
)

const base = 100

// filled is an active segment of ten batches of five records, every other one indexed.
func filled(t *testing.T) *segment.Segment {
	t.Helper()
	s, err := segment.Create(t.TempDir(), base)
	fixture.Must(t, err)
	t.Cleanup(func() { fixture.Must(t, s.Close()) })
	for first := int64(base); first < base+50; first += 5 {
		want := s.SizeBytes()
		position, err := s.Append(batch.New(first, batch.None, fixture.Records(first, 5)...), 600)
		if err != nil || position != want {
			t.Fatalf("position %d, %v; want %d", position, err, want)
		}
	}
	return s
}

func file(s *segment.Segment, suffix string) string { return layout.Path(s.Dir(), base, suffix) }

func TestEmpty(t *testing.T) {
	dir := t.TempDir()
	s, err := segment.Create(dir, base)
	fixture.Must(t, err)
	if s.LastOffset() != base-1 || s.MaxTimestamp() != math.MinInt64 || s.SizeBytes() != 0 || s.IsSealed() || !strings.Contains(s.String(), "00000000000000000100.log") {
		t.Errorf("an empty segment is %v with last offset %d and timestamp %d", s, s.LastOffset(), s.MaxTimestamp())
	}
	if _, found, err := s.OffsetOfMaxTimestamp(); found || err != nil {
		t.Errorf("found a timestamp: %v", err)
	}
	if s.LeaderEpochCheckpointPath() != filepath.Join(dir, "leader-epoch-checkpoint") || s.TxnIndexPath() != file(s, ".txnindex") {
		t.Errorf("paths %s and %s", s.LeaderEpochCheckpointPath(), s.TxnIndexPath())
	}
	if _, err := segment.Create(dir, base); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating it again: %v", err)
	}
	fixture.Must(t, s.Close())
	if _, err := s.Read(base, 1); !errors.Is(err, segment.ErrClosed) {
		t.Errorf("reading after Close: %v", err)
	}
}

func TestIndexEntriesWaitForFlush(t *testing.T) {
	s := filled(t)
	if n := len(fixture.Read(t, file(s, ".index"))); n != 0 {
		t.Errorf("%d bytes of index reached the disk before the log was synced", n)
	}
	fixture.Must(t, s.Seal())
	offsets := index.Offsets{Base: base, Data: fixture.Read(t, file(s, ".index"))}
	var got []int64
	for i := range offsets.Len() {
		got = append(got, offsets.At(i).Offset)
	}
	if want := []int64{104, 114, 124, 134, 144}; !slices.Equal(got, want) {
		t.Errorf("indexed %v, want %v", got, want)
	}
	times := index.Times{Base: base, Data: fixture.Read(t, file(s, ".timeindex"))}
	if last := times.At(times.Len() - 1); last != (index.TimeEntry{Timestamp: fixture.Epoch + 149, Offset: 149}) {
		t.Errorf("the time index ends with %v", last)
	}
	if _, err := s.Append(batch.New(150, batch.None, batch.Record{}), 0); !errors.Is(err, segment.ErrSealed) {
		t.Errorf("appending when sealed: %v", err)
	}
}

func TestRefusedAppendChangesNothing(t *testing.T) {
	s := filled(t)
	before := fixture.Read(t, file(s, ".log"))
	for _, offset := range []int64{149, 0, base + 1<<31} {
		if _, err := s.Append(batch.New(offset, batch.None, batch.Record{}), 0); err == nil || errors.Is(err, segment.ErrFull) != (offset > 1<<31) {
			t.Errorf("offset %d: %v", offset, err)
		}
	}
	if s.LastOffset() != 149 || !bytes.Equal(before, fixture.Read(t, file(s, ".log"))) {
		t.Error("the segment changed")
	}
}

func TestReads(t *testing.T) {
	s := filled(t)
	size := s.SizeBytes() / 10
	for _, c := range []struct{ offset, limit, maxBytes, first, last int64 }{
		{0, 999, 1 << 20, 100, 149}, {107, 999, 0, 105, 109}, {107, 999, 2*size + 1, 105, 114},
		{107, 111, 1 << 20, 105, 114}, {107, 110, 1 << 20, 105, 109}, {107, 105, 1 << 20, -1, -1}, {150, 999, 1 << 20, -1, -1},
	} {
		raw, err := s.ReadRaw(c.offset, c.limit, c.maxBytes)
		var want []byte
		for first := c.first; first < c.last; first += 5 {
			want = append(want, fixture.Batch(t, first, 5)...)
		}
		if err != nil || raw.FirstOffset != c.first || raw.LastOffset != c.last || !bytes.Equal(raw.Data, want) {
			t.Errorf("ReadRaw %v: offsets %d to %d, %v", c, raw.FirstOffset, raw.LastOffset, err)
		}
		if c.limit < 999 {
			continue
		}
		batches, err := s.Read(c.offset, c.maxBytes)
		if err != nil || !bytes.Equal(fixture.Encode(t, batches...), want) {
			t.Errorf("Read %v: %d batches, %v", c, len(batches), err)
		}
	}
}

func TestTimestampsOutOfOrder(t *testing.T) {
	s, err := segment.Create(t.TempDir(), 0)
	fixture.Must(t, err)
	for i, pair := range [][2]int64{{50, 10}, {30, 90}, {90, 20}, {-1, 40}} {
		_, err := s.Append(batch.New(int64(2*i), batch.Gzip, batch.Record{Timestamp: pair[0]}, batch.Record{Timestamp: pair[1]}), 0)
		fixture.Must(t, err)
	}
	for target, want := range map[int64]segment.Match{0: {0, 50}, 50: {0, 50}, 51: {3, 90}, 90: {3, 90}, 91: {}} {
		if got, found, err := s.OffsetForTimestamp(target); got != want || found != (target <= 90) || err != nil {
			t.Errorf("at %d: %v, %v, %v; want %v", target, got, found, err, want)
		}
	}
	if got, _, err := s.OffsetOfMaxTimestamp(); got != (segment.Match{Offset: 3, Timestamp: 90}) || err != nil {
		t.Errorf("largest: %v, %v", got, err)
	}
	fixture.Must(t, s.Close())
}

func TestOpenIsTrueWhateverTheIndexes(t *testing.T) {
	for name, harm := range map[string]func(path string) error{
		"sound":   func(string) error { return nil },
		"missing": os.Remove,
		"empty":   func(path string) error { return os.Truncate(path, 0) },
		"cut":     func(path string) error { return os.Truncate(path, 25) },
		"short":   func(path string) error { return os.Truncate(path, 24) },
		"padded":  func(path string) error { return os.Truncate(path, 2400) },
		"garbage": func(path string) error { return os.WriteFile(path, bytes.Repeat([]byte{0, 0, 1, 7}, 12), 0o644) },
	} {
		for _, suffix := range []string{".index", ".timeindex"} {
			s := filled(t)
			fixture.Must(t, errors.Join(s.Close(), harm(file(s, suffix))))
			sealed, err1 := segment.Open(s.Dir(), base)
			active, err2 := segment.OpenActive(s.Dir(), base, name != "cut")
			fixture.Must(t, errors.Join(err1, err2))
			for _, s := range []*segment.Segment{sealed, active} {
				m, _, err := s.OffsetForTimestamp(fixture.Epoch + 127)
				if s.LastOffset() != 149 || s.MaxTimestamp() != fixture.Epoch+149 || m.Offset != 127 || err != nil || s.IsSealed() != (s == sealed) {
					t.Errorf("%s %s: %v has timestamp %d and finds %v, %v", name, suffix, s, s.MaxTimestamp(), m, err)
				}
				fixture.Must(t, s.Close())
			}
		}
	}
}

func TestOpenActiveCutsOnlyATail(t *testing.T) {
	s := filled(t)
	fixture.Must(t, s.Close())
	path := file(s, ".log")
	whole := fixture.Read(t, path)
	torn := append(bytes.Clone(whole), fixture.Batch(t, 150, 5)[:100]...)
	fixture.Write(t, path, torn)

	unchecked, err := segment.OpenActive(s.Dir(), base, false)
	fixture.Must(t, err)
	var damage *segment.CorruptionError
	if _, err := unchecked.Append(batch.New(150, batch.None, batch.Record{}), 0); !errors.As(err, &damage) || unchecked.LastOffset() != 149 {
		t.Errorf("appending after a torn tail: %v", err)
	}
	if fixture.Must(t, unchecked.Close()); !bytes.Equal(fixture.Read(t, path), torn) {
		t.Fatal("the log was changed without validate")
	}

	checked, err := segment.OpenActive(s.Dir(), base, true)
	fixture.Must(t, err)
	cut := checked.Cut()
	if cut == nil || cut.Position != int64(len(whole)) || !bytes.Equal(fixture.Read(t, cut.KeptIn), torn[len(whole):]) || !bytes.Equal(fixture.Read(t, path), whole) {
		t.Errorf("cut %+v", cut)
	}
	fixture.Must(t, checked.Close())

	followed := append(torn, fixture.Batch(t, 155, 5)...)
	fixture.Write(t, path, followed)
	if _, err := segment.OpenActive(s.Dir(), base, true); !errors.As(err, &damage) || damage.Position != int64(len(whole)) || !bytes.Equal(fixture.Read(t, path), followed) {
		t.Errorf("damage before an intact batch: %v", err)
	}
}

func TestTransactionIndexAcrossRollAndTruncation(t *testing.T) {
	first, err := segment.Create(t.TempDir(), 0)
	fixture.Must(t, err)
	_, err = first.AppendRaw(fixture.Encode(t, fixture.Transactional(7, 0, 3), fixture.Transactional(8, 3, 2)), 0)
	fixture.Must(t, err)
	s, err := first.Roll(5)
	fixture.Must(t, errors.Join(err, first.Close()))
	_, err = s.Append(fixture.Marker(8, 5, batch.Abort), 0)
	fixture.Must(t, errors.Join(err, s.Close()))
	s, err = segment.OpenActive(first.Dir(), 5, true)
	fixture.Must(t, err)
	_, err = s.Append(fixture.Marker(7, 6, batch.Abort), 0)
	fixture.Must(t, errors.Join(err, s.Seal()))

	var want index.Aborts
	want.Append(index.Abort{ProducerID: 8, FirstOffset: 3, LastOffset: 5, LastStableOffset: 0})
	want.Append(index.Abort{ProducerID: 7, FirstOffset: 0, LastOffset: 6, LastStableOffset: 7})
	if got := fixture.Read(t, s.TxnIndexPath()); !bytes.Equal(got, want.Data) {
		t.Errorf("the index is %x, want %x", got, want.Data)
	}
	fixture.Must(t, s.TruncateToRelative(1))
	if got := fixture.Read(t, s.TxnIndexPath()); !bytes.Equal(got, want.Data[:index.AbortEntrySize]) || s.IsSealed() || s.LastOffset() != 5 {
		t.Errorf("after truncation %v has the index %x", s, got)
	}
	fixture.Must(t, s.Close())
}

func TestTruncateEqualsNeverHavingAppended(t *testing.T) {
	for rel, batches := range map[int64]int64{0: 0, 4: 0, 5: 1, 23: 4, 49: 9, 50: 10, 1 << 40: 10} {
		s := filled(t)
		fixture.Must(t, errors.Join(s.Seal(), s.TruncateToRelative(rel)))
		if s.LastOffset() != base+5*batches-1 || s.IsSealed() {
			t.Errorf("at %d: %v", rel, s)
		}
		want, err := segment.Create(t.TempDir(), base)
		fixture.Must(t, err)
		for i := range batches {
			_, err := want.AppendRaw(fixture.Batch(t, base+5*i, 5), 600)
			fixture.Must(t, err)
		}
		fixture.Must(t, errors.Join(s.Close(), want.Close()))
		fixture.SameTree(t, fixture.Tree(t, s.Dir()), fixture.Tree(t, want.Dir()))
	}
}

func TestReadsWhatBrokersWrote(t *testing.T) {
	for _, path := range append(fixture.Glob(t, fixture.Root(), "clean/*/*.log"), fixture.Glob(t, fixture.Root(), "legacy/*/*.log")...) {
		offset, _, _ := layout.Parse(filepath.Base(path))
		s, err := segment.Open(filepath.Dir(path), offset)
		fixture.Must(t, err)
		last := offset - 1
		for _, b := range fixture.Split(t, fixture.Read(t, path)) {
			last = b.LastOffset
			decoded, err1 := s.Read(last, 0)
			raw, err2 := s.ReadRaw(b.BaseOffset, b.BaseOffset+1, 1<<20)
			if err := errors.Join(err1, err2); err != nil || len(decoded) != 1 || !reflect.DeepEqual(decoded[0].Header, b.Header) || !bytes.Equal(raw.Data, b.Data) || raw.FirstOffset != b.BaseOffset {
				t.Fatalf("%s: the batch at %d: %v", path, b.Position, err)
			}
		}
		if s.LastOffset() != last {
			t.Errorf("%v, want last offset %d", s, last)
		}
		fixture.Must(t, s.Close())
	}
}
