package partition

import (
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
)

// retain deletes the oldest segments that retention lets go, never the active one.
func (p *Partition) retain() {
	if p.broken == nil && (p.config.RetentionBytes > 0 || p.config.RetentionAge > 0) {
		p.retainErr = p.deleteExpired()
	}
}

func (p *Partition) deleteExpired() error {
	dir, log := p.place.Dir, p.segments.Load()
	infos := make([]vfs.Info, len(log.bases))
	var total int64
	for i, base := range log.bases {
		var err error
		if infos[i], err = vfs.At(dir).Stat(layout.Path(dir, base, layout.Log)); err != nil {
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
		err := vfs.SyncDir(dir)
		for _, suffix := range append([]string{layout.Snapshot}, layout.Indexes...) {
			if err == nil && (suffix != layout.Snapshot || base != p.proven.Snapshot) {
				err = vfs.Remove(layout.Path(dir, base, suffix))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tooOld goes by the largest timestamp, or the file's if the records have none.
func (p *Partition) tooOld(base int64, info vfs.Info) (bool, error) {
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
