package partition_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

// entry is a record or a marker of the plain slice that the log is held against.
type entry struct {
	partition.Record
	producer int64 // 0 outside a transaction
	marker   batch.ControlType
	epoch    int32
	before   *entry // in the log as it was when this was written

	gone bool // a reading has found that compaction took it
	// halfCut means that a truncation crashed before it reached this entry. The checkpoint
	// had dropped its epoch by then, so only the log itself still tells of that.
	halfCut bool
	// What has been true of it at some time, for readers that ran meanwhile.
	committed, aborted, superseded bool
}

const notAMarker batch.ControlType = -1

// engine is a partition on a simulated disk, with readers at work, beside that slice.
type engine struct {
	*testing.T
	random *rand.Rand
	disk   *memfs.FS
	dir    string
	config partition.Config
	p      *partition.Partition

	log        []*entry
	start, end int64
	epoch      int32
	serial     int64
	bySerial   map[int64]*entry // all that were ever written
	stopAll    func()
	cutting    sync.RWMutex
	trap       atomic.Pointer[trap]
}

// trap takes the disk as it is before some operation to come.
type trap struct {
	p       *partition.Partition
	left    atomic.Int64
	once    sync.Once
	disk    *memfs.FS
	durable int64
}

func (c *trap) spring(disk *memfs.FS) {
	c.once.Do(func() { c.durable, c.disk = c.p.DurableWaterMark(), disk.Clone() })
}

func TestEngineAgreesWithAModel(t *testing.T) {
	seeds := map[bool]int{false: 24, true: 1500}[os.Getenv("LOGTOOL_LONG") != ""]
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			e := newEngine(t, seed)
			for range 60 {
				if e.step(); t.Failed() {
					return
				}
			}
			e.shutDown()
		})
	}
}

func newEngine(t *testing.T, seed int) *engine {
	e := &engine{T: t, random: rand.New(rand.NewPCG(uint64(seed), 17)), bySerial: map[int64]*entry{}}
	disk, logDir := simulate(t)
	e.disk, e.dir = disk, filepath.Join(logDir, "orders-0")
	if seed%2 == 1 {
		for _, name := range checkpoint.OffsetFiles {
			fixture.Must(t, vfs.Replace(filepath.Join(logDir, name), filepath.Join(logDir, "new"), strings.NewReader("0\n0\n"), vfs.Attr{Mode: 0o644}))
		}
	}
	e.config = partition.Config{SegmentBytes: 400 + e.random.Int64N(1500), IndexIntervalBytes: 1 + e.random.Int64N(400), Codec: batch.Codec(e.random.IntN(3))}
	switch e.random.IntN(4) {
	case 0:
		e.config.SyncEveryAppend = true
	case 1:
		e.config.SyncBytes = 500
	case 2:
		e.config.SyncInterval = time.Millisecond
	}
	if seed%4 >= 2 {
		e.config.Compaction = &partition.Compaction{DeleteRetention: time.Nanosecond, DirtyRatio: 0.3, MemoryBytes: 1 << 10}
	}
	if seed%3 == 2 {
		e.config.RetentionBytes = 4000
	}
	e.open()
	t.Cleanup(func() {
		e.stopAll()
		_ = e.p.Shutdown(background) // a step has done it, or has failed
	})
	return e
}

func (e *engine) open() {
	disk := e.disk
	disk.Hook = func(op memfs.Op) error {
		if c := e.trap.Load(); c != nil && op.Kind.Changes() && c.left.Add(-1) == 0 {
			c.spring(disk)
		}
		return nil
	}
	disk.Mount() // simulate puts the host's back
	p, err := partition.Open(e.dir, e.config)
	fixture.Must(e, err)
	e.p = p
	e.startReaders()
}

func (e *engine) shutDown() {
	e.stopAll()
	if fixture.Must(e, e.p.Shutdown(background)); e.p.DurableWaterMark() != e.end {
		e.Fatalf("shut down at %d, and durable up to %d", e.end, e.p.DurableWaterMark())
	}
	drawsNoAlarm(e, e.dir)
}

// step makes one change, crashes in one of four, and checks the log.
func (e *engine) step() {
	steps := []func(){e.appendTogether, e.appendTogether, e.appendBatch, e.appendBatch, e.appendBatch, e.replicate, e.replicate, e.transact, e.transact, e.transact,
		e.sync, e.truncate, e.deleteBefore, e.compact, e.reopen}
	i, before, start := e.random.IntN(len(steps)), slices.Clone(e.log), e.start
	var c *trap
	if e.random.IntN(4) == 0 && i < len(steps)-1 {
		c = &trap{p: e.p}
		c.left.Store(1 + e.random.Int64N(1<<e.random.IntN(8)))
		e.trap.Store(c)
	}
	steps[i]()
	if e.config.RetentionBytes > 0 {
		e.start = max(e.start, e.p.StartOffset())
	}
	possible := e.log
	if len(before) > len(e.log) {
		possible = before
	}
	if e.judge(possible); c != nil {
		e.crash(c, possible, start)
	}
	e.check()
}

// crash goes on from the disk that a trap took, as a kill or a power cut leaves it.
func (e *engine) crash(c *trap, possible []*entry, startBefore int64) {
	c.spring(e.disk)
	e.trap.Store(nil)
	e.stopAll()
	fixture.Must(e, e.p.Shutdown(background))
	if e.disk = c.disk; e.random.IntN(3) > 0 {
		e.disk = e.disk.PowerCut(func() bool { return e.random.IntN(2) == 0 })
	}
	e.open()
	start, end := e.p.StartOffset(), e.p.HighWaterMark()
	e.Logf("crash: %d to %d, durable %d; it is now %d to %d", e.start, e.end, c.durable, start, end)
	for _, r := range e.log {
		if r.Offset >= e.start && r.Offset < c.durable && (r.Offset >= end || r.Offset < start && e.config.RetentionBytes == 0) && !e.mayGo(r) && r.marker == notAMarker {
			e.Fatalf("offset %d is lost, though all below %d was durable", r.Offset, c.durable)
		}
	}
	if start < min(startBefore, e.start) {
		e.Fatalf("the log start fell from %d to %d", startBefore, start)
	}
	for _, r := range possible[len(e.log):] {
		r.halfCut = true
	}
	e.log = slices.DeleteFunc(slices.Clone(possible), func(r *entry) bool { return r.Offset >= end })
	e.start, e.end = start, end
}

func (e *engine) record() partition.Record {
	e.serial++
	r := partition.Record{Timestamp: fixture.Epoch + e.random.Int64N(50) + e.serial, Key: fmt.Append(nil, e.random.IntN(12)),
		Headers: []batch.RecordHeader{{Key: strconv.AppendInt(nil, e.serial, 10)}}}
	if e.random.IntN(6) > 0 {
		r.Value = make([]byte, e.random.IntN(60))
	}
	return r
}

func serialOf(r partition.Record) int64 {
	serial, _ := strconv.ParseInt(string(r.Headers[0].Key), 10, 64)
	return serial
}

func (e *engine) records() []partition.Record {
	records := make([]partition.Record, 1+e.random.IntN(6))
	for i := range records {
		records[i] = e.record()
	}
	return records
}

// wrote adds a record that the partition has taken.
func (e *engine) wrote(r partition.Record, producer int64, marker batch.ControlType) {
	if r.Offset < e.end {
		e.Fatalf("offset %d was given, below the end, %d", r.Offset, e.end)
	}
	epoch, _ := e.p.EndOfEpoch(math.MaxInt32)
	added := &entry{Record: r, producer: producer, marker: marker, epoch: epoch}
	if n := len(e.log); n > 0 {
		added.before = e.log[n-1]
	}
	if marker == notAMarker {
		e.bySerial[serialOf(r)] = added
	}
	if e.log, e.end = append(e.log, added), r.Offset+1; e.config.SyncEveryAppend && e.p.DurableWaterMark() < e.end {
		e.Fatalf("offset %d was acknowledged before it was durable", r.Offset)
	}
}

func (e *engine) appendTogether() {
	records := e.records()
	errs := make([]error, len(records))
	var callers sync.WaitGroup
	for i := range records {
		callers.Go(func() { records[i].Offset, errs[i] = e.p.Append(e.Context(), records[i]) })
	}
	callers.Wait()
	fixture.Must(e, errors.Join(errs...))
	slices.SortFunc(records, func(a, b partition.Record) int { return int(a.Offset - b.Offset) })
	for _, r := range records {
		e.wrote(r, 0, notAMarker)
	}
}

func (e *engine) appendBatch() {
	records := e.records()
	offsets, err := e.p.AppendBatch(e.Context(), records)
	fixture.Must(e, err)
	for i, r := range records {
		r.Offset = offsets[i]
		e.wrote(r, 0, notAMarker)
	}
}

// replicate appends as a follower does: under another epoch, and perhaps after a gap.
func (e *engine) replicate() {
	b := batch.New(e.end+e.random.Int64N(3)/2*7, batch.Gzip, e.records()...)
	e.epoch += e.random.Int32N(2)
	b.LeaderEpoch = e.epoch
	if e.start == e.end {
		e.start = b.BaseOffset
	}
	e.Logf("replicate %d to %d in epoch %d", b.BaseOffset, b.LastOffset, e.epoch)
	_, _, err := e.p.AppendRaw(e.Context(), fixture.Encode(e, b), true)
	fixture.Must(e, err)
	for _, r := range b.Records {
		e.wrote(r, 0, notAMarker)
	}
}

func (e *engine) transact() {
	producer, marker := 1+e.random.Int64N(2), batch.ControlType(e.random.IntN(4)-2)
	b := fixture.Marker(producer, e.end, marker)
	if marker < 0 {
		b, marker = batch.New(e.end, batch.None, e.records()...), notAMarker
		b.Attributes, b.ProducerID, b.ProducerEpoch, b.BaseSequence = batch.Transactional, producer, 0, 0
	}
	e.Logf("producer %d writes %d to %d, %v", producer, b.BaseOffset, b.LastOffset, marker)
	_, _, err := e.p.AppendRaw(e.Context(), fixture.Encode(e, b), false)
	fixture.Must(e, err)
	for _, r := range b.Records {
		e.wrote(r, producer, marker)
	}
}

func (e *engine) sync() {
	if fixture.Must(e, e.p.Sync(e.Context())); e.p.DurableWaterMark() != e.end {
		e.Fatalf("synced at %d, and durable up to %d", e.end, e.p.DurableWaterMark())
	}
}

func (e *engine) truncate() {
	e.cutting.Lock()
	defer e.cutting.Unlock()
	to := max(e.end-e.random.Int64N(1<<e.random.IntN(7)), 0)
	err := e.p.TruncateTo(e.Context(), to)
	if inside, is := errors.AsType[*partition.InsideBatchError](err); is && inside.First < to && to <= inside.Last {
		to = inside.First
		err = e.p.TruncateTo(e.Context(), to)
	}
	e.Logf("truncate %d to %d at %d", e.start, e.end, to)
	fixture.Must(e, err)
	e.log = slices.DeleteFunc(slices.Clone(e.log), func(r *entry) bool { return r.Offset >= to })
	// With no batch left before it, the log starts anew.
	if e.start, e.end = min(e.start, to), to; e.p.StartOffset() == to && !slices.ContainsFunc(e.log, func(r *entry) bool {
		return r.Offset >= e.start && r.marker == notAMarker && !e.mayGo(r)
	}) {
		e.start = to
	}
}

func (e *engine) deleteBefore() {
	to := min(e.start+e.random.Int64N(1<<e.random.IntN(7)), e.end)
	e.Logf("delete %d to %d before %d", e.start, e.end, to)
	fixture.Must(e, e.p.DeleteBefore(e.Context(), to))
	e.start = to
}

func (e *engine) compact() {
	if err := e.p.Compact(e.Context()); (err == nil) != (e.config.Compaction != nil) {
		e.Fatalf("Compact: %v", err)
	}
}

// reopen also leaves the lines that a broker would have.
func (e *engine) reopen() {
	e.Log("reopen")
	e.shutDown()
	for _, name := range []string{checkpoint.RecoveryPoint, checkpoint.HighWaterMark} {
		path := filepath.Join(filepath.Dir(e.dir), name)
		if _, err := vfs.Host.Stat(path); err == nil {
			fixture.Must(e, vfs.Overwrite(path, fmt.Appendf(nil, "0\n1\norders 0 %d\n", e.end)))
		}
	}
	e.open()
}
