package partition_test

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/partition"
	"logtool/pkg/segment"
)

// offsets reads until the first error.
func offsets(records iter.Seq2[partition.Record, error]) (got []int64, _ error) {
	for r, err := range records {
		if err != nil {
			return got, err
		}
		got = append(got, r.Offset)
	}
	return got, nil
}

func isDamage(err error) bool {
	_, is := errors.AsType[*segment.CorruptionError](err)
	return is
}

// miscounted is a batch of three records whose header, checksum and all, says two.
func miscounted(t *testing.T, first int64) []byte {
	data := fixture.Batch(t, first, 3)
	binary.BigEndian.PutUint32(data[57:], 2)
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func TestLossAtTheEndOfASealedSegmentIsAnError(t *testing.T) {
	size := len(fixture.Batch(t, 10, 10))
	for name, harm := range map[string]func([]byte) []byte{
		"flipped": func(data []byte) []byte { data[len(data)-9] ^= 1; return data },
		"torn":    func(data []byte) []byte { return data[:len(data)-9] },
		"zeroed":  func(data []byte) []byte { clear(data[len(data)-size:]); return data },
		"cut":     func(data []byte) []byte { return data[:len(data)-size] },
	} {
		dir := t.TempDir()
		p := open(t, dir, partition.Config{SegmentBytes: int64(2*size + 99)})
		add(t, p, 5, 10)
		path := layout.Path(dir, 0, layout.Log)
		fixture.Write(t, path, harm(fixture.Read(t, path)))
		got, err := offsets(p.Records(t.Context(), 0, math.MaxInt64))
		_, _, atErr := p.ReadRecordAt(t.Context(), 15)
		_, rawErr := p.ReadRaw(t.Context(), 10, math.MaxInt64, 1<<20)
		if len(got) != 10 || !isDamage(err) || !isDamage(atErr) || !isDamage(rawErr) {
			t.Errorf("%s: %d records and %v; one record: %v; raw: %v", name, len(got), err, atErr, rawErr)
		}
		if got, err := offsets(p.Records(t.Context(), 20, math.MaxInt64)); len(got) != 30 || err != nil {
			t.Errorf("%s: past it, %d records and %v", name, len(got), err)
		}
		s, err := segment.Open(dir, 0)
		fixture.Must(t, err)
		if _, err := s.Read(10, 1); isDamage(err) == (name == "cut") || s.Close() != nil { // one segment cannot tell that
			t.Errorf("%s: the segment alone: %v", name, err)
		}
		// A follower mends it by fetching again.
		if fixture.Must(t, p.TruncateTo(t.Context(), 15)); p.HighWaterMark() != 10 {
			t.Errorf("%s: truncated, the log ends at %d", name, p.HighWaterMark())
		}
		add(t, p, 2, 10)
		fixture.Must(t, p.Shutdown(t.Context()))
		drawsNoAlarm(t, dir)
	}
}

func TestDeletionUnderAViewIsAnError(t *testing.T) {
	for _, inLogDir := range []bool{false, true} {
		dir := filepath.Join(t.TempDir(), "orders-0")
		if inLogDir {
			fixture.Write(t, filepath.Join(filepath.Dir(dir), checkpoint.RecoveryPoint), []byte("0\n0\n"))
		}
		p := open(t, dir, partition.Config{SegmentBytes: 1})
		add(t, p, 6, 10)
		v := view(t, dir)
		var got []int64
		var last error
		for r, err := range v.Records(t.Context(), 0, math.MaxInt64) {
			if last = err; err == nil {
				got = append(got, r.Offset)
				fixture.Must(t, p.DeleteBefore(t.Context(), 35))
			}
		}
		if len(got) != 10 || !errors.Is(last, partition.ErrDeleted) {
			t.Errorf("it read %v, and then %v", got, last)
		}
		if _, err := offsets(cloned(v.Records(t.Context(), 10, math.MaxInt64))); !errors.Is(err, partition.ErrDeleted) {
			t.Errorf("going on from there: %v", err)
		}
		start, err := v.Start(t.Context())
		if got, readErr := offsets(cloned(v.Records(t.Context(), 0, math.MaxInt64))); start.Offset != 35 || err != nil || len(got) != 25 || readErr != nil {
			t.Errorf("the log starts at %d, %v, and holds %v, %v", start.Offset, err, got, readErr)
		}
	}
}

func TestRecordsThatDisagreeWithTheirHeaderAreRefused(t *testing.T) {
	p := open(t, t.TempDir(), partition.Config{})
	data := append(fixture.Batch(t, 0, 3), miscounted(t, 3)...)
	for _, keepOffsets := range []bool{false, true} {
		if _, _, err := p.AppendRaw(t.Context(), data, keepOffsets); err == nil || !strings.Contains(err.Error(), "follow the last of 2 records") || p.HighWaterMark() != 0 {
			t.Errorf("%v, and the log ends at %d", err, p.HighWaterMark())
		}
	}
	if _, _, err := p.AppendUnchecked(t.Context(), data[:100], false); err == nil {
		t.Error("half a batch was taken")
	}
	s, err := segment.Create(t.TempDir(), 0)
	fixture.Must(t, err)
	if _, err := s.AppendRaw(data, 0); err == nil || s.SizeBytes() != 0 || s.Close() != nil {
		t.Errorf("the segment: %v", err)
	}
}

func TestATailThatDoesNotDecodeIsCut(t *testing.T) {
	good, bad := fixture.Batch(t, 0, 3), slices.Concat(miscounted(t, 3), miscounted(t, 6))
	for _, interval := range []int64{1, 4096} {
		for _, followed := range []bool{false, true} {
			dir, data := t.TempDir(), slices.Concat(good, bad)
			if followed {
				data = append(data, fixture.Batch(t, 9, 3)...)
			}
			p := open(t, dir, partition.Config{IndexIntervalBytes: interval})
			_, _, err := p.AppendUnchecked(t.Context(), data, true)
			fixture.Must(t, errors.Join(err, p.Shutdown(t.Context())))
			s, err := segment.OpenActive(dir, 0, true)
			if followed && interval > 1 { // the tail is what follows the last index entry
				if !isDamage(err) {
					t.Errorf("with a batch after it: %v", err)
				}
				continue
			}
			if fixture.Must(t, errors.Join(err, s.Close())); followed {
				continue
			}
			if s.LastOffset() != 2 || s.Cut() == nil || string(fixture.Read(t, s.Cut().KeptIn)) != string(bad) {
				t.Errorf("interval %d: %v, cut %+v", interval, s, s.Cut())
			}
			drawsNoAlarm(t, dir)
		}
	}
}

func TestShutdownKeepsItsResultForTheNextCall(t *testing.T) {
	for _, failure := range []error{nil, syscall.EIO} {
		disk, dir := simulate(t)
		var armed atomic.Bool
		release := make(chan struct{})
		disk.Hook = func(op memfs.Op) error {
			if op.Kind != memfs.Sync || !armed.Load() {
				return nil
			}
			<-release
			return failure
		}
		p := open(t, dir, partition.Config{})
		add(t, p, 1, 1)
		armed.Store(true)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		first := p.Shutdown(cancelled)
		close(release)
		second, third := p.Shutdown(t.Context()), p.Shutdown(cancelled)
		if !errors.Is(first, context.Canceled) || !errors.Is(second, failure) || !errors.Is(third, partition.ErrClosed) || (p.DurableWaterMark() == 1) != (failure == nil) {
			t.Errorf("with %v: %v, then %v, then %v; durable up to %d", failure, first, second, third, p.DurableWaterMark())
		}
	}
}

func TestPartitionsShareTheirLogDirectory(t *testing.T) {
	logDir := fixture.Copy(t, "clean")
	before := fixture.Tree(t, logDir)
	held := func() bool {
		_, err := os.Stat(filepath.Join(logDir, layout.Marker))
		lock, lockErr := vfs.Host.Lock(logDir)
		if lockErr == nil {
			fixture.Must(t, lock.Close())
		}
		if (err != nil) != (lockErr != nil) {
			t.Errorf("the marker gives %v, and the lock %v", err, lockErr)
		}
		return lockErr != nil
	}
	for _, order := range [][]int{{0, 1}, {1, 0}} {
		both := []*partition.Partition{open(t, filepath.Join(logDir, "orders-0"), partition.Config{}), open(t, filepath.Join(logDir, "orders-1"), partition.Config{})}
		for i, which := range order {
			if fixture.Must(t, both[which].Shutdown(t.Context())); held() != (i == 0) {
				t.Errorf("closing %v, step %d: held is %v", order, i, held())
			}
		}
		fixture.SameTree(t, fixture.Tree(t, logDir), before)
	}

	a, b := open(t, filepath.Join(logDir, "orders-0"), partition.Config{}), open(t, filepath.Join(logDir, "orders-1"), partition.Config{})
	raw, err := b.ReadRaw(t.Context(), 0, math.MaxInt64, 0)
	fixture.Must(t, errors.Join(err, b.TruncateTo(t.Context(), raw.LastOffset+1), a.DeleteBefore(t.Context(), a.HighWaterMark()-1), b.Shutdown(t.Context()), a.Shutdown(t.Context())))
	if _, err := os.Stat(filepath.Join(logDir, layout.Marker)); err == nil {
		t.Error("the marker is back after a truncation")
	}
	drawsNoAlarm(t, logDir)
}

func TestAFollowerStartsAtItsFirstBatch(t *testing.T) {
	dir := t.TempDir()
	p := open(t, dir, partition.Config{})
	_, _, err := p.AppendRaw(t.Context(), fixture.Batch(t, 1000, 3), true)
	fixture.Must(t, errors.Join(err, p.Shutdown(t.Context())))
	drawsNoAlarm(t, dir)
	if start, err := view(t, dir).Start(t.Context()); p.StartOffset() != 1000 || start.Offset != 1000 || err != nil || open(t, dir, partition.Config{}).StartOffset() != 1000 {
		t.Errorf("it starts at %d, and for a view at %d, %v", p.StartOffset(), start.Offset, err)
	}
}

func TestRelativePathsOutliveAChdir(t *testing.T) {
	home := t.TempDir()
	t.Chdir(home)
	fixture.Must(t, os.Mkdir("alone", 0o755))
	p := open(t, "orders-0", partition.Config{SegmentBytes: 1})
	add(t, p, 1, 2)
	v := view(t, "orders-0")
	s, err := segment.Create("alone", 0)
	fixture.Must(t, err)
	t.Chdir(t.TempDir())

	add(t, p, 2, 2)
	written, err1 := offsets(p.Records(t.Context(), 0, math.MaxInt64))
	viewed, err2 := offsets(cloned(v.Records(t.Context(), 0, math.MaxInt64)))
	end, err3 := v.End(t.Context())
	_, err4 := s.AppendRaw(fixture.Batch(t, 0, 1), 0)
	if fixture.Must(t, errors.Join(err1, err2, err3, err4, s.Close(), p.Shutdown(t.Context()))); len(written) != 6 || len(viewed) != 6 || end.Offset != 6 || s.Dir() != "alone" {
		t.Errorf("it holds %v, and for a view %v up to %d", written, viewed, end.Offset)
	}
	drawsNoAlarm(t, filepath.Join(home, "orders-0"))
}

func TestZeroValuesDoNotPanic(t *testing.T) {
	for _, v := range []*partition.View{nil, {Path: t.TempDir()}} {
		s, err := v.Summary(t.Context(), true)
		if _, counted := s.Counted(); err == nil || counted {
			t.Errorf("a view that was not opened: %v", err)
		}
	}
	for _, deep := range []bool{false, true} {
		s, err := view(t, fixture.Copy(t, "clean/orders-0")).Summary(t.Context(), deep)
		if contents, counted := s.Counted(); err != nil || counted != deep || (contents.Records > 0) != deep {
			t.Errorf("deep %v: %d records, %v", deep, contents.Records, err)
		}
	}
}

func TestTruncatingBesideDamageKeepsWhatIsSound(t *testing.T) {
	for _, c := range []struct {
		damaged        []int // batches
		to, start, end int64
	}{
		{[]int{2}, 30, 5, 20},    // the damage is not passed off as a gap
		{[]int{0, 3}, 35, 5, 30}, // what lies between stays
		{[]int{0, 1}, 15, 5, 5},
	} {
		dir := t.TempDir()
		p := open(t, dir, partition.Config{})
		add(t, p, 5, 10)
		fixture.Must(t, p.DeleteBefore(t.Context(), 5))
		path := layout.Path(dir, 0, layout.Log)
		data := fixture.Read(t, path)
		batches := fixture.Split(t, data)
		for _, i := range c.damaged {
			batches[i].Data[100] ^= 1
		}
		fixture.Write(t, path, data)
		if err := p.TruncateTo(t.Context(), c.to); err != nil || p.StartOffset() != c.start || p.HighWaterMark() != c.end {
			t.Errorf("%+v: %v, and the log is %d to %d", c, err, p.StartOffset(), p.HighWaterMark())
		}
	}
}
