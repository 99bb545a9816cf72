package partition_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

func open(t testing.TB, dir string, config partition.Config) *partition.Partition {
	t.Helper()
	p, err := partition.Open(dir, config)
	fixture.Must(t, err)
	t.Cleanup(func() {
		if err := p.Shutdown(context.Background()); !errors.Is(err, partition.ErrClosed) {
			fixture.Must(t, err)
		}
	})
	return p
}

func add(t testing.TB, p *partition.Partition, batches, n int) {
	t.Helper()
	for range batches {
		_, err := p.AppendBatch(t.Context(), fixture.Records(p.HighWaterMark(), n))
		fixture.Must(t, err)
	}
}

func TestNotYetGapAndDeletedAreToldApart(t *testing.T) {
	ctx := t.Context()
	p := open(t, t.TempDir(), partition.Config{})
	if offsets, err := p.AppendBatch(ctx, nil); offsets != nil || err != nil || p.HighWaterMark() != 0 {
		t.Errorf("an empty batch gave %v, %v", offsets, err)
	}
	_, _, err := p.AppendRaw(ctx, append(fixture.Batch(t, 0, 2), fixture.Batch(t, 1<<40, 2)...), true)
	fixture.Must(t, err)
	for offset, want := range map[int64]error{-1: partition.ErrDeleted, 1: nil, 2: partition.ErrGap, 1 << 40: nil, 1<<40 + 2: nil} {
		r, found, err := p.ReadRecordAt(ctx, offset)
		if !errors.Is(err, want) || found != (offset == 1 || offset == 1<<40) || found && !reflect.DeepEqual(r, fixture.Records(offset, 1)[0]) {
			t.Errorf("offset %d: %v, %v, %v", offset, r, found, err)
		}
	}
}

func TestShutdownDrainsAndCloses(t *testing.T) {
	dir := t.TempDir()
	p := open(t, dir, partition.Config{})
	var callers sync.WaitGroup
	acknowledged := make([]int64, 16)
	for i := range acknowledged {
		callers.Go(func() {
			for {
				if _, err := p.Append(t.Context(), partition.Record{}); err != nil {
					if !errors.Is(err, partition.ErrClosed) {
						t.Error(err)
					}
					return
				}
				acknowledged[i]++
			}
		})
	}
	for mark := range p.WatchHighWaterMark(t.Context()) {
		if mark >= 500 {
			break
		}
	}
	fixture.Must(t, p.Shutdown(t.Context()))
	callers.Wait()
	var total int64
	for _, n := range acknowledged {
		total += n
	}
	if end := open(t, dir, partition.Config{}).HighWaterMark(); end != total {
		t.Errorf("%d records were acknowledged, and the log ends at %d", total, end)
	}
	_, _, readErr := p.ReadRecordAt(t.Context(), 0)
	for _, err := range []error{readErr, p.Sync(t.Context()), p.Shutdown(t.Context())} {
		if !errors.Is(err, partition.ErrClosed) {
			t.Errorf("after Shutdown: %v", err)
		}
	}
}

func TestCancelledCallIsNotQueued(t *testing.T) {
	p := open(t, t.TempDir(), partition.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := p.Append(ctx, partition.Record{}); !errors.Is(err, context.Canceled) || p.Sync(t.Context()) != nil || p.HighWaterMark() != 0 {
		t.Errorf("%v, and the log ends at %d", err, p.HighWaterMark())
	}
}

func TestSlowWatcherSeesTheLatest(t *testing.T) {
	p := open(t, t.TempDir(), partition.Config{})
	slow := p.WatchHighWaterMark(t.Context())
	add(t, p, 100, 1)
	fixture.Must(t, p.Shutdown(t.Context()))
	var seen []int64
	for mark := range slow {
		seen = append(seen, mark)
	}
	if len(seen) > 3 || seen[len(seen)-1] != 100 {
		t.Errorf("it saw %v", seen)
	}
}

func TestConcurrentCallersAcrossRollsAndRetention(t *testing.T) {
	ctx := t.Context()
	p := open(t, t.TempDir(), partition.Config{SegmentBytes: 16 << 10, RetentionBytes: 64 << 10, Codec: batch.Snappy})
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 100 {
				value := fmt.Appendf(nil, "%d-%d", caller, i)
				offsets, err := p.AppendBatch(ctx, []partition.Record{{Value: value}, {Value: value}}[:caller%2*2])
				if len(offsets) == 0 && err == nil {
					offsets = []int64{0}
					offsets[0], err = p.Append(ctx, partition.Record{Value: value})
				}
				for _, offset := range offsets {
					r, _, readErr := p.ReadRecordAt(ctx, offset)
					if err != nil || string(r.Value) != string(value) && !errors.Is(readErr, partition.ErrDeleted) {
						t.Errorf("offset %d holds %q, want %q: %v, %v", offset, r.Value, value, err, readErr)
					}
				}
			}
		})
	}
	if callers.Wait(); p.HighWaterMark() != 4*100+4*200 {
		t.Errorf("the log ends at %d", p.HighWaterMark())
	}
}

func TestRollingAndRetention(t *testing.T) {
	size := int64(len(fixture.Batch(t, 0, 10)))
	for name, c := range map[string]struct {
		config       partition.Config
		start, count int64
	}{
		"size":          {partition.Config{SegmentBytes: 2*size + size/2}, 0, 5},
		"a batch each":  {partition.Config{SegmentBytes: 1}, 0, 10},
		"age":           {partition.Config{SegmentAge: 25 * time.Millisecond}, 0, 4},
		"retained size": {partition.Config{SegmentBytes: 1, RetentionBytes: 3 * size}, 60, 4},
		"retained age":  {partition.Config{SegmentBytes: 1, RetentionAge: time.Hour}, 90, 1},
	} {
		dir := t.TempDir()
		p := open(t, dir, c.config)
		add(t, p, 10, 10)
		fixture.Must(t, p.Shutdown(t.Context()))
		if logs, indexes := fixture.Glob(t, dir, "*.log"), fixture.Glob(t, dir, "*.index"); p.StartOffset() != c.start || int64(len(logs)) != c.count || len(indexes) != len(logs) {
			t.Errorf("%s: the log starts at %d, in %d segments with %d indexes", name, p.StartOffset(), len(logs), len(indexes))
		}
	}
}

func TestEpochCheckpoint(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "leader-epoch-checkpoint")
	for _, epoch := range []*int32{nil, new(int32(5)), nil} {
		p := open(t, dir, partition.Config{LeaderEpoch: epoch})
		add(t, p, 1, 3)
		fixture.Must(t, p.Shutdown(t.Context()))
	}
	const want = "0\n2\n0 0\n5 3\n"
	if got := string(fixture.Read(t, path)); got != want {
		t.Errorf("the checkpoint is %q", got)
	}
	fixture.Must(t, os.Remove(path))
	if _, err := partition.Open(dir, partition.Config{LeaderEpoch: new(int32(4))}); err == nil {
		t.Error("an epoch below the log's latest was taken")
	}
	if open(t, dir, partition.Config{}); string(fixture.Read(t, path)) != want {
		t.Errorf("the checkpoint came back as %q", fixture.Read(t, path))
	}
}

func TestLockAndMarker(t *testing.T) {
	logDir := fixture.Copy(t, "clean")
	before, marker := fixture.Tree(t, logDir), filepath.Join(logDir, ".kafka_cleanshutdown")
	p := open(t, filepath.Join(logDir, "orders-1"), partition.Config{})
	if _, err := partition.Open(filepath.Join(logDir, "orders-1"), partition.Config{}); !errors.Is(err, partition.ErrLocked) {
		t.Errorf("opened twice: %v", err)
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("the marker is there while the log is open")
	}
	fixture.Must(t, p.Shutdown(t.Context()))
	fixture.SameTree(t, fixture.Tree(t, logDir), before)

	logs := fixture.Glob(t, logDir, "orders-1/*.log")
	fixture.Write(t, logs[len(logs)-1], append(fixture.Read(t, logs[len(logs)-1]), 0, 0, 0))
	p = open(t, filepath.Join(logDir, "orders-1"), partition.Config{})
	fixture.Must(t, p.Shutdown(t.Context()))
	if _, err := os.Stat(marker); err == nil || p.Cut() == nil || p.Cut().Length != 3 {
		t.Errorf("after the cut %+v the marker gives %v", p.Cut(), err)
	}
}

func TestOpenRefusesDamageThatBatchesFollow(t *testing.T) {
	dir := fixture.Copy(t, "killed/orders-0")
	logs := fixture.Glob(t, dir, "*.log")
	data := fixture.Read(t, logs[len(logs)-1])
	data[70] ^= 0xff
	fixture.Write(t, logs[len(logs)-1], data)
	before := fixture.Tree(t, dir)
	var damage *segment.CorruptionError
	if _, err := partition.Open(dir, partition.Config{}); !errors.As(err, &damage) || damage.Position != 0 {
		t.Errorf("Open: %v", err)
	}
	fixture.SameTree(t, fixture.Tree(t, dir), before)

	view, err := partition.OpenView(dir)
	fixture.Must(t, err)
	var faults, after int
	for _, err := range view.Records(t.Context(), 0, math.MaxInt64) {
		if errors.As(err, &damage) {
			faults++
		} else if faults > 0 {
			after++
		}
	}
	if faults != 1 || after == 0 {
		t.Errorf("the view met %d faults and %d records after", faults, after)
	}
}
