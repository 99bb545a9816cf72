package align

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"

	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

const maxDamage = 100

// Replica is one log in one Walk. It is read a batch at a time, and a record at
// a time only inside batches that differ.
type Replica struct {
	Start, End int64
	Damage     []*batch.CorruptionError // the first hundred ranges met
	Workers    int                      // as in logview.Reading

	log     *logview.Log
	reader  Reader
	from    int64
	decoder batch.Decoder
	inside  bool // it stands at a record of its batch
	begun   bool // it has been in a step
}

// Open finds a log's bounds.
func Open(ctx context.Context, log *logview.Log) (*Replica, error) {
	start, err := log.Beginning(ctx)
	if err != nil {
		return nil, err
	}
	end, err := log.End(ctx)
	return &Replica{Start: start.Offset, End: end.Offset, Damage: end.Damage, log: log, decoder: batch.Decoder{MaxBytes: log.MaxBytes}}, err
}

// Batch is the batch that holds the current step, or else the next, and its
// file. It is nil if there is none.
func (r *Replica) Batch() (it *scan.Item, path string) {
	if r.reader.item == nil {
		return nil, ""
	}
	return r.reader.item, r.reader.Path()
}

// offset is that of the current record or batch.
func (r *Replica) offset() int64 {
	switch {
	case r.reader.item == nil:
		return math.MaxInt64
	case r.inside:
		return r.decoder.Record().Offset
	}
	return r.reader.item.BaseOffset
}

// note adds damage, unless it is that which Open found.
func (r *Replica) note(d *batch.CorruptionError) {
	if len(r.Damage) < maxDamage && (len(r.Damage) == 0 || r.Damage[0].Path != d.Path || r.Damage[0].Position != d.Position) {
		r.Damage = append(r.Damage, d)
	}
}

// enter moves to the first record of the current batch.
func (r *Replica) enter() error {
	data, err := r.reader.Bytes()
	if err != nil {
		return err
	}
	_, r.inside = r.decoder.Reset(data), true // Err has it
	return r.advance()
}

// advance passes the current record or batch.
func (r *Replica) advance() error {
	if r.inside {
		for r.decoder.Next() {
			if r.decoder.Record().Offset >= r.from {
				return nil
			}
		}
		err := segfile.DecodeError(r.reader.Path(), r.reader.item, r.decoder.Err())
		if damage, ok := errors.AsType[*batch.CorruptionError](err); ok {
			r.note(damage)
		} else if err != nil {
			return err
		}
	}
	r.inside = false
	r.reader.next()
	return r.reader.cursor.Err()
}

func sameRecord(x, y *Replica) bool {
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	a, b, g, h := x.decoder.Record(), y.decoder.Record(), x.reader.item, y.reader.item
	return g.LeaderEpoch == h.LeaderEpoch && g.ProducerID == h.ProducerID && g.Attributes.Has(batch.Control) == h.Attributes.Has(batch.Control) &&
		a.Timestamp == b.Timestamp && same(a.Key, b.Key) && same(a.Value, b.Value) &&
		slices.EqualFunc(a.Headers, b.Headers, func(g, h batch.RecordHeader) bool { return same(g.Key, h.Key) && same(g.Value, h.Value) })
}
