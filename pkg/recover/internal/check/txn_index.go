package check

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// abortIndex is a segment's transaction index, rebuilt beside the one it has. An
// old entry stays wherever the log cannot disprove it.
type abortIndex struct {
	old, built index.Aborts
	unsure     bool  // an entry had to be derived in doubt
	deleted    int64 // records below it are, and a broker forgets their transactions
	// A follower takes in a whole fetch before it ends the transactions in it. So
	// where none is open, its last stable offset is the start of another producer's
	// next one. These entries of built wait for that.
	ahead  []int
	passed int // of those, the first so many have waited through one of their own producer's
}

// maxFetch is more offsets than a follower appends at once.
const maxFetch = 1 << 20

func (c *txnCheck) load() error {
	p, s := c.part, c.segment
	if s.Base == scan.UnknownBase {
		return nil
	}
	old, err := evidence.Aborts(p.Source, s.Sidecar(layout.TxnIndex)+strings.TrimPrefix(s.Holder, s.Path))
	if s.Swapped() && len(old.Claims.Data) == 0 && err == nil {
		old, err = evidence.Aborts(p.Source, s.Sidecar(layout.TxnIndex))
	}
	c.old, c.deleted = old.Claims, p.deletedBelow()
	return err
}

// meetAbort judges the entry for an abort marker. If that ends an open
// transaction, derived is a replay's entry, and lastData its last batch's offset.
func (c *txnCheck) meetAbort(it *scan.Item, derived index.Abort, aborted bool, lastData int64) {
	var old index.Abort
	i := c.old.Before(it.LastOffset)
	if i < c.old.Len() {
		old = c.old.At(i)
	}
	next := it.LastOffset + 1
	stable := c.open.Stable(next)
	ahead := old.LastStableOffset > next
	has := i < c.old.Len() && old.Version == 0 && old.LastOffset == it.LastOffset && old.ProducerID == it.ProducerID &&
		old.FirstOffset >= 0 && old.FirstOffset < old.LastOffset && old.LastStableOffset >= 0 && old.LastStableOffset-next < maxFetch
	switch {
	case has && (aborted && c.agrees(old.FirstOffset, derived.FirstOffset) || !aborted && old.FirstOffset < c.horizon) &&
		(c.agrees(old.LastStableOffset, stable) || ahead && stable == next):
		if ahead {
			c.ahead = append(c.ahead, c.built.Len())
		}
		c.built.Append(old)
	case has && c.doubt:
		c.built.Append(old)
		c.doubted = true
	case aborted && (has || lastData >= max(c.deleted, c.floor)): // what is known only from a snapshot may have been compacted away
		c.built.Append(derived)
		c.unsure, c.doubted = c.unsure || c.doubt, c.doubted || c.doubt
	}
}

// agrees reports whether a stored offset can be the truth of a derived one. It
// may name a batch that is gone; and a transaction known only from a snapshot
// may have had its marker compacted away. One that began in deleted records may be forgotten.
func (c *txnCheck) agrees(stored, derived int64) bool {
	return stored == derived || stored < derived && stored < c.horizon || derived < c.floor && c.horizon > c.floor || max(derived, c.floor) < c.deleted
}

// settleAhead judges the entries that wait, now that a producer begins a transaction.
func (c *txnCheck) settleAhead(producer, begins int64) {
	if c.passed > 0 && c.built.At(c.ahead[0]).ProducerID != producer {
		c.passed = 0
	}
	own := slices.DeleteFunc(c.ahead[c.passed:], func(i int) bool {
		a := c.built.At(i)
		if a.ProducerID == producer {
			return false
		}
		if by := min(a.LastStableOffset, begins); a.LastStableOffset != begins && a.LastStableOffset >= min(begins, c.horizon) && !c.part.truncatedIn(a.LastOffset, by) {
			a.LastStableOffset = a.LastOffset + 1
			(&index.Aborts{Data: c.built.Data[:i*index.AbortEntrySize]}).Append(a)
		}
		return true
	})
	c.passed += len(own)
	c.ahead = c.ahead[:c.passed]
}

// settleEnd judges those that still wait where the segment ends. If the log ends
// there too, what they name may have been truncated.
func (c *txnCheck) settleEnd(end int64) {
	if ceiling := c.segment.Ceiling; ceiling == 0 {
		c.ahead, c.passed = slices.DeleteFunc(c.ahead, func(i int) bool { return c.built.At(i).LastStableOffset >= end }), 0
	} else if end < ceiling {
		c.horizon = ceiling
	}
	c.settleAhead(-1, math.MaxInt64)
}

func (c *txnCheck) faults(r *Reading) []IndexFault {
	c.settleEnd(r.End)
	s, old, built := c.segment, c.old.Data, c.built.Data
	f := IndexFault{Suffix: layout.TxnIndex, code: TxnIndexWrong, severity: Error, Need: Rebuild, Data: built}
	switch {
	case len(r.damage) > 0 && (!s.Edited || !c.part.Truncated):
		return nil // the old index is evidence for a salvage
	case s.Swapped() && (len(built) > 0 || c.part.Listing.Has(layout.Name(s.Base, layout.TxnIndex))):
		f.code = ""
	case bytes.Equal(old, built):
		return nil
	case s.Edited || s.Swapped():
		f.code = ""
	case c.part.Live && s.Ceiling == 0 && (bytes.HasPrefix(old, built) || bytes.HasPrefix(built, old)):
		return nil
	case len(old) == 0:
		f.cause = errors.New("it is missing or empty, though the segment aborts " + say.Plural(int64(c.built.Len()), "transaction"))
	case bytes.HasPrefix(built, old):
		f.cause = fmt.Errorf("it is cut short: %d of %s", c.old.Len(), say.Plural(int64(c.built.Len()), "abort"))
	default:
		f.cause = errors.New("it is unlike the aborted transactions in the log")
	}
	if c.unsure && f.code != "" {
		f.Need = Leave
	}
	return []IndexFault{f}
}

// plausibleAborts is what can be told of a transaction index without the log.
func plausibleAborts(aborts index.Aborts, base, end int64) bool {
	for i := range aborts.Len() {
		a := aborts.At(i)
		if a.Version != 0 || a.LastOffset < base || a.LastOffset >= end || a.FirstOffset >= a.LastOffset {
			return false
		}
		base = a.LastOffset + 1
	}
	return len(aborts.Data)%index.AbortEntrySize == 0
}
