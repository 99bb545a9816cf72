package partition

import (
	"context"
	"errors"
	"path/filepath"

	"logtool/pkg/partition/logview"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// side reads one replica a batch at a time, and a record at a time only inside
// batches that differ.
type side struct {
	*Side
	log      *logview.Log
	cursor   *logview.Cursor
	from, to int64
	item     *scan.Item
	decoder  batch.Decoder
	inside   bool // it stands at a record of item
	moved    bool // it has passed an offset
	joined   bool // its last range in Only has not been followed by anything else
	done     bool
	err      error
}

func openSide(ctx context.Context, v *View, result *Side) (*side, error) {
	log, err := v.open()
	if err != nil {
		return nil, err
	}
	start, err := log.Beginning(ctx)
	if err != nil {
		return nil, err
	}
	end, err := log.End(ctx)
	*result = Side{Path: v.Path, StartOffset: start.Offset, EndOffset: end.Offset, Only: []Range{}, Damage: end.Damage}
	return &side{Side: result, log: log, decoder: batch.Decoder{MaxBytes: v.MaxBatchBytes}}, err
}

func (s *side) start(ctx context.Context, from, to int64) {
	s.cursor, s.from, s.to = s.log.Read(ctx, logview.Reading{From: from}), from, to
	s.nextBatch()
}

func (s *side) nextBatch() {
	s.moved, s.inside = s.item != nil, false
	for s.cursor.Next() {
		if s.item = s.cursor.Item(); s.item.Kind == scan.Intact {
			return
		}
		s.damaged(s.item.Corruption(s.cursor.Path()))
	}
	s.done, s.err = true, s.cursor.Err()
}

func (s *side) damaged(d *segment.CorruptionError) {
	if len(s.Damage) < maxDamage && (len(s.Damage) == 0 || s.Damage[0].Path != d.Path || s.Damage[0].Position != d.Position) {
		s.Damage = append(s.Damage, d)
	}
}

func (s *side) enter() {
	data, err := s.cursor.Bytes()
	if err != nil {
		s.done, s.err = true, err
		return
	}
	_ = s.decoder.Reset(data) // Err has it
	moved := s.moved
	s.nextRecord()
	s.moved = moved
}

func (s *side) nextRecord() {
	for s.inside, s.moved = true, true; s.decoder.Next(); {
		if s.decoder.Record().Offset >= s.from {
			return
		}
	}
	err := segfile.DecodeError(s.cursor.Path(), s.item, s.decoder.Err())
	if damage, ok := errors.AsType[*segment.CorruptionError](err); ok {
		s.damaged(damage)
	} else if err != nil {
		s.done, s.err = true, err
		return
	}
	s.nextBatch()
}

func (s *side) describe() *BatchAt {
	if s.done {
		return nil
	}
	it := s.item
	return &BatchAt{filepath.Base(s.cursor.Path()), it.Position, it.BaseOffset, it.LastOffset, it.LeaderEpoch, it.ProducerID, it.MaxTimestamp, it.CRC}
}
