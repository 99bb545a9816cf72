// Package stream selects from a log, in order. A [Stream] sends the batches of a
// range, and a [Selector] finds the rows in each. Neither knows of a format.
package stream

import (
	"cmp"
	"math"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/scan"
)

// Unit is what makes one row.
type Unit int

// The units.
const (
	Records     Unit = iota
	DataRecords      // all but control records
	Headers          // of batches
	Stored           // whole batches, which Tail and Limit count by their records
)

// Query says what is selected. Its fields mean what those of dump.Options do.
type Query struct {
	Unit                                  Unit
	From, To, FromTime, ToTime            *int64
	Limit, Tail, ProducerID               *int64
	Filter                                *Filter
	ReadCommitted, Follow, IncludeDamaged bool
	MaxBatchBytes                         int64
	Decoders                              decode.Set
}

// ByBatch reports whether a row is a whole batch.
func (q *Query) ByBatch() bool { return q.Unit >= Headers }

// Batch is an intact batch or a damaged range.
type Batch struct {
	scan.Item
	Path     string
	Aborted  bool
	Data     []byte // nil if the header is all that is needed
	from, to int64  // the range, as far as it is known by now
}

// Consumer is what a stream is sent to.
type Consumer interface {
	// Take is lent each batch, and reports whether more are wanted.
	Take(*Batch) (more bool, err error)
	// Flush comes before each wait for a followed log to grow.
	Flush() error
}

// Stream is a query settled on one log.
type Stream struct {
	Query
	// Send reads the stream. Call it once.
	Send func(Consumer) error
	// Uncut means that Tail is left to the consumer: a pipe cannot look back.
	Uncut bool

	from, to int64
	skip     int64 // rows to pass over first
}

func newStream(q Query, start int64) *Stream {
	return &Stream{Query: q, from: *cmp.Or(q.From, &start), to: *cmp.Or(q.To, new(int64(math.MaxInt64)))}
}

// read is the one loop over a cursor. judge sees each intact batch first.
func (s *Stream) read(c *logview.Cursor, to Consumer, judge func(*Batch) (more bool, err error)) (err error) {
	defer c.Close()
	needsRecords := s.Unit != Headers || s.Filter != nil || s.FromTime != nil || s.ToTime != nil
	var b Batch
	for c.Offset() < s.to && c.Next() {
		b = Batch{Item: *c.Item(), Path: c.Path()}
		intact := b.Kind == scan.Intact
		if intact && b.BaseOffset >= s.to {
			break
		}
		if intact && needsRecords || !intact && s.IncludeDamaged && s.Unit != Headers && min(b.Size, b.Length) > 0 {
			if b.Data, err = c.Bytes(); err != nil {
				return err
			}
		}
		more := true
		if intact {
			more, err = judge(&b)
		}
		if b.from, b.to = s.from, s.to; more && err == nil {
			more, err = to.Take(&b)
		}
		if !more || err != nil {
			return err
		}
	}
	return c.Err()
}
