package partition

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/evidence"
)

// DeleteBefore makes offset the log start, durably, and removes the segments that
// lie wholly below it. The offset may lie inside a batch, and as high as the
// high-water mark. At or below the log start it does nothing. A call that is
// cancelled once queued may still take effect.
func (p *Partition) DeleteBefore(ctx context.Context, offset int64) error {
	return p.do(ctx, func() error {
		if end := p.HighWaterMark(); offset > end {
			return fmt.Errorf("%s: cannot delete before offset %d: the log ends at %d", p.place.Dir, offset, end)
		} else if offset <= p.StartOffset() {
			return nil
		}
		p.tiered = false
		if err := p.deleteOnRecord(offset); err != nil {
			return err
		}
		p.retain(false)
		return nil
	})
}

// deleteOnRecord is deleteBefore, noted first so that Open finishes it after a crash.
func (p *Partition) deleteOnRecord(start int64) error {
	if start > p.DurableWaterMark() { // or a power cut could leave the end below the start
		if err := p.sync(); err != nil {
			return err
		}
	}
	if err := p.noteStart(start); err != nil && !errors.Is(err, syscall.ENOSPC) { // freeing space must still work
		return err
	}
	return p.deleteBefore(start)
}

// resumeDeletion takes up the log start that the ledger has.
func (p *Partition) resumeDeletion() error {
	ledger, err := evidence.Ledger(p.place.Source, p.place.Dir)
	start := logview.NotedStart(ledger.Claims)
	if start == 0 || err != nil {
		return err
	}
	p.tiered = false
	return p.deleteBefore(max(min(start, p.HighWaterMark()), p.StartOffset()))
}

// deleteBefore raises the log start. It frees space before it needs any.
func (p *Partition) deleteBefore(start int64) error {
	err := p.deleteSegments(start)
	if err == nil && start == p.HighWaterMark() && p.segments.Load().active.SizeBytes() > 0 {
		if err = p.roll(start); err == nil {
			err = p.deleteSegments(start)
		}
	}
	if err = errors.Join(err, p.deleteSidecars()); err != nil {
		return err
	}
	return p.storeStart(start)
}

// deleteSegments deletes the sealed logs that end by start.
func (p *Partition) deleteSegments(start int64) error {
	for log := p.segments.Load(); len(log.bases) > 1 && log.bases[1] <= start; log = p.segments.Load() {
		p.publish(func(s *segments) { s.start, s.bases = max(s.start, s.bases[1]), s.bases[1:] })
		if err := vfs.Remove(layout.Path(p.place.Dir, log.bases[0], layout.Log)); err != nil {
			p.segments.Store(log)
			return err
		}
		// One at a time, or a crash could leave a hole in the log.
		if err := vfs.SyncDir(p.place.Dir); err != nil {
			return err
		}
	}
	return nil
}

// deleteSidecars deletes the indexes and snapshots of segments that are gone,
// also those that a crash left behind.
func (p *Partition) deleteSidecars() error {
	dir, first := p.place.Dir, p.segments.Load().bases[0]
	listing, err := layout.List(vfs.Host, dir)
	if err != nil {
		return err
	}
	deleted := false
	for _, e := range listing.Entries {
		base, suffix, ok := layout.Parse(e.Name)
		if !ok || base >= first || !slices.Contains(layout.Indexes, suffix) && (suffix != layout.Snapshot || base == p.snapshot) {
			continue
		}
		if err := vfs.Remove(filepath.Join(dir, e.Name)); err != nil {
			return err
		}
		deleted = true
	}
	if !deleted {
		return nil
	}
	return vfs.SyncDir(dir)
}

// storeStart brings the small files into line with the log start. One that the
// first segment's name does not tell is kept in the log directory's checkpoint, as
// a broker keeps it, or for want of that in the ledger.
func (p *Partition) storeStart(start int64) error {
	if p.tiered { // its line and its epochs also cover what is not here
		return nil
	}
	line, noted := int64(noLine), int64(0)
	if inside := start > p.segments.Load().bases[0]; inside && p.home != nil {
		line = start
	} else if inside {
		noted = start
	}
	if err := p.editLine(checkpoint.LogStart, func(int64) int64 { return line }); err != nil {
		return err
	}
	if err := p.startEpochsAt(start); err != nil {
		return err
	}
	if err := p.noteStart(noted); err != nil {
		return err
	}
	p.publish(func(s *segments) { s.start = start })
	return nil
}

// noteStart puts a log start in the ledger, or with 0 takes it out. What lies below
// is a gap too, so that indexes that a crash leaves there tell of no loss. Other gaps
// before the first segment are forgotten.
func (p *Partition) noteStart(start int64) error {
	first := p.segments.Load().bases[0]
	return p.editLedger(func(lines []checkpoint.Decision) []checkpoint.Decision {
		was, now := checkpoint.Range{Last: logview.NotedStart(lines) - 1}, checkpoint.Range{Last: start - 1}
		if was == now && start > 0 {
			return lines
		}
		lines = slices.DeleteFunc(lines, func(d checkpoint.Decision) bool {
			return d.Kind == logview.Deleted || d.Kind == checkpoint.Gap && (d.Last < first || d.Range == was)
		})
		if start == 0 {
			return lines
		}
		return append(lines, checkpoint.Decision{Kind: logview.Deleted, Range: now}, checkpoint.Decision{Kind: checkpoint.Gap, Range: now})
	})
}
