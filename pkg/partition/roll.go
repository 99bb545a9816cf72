package partition

import (
	"errors"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

// write appends numbered batches, in as few writes as rolls and epochs allow.
func (p *Partition) write(data []byte) error {
	var h batch.Header
	for h.Parse(data) == nil {
		active := p.segments.Load().active
		if h.LeaderEpoch > latest(p.epochs) {
			if err := p.beginEpoch(h.LeaderEpoch, h.BaseOffset); err != nil {
				return err
			}
		}
		n, err := p.fitting(active, data)
		if err != nil {
			return err
		}
		if n > 0 {
			_, err = active.AppendRaw(data[:n], p.config.IndexIntervalBytes)
		}
		switch full := n == 0 || errors.Is(err, segment.ErrFull) && active.SizeBytes() > 0; {
		case full:
			err = p.roll(&h)
		case err == nil:
			data = data[n:]
			p.end.Store(active.LastOffset() + 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fitting is how many bytes of data go into the active segment under one epoch.
func (p *Partition) fitting(active *segment.Segment, data []byte) (n int64, err error) {
	size, age := active.SizeBytes(), p.config.SegmentAge.Milliseconds()
	if age > 0 && size > 0 && p.firstTime == nil {
		first, err := active.ReadRaw(active.BaseOffset(), math.MaxInt64, 0)
		var h batch.Header
		if err != nil || h.Parse(first.Data) != nil {
			return 0, err
		}
		p.firstTime = &h.MaxTimestamp
	}
	var h batch.Header
	for ; h.Parse(data[n:]) == nil; n += h.Size {
		if h.LastOffset-active.BaseOffset() > math.MaxInt32 || h.LeaderEpoch > latest(p.epochs) {
			break
		}
		if size+n == 0 {
			p.firstTime = new(h.MaxTimestamp)
		} else if size+n+h.Size > p.config.SegmentBytes || age > 0 && *p.firstTime >= 0 && h.MaxTimestamp-*p.firstTime > age {
			break
		}
	}
	return n, nil
}

// roll starts a segment for the batch with header next.
func (p *Partition) roll(next *batch.Header) error {
	old, base := p.segments.Load(), p.HighWaterMark()
	if next.Magic == 2 || next.Codec() == batch.None || next.LastOffset-base > math.MaxInt32 {
		base = next.BaseOffset
	}
	if base == old.active.BaseOffset() {
		return segment.ErrFull
	}
	if err := p.sync(); err != nil {
		return err
	}
	if end := p.HighWaterMark(); base > end && old.active.SizeBytes() > 0 {
		if err := p.note(checkpoint.Gap, checkpoint.Range{First: end, Last: base - 1}); err != nil {
			return err
		}
	}
	active, err := old.active.Roll(base)
	if err != nil {
		return errors.Join(err, p.sync())
	}
	p.segments.Store(&segments{start: old.start, bases: append(slices.Clip(old.bases), base), active: active})
	p.end.Store(base)
	p.broken = errors.Join(old.active.Close(), p.recordSynced())
	p.retain()
	return p.broken
}
