package partition_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

// counter counts a disk's operations: all of them, and the reads and syncs of logs.
type counter struct{ all, reads, syncs atomic.Int64 }

func (c *counter) hook(op memfs.Op) error {
	if c.all.Add(1); filepath.Ext(op.Path) == layout.Log && op.Kind == memfs.Read {
		c.reads.Add(1)
	} else if filepath.Ext(op.Path) == layout.Log && op.Kind == memfs.Sync {
		c.syncs.Add(1)
	}
	return nil
}

// onFakeTime runs a test on a simulated disk and a simulated clock.
func onFakeTime(t *testing.T, config partition.Config, test func(t *testing.T, p *partition.Partition, dir string, ops *counter)) {
	synctest.Test(t, func(t *testing.T) {
		disk, dir := simulate(t)
		ops := new(counter)
		disk.Hook = ops.hook
		p := open(t, dir, config)
		test(t, p, dir, ops)
		synctest.Wait()
		before := ops.all.Load()
		if pass(1000 * time.Hour); ops.all.Load() != before {
			t.Errorf("idle, it made %d operations", ops.all.Load()-before)
		}
		fixture.Must(t, p.Shutdown(t.Context()))
		drawsNoAlarm(t, dir)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func put(t *testing.T, p *partition.Partition, key string, value []byte) {
	t.Helper()
	_, err := p.Append(t.Context(), partition.Record{Key: []byte(key), Value: value})
	fixture.Must(t, err)
}

func holds(t *testing.T, p *partition.Partition, want ...int64) {
	t.Helper()
	if got, err := offsets(p.Records(t.Context(), p.StartOffset(), math.MaxInt64)); !slices.Equal(got, want) || err != nil {
		t.Errorf("the log holds %v, %v; want %v", got, err, want)
	}
}

func TestAnIdleLogExpires(t *testing.T) {
	onFakeTime(t, partition.Config{RetentionAge: time.Hour}, func(t *testing.T, p *partition.Partition, _ string, _ *counter) {
		for round := range int64(2) {
			put(t, p, "k", nil)
			pass(59 * time.Minute)
			holds(t, p, round)
			if pass(3 * time.Minute); p.StartOffset() != round+1 || p.HighWaterMark() != round+1 {
				t.Errorf("the log is %d to %d", p.StartOffset(), p.HighWaterMark())
			}
		}
	})
}

func TestSyncPolicies(t *testing.T) {
	value := make([]byte, 400)
	for name, c := range map[string]struct {
		config partition.Config
		want   []int64 // after each of some appends, 40 ms apart, and long after
	}{
		"none":     {partition.Config{}, []int64{0, 0, 0, 0, 0}},
		"every":    {partition.Config{SyncEveryAppend: true}, []int64{1, 2, 3, 4, 4}},
		"size":     {partition.Config{SyncBytes: 1000}, []int64{0, 0, 3, 3, 3}},
		"interval": {partition.Config{SyncInterval: 100 * time.Millisecond}, []int64{0, 0, 0, 3, 4}},
	} {
		onFakeTime(t, c.config, func(t *testing.T, p *partition.Partition, _ string, _ *counter) {
			var got []int64
			for range 4 {
				put(t, p, "k", value)
				got = append(got, p.DurableWaterMark())
				pass(40 * time.Millisecond)
			}
			if pass(time.Hour); !slices.Equal(append(got, p.DurableWaterMark()), c.want) {
				t.Errorf("%s: durable up to %v and %d, want %v", name, got, p.DurableWaterMark(), c.want)
			}
		})
	}
}

func TestCallersShareASync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, dir := simulate(t)
		var ops counter
		disk.Hook = func(op memfs.Op) error {
			if op.Kind == memfs.Sync {
				time.Sleep(time.Millisecond)
			}
			return ops.hook(op)
		}
		p := open(t, dir, partition.Config{SyncEveryAppend: true})
		put(t, p, "first", nil)
		ops.syncs.Store(0)
		var callers sync.WaitGroup
		for range 64 {
			callers.Go(func() {
				if offset, err := p.Append(t.Context(), partition.Record{}); err != nil || offset >= p.DurableWaterMark() {
					t.Errorf("offset %d, %v, with the log durable up to %d", offset, err, p.DurableWaterMark())
				}
			})
		}
		if callers.Wait(); ops.syncs.Load() > 2 {
			t.Errorf("they took %d syncs", ops.syncs.Load())
		}
	})
}

func TestAFailedSyncFailsItsAppend(t *testing.T) {
	disk, dir := simulate(t)
	p := open(t, dir, partition.Config{SyncEveryAppend: true})
	put(t, p, "k", nil)
	disk.Hook = func(op memfs.Op) error { return map[memfs.Kind]error{memfs.Sync: syscall.EIO}[op.Kind] }
	_, err := p.Append(t.Context(), partition.Record{})
	if !errors.Is(err, syscall.EIO) || p.DurableWaterMark() != 1 || !errors.Is(p.Shutdown(t.Context()), syscall.EIO) {
		t.Errorf("%v, and durable up to %d", err, p.DurableWaterMark())
	}
}

func TestReadingInTurnReadsOnce(t *testing.T) {
	onFakeTime(t, partition.Config{Codec: batch.Zstd}, func(t *testing.T, p *partition.Partition, _ string, ops *counter) {
		pass(time.Until(time.UnixMilli(fixture.Epoch)))
		add(t, p, 1, 500)
		add(t, p, 100, 1)
		ops.reads.Store(0)
		for offset := range int64(600) {
			r, _, err := p.ReadRecordAt(t.Context(), offset)
			if fixture.Must(t, err); string(r.Key) != fmt.Sprint("key-", offset) {
				t.Fatalf("offset %d has key %q", offset, r.Key)
			}
			clear(r.Key)
		}
		if r, _, _ := p.ReadRecordAt(t.Context(), 599); ops.reads.Load() > 10 || string(r.Key) != "key-599" {
			t.Errorf("it took %d reads, and the last key is now %q", ops.reads.Load(), r.Key)
		}
	})
}

func TestFollowersWaitAndAreToldWhyTheyEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, dir := simulate(t)
		p := open(t, dir, partition.Config{})
		var all, committed []int64
		var allErr, committedErr error
		go func() { all, allErr = offsets(p.Follow(t.Context(), 0)) }()
		go func() { committed, committedErr = offsets(p.FollowCommitted(t.Context(), 0)) }()
		for _, b := range []batch.Batch{
			fixture.Transactional(1, 0, 2), fixture.Transactional(2, 2, 1), batch.New(3, batch.None, fixture.Records(3, 1)...),
			fixture.Marker(2, 4, batch.Abort), fixture.Marker(1, 5, batch.Commit), fixture.Transactional(2, 6, 2),
		} {
			_, _, err := p.AppendRaw(t.Context(), fixture.Encode(t, b), true)
			fixture.Must(t, err)
			synctest.Wait()
		}
		_, err := p.ReadRaw(t.Context(), 7, math.MaxInt64, 0)
		if inside, _ := errors.AsType[*partition.InsideBatchError](err); inside == nil || *inside != (partition.InsideBatchError{Offset: 7, First: 6, Last: 7}) {
			t.Errorf("ReadRaw inside a batch: %v", err)
		}
		fixture.Must(t, p.TruncateTo(t.Context(), 6))
		synctest.Wait()
		fixture.Must(t, p.Shutdown(t.Context()))
		if synctest.Wait(); !slices.Equal(all, []int64{0, 1, 2, 3, 6, 7}) || !errors.Is(allErr, partition.ErrTruncated) {
			t.Errorf("Follow: %v, %v", all, allErr)
		}
		if !slices.Equal(committed, []int64{0, 1, 3}) || !errors.Is(committedErr, partition.ErrClosed) {
			t.Errorf("FollowCommitted: %v, %v", committed, committedErr)
		}
	})
}

func TestCompactionRunsByItself(t *testing.T) {
	policy := &partition.Compaction{MinLag: time.Minute, DeleteRetention: time.Hour}
	onFakeTime(t, partition.Config{SegmentBytes: 160, Compaction: policy}, func(t *testing.T, p *partition.Partition, dir string, _ *counter) {
		for _, key := range []string{"a", "b", "a", "c", "a", "a", "b", "a", "d"} {
			put(t, p, key, map[bool][]byte{true: []byte("v")}[p.HighWaterMark() != 6])
		}
		pass(59 * time.Second)
		holds(t, p, 0, 1, 2, 3, 4, 5, 6, 7, 8)
		pass(2 * time.Second)
		holds(t, p, 3, 6, 7, 8)
		pass(time.Hour)
		holds(t, p, 3, 7, 8)
		if s, err := view(t, dir).Summary(t.Context(), false); err != nil || len(s.Segments) != 2 || s.StartOffset != 0 {
			t.Errorf("what is left: %+v, %v", s, err)
		}
		if _, err := p.Append(t.Context(), partition.Record{}); err == nil {
			t.Error("a record without a key was taken")
		}
	})
}

func TestCompactionRefusesDamage(t *testing.T) {
	dir := t.TempDir()
	p := open(t, dir, partition.Config{SegmentBytes: 1})
	for range 4 {
		put(t, p, "k", []byte("v"))
	}
	fixture.Must(t, p.Shutdown(t.Context()))
	path := layout.Path(dir, 2, layout.Log)
	fixture.Write(t, path, fixture.Read(t, path)[:65])
	before := fixture.Tree(t, dir)
	p = open(t, dir, partition.Config{Compaction: &partition.Compaction{}})
	if err, stopErr := p.Compact(t.Context()), p.Shutdown(t.Context()); !isDamage(err) || !isDamage(stopErr) {
		t.Errorf("Compact: %v; Shutdown: %v", err, stopErr)
	}
	fixture.SameTree(t, fixture.Tree(t, dir), before)
}

func TestALoneAppendStaysOnItsGoroutine(t *testing.T) {
	disk, dir := simulate(t)
	p := open(t, dir, partition.Config{})
	var stack []byte
	disk.Hook = func(op memfs.Op) error {
		if op.Kind == memfs.Write && filepath.Ext(op.Path) == layout.Log {
			stack = debug.Stack()
		}
		return nil
	}
	if put(t, p, "k", nil); !bytes.Contains(stack, []byte(t.Name()+"(")) || !bytes.Contains(stack, []byte("(*Partition).Append(")) {
		t.Errorf("it was written by\n%s", stack)
	}
}
