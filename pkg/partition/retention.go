package partition

import (
	"errors"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
)

// retain deletes the oldest segments that retention lets go. Age takes the active
// one too, but only if idle is set: not in the middle of an append.
func (p *Partition) retain(idle bool) {
	if p.broken != nil || p.config.RetentionBytes == 0 && p.config.RetentionAge == 0 {
		return
	}
	start, left, err := p.firstRetained(idle)
	p.retainErr = errors.Join(err, p.deleteBefore(max(start, p.StartOffset())))
	if p.expiring.stop(); p.config.RetentionAge > 0 && p.retainErr != nil {
		p.expireIn(0)
	} else if p.config.RetentionAge > 0 && p.StartOffset() < p.HighWaterMark() {
		p.expireIn(left)
	}
}

// expireIn has retention look again after some time, but not so soon that old
// records roll a segment each.
func (p *Partition) expireIn(wait time.Duration) {
	least := min(max(p.config.RetentionAge/2, 10*time.Millisecond), time.Minute)
	p.setAlarm(&p.expiring, max(wait, least), func() { p.retain(true) })
}

// firstRetained is the offset below which all may go, and how long the segment
// there has left.
func (p *Partition) firstRetained(idle bool) (start int64, left time.Duration, err error) {
	log := p.segments.Load()
	infos := make([]source.Info, len(log.bases))
	var total int64
	for i, base := range log.bases {
		if infos[i], err = vfs.Host.Stat(layout.Path(p.place.Dir, base, layout.Log)); err != nil {
			return 0, 0, err
		}
		total += infos[i].Size
	}
	for i, base := range log.bases {
		active := i == len(log.bases)-1
		if total -= infos[i].Size; !active && p.config.RetentionBytes > 0 && total >= p.config.RetentionBytes {
			continue
		}
		if p.config.RetentionAge == 0 || active && (!idle || infos[i].Size == 0) {
			return base, 0, nil
		}
		newest, err := p.newestIn(base, infos[i])
		if left = time.Until(newest.Add(p.config.RetentionAge)); left >= 0 || err != nil {
			return base, left, err
		}
	}
	return p.HighWaterMark(), 0, nil
}

// newestIn is a segment's largest timestamp, or the file's if the records have none.
func (p *Partition) newestIn(base int64, info source.Info) (_ time.Time, err error) {
	s := p.segments.Load().active
	if base != s.BaseOffset() {
		if s, err = segment.Open(p.place.Dir, base); err != nil {
			return time.Time{}, err
		}
		defer func() { err = s.Close() }()
	}
	if largest := s.MaxTimestamp(); largest >= 0 {
		return time.UnixMilli(largest), nil
	} else if info.Size == 0 { // compaction has left nothing to wait for
		return time.Time{}, nil
	}
	return info.ModTime, nil
}
