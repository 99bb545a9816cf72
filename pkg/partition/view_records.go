package partition

import (
	"context"
	"iter"

	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Records yields the records from offset from, or the log start, up to but not
// including to, without control records. Each is lent until the next. At damage
// it yields a *segment.CorruptionError and carries on; any other error ends it.
//
// Records that are deleted under the view are ErrDeleted: those that this call has
// yet to reach, and a from that lay above the log start at the view's first call.
func (v *View) Records(ctx context.Context, from, to int64) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		log, err := v.list(true)
		if err == nil {
			_, err = log.Place(ctx)
		}
		if err != nil {
			yield(nil, err)
			return
		}
		if v.firstSeen.CompareAndSwap(-1, log.Start); v.firstSeen.Load() < from && from < min(log.Start, to) {
			yield(nil, deleted(from, log.Start))
			return
		}
		if hole, err := log.HoleBefore(); err != nil {
			yield(nil, err)
			return
		} else if hole != nil && from < max(log.Start, 1) && !yield(nil, hole) {
			return
		}
		from := max(from, log.Start)
		c := log.Read(ctx, logview.Reading{From: from})
		defer c.Close()
		d := batch.Decoder{MaxBytes: v.MaxBatchBytes}
		for next := from; next < to; next = c.Offset() {
			switch more := c.Next(); {
			case c.Start() > next:
				yield(nil, deleted(next, c.Start()))
				return
			case c.Err() != nil:
				yield(nil, c.Err())
				return
			case !more || !yieldItem(c, &d, from, to, yield):
				return
			}
		}
	}
}

// yieldItem yields the cursor's damage or records, and reports whether to go on.
func yieldItem(c *logview.Cursor, d *batch.Decoder, from, to int64, yield func(*Record, error) bool) bool {
	it := c.Item()
	if it.Kind != scan.Intact {
		return yield(nil, it.Corruption(c.Path()))
	}
	data, err := c.Bytes()
	if err != nil {
		yield(nil, err)
		return false
	}
	for _ = d.Reset(data); !it.Attributes.Has(batch.Control) && d.Next(); {
		if r := d.Record(); r.Offset >= from && r.Offset < to && !yield(r, nil) {
			return false
		}
	}
	err = segfile.DecodeError(c.Path(), it, d.Err())
	return err == nil || yield(nil, err) && segfile.IsDamage(err)
}
