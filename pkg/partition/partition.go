// Package partition reads and writes the segments of one Kafka partition directory.
//
// A [Partition] is the writer. One goroutine owns the log and serialises all
// writes; callers reach it through a bounded inbox, and appends that wait
// together share one write. Readers do not queue behind it. An append is with
// the kernel when it returns, so it survives the process; it survives a power
// cut after Sync or Shutdown. A batch is all there or not at all.
//
// A [View] only reads. It takes no lock and works beside a running broker.
package partition

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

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
)

// Config tunes a Partition. A zero field takes its default.
type Config struct {
	// SegmentBytes is the size past which a segment rolls; 1 GiB.
	SegmentBytes int64
	// SegmentAge rolls a segment when a batch's timestamp is that much later
	// than its first batch's; never.
	SegmentAge time.Duration
	// IndexIntervalBytes is the distance between index entries; 4096.
	IndexIntervalBytes int64
	// Codec compresses the batches of Append and AppendBatch; none.
	Codec batch.Codec
	// BatchBytes bounds a batch that waiting Append calls share; 16 KiB.
	BatchBytes int
	// RetentionBytes deletes oldest segments while the rest hold that much; off.
	RetentionBytes int64
	// RetentionAge deletes oldest segments whose records are all that old; off.
	RetentionAge time.Duration
	// LeaderEpoch is given to new batches, and may not lie below the log's
	// latest, which is the default.
	LeaderEpoch *int32
}

// Partition is a partition directory, open for writing. It is safe for concurrent use.
type Partition struct {
	place  layout.Partition
	config Config
	lock   layout.Lock
	locked bool
	cut    *segment.Cut

	inbox   chan *request
	senders sync.RWMutex // held while sending, so that the inbox can be closed
	closing chan struct{}
	once    sync.Once
	stopped chan struct{}
	stopErr error

	end      atomic.Int64
	segments atomic.Pointer[segments]
	watchers watchers

	// The rest is the writer's.
	epochs     []checkpoint.Epoch
	epoch      int32
	firstTime  *int64 // of the active segment's first batch, once known
	markerKept bool
	proof      vfs.File
	proven     proof
	broken     error
	retainErr  error
	builder    batch.Builder
	buffer     []byte
}

// segments is an immutable picture of the log for readers.
type segments struct {
	start  int64
	bases  []int64 // the last is active's
	active *segment.Segment
}

// HighWaterMark is the next offset to be assigned.
func (p *Partition) HighWaterMark() int64 { return p.end.Load() }

// StartOffset is the first offset that has not been deleted.
func (p *Partition) StartOffset() int64 { return p.segments.Load().start }

// Cut is what Open cut from the end of the log, or nil.
func (p *Partition) Cut() *segment.Cut { return p.cut }

// Shutdown writes what is queued, syncs, and releases the directory. It also
// reports a failure of retention, if the last attempt had one. If ctx ends
// first, the work goes on. Later calls of any method get ErrClosed.
func (p *Partition) Shutdown(ctx context.Context) error {
	first := false
	p.once.Do(func() {
		first = true
		close(p.closing)
		p.senders.Lock()
		defer p.senders.Unlock()
		close(p.inbox)
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-p.stopped:
	}
	if !first {
		return ErrClosed
	}
	return p.stopErr
}

func (p *Partition) closed() bool {
	select {
	case <-p.closing:
		return true
	default:
		return false
	}
}
