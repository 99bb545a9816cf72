package mend

import (
	"maps"
	"slices"
	"strings"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
)

// A transaction that is open across a lost range may have had its marker there.
// Without that, a read_committed consumer hangs, gets aborted records or misses
// committed ones. So a salvage writes the marker back where the old transaction
// index names it, goes on where something proves that there was none, and
// otherwise asks.

// markerSize is that of the batch that holds a commit or abort marker.
const markerSize = 78

// lostRange is damage that held offsets.
type lostRange struct {
	*check.Damage
	first, last int64
	shared      bool    // with the next damage
	due         []int64 // producers whose transactions are known to be open until here
}

// ending is a marker to be written.
type ending struct {
	txn    derive.Transaction
	offset int64
	marker batch.ControlType
	bumps  bool // the producer's epoch, as under transaction version 2
}

// at is the ending's marker.
func (e *ending) at(offset int64) batch.Batch {
	record := batch.Record{Timestamp: e.txn.Timestamp, Key: []byte{0, 0, 0, byte(e.marker)}, Value: make([]byte, 6)} // coordinator epoch 0
	b := batch.New(offset, batch.None, record)
	b.Attributes, b.ProducerID, b.ProducerEpoch = batch.Transactional|batch.Control, e.txn.ProducerID, e.epoch()
	return b
}

// markers encodes the markers that go in a range's place, and adds to doubts the
// producers that cannot be settled.
func (w *witnesses) markers(d *check.Damage, doubts *questions) ([]byte, error) {
	if d.Open && w.endings == nil {
		if err := w.replay(doubts); err != nil {
			return nil, err
		}
	}
	return w.encode(d, w.endings[d])
}

func (e *ending) epoch() int16 {
	if e.bumps {
		return e.txn.ProducerEpoch + 1
	}
	return e.txn.ProducerEpoch
}

func (w *witnesses) encode(d *check.Damage, endings map[int64]*ending) (data []byte, err error) {
	for _, offset := range slices.Sorted(maps.Keys(endings)) {
		e := endings[offset]
		b := e.at(offset)
		if d.Before != nil {
			b.LeaderEpoch = d.Before.LeaderEpoch
		} else if d.After != nil {
			b.LeaderEpoch = d.After.LeaderEpoch
		}
		if epoch, known := check.EpochAt(w.part.Epochs.Claims, offset); known && epoch > b.LeaderEpoch && d.After != nil && epoch <= d.After.LeaderEpoch {
			b.LeaderEpoch = epoch
		}
		if data, err = b.Encode(data); err != nil {
			return nil, err
		}
		w.part.did("marker", d.Segment.Holder, "write producer %d's %s marker at offset %d", e.txn.ProducerID, strings.ToLower(e.marker.String()), offset)
	}
	return data, nil
}
