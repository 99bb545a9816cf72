package partition

import (
	"errors"
	"fmt"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
)

// reshape makes a change that no reader may see half of, on a log that is all synced.
func (p *Partition) reshape(change func() error) error {
	if err := p.sync(); err != nil {
		return err
	}
	p.reshaping.Lock()
	defer p.reshaping.Unlock()
	if err := change(); err != nil {
		p.broken = fmt.Errorf("a change of the log failed half way, and the partition must be opened again: %w", err)
		p.publish(func(s *segments) { s.failure = p.broken })
	}
	return p.broken
}

// removeFiles removes files of a segment, each for good before the next. An index
// that outlived its log would tell of a loss, and a broker that finds no offset
// index rebuilds all three.
func (p *Partition) removeFiles(base int64, suffixes ...string) error {
	for _, suffix := range suffixes {
		if err := errors.Join(vfs.Remove(layout.Path(p.place.Dir, base, suffix)), vfs.SyncDir(p.place.Dir)); err != nil {
			return err
		}
	}
	return nil
}

// restartAt empties the log, and then gives its one segment another name.
func (p *Partition) restartAt(offset int64) error {
	return p.reshape(func() error {
		dir, end := p.place.Dir, p.HighWaterMark()
		if p.tiered = false; len(p.segments.Load().bases) > 1 || p.segments.Load().active.SizeBytes() > 0 {
			if err := p.deleteOnRecord(end); err != nil {
				return err
			}
		}
		if offset < end {
			if err := errors.Join(p.storeStart(end), p.disown(offset)); err != nil {
				return err
			}
		}
		if err := p.segments.Load().active.Close(); err != nil {
			return err
		}
		if err := p.removeFiles(end, layout.Index, layout.TimeIndex, layout.TxnIndex); err != nil {
			return err
		}
		if err := vfs.Host.Rename(layout.Path(dir, end, layout.Log), layout.Path(dir, offset, layout.Log)); err != nil {
			return err
		}
		active, err := segment.OpenActive(dir, offset, true)
		if err != nil {
			return err
		}
		p.publish(func(s *segments) { s.start, s.bases, s.active = offset, []int64{offset}, active })
		p.end.set(offset)
		if err := p.sync(); err != nil {
			return err
		}
		return p.deleteBefore(offset)
	})
}
