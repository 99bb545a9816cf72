package recover

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/index"
)

// A transaction that is open across a lost range may have had its marker there.
// Without that, a read_committed consumer hangs, gets aborted records or misses
// committed ones. So a salvage writes the marker back where the old transaction
// index names it, goes on where something proves that there was none, and
// otherwise asks.

// markerSize is the size of the batch that holds a commit or abort marker.
const markerSize = 78

// salvage drops the damaged bytes.
func (p *part) salvage(ranges []*damage, r *Repair) error {
	w := &witnesses{part: p, endedAt: map[int64]int64{}, usedUpTo: -1}
	round, doubts := edits{}, map[int64]string{}
	for _, d := range ranges {
		if d.code == tornTail {
			continue
		}
		first, last, _ := d.lost()
		if first <= last && !p.mayDrop(r.Force) {
			return nil
		}
		markers, err := w.markers(d, r.Transactions, doubts)
		if err != nil {
			return err
		}
		round[d.segment] = append(round[d.segment], journal.Edit{Position: d.Position, Length: d.Length, With: journal.Bytes(markers)})
		p.did("salvage", d.segment, "drop %s at position %d", plural(d.Length, "damaged byte"), d.Position)
		if p.lose(d); first > last {
			continue
		}
		p.warn("no replica refills a gap, so replicas now differ in silence; if another is healthy, prefer --from-replica")
		if p.settings().Compacted {
			p.warn("the topic is compacted: if a tombstone was among the lost records, its key is back")
		}
		if d.before != nil && d.after != nil && d.before.LeaderEpoch != d.after.LeaderEpoch {
			p.warn("leader epoch %d may have begun in the lost range; the epoch checkpoint keeps what it knew", d.after.LeaderEpoch)
		}
	}
	if len(doubts) == 0 {
		return p.cutTails(ranges, round)
	}
	var why, flags []string
	for _, producer := range slices.Sorted(maps.Keys(doubts)) {
		why, flags = append(why, doubts[producer]), append(flags, fmt.Sprintf("--transaction %d=commit|abort|open", producer))
	}
	p.refuse("nothing was changed: %s. The producer's log or __transaction_state tells how it stood at the end of the range. Say so with %s",
		strings.Join(why, "; "), strings.Join(flags, " "))
	return nil
}

// witnesses is what the files beside the log remember of transactions.
type witnesses struct {
	part      *part
	aborts    []index.Abort
	snapshots map[int64][]checkpoint.Producer
	endedAt   map[int64]int64 // by producer: the marker last written
	usedUpTo  int64
}

func (w *witnesses) load(from *segment) error {
	p := w.part
	w.snapshots = map[int64][]checkpoint.Producer{}
	for _, s := range p.segments[slices.Index(p.segments, from):] {
		aborts, err := readAborts(s.Sidecar(layout.TxnIndex))
		if err != nil {
			return err
		}
		for i := range aborts.Len() {
			w.aborts = append(w.aborts, aborts.At(i))
		}
	}
	for _, offset := range p.listing.Snapshots {
		if offset > from.Base {
			data, err := readOptional(layout.Path(p.Dir, offset, layout.Snapshot))
			if err != nil {
				return err
			}
			producers, _ := checkpoint.ParseSnapshot(data) // a damaged one is no witness
			w.snapshots[offset] = slices.DeleteFunc(producers, func(p checkpoint.Producer) bool { return p.TransactionStart < 0 })
		}
	}
	return nil
}

type ending struct {
	txn    derive.Transaction
	marker batch.ControlType
}

// markers encodes the markers that go in a range's place, and adds to doubts the
// producers that it cannot settle.
func (w *witnesses) markers(d *damage, told map[int64]Ending, doubts map[int64]string) ([]byte, error) {
	first, last, bounded := d.lost()
	if !bounded {
		last = first + max(d.Span(), 1) - 1
	}
	open := slices.DeleteFunc(slices.Clone(d.open), func(txn derive.Transaction) bool {
		at, ended := w.endedAt[txn.ProducerID]
		return ended && at > txn.LastOffset
	})
	if first = max(first, w.usedUpTo+1); first > last || len(open) == 0 {
		return nil, nil
	}
	if w.snapshots == nil {
		if err := w.load(d.segment); err != nil {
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
			if said, ok := told[txn.ProducerID]; ok && said != Aborted {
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
		case noRoom || said == StillOpen || holdsNoMarkerOf(d, txn) || w.openAfter(txn, last):
		case !ok || free < first:
			doubts[txn.ProducerID] = fmt.Sprintf("producer %d's transaction from offset %d may have ended in the lost %s", txn.ProducerID, txn.FirstOffset, offsets(first, last))
		case said == Aborted:
			endings[free] = ending{txn, batch.Abort}
		default:
			endings[free] = ending{txn, batch.Commit}
		}
	}
	return w.encode(d, endings)
}

// holdsNoMarkerOf reports whether the range is one batch whose header, damaged as
// it may be, agrees with its place and shows that it is something else.
func holdsNoMarkerOf(d *damage, txn derive.Transaction) bool {
	first, last, _ := d.lost()
	if d.Size != d.Length || d.Span() != last-first+1 {
		return false
	}
	if d.Attributes.Has(batch.Control) && d.Size == markerSize {
		return d.ProducerID != txn.ProducerID && slices.ContainsFunc(d.open, func(other derive.Transaction) bool { return other.ProducerID == d.ProducerID })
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

func (w *witnesses) encode(d *damage, endings map[int64]ending) (data []byte, err error) {
	for _, offset := range slices.Sorted(maps.Keys(endings)) {
		e := endings[offset]
		record := batch.Record{Timestamp: e.txn.Timestamp, Key: []byte{0, 0, 0, byte(e.marker)}, Value: make([]byte, 6)} // coordinator epoch 0
		b := batch.New(offset, batch.None, record)
		b.Attributes, b.ProducerID, b.ProducerEpoch = batch.Transactional|batch.Control, e.txn.ProducerID, e.txn.ProducerEpoch
		if d.before != nil {
			b.LeaderEpoch = d.before.LeaderEpoch
		} else if d.after != nil {
			b.LeaderEpoch = d.after.LeaderEpoch
		}
		if epoch, known := epochAt(w.part.epochs, offset); known && epoch > b.LeaderEpoch && d.after != nil && epoch <= d.after.LeaderEpoch {
			b.LeaderEpoch = epoch
		}
		if data, err = b.Encode(data); err != nil {
			return nil, err
		}
		w.endedAt[e.txn.ProducerID], w.usedUpTo = offset, offset
		w.part.did("marker", d.segment, "write producer %d's %s marker at offset %d", e.txn.ProducerID, strings.ToLower(e.marker.String()), offset)
	}
	return data, nil
}
