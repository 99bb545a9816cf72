package partition

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"logtool/pkg/partition/logview"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
)

// ReadRecordAt returns the record at offset. At or past the high-water mark
// there is none yet, which is no error. Below that, an offset without a record
// gives ErrDeleted or ErrGap. Calls for one offset after another share their reading.
func (p *Partition) ReadRecordAt(ctx context.Context, offset int64) (Record, bool, error) {
	if p.closed() {
		return Record{}, false, ErrClosed
	}
	p.reshaping.RLock()
	defer p.reshaping.RUnlock()
	if err := ctx.Err(); err != nil || offset >= p.HighWaterMark() {
		return Record{}, false, err
	}
	log := p.segments.Load()
	if offset < log.start {
		return Record{}, false, deleted(offset, log.start)
	}
	s := p.recent.around(log.era, offset)
	if s == nil || offset == s.to {
		maxBytes := int64(0)
		if s != nil {
			maxBytes = readBytes / 2
		}
		batches, next, err := p.decode(ctx, new(batch.Decoder), offset, maxBytes)
		if err != nil {
			return Record{}, false, err
		}
		s = p.recent.replace(s, newStretch(log.era, offset, next, batches))
	}
	i := int(offset - s.from)
	if i >= len(s.records) || s.records[i].Offset != offset {
		var found bool
		if i, found = slices.BinarySearchFunc(s.records, offset, func(r *Record, offset int64) int { return cmp.Compare(r.Offset, offset) }); !found {
			return Record{}, false, fmt.Errorf("offset %d: %w", offset, ErrGap)
		}
	}
	return s.records[i].Clone(), true, nil
}

// stretch is the records of some offsets, decoded. It is immutable.
type stretch struct {
	era      *era
	from, to int64
	records  []*Record
}

func newStretch(e *era, from, to int64, batches []batch.Batch) *stretch {
	s := &stretch{era: e, from: from, to: to}
	for _, b := range batches {
		s.from = min(s.from, b.BaseOffset)
		for i := 0; i < len(b.Records) && !b.Attributes.Has(batch.Control); i++ {
			s.records = append(s.records, &b.Records[i])
		}
	}
	return s
}

// recent keeps what ReadRecordAt last decoded for a few callers, for a little while.
type recent struct {
	mu        sync.Mutex
	stretches [8]*stretch
	oldest    int
	forget    *time.Timer
}

const keepStretches = 5 * time.Second

// around finds a stretch that holds offset, or else one that ends there.
func (r *recent) around(e *era, offset int64) (found *stretch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range &r.stretches {
		if s != nil && s.era == e && s.from <= offset && offset <= s.to {
			if found = s; offset < s.to {
				break
			}
		}
	}
	return found
}

// replace keeps s in the place of the stretch that it follows, or else of the oldest.
func (r *recent) replace(passed, s *stretch) *stretch {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.Index(r.stretches[:], passed)
	if i < 0 {
		i, r.oldest = r.oldest, (r.oldest+1)%len(r.stretches)
	}
	if r.stretches[i] = s; r.forget == nil {
		r.forget = time.AfterFunc(keepStretches, func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			clear(r.stretches[:])
		})
	}
	r.forget.Reset(keepStretches)
	return s
}

// OffsetForTimestamp finds the first record, at or after the log start, whose
// timestamp is at or after ts. As with a broker, that may be a transaction's marker.
// If it had to cross damage, it returns its answer and a *segment.CorruptionError.
func (p *Partition) OffsetForTimestamp(ctx context.Context, ts int64) (m segment.Match, found bool, err error) {
	p.reshaping.RLock()
	defer p.reshaping.RUnlock()
	for !p.closed() {
		log := p.segments.Load()
		if m, found, err = p.lookUp(ctx, log, max(ts, 0)); err == nil && (!found || m.Offset >= p.StartOffset()) || p.segments.Load() == log {
			return m, found, err
		}
	}
	return m, false, ErrClosed
}

func (p *Partition) lookUp(ctx context.Context, log *segments, ts int64) (m segment.Match, found bool, err error) {
	if log.failure != nil {
		return m, false, log.failure
	}
	var damage error
	if base := log.active.BaseOffset(); log.start < base {
		sealed, err := logview.Open(p.place, new(evidence.LogDir))
		if err != nil {
			return m, false, err
		}
		sealed.Start, sealed.Segments = log.start, sealed.Segments[:sealed.Holding(base)]
		a, err := sealed.AtOrAfter(ctx, ts, false)
		if len(a.Damage) > 0 {
			damage = a.Damage[0]
		}
		if a.Found || err != nil {
			return segment.Match{Offset: a.Offset, Timestamp: a.Timestamp}, a.Found, cmp.Or(err, damage)
		}
	}
	// The active segment's latest index entries are in memory alone.
	if m, found, err = log.active.OffsetForTimestamp(ts); !found || m.Offset >= log.start {
		return m, found, cmp.Or(err, ctx.Err(), damage)
	}
	for next := log.start; next < p.HighWaterMark(); {
		var batches []batch.Batch
		if batches, next, err = p.decode(ctx, new(batch.Decoder), next, readBytes); err != nil {
			return segment.Match{}, false, err
		}
		for _, b := range batches {
			if i := slices.IndexFunc(b.Records, func(r Record) bool { return r.Offset >= log.start && r.Timestamp >= ts }); i >= 0 {
				return segment.Match{Offset: b.Records[i].Offset, Timestamp: b.Records[i].Timestamp}, true, nil
			}
		}
	}
	return segment.Match{}, false, nil
}
