package clean

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// segment is a rolled segment as the survey found it. Records are numbered
// through the whole log, since the offsets of a compacted one lie far apart.
type segment struct {
	segfile.Ref
	first, end int64                // the numbers of its records
	size       int64                // in bytes
	newest     int64                // timestamp
	open       []derive.Transaction // where it begins
}

// history is what the batches' headers tell of producers and transactions.
type history struct {
	producers map[int64]producer
	aborts    map[int64][]span // by producer, in order
	stable    int64            // the last stable offset
	held      bool             // by that
}

// producer is a live producer's epoch, and the end of its last batch of data in it, or −1.
type producer struct {
	epoch    int16
	lastData int64
}

type span struct{ first, last int64 }

var errEnough = errors.New("the rest of the log does not count")

// survey reads every header, and keeps the segments that can be cleaned.
func (c *Cleaner) survey(ctx context.Context, log []segfile.Ref) error {
	c.producers, c.aborts = map[int64]producer{}, map[int64][]span{}
	for _, p := range c.options.Snapshot.Claims {
		c.producers[p.ID] = producer{p.Epoch, -1}
	}
	var open derive.Transactions
	var s segment
	for _, ref := range log {
		if ref.Base >= c.options.Below {
			break
		}
		s = segment{Ref: ref, first: s.end, end: s.end, newest: -1, open: open.Open()}
		err := c.scan(ctx, ref, func(it *scan.Item, _ *segfile.Reader) error {
			if it.LastOffset >= c.options.Below {
				return errEnough
			}
			s.end, s.size, s.newest = s.end+int64(it.Count), it.End(), max(s.newest, it.MaxTimestamp)
			c.noteProducer(&it.Header)
			if abort, aborted := open.Add(&it.Header, it.Marker); aborted {
				c.aborts[it.ProducerID] = append(c.aborts[it.ProducerID], span{abort.FirstOffset, abort.LastOffset})
			}
			return nil
		})
		if errors.Is(err, errEnough) {
			break
		} else if err != nil {
			return err
		}
		c.segments = append(c.segments, s)
	}
	c.stable = open.Stable(c.options.Below)
	if n := slices.IndexFunc(c.segments, func(s segment) bool { return !c.ripe(s) || s.Ceiling > c.stable }); n >= 0 {
		c.held, c.segments = c.ripe(c.segments[n]), c.segments[:n]
	}
	return nil
}

// ripe reports whether a segment can be cleaned, transactions apart.
func (c *Cleaner) ripe(s segment) bool {
	o := &c.options
	return s.Ceiling > 0 && s.Ceiling <= o.Below && (o.MinLag <= 0 || s.newest <= o.Now.UnixMilli()-o.MinLag.Milliseconds())
}

func (c *Cleaner) noteProducer(h *batch.Header) {
	p, live := c.producers[h.ProducerID]
	if h.ProducerID < 0 || !live && h.LastOffset < c.options.Snapshot.Offset {
		return
	}
	if !live || p.epoch != h.ProducerEpoch {
		p = producer{h.ProducerEpoch, -1}
	}
	if !h.Attributes.Has(batch.Control) {
		p.lastData = h.LastOffset
	}
	c.producers[h.ProducerID] = p
}

// lastOfProducer reports whether a broker needs a batch to know its producer again:
// the last data for the sequence, or else a marker for the epoch.
func (y *history) lastOfProducer(h *batch.Header) bool {
	p, live := y.producers[h.ProducerID]
	return live && (p.lastData == h.LastOffset || p.lastData < 0 && h.Attributes.Has(batch.Control) && p.epoch == h.ProducerEpoch)
}

// aborted reports whether a batch of data belongs to an aborted transaction.
func (y *history) aborted(h *batch.Header) bool {
	if !h.Attributes.Has(batch.Transactional) {
		return false
	}
	spans := y.aborts[h.ProducerID]
	i := sort.Search(len(spans), func(i int) bool { return spans[i].last > h.LastOffset })
	return i < len(spans) && spans[i].first <= h.BaseOffset
}

type visitor func(*scan.Item, *segfile.Reader) error

// scan visits a segment's batches. The active one ends at its first damage.
func (c *Cleaner) scan(ctx context.Context, ref segfile.Ref, visit visitor) error {
	f, err := segfile.Open(ctx, ref)
	if err != nil {
		return err
	}
	defer f.Close()
	f.MaxBytes, f.Growing = c.options.MaxBatchBytes, ref.Ceiling == 0
	r := f.Scan(scan.Options{})
	defer r.Close()
	for r.Next() {
		switch it := r.Item(); {
		case it.Kind == scan.Intact:
			if err := visit(it, r); err != nil {
				return err
			}
		case f.Growing:
			return errEnough
		default:
			return it.Corruption(ref.Path)
		}
	}
	return r.Err()
}

// read is scan for a segment that must be as the survey found it, or the records'
// numbers would be those of others.
func (c *Cleaner) read(ctx context.Context, s *segment, visit visitor) error {
	changed := fmt.Errorf("%s: has changed since the compaction began", s.Path)
	end, size := s.first, int64(0)
	err := c.scan(ctx, s.Ref, func(it *scan.Item, r *segfile.Reader) error {
		if end, size = end+int64(it.Count), it.End(); end > s.end {
			return changed
		}
		return visit(it, r)
	})
	if err == nil && (end != s.end || size != s.size) {
		return changed
	}
	return err
}
