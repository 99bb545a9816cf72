package partition

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
)

// retain deletes the oldest segments that retention lets go, never the active one.
func (p *Partition) retain() {
	if p.broken == nil && (p.config.RetentionBytes > 0 || p.config.RetentionAge > 0) {
		p.retainErr = errors.Join(p.deleteExpired(), p.deleteSidecars())
	}
}

func (p *Partition) deleteExpired() error {
	dir, log := p.place.Dir, p.segments.Load()
	infos := make([]source.Info, len(log.bases))
	var total int64
	for i, base := range log.bases {
		var err error
		if infos[i], err = vfs.Host.Stat(layout.Path(dir, base, layout.Log)); err != nil {
			return err
		}
		total += infos[i].Size
	}
	for _, info := range infos[:len(infos)-1] {
		total -= info.Size
		if limit := p.config.RetentionBytes; limit == 0 || total < limit {
			if old, err := p.tooOld(log.bases[0], info); !old {
				return err
			}
		}
		base := log.bases[0]
		next := &segments{start: max(log.start, log.bases[1]), bases: log.bases[1:], active: log.active}
		p.segments.Store(next)
		if err := vfs.Remove(layout.Path(dir, base, layout.Log)); err != nil {
			p.segments.Store(log)
			return err
		}
		log = next
		// One at a time, or a crash could leave a hole in the log.
		if err := vfs.SyncDir(dir); err != nil {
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
		if !ok || base >= first || !slices.Contains(layout.Indexes, suffix) && (suffix != layout.Snapshot || base == p.proven.Snapshot) {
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

// tooOld goes by the largest timestamp, or the file's if the records have none.
func (p *Partition) tooOld(base int64, info source.Info) (bool, error) {
	if p.config.RetentionAge == 0 {
		return false, nil
	}
	s, err := segment.Open(p.place.Dir, base)
	if err != nil {
		return false, err
	}
	newest := info.ModTime
	if largest := s.MaxTimestamp(); largest >= 0 {
		newest = time.UnixMilli(largest)
	}
	return time.Since(newest) > p.config.RetentionAge, s.Close()
}
