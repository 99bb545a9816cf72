package mend

import (
	"cmp"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
)

// A transaction index has no checksum, and one wrong field would end the wrong transaction
// or join two. So an entry counts only as far as the log bears it out. Without it, the user is asked.

// claim is an entry of a transaction index.
type claim struct {
	index.Abort
	lost    bool // its marker's offset is
	marked  bool // the log has that marker
	refuted bool // the log has something else where the transaction is said to begin
}

// hearAborts takes in the entries whose markers lie in the first lost range or after it.
func (w *witnesses) hearAborts() error {
	claims, err := w.claims()
	if len(claims) == 0 || err != nil {
		return err
	}
	byFirst := slices.SortedFunc(slices.Values(claims), func(a, b *claim) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	slices.SortStableFunc(claims, func(a, b *claim) int { return cmp.Compare(a.LastOffset, b.LastOffset) })
	byLast := claims
	err = w.part.Transactional(func(h *batch.Header) {
		marker := h.Attributes.Has(batch.Control)
		for ; len(byFirst) > 0 && byFirst[0].FirstOffset <= h.LastOffset; byFirst = byFirst[1:] {
			c := byFirst[0]
			c.refuted = c.FirstOffset >= h.BaseOffset && (marker || c.FirstOffset > h.BaseOffset || c.ProducerID != h.ProducerID)
		}
		for ; len(byLast) > 0 && byLast[0].LastOffset <= h.LastOffset; byLast = byLast[1:] {
			c := byLast[0]
			c.marked = marker && c.LastOffset == h.BaseOffset && c.ProducerID == h.ProducerID
		}
	})
	for _, c := range claims {
		if c.refuted || !c.lost && !c.marked {
			continue
		}
		if c.lost {
			w.aborts = append(w.aborts, c.Abort)
		}
		w.seenOpen = append(w.seenOpen, sighting{c.ProducerID, c.FirstOffset, c.LastOffset})
		w.heldBack[c.LastStableOffset] = c.LastOffset
	}
	return err
}

// claims reads the transaction indexes, whether or not their logs are there. A deleted
// one may be of a history that was truncated, so only speaks of what is lost.
func (w *witnesses) claims() (all []*claim, err error) {
	l := w.part.Listing
	for _, e := range l.Entries {
		_, suffix, _ := layout.Parse(e.Name)
		if suffix != layout.TxnIndex && suffix != layout.TxnIndex+layout.Deleted {
			continue
		}
		aborts, err := evidence.Aborts(l.Source, filepath.Join(l.Dir, e.Name))
		if err != nil {
			return nil, err
		}
		for i := range aborts.Claims.Len() {
			a := aborts.Claims.At(i)
			r := w.reaching(a.LastOffset)
			if lost := r != nil && r.first <= a.LastOffset; lost || suffix == layout.TxnIndex && a.LastOffset >= w.lost[0].first {
				all = append(all, &claim{Abort: a, lost: lost})
			}
		}
	}
	return all, nil
}
