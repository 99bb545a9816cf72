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
		if err := p.prepare(&h, data); err != nil {
			return err
		}
		active := p.segments.Load().active
		n, err := p.fitting(active, data)
		if err != nil {
			return err
		}
		if n > 0 {
			_, err = active.AppendUnchecked(data[:n], p.config.IndexIntervalBytes)
		}
		switch full := n == 0 || errors.Is(err, segment.ErrFull) && active.SizeBytes() > 0; {
		case full:
			err = p.rollFor(&h)
		case err == nil:
			data, p.unsynced = data[n:], p.unsynced+n
			p.end.set(active.LastOffset() + 1)
			if p.config.RetentionAge > 0 && !p.expiring.set {
				p.expireIn(0)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepare makes an empty log start at the batch with header h, and records its epoch.
func (p *Partition) prepare(h *batch.Header, data []byte) error {
	if end := p.HighWaterMark(); end == p.StartOffset() && h.BaseOffset > end {
		first, err := firstOffset(h, data)
		if err == nil && first > end {
			err = p.restartAt(first)
		}
		if err != nil {
			return err
		}
	}
	if h.LeaderEpoch > latest(p.segments.Load().epochs) {
		return p.beginEpoch(h.LeaderEpoch, h.BaseOffset)
	}
	return nil
}

// firstOffset is a batch's base offset, which a compressed legacy message tells
// only when it is opened.
func firstOffset(h *batch.Header, data []byte) (int64, error) {
	if h.Magic == 2 || h.Codec() == batch.None {
		return h.BaseOffset, nil
	}
	var d batch.Decoder
	err := d.Reset(data)
	return d.Header().BaseOffset, err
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
		if h.LastOffset-active.BaseOffset() > math.MaxInt32 || h.LeaderEpoch > latest(p.segments.Load().epochs) {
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

// rollFor starts a segment for the batch with header next.
func (p *Partition) rollFor(next *batch.Header) error {
	base := p.HighWaterMark()
	if next.Magic == 2 || next.Codec() == batch.None || next.LastOffset-base > math.MaxInt32 {
		base = next.BaseOffset
	}
	if base == p.segments.Load().active.BaseOffset() {
		return segment.ErrFull
	}
	if err := p.roll(base); err != nil {
		return err
	}
	p.retain(false)
	p.compactIfDirty()
	return nil
}

// roll starts a segment at the log end, or above it.
func (p *Partition) roll(base int64) error {
	old := p.segments.Load().active
	if err := p.sync(); err != nil {
		return err
	}
	if end := old.LastOffset() + 1; base > end && old.SizeBytes() > 0 {
		if err := p.note(checkpoint.Gap, checkpoint.Range{First: end, Last: base - 1}); err != nil {
			return err
		}
	}
	active, err := old.Roll(base)
	if err != nil {
		return errors.Join(err, p.sync())
	}
	p.publish(func(s *segments) { s.bases, s.active = append(slices.Clip(s.bases), base), active })
	p.end.set(base)
	p.durable.set(base)
	p.broken = errors.Join(old.Close(), p.recordSynced())
	return p.broken
}
