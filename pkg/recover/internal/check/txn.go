package check

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// txnState is what is known of transactions at some point of the log.
type txnState struct {
	open    []derive.Transaction
	floor   int64 // where reading began; transactions from below come from a snapshot
	horizon int64 // offsets below it may be gone, and batches with them
	doubt   bool  // markers or first batches may have been missed
}

// txnResult is what a segment did to the state.
type txnResult struct {
	entry, exit   txnState
	transactional bool
	doubted       bool    // the doubt decided something
	lostMarkers   bool    // there is damage where a transaction may have begun or ended
	ended         []int64 // producers, open in the newest snapshot, with a marker after it
}

// holdsFor reports whether the segment would read the same from another state.
func (r *Reading) holdsFor(state txnState) bool {
	same := slices.Equal(r.entry.open, state.open) && (r.entry.doubt == state.doubt || !r.doubted)
	return r.Skipped || same || !r.transactional && len(r.damage) == 0
}

func (r *Reading) after(state txnState) txnState {
	if r.transactional {
		state.open = r.exit.open
	}
	state.horizon, state.doubt = max(state.horizon, r.exit.horizon), state.doubt || r.lostMarkers
	return state
}

// txnCheck rebuilds a segment's transaction index beside the one it has. It
// keeps an old entry wherever the log cannot disprove it.
type txnCheck struct {
	txnState
	txnResult
	part       *Diagnosis
	segment    *Segment
	state      *derive.Transactions
	listed     []derive.Transaction // state's, until it changes
	remembered map[int64]bool
	old, built index.Aborts
	unsure     bool // an entry had to be derived in doubt
}

func (p *Diagnosis) startTxnCheck(s *Segment, state txnState) (c *txnCheck, err error) {
	c = &txnCheck{txnState: state, part: p, segment: s, state: derive.WithOpen(state.open), listed: state.open, remembered: map[int64]bool{}}
	c.entry = state
	for _, txn := range derive.InSnapshot(p.newest.Claims) {
		c.remembered[txn.ProducerID] = true
	}
	if s.Base == scan.UnknownBase {
		return c, nil
	}
	old, err := evidence.Aborts(p.Source, s.Sidecar(layout.TxnIndex)+strings.TrimPrefix(s.Holder, s.Path))
	if s.Swapped() && len(old.Claims.Data) == 0 && err == nil {
		old, err = evidence.Aborts(p.Source, s.Sidecar(layout.TxnIndex))
	}
	c.old = old.Claims
	return c, err
}

// atDamage notes damage, and lists the transactions that are open before it.
func (c *txnCheck) atDamage() []derive.Transaction {
	if c.listed == nil {
		c.listed = c.state.Open()
	}
	if len(c.listed) > 0 {
		c.doubt, c.lostMarkers = true, true
	}
	return c.listed
}

func (c *txnCheck) add(it *scan.Item) {
	c.transactional, c.listed = true, nil
	derived, aborted := c.state.Add(&it.Header, it.Marker)
	if !it.Attributes.Has(batch.Control) {
		return
	}
	if c.remembered[it.ProducerID] && it.BaseOffset >= c.part.newest.Offset {
		c.ended, c.remembered[it.ProducerID] = append(c.ended, it.ProducerID), false
	}
	if it.Marker != batch.Abort {
		return
	}
	var old index.Abort
	i := c.old.Before(it.LastOffset)
	if i < c.old.Len() {
		old = c.old.At(i)
	}
	has := i < c.old.Len() && old.Version == 0 && old.LastOffset == it.LastOffset && old.ProducerID == it.ProducerID &&
		old.FirstOffset >= 0 && old.FirstOffset < old.LastOffset && old.LastStableOffset >= 0 && old.LastStableOffset <= old.LastOffset+1
	switch {
	case has && aborted && c.agrees(old.FirstOffset, derived.FirstOffset) && c.agrees(old.LastStableOffset, derived.LastStableOffset),
		has && !aborted && old.FirstOffset < c.horizon:
		c.built.Append(old)
	case has && c.doubt:
		c.built.Append(old)
		c.doubted = true
	case aborted:
		c.built.Append(derived)
		c.unsure, c.doubted = c.unsure || c.doubt, c.doubted || c.doubt
	}
}

// agrees reports whether a stored offset can be the truth of a derived one. It
// may name a batch that is gone; and a transaction known only from a snapshot
// may have had its marker compacted away.
func (c *txnCheck) agrees(stored, derived int64) bool {
	return stored == derived || stored < derived && stored < c.horizon || derived < c.floor && c.horizon > c.floor
}

func (c *txnCheck) result() txnResult {
	c.exit = c.txnState
	c.exit.open = c.state.Open()
	return c.txnResult
}

func (c *txnCheck) faults(r *Reading) []IndexFault {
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
