// Package replay sends what a query selects of a log to a partition of a cluster,
// in order, and keeps the place from which a later run goes on.
//
// That place is no offset, which would hold for only one source and one filter. It is
// the number of records sent, and a digest of them. A later run selects them again, and
// goes on only if they are the same.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Reading is one pass over a log.
type Reading struct {
	Log   *logview.Log
	Query stream.Query
	Room  int64 // for so many records
	// Note is told of damage and of warnings, in their place among the records.
	Note  func(error)
	Yield func(*stream.Row) error
}

type reader struct {
	Reading
	selector *stream.Selector
	decoder  batch.Decoder
	aborts   *logview.AbortIndex
	path     string // of the last batch
	next     int64  // the offset after it
}

// Read lends each selected record to Yield. It counts those that are withheld,
// since an open transaction lies before them.
func (r Reading) Read(ctx context.Context) (withheld int64, err error) {
	end, err := r.Log.End(ctx)
	if err != nil {
		return 0, err
	}
	rd, err := r.pass(ctx)
	if err != nil || rd.selector.Full() || rd.next >= end.Offset {
		return 0, err
	}
	if err := rd.noteDeleted(); err != nil || !r.Query.ReadCommitted {
		return 0, err
	}
	if r.Query.ReadCommitted = false; rd.path != "" {
		r.Query.From, r.Query.FromTime = &rd.next, nil
	}
	r.Room, r.Yield = math.MaxInt64, func(row *stream.Row) error {
		if !row.Batch.Aborted && row.Record.Offset < end.Offset {
			withheld++
		}
		return nil
	}
	_, err = r.pass(ctx)
	return withheld, err
}

func (r Reading) pass(ctx context.Context) (*reader, error) {
	s, err := stream.OfLog(ctx, r.Query, r.Log, r.Note)
	if err != nil {
		return nil, err
	}
	from := *cmp.Or(r.Query.From, &r.Log.Start)
	rd := &reader{Reading: r, selector: s.Selector(r.Room), decoder: batch.Decoder{MaxBytes: r.Query.MaxBatchBytes}, next: from}
	if r.Query.ReadCommitted {
		rd.aborts = r.Log.AbortIndex(from)
	}
	return rd, s.Send(rd)
}

// Take implements [stream.Consumer].
func (r *reader) Take(b *stream.Batch) (more bool, err error) {
	if b.Kind == scan.Intact {
		if b.Path != r.path && b.BaseOffset > r.next {
			if err := r.noteDeleted(); err != nil {
				return false, err
			}
		}
		r.path, r.next = b.Path, b.LastOffset+1
		if err := r.vet(b); segfile.IsDamage(err) {
			r.Note(err)
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	var failed error
	err = r.selector.Select(b, func(row *stream.Row) bool {
		failed = r.Yield(row)
		return failed == nil
	}, func() bool { return false })
	for _, remark := range r.selector.Remarks {
		r.Note(remark)
	}
	r.selector.Remarks = r.selector.Remarks[:0]
	return !r.selector.Full(), cmp.Or(failed, err)
}

// Flush implements [stream.Consumer].
func (*reader) Flush() error { return nil }

// vet finds beforehand what makes a batch unfit: a record that is sent cannot be
// taken back.
func (r *reader) vet(b *stream.Batch) error {
	if b.Count == 0 || b.Attributes.Has(batch.Control) || b.Aborted && r.Query.ReadCommitted {
		return nil
	}
	if aborted, err := r.aborts.Aborted(&b.Header); err != nil {
		return err
	} else if aborted { // so the next commit of its producer would pass for its own
		return segfile.DecodeError(b.Path, &b.Item, errors.New("the transaction index says that this batch was aborted, but the marker is gone"))
	}
	for _ = r.decoder.Reset(b.Data); r.decoder.Next(); {
	}
	return segfile.DecodeError(b.Path, &b.Item, r.decoder.Err())
}

// noteDeleted tells of segments that a running broker has deleted before they were read.
func (r *reader) noteDeleted() error {
	now := *r.Log
	err := now.Relist()
	if first := max(r.next, r.Log.Start); err == nil && now.Start > first {
		r.Note(&batch.CorruptionError{Path: now.Dir, Cause: fmt.Errorf("offsets %d-%d were deleted before they could be read", first, now.Start-1)})
		r.next = now.Start
	}
	return err
}
