package partition

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// readBytes is how much a reader that will go on takes at a time.
const readBytes = 256 << 10

type visitFunc = func(h *batch.Header, data []byte) (more bool, err error)

// scan visits one segment's batches from an offset below the high-water mark, as
// Segment.Batches does, and says where to go on. The segment may be rolled or
// deleted under it; it then looks again. The caller is the writer, or holds reshaping.
func (p *Partition) scan(ctx context.Context, offset, maxBytes int64, visit visitFunc) (next int64, err error) {
	next = offset
	counted := func(h *batch.Header, data []byte) (bool, error) {
		more, err := visit(h, data)
		if err == nil {
			next = h.LastOffset + 1
		}
		return more, err
	}
	for {
		log := p.segments.Load()
		if offset < log.start {
			return offset, deleted(offset, log.start)
		} else if err := cmp.Or(ctx.Err(), log.failure); err != nil {
			return offset, err
		}
		var end int64
		if i := log.holding(offset); i == len(log.bases)-1 {
			end, err = log.active.LastOffset()+1, log.active.Batches(offset, maxBytes, counted)
		} else {
			end = log.bases[i+1]
			ref := segfile.Ref{Source: vfs.Host, Path: layout.Path(p.place.Dir, log.bases[i], layout.Log), Base: log.bases[i], Ceiling: end}
			if err = scanSealed(ctx, ref, offset, maxBytes, counted); err == nil && next == offset {
				err = p.refuseHole(ctx, ref, offset)
			}
		}
		switch {
		case next > offset:
			return next, nil // the next call meets any failure again
		case err == nil:
			return max(end, offset+1), nil
		case p.segments.Load() != log:
		case p.closed() && errors.Is(err, segment.ErrClosed):
			return offset, ErrClosed
		default:
			return offset, err
		}
	}
}

func deleted(offset, start int64) error {
	return fmt.Errorf("offset %d: %w, %d", offset, ErrDeleted, start)
}

func scanSealed(ctx context.Context, ref segfile.Ref, offset, maxBytes int64, visit visitFunc) error {
	f, err := segfile.Open(ctx, ref)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Batches(offset, maxBytes, visit)
}

// refuseHole fails if offsets from offset on are lost between a segment and the next.
func (p *Partition) refuseHole(ctx context.Context, ref segfile.Ref, offset int64) (err error) {
	if ref.Beside == nil {
		if ref.Beside, err = evidence.Around(vfs.Host, p.place.Dir); err != nil {
			return err
		}
	}
	hole, _, err := segfile.HoleAtEnd(ctx, ref)
	if err != nil || hole == nil || hole.Last < offset {
		return err
	}
	info, err := vfs.Host.Stat(ref.Path)
	if err != nil {
		return err
	}
	return &segment.CorruptionError{Path: ref.Path, Position: info.Size, Cause: hole}
}

// decode is scan for the records.
func (p *Partition) decode(ctx context.Context, d *batch.Decoder, offset, maxBytes int64) (batches []batch.Batch, next int64, err error) {
	next, err = p.scan(ctx, offset, maxBytes, func(_ *batch.Header, data []byte) (bool, error) {
		b, err := d.Decode(data)
		if err == nil {
			batches = append(batches, b)
		}
		return true, err
	})
	return batches, next, err
}

// ReadRaw returns whole batches as they are stored, their checksums checked, for
// AppendRaw on a follower: from offset from, as far as they begin below to. It gives
// up to maxBytes of one segment, but at least one batch, and none at or past the
// high-water mark.
//
// An offset inside a batch is an *InsideBatchError, unless it is the log start: the
// first batch then begins below that.
func (p *Partition) ReadRaw(ctx context.Context, from, to, maxBytes int64) (_ segment.Raw, err error) {
	none := segment.Raw{FirstOffset: -1, LastOffset: -1}
	if p.closed() {
		return none, ErrClosed
	}
	p.reshaping.RLock()
	defer p.reshaping.RUnlock()
	raw, start, to := none, p.StartOffset(), min(to, p.HighWaterMark())
	if from < start {
		return none, deleted(from, start)
	}
	var inside *InsideBatchError
	for next := from; next < to && raw.Data == nil && err == nil && inside == nil; {
		next, err = p.scan(ctx, next, maxBytes, func(h *batch.Header, data []byte) (bool, error) {
			if h.BaseOffset < from && from > start {
				inside = &InsideBatchError{from, h.BaseOffset, h.LastOffset}
				return false, nil
			} else if h.BaseOffset >= to {
				return false, nil
			}
			if raw.Data == nil {
				raw.FirstOffset = h.BaseOffset
			}
			raw.Data, raw.LastOffset = append(raw.Data, data...), h.LastOffset
			return true, nil
		})
	}
	if inside != nil {
		return none, inside
	}
	return raw, err
}
