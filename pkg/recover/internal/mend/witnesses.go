package mend

import (
	"cmp"
	"slices"
	"sort"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
)

// witnesses is what the files beside the log remember of transactions.
type witnesses struct {
	part    *draft
	ranges  []*check.Damage
	endings map[*check.Damage]map[int64]*ending // by offset

	lost     []*lostRange    // those not yet settled
	aborts   []index.Abort   // in lost ranges, by their markers' offsets
	seenOpen []sighting      // by producer and first offset
	heldBack map[int64]int64 // by last stable offset: the last abort that had it
}

// sighting is a producer's transaction that was still open at an offset.
type sighting struct{ producer, first, at int64 }

func (s sighting) compare(other sighting) int {
	return cmp.Or(cmp.Compare(s.producer, other.producer), cmp.Compare(s.first, other.first))
}

// load reads the witnesses, and gives the transactions that are open where the log begins.
func (w *witnesses) load() (before []derive.Transaction, err error) {
	w.endings, w.heldBack = map[*check.Damage]map[int64]*ending{}, map[int64]int64{}
	for _, d := range w.ranges {
		first, last, bounded := d.Lost()
		if !bounded {
			last = first + max(d.Span(), 1) - 1
		}
		if n := len(w.lost); n > 0 && w.lost[n-1].last >= first { // neighbours share their offsets
			w.lost[n-1].shared, first = true, w.lost[n-1].last+1
		}
		if !d.AtAnEnd() && first <= last {
			w.lost = append(w.lost, &lostRange{Damage: d, first: first, last: last})
		}
	}
	if len(w.lost) == 0 {
		return nil, nil
	}
	if err := w.hearAborts(); err != nil {
		return nil, err
	}
	l := w.part.Listing
	for _, offset := range l.Snapshots {
		if offset != w.part.Segments[0].Base && offset <= w.lost[0].first {
			continue
		}
		snapshot, err := evidence.SnapshotAt(l, offset) // a damaged one claims nothing
		if err != nil {
			return nil, err
		}
		if offset == w.part.Segments[0].Base {
			before = derive.InSnapshot(snapshot.Claims)
		}
		w.hearSnapshot(snapshot)
	}
	w.order()
	return before, nil
}

func (w *witnesses) hearSnapshot(s evidence.Snapshot) {
	for _, p := range s.Claims {
		if p.TransactionStart >= 0 {
			w.seenOpen = append(w.seenOpen, sighting{p.ID, p.TransactionStart, s.Offset})
		}
	}
	if len(s.Claims) > len(w.seenOpen)/4 {
		w.order()
	}
}

// order leaves the last sighting of each transaction.
func (w *witnesses) order() {
	slices.SortFunc(w.seenOpen, func(a, b sighting) int { return cmp.Or(a.compare(b), cmp.Compare(b.at, a.at)) })
	w.seenOpen = slices.CompactFunc(w.seenOpen, func(a, b sighting) bool { return a.compare(b) == 0 })
}

// reaching is the first unsettled range that ends at or after an offset, if any does.
func (w *witnesses) reaching(offset int64) *lostRange {
	if i := sort.Search(len(w.lost), func(i int) bool { return w.lost[i].last >= offset }); i < len(w.lost) {
		return w.lost[i]
	}
	return nil
}

func (w *witnesses) abortsIn(l *lostRange) []index.Abort {
	below := func(offset int64) int {
		return sort.Search(len(w.aborts), func(i int) bool { return w.aborts[i].LastOffset >= offset })
	}
	return w.aborts[below(l.first):below(l.last+1)]
}

// openUntil is an offset below which a witness saw no marker of the transaction.
func (w *witnesses) openUntil(txn derive.Transaction) int64 {
	until := w.heldBack[txn.FirstOffset]
	if i, _ := slices.BinarySearchFunc(w.seenOpen, sighting{producer: txn.ProducerID, first: txn.LastOffset + 1}, sighting.compare); i > 0 && w.seenOpen[i-1].producer == txn.ProducerID {
		until = max(until, w.seenOpen[i-1].at)
	}
	return until
}
