package mend

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
)

// A transaction that is open across a lost range may have had its marker there.
// Without that, a read_committed consumer hangs, gets aborted records or misses
// committed ones. So a salvage writes the marker back where the old transaction
// index names it, goes on where something proves that there was none, and
// otherwise asks.

// markerSize is the size of the batch that holds a commit or abort marker.
const markerSize = 78

// witnesses is what the files beside the log remember of transactions.
type witnesses struct {
	part      *draft
	aborts    []index.Abort
	snapshots map[int64][]checkpoint.Producer
	endedAt   map[int64]int64 // by producer: the marker last written
	usedUpTo  int64
}

func (w *witnesses) load(from *check.Segment) error {
	p := w.part
	w.snapshots = map[int64][]checkpoint.Producer{}
	for _, s := range p.Segments[slices.Index(p.Segments, from):] {
		aborts, err := evidence.Aborts(p.Source, s.Sidecar(layout.TxnIndex))
		if err != nil {
			return err
		}
		for i := range aborts.Claims.Len() {
			w.aborts = append(w.aborts, aborts.Claims.At(i))
		}
	}
	for _, offset := range p.Listing.Snapshots {
		if offset > from.Base {
			snapshot, err := evidence.SnapshotAt(p.Listing, offset) // a damaged one claims nothing
			if err != nil {
				return err
			}
			w.snapshots[offset] = slices.DeleteFunc(snapshot.Claims, func(p checkpoint.Producer) bool { return p.TransactionStart < 0 })
		}
	}
	return nil
}

type ending struct {
	txn    derive.Transaction
	marker batch.ControlType
}

// at is the ending's marker.
func (e ending) at(offset int64) batch.Batch {
	record := batch.Record{Timestamp: e.txn.Timestamp, Key: []byte{0, 0, 0, byte(e.marker)}, Value: make([]byte, 6)} // coordinator epoch 0
	b := batch.New(offset, batch.None, record)
	b.Attributes, b.ProducerID, b.ProducerEpoch = batch.Transactional|batch.Control, e.txn.ProducerID, e.txn.ProducerEpoch
	return b
}

// markers encodes the markers that go in a range's place, and adds to doubts the
// producers that it cannot settle.
func (w *witnesses) markers(d *check.Damage, told map[int64]batch.ControlType, doubts map[int64]string) ([]byte, error) {
	first, last, bounded := d.Lost()
	if !bounded {
		last = first + max(d.Span(), 1) - 1
	}
	open := slices.DeleteFunc(slices.Clone(d.Open), func(txn derive.Transaction) bool {
		at, ended := w.endedAt[txn.ProducerID]
		return ended && at > txn.LastOffset
	})
	if first = max(first, w.usedUpTo+1); first > last || len(open) == 0 {
		return nil, nil
	}
	if w.snapshots == nil {
		if err := w.load(d.Segment); err != nil {
			return nil, err
		}
	}
	endings := map[int64]ending{}
	open = slices.DeleteFunc(open, func(txn derive.Transaction) bool {
		i := slices.IndexFunc(w.aborts, func(a index.Abort) bool {
			return a.ProducerID == txn.ProducerID && a.FirstOffset <= txn.LastOffset && first <= a.LastOffset && a.LastOffset <= last
		})
		if i >= 0 {
			endings[w.aborts[i].LastOffset] = ending{txn, batch.Abort}
			if said, ok := told[txn.ProducerID]; ok && said != batch.Abort {
				w.part.warn("--transaction does not apply at offset %d: the transaction index names producer %d's abort there", w.aborts[i].LastOffset, txn.ProducerID)
			}
		}
		return i >= 0
	})
	noRoom := int64(len(endings)) > last-first
	free := last
	for _, txn := range open {
		said, ok := told[txn.ProducerID]
		for _, taken := endings[free]; taken; _, taken = endings[free] {
			free--
		}
		switch {
		case noRoom || ok && said == StillOpen || holdsNoMarkerOf(d, txn) || w.openAfter(txn, last):
		case !ok || free < first:
			doubts[txn.ProducerID] = fmt.Sprintf("producer %d's transaction from offset %d may have ended in the lost %s", txn.ProducerID, txn.FirstOffset, say.Offsets(first, last))
		default:
			endings[free] = ending{txn, said}
		}
	}
	return w.encode(d, endings)
}

// holdsNoMarkerOf reports whether the range is one batch whose header, damaged as
// it may be, agrees with its place and shows that it is something else.
func holdsNoMarkerOf(d *check.Damage, txn derive.Transaction) bool {
	first, last, _ := d.Lost()
	if d.Size != d.Length || d.Span() != last-first+1 {
		return false
	}
	if d.Attributes.Has(batch.Control) && d.Size == markerSize {
		return d.ProducerID != txn.ProducerID && slices.ContainsFunc(d.Open, func(other derive.Transaction) bool { return other.ProducerID == d.ProducerID })
	}
	return d.Size != markerSize || d.Span() > 1
}

// openAfter reports whether a witness saw the transaction open after an offset.
func (w *witnesses) openAfter(txn derive.Transaction, offset int64) bool {
	for at, producers := range w.snapshots {
		if at > offset && slices.ContainsFunc(producers, func(p checkpoint.Producer) bool {
			return p.ID == txn.ProducerID && p.TransactionStart <= txn.LastOffset
		}) {
			return true
		}
	}
	return slices.ContainsFunc(w.aborts, func(a index.Abort) bool {
		return a.LastOffset > offset && (a.ProducerID == txn.ProducerID && a.FirstOffset <= txn.LastOffset || a.LastStableOffset == txn.FirstOffset)
	})
}

func (w *witnesses) encode(d *check.Damage, endings map[int64]ending) (data []byte, err error) {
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
		w.endedAt[e.txn.ProducerID], w.usedUpTo = offset, offset
		w.part.did("marker", d.Segment.Holder, "write producer %d's %s marker at offset %d", e.txn.ProducerID, strings.ToLower(e.marker.String()), offset)
	}
	return data, nil
}
