package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/segfile"
)

// Compaction has a Partition keep only each key's latest record in its rolled
// segments, by Kafka's rules. A record with a nil value deletes its key. A zero field
// takes its default.
//
// It runs in the background, for one of a process's partitions at a time, and needs
// a segment's worth of free space. TruncateTo does not bring back what a truncated
// record had superseded, so give a follower a MinLag.
type Compaction struct {
	// DeleteRetention is how long a tombstone stays once it has been compacted; a day.
	DeleteRetention time.Duration
	// MinLag spares the segments from the first that has a younger record; off.
	MinLag time.Duration
	// DirtyRatio is the share of the rolled segments' bytes that must be new for a
	// compaction to start; a half.
	DirtyRatio float64
	// MemoryBytes bounds what is held of keys, and is at least 1 KiB; 32 MiB, which
	// takes over a million keys. More keys take more reading.
	MemoryBytes int64
}

func (c *Compaction) complete() error {
	if min(c.DeleteRetention, c.MinLag) < 0 || !(c.DirtyRatio >= 0 && c.DirtyRatio <= 1) || c.MemoryBytes != 0 && c.MemoryBytes < 1<<10 {
		return errors.New("compaction needs ages that are not negative, a dirty ratio from 0 to 1, and at least 1 KiB of memory")
	}
	c.DeleteRetention, c.DirtyRatio = cmp.Or(c.DeleteRetention, 24*time.Hour), cmp.Or(c.DirtyRatio, 0.5)
	c.MemoryBytes = cmp.Or(c.MemoryBytes, 32<<20)
	return nil
}

// compactor is the writer's state of compaction.
type compactor struct {
	cleaned   int64 // the offset below which the log is compacted
	scheduled bool  // a background run has been started, and has not ended
	again     bool  // and there has been cause for another since
	ripening  alarm // for a segment to be as old as MinLag
	horizon   alarm // for tombstones to go
	passes    sync.WaitGroup
	err       error // of the last pass, which owns it until passes is done
}

// cleanerSlot lets one pass run at a time, so that the memory budget holds for the process.
var cleanerSlot = make(chan struct{}, 1)

// Compact compacts the rolled segments now, whatever share of them is new. It fails
// unless Config.Compaction is set. If ctx ends, what it has done so far stays.
func (p *Partition) Compact(ctx context.Context) error {
	if p.config.Compaction == nil {
		return fmt.Errorf("%s: was opened without Config.Compaction", p.place.Dir)
	}
	if err := p.Sync(ctx); err != nil { // only markers that are durable count
		return err
	}
	return p.compact(ctx)
}

func (p *Partition) compact(ctx context.Context) error {
	select {
	case cleanerSlot <- struct{}{}:
		defer func() { <-cleanerSlot }()
	case <-ctx.Done():
		return ctx.Err()
	case <-p.life.Done():
		return ErrClosed
	}
	work, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()
	for {
		switch err := p.compactOnce(work); {
		case err != nil && p.closed():
			return ErrClosed
		case !errors.Is(err, errOvertaken):
			return err
		}
	}
}

// compactIfDirty starts a compaction if enough of the rolled segments is new.
func (p *Partition) compactIfDirty() {
	if p.config.Compaction == nil {
		return
	}
	log, lag := p.segments.Load(), p.config.Compaction.MinLag
	var dirty, total int64
	for i, base := range log.bases[:len(log.bases)-1] {
		ref := segfile.Ref{Source: vfs.Host, Path: layout.Path(p.place.Dir, base, layout.Log), Base: base, Ceiling: log.bases[i+1]}
		isNew := ref.Ceiling > p.compactor.cleaned
		if isNew && lag > 0 {
			newest, known := segfile.IndexedLargest(ref)
			if wait := time.Until(time.UnixMilli(newest).Add(lag)); known && wait > 0 {
				p.setAlarm(&p.compactor.ripening, wait, p.compactIfDirty)
				break
			}
		}
		info, _ := vfs.Host.Stat(ref.Path) // a compaction meets any failure again
		if total += info.Size; isNew {
			dirty += info.Size
		}
	}
	if dirty > 0 && float64(dirty) >= p.config.Compaction.DirtyRatio*float64(total) {
		p.startCompaction()
	}
}

func (p *Partition) startCompaction() {
	c := &p.compactor
	if c.again = c.scheduled; c.scheduled {
		return
	}
	c.scheduled = true
	go func() {
		_ = p.compact(context.Background()) // Shutdown reports a failure
		_ = p.do(context.Background(), func() error {
			if c.scheduled = false; c.again {
				p.compactIfDirty()
			}
			return nil
		})
	}()
}

// compactAt has a compaction start at a delete horizon.
func (p *Partition) compactAt(due time.Time) {
	c := &p.compactor
	p.setAlarm(&c.horizon, max(time.Until(due), 100*time.Millisecond), func() {
		if c.scheduled { // that one may have begun too early
			p.compactAt(due)
		} else {
			p.startCompaction()
		}
	})
}
