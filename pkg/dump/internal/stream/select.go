package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"logtool/pkg/dump/internal/decode"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Row is a selected batch, or one record of it.
type Row struct {
	Batch     *Batch
	Record    *batch.Record
	Decoded   []byte         // JSON; empty if there is none
	Undecoded error          // why a decoder gave none, or only a part
	Payload   decode.Payload // if schemas decoded it
}

type quota struct {
	Rows       int64 // selected since the caller last cleared it
	Undecoded  int64 // records that their schemas left as bytes, likewise
	room, skip int64
}

// Selector finds the rows in a stream's batches. Several may share a stream.
type Selector struct {
	quota
	// Remarks gathers damage and warnings, for the caller to take.
	Remarks []error

	query    Query
	row      Row
	decoder  batch.Decoder
	folded   []byte
	remarked int
	failed   error // of the source of schemas
}

// Selector returns one that selects at most room rows.
func (s *Stream) Selector(room int64) *Selector {
	return &Selector{quota: quota{room: room, skip: s.skip}, query: s.Query, decoder: batch.Decoder{MaxBytes: s.MaxBatchBytes}}
}

// Bound sets another limit on decoding than the query's.
func (s *Selector) Bound(maxBytes int64) { s.decoder.MaxBytes = maxBytes }

// Full reports whether there is no room for more rows.
func (s *Selector) Full() bool { return s.room <= 0 }

// Select lends a batch's rows to yield until that says stop; a nil one only counts
// them. If the batch then turns out not to parse, retract is asked to take them back.
func (s *Selector) Select(b *Batch, yield func(*Row) bool, retract func() bool) (err error) {
	if s.row.Batch = b; b.Kind != scan.Intact {
		s.Remarks = append(s.Remarks, b.Corruption(b.Path))
	}
	q, before, control := &s.query, s.quota, b.Attributes.Has(batch.Control)
	decoder := q.Decoders.Data
	if control {
		decoder = q.Decoders.Control
	}
	switch {
	case b.Size == 0 || q.ProducerID != nil && b.ProducerID != *q.ProducerID:
	case q.ReadCommitted && (b.Aborted || control && (q.Unit != Stored || b.Marker == batch.Abort)):
	case q.ByBatch():
		err = s.whole(b, decoder, yield)
	case b.Data != nil && (!control || q.Unit != DataRecords):
		err = s.records(b, decoder, yield)
	}
	if err == nil || s.failed != nil {
		return s.failed
	}
	if !q.IncludeDamaged && retract() {
		s.quota = before
	}
	if err = segfile.DecodeError(b.Path, &b.Item, err); segfile.IsDamage(err) {
		s.Remarks, err = append(s.Remarks, err), nil
	}
	return err
}

func (s *Selector) records(b *Batch, decoder decode.Decoder, yield func(*Row) bool) error {
	d, data, damaged := &s.decoder, b.Data, b.Kind != scan.Intact
	if damaged && b.Magic == 2 { // go by what is there, whatever the length says
		data = bytes.Clone(data)
		binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
	}
	plain := decoder == nil && s.query.Filter == nil && s.query.Decoders.Payloads == nil
	s.row.Record, s.row.Decoded, s.row.Undecoded = d.Record(), s.row.Decoded[:0], nil
	for _ = d.Reset(data); s.room > 0 && s.failed == nil && d.Next(); {
		if (damaged || b.inRange(d.Record())) && (plain || s.passes(d.Record(), decoder)) && s.admit(1) && yield != nil && !yield(&s.row) {
			break
		}
	}
	if damaged && !errors.Is(d.Err(), batch.ErrTooLarge) {
		return nil
	}
	return d.Err()
}

func (b *Batch) inRange(r *batch.Record) bool { return r.Offset >= b.from && r.Offset < b.to }

// whole makes a batch one row, if any record of it is selected.
func (s *Selector) whole(b *Batch, decoder decode.Decoder, yield func(*Row) bool) error {
	q, d, n := &s.query, &s.decoder, int64(1)
	switch countsRecords := q.Unit == Stored && (q.Limit != nil || q.Tail != nil); {
	case b.Kind != scan.Intact:
		if q.Unit != Headers || q.Filter != nil || yield == nil || s.skip > 0 {
			return nil
		}
	case b.LastOffset < b.from || b.BaseOffset >= b.to:
		return nil
	case countsRecords || q.Filter != nil:
		for n, _ = 0, d.Reset(b.Data); s.failed == nil && d.Next(); {
			if b.inRange(d.Record()) && s.passes(d.Record(), decoder) && (countsRecords || n == 0) {
				n++
			}
		}
		if n == 0 || d.Err() != nil {
			return d.Err()
		}
	}
	if s.admit(n) && yield != nil {
		yield(&s.row)
	}
	return nil
}

// passes decodes a record and applies the filter.
func (s *Selector) passes(r *batch.Record, decoder decode.Decoder) bool {
	row := &s.row
	if s.query.Decoders.Payloads != nil {
		if row.Payload = (decode.Payload{}); decoder == nil && !row.Batch.Attributes.Has(batch.Control) {
			return s.passesBySchema(r)
		}
	}
	if row.Decoded, row.Undecoded = row.Decoded[:0], nil; decoder != nil {
		row.Decoded, row.Undecoded = decoder(row.Decoded, r.Key, r.Value)
	}
	if f := s.query.Filter; f != nil && !f.matches(r, row.Decoded, &s.folded) {
		return false
	}
	if row.Undecoded != nil && s.remarked < 10 {
		s.remarked++
		s.Remarks = append(s.Remarks, fmt.Errorf("%s: a record is printed raw: %w", row.Batch.Path, row.Undecoded))
	}
	return true
}

// admit counts n rows, and reports whether they are past those to be skipped.
func (q *quota) admit(n int64) bool {
	if q.skip >= n {
		q.skip -= n
		return false
	}
	q.Rows, q.room, q.skip = q.Rows+n, q.room-(n-q.skip), 0
	return true
}
