// Package align holds replicas of a partition against each other by offset, so
// that different segments and batches are no difference. [Walk] goes through any
// number side by side; a [Reader] finds given batches in one.
package align

import (
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// Reader goes forward through a replica's intact batches.
type Reader struct {
	cursor  *logview.Cursor
	item    *scan.Item // nil before the first batch and after the last
	damaged bool
	report  func(*batch.CorruptionError) // may be nil
}

// NewReader reads from c, which the caller closes.
func NewReader(c *logview.Cursor) *Reader { return &Reader{cursor: c} }

func (r *Reader) next() bool {
	for r.item, r.damaged = nil, false; r.cursor.Next(); r.damaged = true {
		if it := r.cursor.Item(); it.Kind == scan.Intact {
			r.item = it
			return true
		} else if r.report != nil {
			r.report(it.Corruption(r.cursor.Path()))
		}
	}
	return false
}

// Reach moves to the first intact batch that ends at or after offset, and lends
// it until the next move. It is nil if there is none.
func (r *Reader) Reach(offset int64) (*scan.Item, error) {
	for r.item == nil || r.item.LastOffset < offset {
		if !r.next() {
			return nil, r.cursor.Err()
		}
	}
	return r.item, nil
}

// Damaged reports whether damage lay just before the batch, or the end, last reached.
func (r *Reader) Damaged() bool { return r.damaged }

// Bytes reads the batch last reached, and lends it until the next call.
func (r *Reader) Bytes() ([]byte, error) { return r.cursor.Bytes() }

// Path is the file that holds the batch last reached.
func (r *Reader) Path() string { return r.cursor.Path() }

// Verdict is what a replica has at the place of a batch.
type Verdict int

// The verdicts.
const (
	Differs Verdict = iota // another batch
	Same                   // that very batch
	Lacks                  // none of its offsets
	Damaged                // not that batch, and damage where it could have been
)

// Hold reaches the place of a batch, and holds the replica's against its header.
func (r *Reader) Hold(h *batch.Header) (Verdict, error) {
	switch it, err := r.Reach(h.BaseOffset); {
	case it != nil && it.Header == *h:
		return Same, nil
	case r.damaged:
		return Damaged, err
	case it == nil || it.BaseOffset > h.LastOffset:
		return Lacks, err
	}
	return Differs, nil
}
