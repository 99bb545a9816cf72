// Package partition reads and writes the segments of one Kafka partition directory.
//
// A [Partition] is the writer. It makes one write at a time: a call that finds it
// idle writes at once, and the others wait in a bounded inbox and share one write
// and one sync. Readers do not queue behind appends. An append is with the kernel
// when it returns, so it survives the process; it survives a power cut once it
// lies below DurableWaterMark. A batch is all there or not at all.
//
// A [View] only reads. It takes no lock and works beside a running broker.
package partition

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sort"
	"sync"
	"sync/atomic"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

// Record is a record. When one is appended its Offset is ignored, and a
// Timestamp of 0 becomes the current time.
type Record = batch.Record

// Errors of a Partition.
var (
	ErrClosed  = errors.New("the partition is closed")
	ErrLocked  = vfs.ErrLocked
	ErrDeleted = errors.New("the offset lies below the log start")
	ErrGap     = errors.New("no record has the offset") // it was compacted away, lost, or is a marker's
	// ErrTruncated ends a reader when TruncateTo removes offsets that it has passed,
	// or that lie in the range that it was asked for.
	ErrTruncated = errors.New("the log was truncated under the reader")
)

// InsideBatchError refuses an offset at which no batch can be divided.
type InsideBatchError struct {
	Offset      int64
	First, Last int64 // the batch's offsets, both included
}

func (e *InsideBatchError) Error() string {
	return fmt.Sprintf("offset %d lies inside the batch of offsets %d to %d", e.Offset, e.First, e.Last)
}

// Partition is a partition directory, open for writing. It is safe for concurrent use.
type Partition struct {
	place  layout.Partition
	config Config
	home   *home // nil outside a log directory
	lock   layout.Lock
	locked bool
	cut    *segment.Cut

	inbox    chan *request
	requests sync.Pool
	queued   atomic.Int32    // requests sent and not yet answered
	crowded  atomic.Int32    // what is left of crowdMemory
	senders  sync.RWMutex    // held while sending, so that the inbox can be closed
	life     context.Context // ends with Shutdown
	close    context.CancelFunc
	once     sync.Once
	stopped  chan struct{}
	stopErr  error
	told     atomic.Bool // a Shutdown has returned stopErr

	end, durable mark
	segments     atomic.Pointer[segments]
	// reshaping is held to read the files, and exclusively to change what is in them.
	reshaping sync.RWMutex
	recent    recent

	turn      sync.Mutex // whoever holds it is the writer, and owns the rest
	epoch     int32
	firstTime *int64 // of the active segment's first batch, once known
	tiered    bool   // the log directory has the log start elsewhere than in these segments
	unclean   bool   // a broker must not take the log on trust
	proof     vfs.File
	proven    proof
	snapshot  int64 // the newest producer snapshot, or −1
	unsynced  int64 // bytes
	syncing   alarm
	expiring  alarm
	broken    error
	retainErr error
	compactor compactor
}

// segments is an immutable picture of the log for readers.
type segments struct {
	start  int64
	bases  []int64 // the last is active's
	active *segment.Segment
	epochs []checkpoint.Epoch
	era    *era
	// failure means that the files may no longer be as the picture has them.
	failure error
}

// holding is the number of the segment in which offset belongs.
func (s *segments) holding(offset int64) int {
	return max(sort.Search(len(s.bases), func(i int) bool { return s.bases[i] > offset })-1, 0)
}

// publish shows readers a changed picture.
func (p *Partition) publish(change func(*segments)) {
	log := *p.segments.Load()
	change(&log)
	p.segments.Store(&log)
}

// era lasts for as long as the log only grows at its end and expires at its start.
type era struct {
	cut  int64 // the offsets from here on were removed when it began
	next atomic.Pointer[era]
}

// noCut is the cut of an era that a compaction began.
const noCut = math.MaxInt64

// lowestCut is the lowest offset to which the log has been truncated since this era.
func (e *era) lowestCut() int64 {
	cut := int64(noCut)
	for e = e.next.Load(); e != nil; e = e.next.Load() {
		cut = min(cut, e.cut)
	}
	return cut
}

// beginEra tells readers that what they have learnt may no longer hold.
func (s *segments) beginEra(cut int64) {
	next := &era{cut: cut}
	s.era.next.Store(next)
	s.era = next
}

// HighWaterMark is the next offset to be assigned.
func (p *Partition) HighWaterMark() int64 { return p.end.get() }

// StartOffset is the first offset that has not been deleted.
func (p *Partition) StartOffset() int64 { return p.segments.Load().start }

// Cut is what Open cut from the end of the log, or nil.
func (p *Partition) Cut() *segment.Cut { return p.cut }

// Shutdown writes what is queued, syncs, and releases the directory. It also
// reports a failure of retention or compaction, if the last attempt had one. If ctx
// ends first, the work goes on, and the next Shutdown gets its result. Later calls
// of any method get ErrClosed.
func (p *Partition) Shutdown(ctx context.Context) error {
	p.once.Do(func() {
		p.close()
		p.senders.Lock()
		defer p.senders.Unlock()
		close(p.inbox)
	})
	select {
	case <-ctx.Done():
	case <-p.stopped:
	}
	select {
	case <-p.stopped: // even if ctx has ended too
	default:
		return ctx.Err()
	}
	switch {
	case !p.told.Swap(true):
		return p.stopErr
	case p.stopErr != nil:
		return errors.Join(ErrClosed, p.stopErr)
	}
	return ErrClosed
}

func (p *Partition) closed() bool { return p.life.Err() != nil }
