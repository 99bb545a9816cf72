package partition

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

const readBytes = 256 << 10

// ReadRecordAt returns the record at offset. At or past the high-water mark
// there is none yet, which is no error. Below that, an offset without a record
// gives ErrDeleted or ErrGap.
func (p *Partition) ReadRecordAt(ctx context.Context, offset int64) (Record, bool, error) {
	if p.closed() {
		return Record{}, false, ErrClosed
	}
	if offset >= p.HighWaterMark() {
		return Record{}, false, ctx.Err()
	}
	for r, err := range p.records(ctx, offset, offset+1, 0) {
		return r, err == nil, err
	}
	return Record{}, false, fmt.Errorf("offset %d: %w", offset, ErrGap)
}

// Records yields the records from offset from up to but not including to, or the
// high-water mark as it stands at the start. It leaves control records out, and
// ends after an error. The records are the caller's to keep.
func (p *Partition) Records(ctx context.Context, from, to int64) iter.Seq2[Record, error] {
	return p.records(ctx, from, to, readBytes)
}

func (p *Partition) records(ctx context.Context, from, to, maxBytes int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if p.closed() {
			yield(Record{}, ErrClosed)
			return
		}
		for next, end := from, min(to, p.HighWaterMark()); next < end; {
			batches, after, err := p.readBatches(ctx, next, maxBytes)
			if err != nil {
				yield(Record{}, err)
				return
			}
			for _, b := range batches {
				for _, r := range b.Records {
					if r.Offset >= next && r.Offset < end && !b.Attributes.Has(batch.Control) && !yield(r, nil) {
						return
					}
				}
			}
			next = after
		}
	}
}

// readBatches reads from offset on, and says where to go on. A segment may be
// rolled or deleted under it; it then looks again.
func (p *Partition) readBatches(ctx context.Context, offset, maxBytes int64) (batches []batch.Batch, next int64, err error) {
	for {
		log := p.segments.Load()
		switch {
		case ctx.Err() != nil:
			return nil, 0, ctx.Err()
		case p.closed():
			return nil, 0, ErrClosed
		case offset < log.start:
			return nil, 0, fmt.Errorf("offset %d: %w, %d", offset, ErrDeleted, log.start)
		}
		i, found := slices.BinarySearch(log.bases, offset)
		if !found {
			i--
		}
		if i == len(log.bases)-1 {
			next = max(log.active.LastOffset(), offset) + 1
			batches, err = log.active.Read(offset, maxBytes)
		} else {
			next = log.bases[i+1]
			batches, err = readSealed(p.place.Dir, log.bases[i], offset, maxBytes)
		}
		if n := len(batches); n > 0 {
			next = batches[n-1].LastOffset + 1
		}
		if err == nil || p.segments.Load() == log && !p.closed() {
			return batches, next, err
		}
	}
}

func readSealed(dir string, base, offset, maxBytes int64) ([]batch.Batch, error) {
	s, err := segment.Open(dir, base)
	if err != nil {
		return nil, err
	}
	batches, err := s.Read(offset, maxBytes)
	return batches, errors.Join(err, s.Close())
}
