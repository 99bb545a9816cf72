package stream

import (
	"context"
	"io"
	"math"

	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
)

// OfPipe settles a query on one segment that can be read only once. That has no
// index, so a time becomes an offset when it comes by.
func OfPipe(ctx context.Context, q Query, r io.Reader) *Stream {
	s, decoder := newStream(q, 0), batch.Decoder{MaxBytes: q.MaxBatchBytes}
	settle := func(b *Batch, timestamp, bound *int64) (unsettled *int64) {
		if timestamp == nil || b.MaxTimestamp < *timestamp {
			return timestamp
		}
		for _ = decoder.Reset(b.Data); decoder.Next(); {
			if record := decoder.Record(); record.Timestamp >= *timestamp {
				*bound = record.Offset
				return nil
			}
		}
		return timestamp
	}
	s.Uncut, s.Send = q.Tail != nil, func(to Consumer) error {
		c := logview.ReadStream(ctx, r, "(stdin)", s.from, q.MaxBatchBytes)
		if q.FromTime != nil {
			s.from = math.MaxInt64
		}
		return s.read(c, to, func(b *Batch) (bool, error) {
			q.FromTime, q.ToTime = settle(b, q.FromTime, &s.from), settle(b, q.ToTime, &s.to)
			return true, nil
		})
	}
	return s
}
