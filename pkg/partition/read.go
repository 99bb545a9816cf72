package partition

import (
	"context"
	"fmt"
	"iter"
	"math"

	"logtool/pkg/segment/batch"
)

// Records yields the records from offset from up to but not including to, or the
// high-water mark as it stands at the start. It leaves control records out, and
// ends after an error. The records are the caller's to keep.
//
// It passes over no record in silence: it ends with ErrDeleted, ErrTruncated or a
// *segment.CorruptionError instead.
func (p *Partition) Records(ctx context.Context, from, to int64) iter.Seq2[Record, error] {
	return reader{p: p, next: from, to: to}.all(ctx)
}

// Follow is Records without an end: at the high-water mark it waits for more. It
// ends only with an error, such as the context's or ErrClosed.
func (p *Partition) Follow(ctx context.Context, from int64) iter.Seq2[Record, error] {
	return reader{p: p, next: from, to: math.MaxInt64, follows: true}.all(ctx)
}

// CommittedRecords is Records without those of aborted transactions. It ends before
// the first record of a transaction that is still open.
func (p *Partition) CommittedRecords(ctx context.Context, from, to int64) iter.Seq2[Record, error] {
	return reader{p: p, next: from, to: to, committed: true}.all(ctx)
}

// FollowCommitted is Follow without the records of aborted transactions. At a record
// of one that is still open, it waits for the marker.
func (p *Partition) FollowCommitted(ctx context.Context, from int64) iter.Seq2[Record, error] {
	return reader{p: p, next: from, to: math.MaxInt64, follows: true, committed: true}.all(ctx)
}

// reader is one pass over the log.
type reader struct {
	p                  *Partition
	next, to           int64
	follows, committed bool

	era     *era
	decoder batch.Decoder
	scout   scout
	held    bool // by an open transaction
}

func (how reader) all(ctx context.Context) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		r := how
		for {
			var changed <-chan struct{}
			if r.follows {
				changed = r.p.end.next()
			}
			from := r.next
			batches, err := r.read(ctx)
			for _, b := range batches {
				for _, record := range b.Records {
					if record.Offset >= from && record.Offset < r.to && !yield(record, nil) {
						return
					}
				}
			}
			if err != nil {
				yield(Record{}, err)
				return
			}
			if r.next >= r.to || r.next == from && !r.follows {
				return
			} else if r.next == from {
				select {
				case <-changed:
				case <-ctx.Done():
				case <-r.p.life.Done():
				}
			}
		}
	}
}

// read takes the next batches that have records to give, if there are any yet.
func (r *reader) read(ctx context.Context) (wanted []batch.Batch, err error) {
	p := r.p
	if p.closed() {
		return nil, ErrClosed
	}
	p.reshaping.RLock()
	defer p.reshaping.RUnlock()
	if err := r.catchUp(); err != nil {
		return nil, err
	}
	end := p.HighWaterMark()
	if start := p.StartOffset(); r.follows && r.next < start {
		return nil, deleted(r.next, start)
	} else if r.follows && r.next >= end {
		return nil, ctx.Err()
	} else if r.next >= r.to {
		return nil, nil
	}
	maxBytes := int64(readBytes)
	if r.held {
		maxBytes = 0
	}
	batches, next, err := p.decode(ctx, &r.decoder, r.next, maxBytes)
	for _, b := range batches {
		outcome := batch.Commit
		if r.committed && b.BaseOffset < r.to {
			outcome, err = r.scout.outcome(ctx, p, &b)
		}
		if r.held = outcome == undecided; r.held || err != nil {
			next = max(r.next, b.BaseOffset)
			break
		}
		if outcome == batch.Commit && !b.Attributes.Has(batch.Control) {
			wanted = append(wanted, b)
		}
	}
	r.next = next
	return wanted, err
}

// catchUp brings the reader to the present era, and fails if what it has read, or
// is to read, was cut on the way.
func (r *reader) catchUp() error {
	now := r.p.segments.Load().era
	if r.era == nil && !r.follows {
		r.to = min(r.to, r.p.HighWaterMark())
	} else if r.era != nil && r.era != now {
		if cut := r.era.lowestCut(); cut < r.next || cut < r.to && !r.follows {
			return fmt.Errorf("offset %d: %w, to %d", r.next, ErrTruncated, cut)
		}
		r.scout = scout{}
	}
	r.era = now
	return nil
}
