package mend

import (
	"math"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
)

// replayer follows the transactions through the log and its lost ranges. It looks
// at each transaction only where a marker may be, not at every range.
type replayer struct {
	*witnesses
	doubts   *questions
	open     *derive.Transactions
	pending  map[int64]bool    // producers for the next range to settle
	bumpedTo map[int64]int16   // by producer: the epoch of its last marker, if that raised it
	unproven map[int64]*ending // by producer: a marker that its next batch will tell more of
}

// replay decides the endings of all ranges.
func (w *witnesses) replay(doubts *questions) error {
	before, err := w.load()
	if err != nil {
		return err
	}
	r := &replayer{
		witnesses: w, doubts: doubts, open: derive.WithOpen(before),
		pending: map[int64]bool{}, bumpedTo: map[int64]int16{}, unproven: map[int64]*ending{},
	}
	for _, txn := range before {
		r.pending[txn.ProducerID] = true
	}
	err = w.part.Transactional(func(h *batch.Header) {
		r.settleUpTo(h.BaseOffset)
		r.add(h)
	})
	r.settleUpTo(math.MaxInt64)
	if err != nil || len(r.unproven) == 0 {
		return err
	}
	snapshot, err := evidence.NewestSnapshot(w.part.Listing, math.MaxInt64)
	for _, p := range snapshot.Claims {
		if e := r.unproven[p.ID]; e != nil && snapshot.Offset > e.offset {
			e.bumps = p.Epoch > e.txn.ProducerEpoch
		}
	}
	return err
}

func (r *replayer) add(h *batch.Header) {
	id := h.ProducerID
	if h.Attributes.Has(batch.Control) && h.Count == 0 {
		return // the cleaner has emptied it
	}
	if e := r.unproven[id]; e != nil {
		e.bumps = h.ProducerEpoch > e.txn.ProducerEpoch
		delete(r.unproven, id)
	}
	txn, open := r.open.Of(id)
	switch r.open.Add(h, batch.Commit); { // either marker ends it
	case h.Attributes.Has(batch.Control):
		delete(r.pending, id)
		if open && h.ProducerEpoch > txn.ProducerEpoch {
			r.bumpedTo[id] = h.ProducerEpoch
		}
	case r.doubts.open(id):
		r.pending[id] = true
	}
}

func (r *replayer) settleUpTo(offset int64) {
	for len(r.lost) > 0 && r.lost[0].first <= offset {
		l := r.lost[0]
		r.lost, r.endings[l.Damage] = r.lost[1:], map[int64]*ending{}
		for _, id := range l.due {
			r.pending[id] = true
		}
		r.endAborted(l)
		r.endOthers(l)
	}
}

// endAborted ends the transactions whose aborts an index names in the range.
func (r *replayer) endAborted(l *lostRange) {
	for _, a := range r.abortsIn(l) {
		if txn, open := r.open.Of(a.ProducerID); open && a.FirstOffset <= txn.LastOffset && r.endings[l.Damage][a.LastOffset] == nil {
			r.end(l, a.LastOffset, txn, batch.Abort)
			if said, ok := r.doubts.told.of(txn.ProducerID, l); ok && said != batch.Abort {
				r.part.warn("--transaction does not apply at offset %d: the transaction index names producer %d's abort there", a.LastOffset, txn.ProducerID)
			}
		}
	}
}

// endOthers ends those that the user has told of, and doubts the rest.
func (r *replayer) endOthers(l *lostRange) {
	endings, free := r.endings[l.Damage], l.last
	if int64(len(endings)) > l.last-l.first {
		return
	}
	for _, txn := range r.suspects(l) {
		id := txn.ProducerID
		for endings[free] != nil {
			free--
		}
		switch said, ok := r.doubts.told.of(id, l); {
		case ok && said == StillOpen:
			if len(r.doubts.told.At[id]) > 0 { // the next range may have another answer
				r.pending[id] = true
			}
		case r.openUntil(txn) > l.last:
			if later := r.reaching(r.openUntil(txn)); later != nil {
				later.due = append(later.due, id)
			}
		case ok && free >= l.first:
			r.end(l, free, txn, said)
		case r.doubts.ask(txn, l):
			r.pending[id] = true // it may as well have ended in a later range
		}
	}
}

// suspects takes from the pending transactions those whose marker the range may
// have held. It may be one batch whose header, damaged as it is, agrees with its
// place and shows what it was.
func (r *replayer) suspects(l *lostRange) (open []derive.Transaction) {
	ids := r.pending
	first, last, _ := l.Lost()
	single := !l.shared && l.Size == l.Length && l.Span() == last-first+1
	switch _, known := r.open.Of(l.ProducerID); {
	case single && (l.Size != markerSize || l.Span() > 1):
		return nil
	case single && l.Attributes.Has(batch.Control) && known:
		ids = map[int64]bool{l.ProducerID: true}
		delete(r.pending, l.ProducerID)
	default:
		r.pending = map[int64]bool{}
	}
	for id := range ids {
		if txn, ok := r.open.Of(id); ok {
			open = append(open, txn)
		}
	}
	slices.SortFunc(open, derive.Older)
	return open
}

// end puts a marker at an offset. Each producer has its own transaction version,
// which its next batch tells best, then a later snapshot, then its last marker.
func (r *replayer) end(l *lostRange, offset int64, txn derive.Transaction, marker batch.ControlType) {
	epoch, bumped := r.bumpedTo[txn.ProducerID]
	e := &ending{txn, offset, marker, bumped && epoch == txn.ProducerEpoch && epoch < math.MaxInt16}
	r.endings[l.Damage][offset] = e
	r.add(&batch.Header{Attributes: batch.Transactional | batch.Control, ProducerID: txn.ProducerID, ProducerEpoch: e.epoch(), Count: 1})
	r.unproven[txn.ProducerID] = e
}
