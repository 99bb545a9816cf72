package dump

import (
	"math"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// selection is the part of one log that is printed.
type selection struct {
	place    layout.Partition
	topic    schema.Topic
	from, to int64
	skip     int64 // rows to pass over first
}

// entry is a batch or a damaged range on its way to be printed.
type entry struct {
	scan.Item
	path     string
	from, to int64
	aborted  bool
	data     []byte // nil if the header is all that is needed
}

func (r *run) printLog(log *logview.Log, sel selection) (err error) {
	if sel.from = log.Start; r.From != nil {
		sel.from = *r.From
	}
	if r.FromTime != nil {
		if sel.from, err = r.offsetAt(log, *r.FromTime); err != nil {
			return err
		}
	}
	if r.ToTime != nil {
		if sel.to, err = r.offsetAt(log, *r.ToTime); err != nil {
			return err
		}
	}
	if r.Tail != nil {
		if sel, err = r.lastRows(log, sel); err != nil {
			return err
		}
	}
	if r.Limit != nil || r.Tail != nil || r.Follow || r.Batches || r.Format == Raw {
		p := r.newPrinter(sel, r.emit)
		var idle func() error
		if r.Follow {
			idle = p.flush
		}
		return p.finish(r.readLog(log, sel, idle, p.print))
	}
	pipe := r.startPipeline(sel)
	return pipe.finish(r.readLog(log, sel, nil, pipe.add))
}

// offsetAt is the offset that a lookup gives for a time, or the log end.
func (r *run) offsetAt(log *logview.Log, timestamp int64) (int64, error) {
	answer, err := log.AtOrAfter(r.ctx, timestamp, false)
	for _, damage := range answer.Damage {
		r.note(damage)
	}
	if err == nil && !answer.Found {
		answer, err = log.End(r.ctx)
	}
	return answer.Offset, err
}

// lastRows narrows a selection to its last rows, by counting ever wider ranges
// back from its end.
func (r *run) lastRows(log *logview.Log, sel selection) (selection, error) {
	end, err := log.End(r.ctx)
	if err != nil {
		return sel, err
	}
	if !r.Follow && len(end.Damage) == 0 {
		sel.to = min(sel.to, end.Offset) // a writer may be adding to it
	}
	counted := sel
	counted.to = min(sel.to, end.Offset)
	counted.from = max(counted.to, sel.from)
	var rows int64
	for width := min(*r.Tail, 1<<40); rows < *r.Tail && counted.from > sel.from; width *= 4 {
		part := counted
		if counted.from = max(counted.from-width, sel.from); r.Batches || r.Format == Raw {
			rows = 0 // a batch may lie in two ranges
		} else {
			part.to = part.from
		}
		part.from = counted.from
		p := r.newPrinter(part, nil)
		if err := r.readLog(log, part, nil, p.print); err != nil {
			return sel, err
		}
		rows += p.rows
	}
	sel.from, sel.skip = counted.from, max(rows-*r.Tail, 0)
	return sel, nil
}

// readLog hands the selected items to take, until that says stop.
func (r *run) readLog(log *logview.Log, sel selection, idle func() error, take func(*entry) (bool, error)) error {
	how := logview.Reading{From: sel.from, Idle: idle}
	c := log.Read(r.ctx, how)
	defer c.Close()
	if !r.ReadCommitted {
		aborts := log.AbortIndex(sel.from)
		return r.read(c, &sel, take, func(e *entry) (more bool, err error) {
			e.aborted, err = aborts.Aborted(&e.Header)
			return true, err
		})
	}
	scout, err := log.Scout(r.ctx, how)
	if err != nil {
		return err
	}
	defer scout.Close()
	return r.read(c, &sel, take, func(e *entry) (stable bool, err error) {
		stable, e.aborted, err = scout.Decide(&e.Header)
		if d := scout.Damage; !stable && err == nil && d != nil { // it may have taken the marker that the dump waits for
			_, err = take(&entry{Item: scan.Item{Kind: scan.BadFraming, Position: d.Position, Length: d.Length, Cause: d.Cause}, path: d.Path})
		}
		return stable, err
	})
}

// read is the one loop over a cursor. judge sees each intact batch first.
func (r *run) read(c *logview.Cursor, sel *selection, take, judge func(*entry) (bool, error)) error {
	var e entry
	for c.Offset() < sel.to && c.Next() {
		e = entry{Item: *c.Item(), path: c.Path()}
		intact := e.Kind == scan.Intact
		if intact && e.BaseOffset >= sel.to {
			break
		}
		var err error
		if intact && r.needsRecords() || !intact && r.IncludeDamaged && !r.Batches && e.Size > 0 {
			if e.data, err = c.Bytes(); err != nil {
				return err
			}
		}
		more := true
		if intact {
			more, err = judge(&e)
		}
		if e.from, e.to = sel.from, sel.to; more && err == nil {
			more, err = take(&e)
		}
		if !more || err != nil {
			return err
		}
	}
	return c.Err()
}

func (r *run) needsRecords() bool {
	return !r.Batches || r.filter.onRecords() || r.FromTime != nil || r.ToTime != nil
}

func (r *run) printStream(sel selection) error {
	if r.From != nil {
		sel.from = *r.From
	}
	c := logview.ReadStream(r.ctx, r.Stdin, "(stdin)", sel.from, r.MaxBatchBytes)
	defer c.Close()
	// A stream has no index, so a time becomes an offset when it comes by.
	fromTime, toTime := r.FromTime, r.ToTime
	if fromTime != nil {
		sel.from = math.MaxInt64
	}
	decoder := batch.Decoder{MaxBytes: r.MaxBatchBytes}
	settle := func(e *entry, timestamp **int64, bound *int64) {
		if *timestamp == nil || e.MaxTimestamp < **timestamp {
			return
		}
		for _ = decoder.Reset(e.data); *timestamp != nil && decoder.Next(); {
			if record := decoder.Record(); record.Timestamp >= **timestamp {
				*bound, *timestamp = record.Offset, nil
			}
		}
	}
	judge := func(e *entry) (bool, error) {
		settle(e, &fromTime, &sel.from)
		settle(e, &toTime, &sel.to)
		return true, nil
	}
	if r.Limit == nil && r.Tail == nil && !r.Batches && r.Format != Raw {
		pipe := r.startPipeline(sel)
		return pipe.finish(r.read(c, &sel, pipe.add, judge))
	}
	p := r.newPrinter(sel, r.emit)
	if r.Tail != nil {
		p.last = &lastRows{keep: *r.Tail}
	}
	return p.finish(r.read(c, &sel, p.print, judge))
}
