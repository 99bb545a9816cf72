package check

import (
	"cmp"
	"slices"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
)

// txnState is what is known of transactions at some point of the log.
type txnState struct {
	open    *derive.Transactions // one for all segments: reading each changes it
	floor   int64                // where reading began; transactions from below come from a snapshot
	horizon int64                // offsets below it may be gone, and batches with them
	doubt   bool                 // markers or first batches may have been missed
}

// txnResult is what a segment did to the state.
type txnResult struct {
	// What was open before and after it is kept only while that is little beside
	// the segment. Otherwise the next diagnosis reads it again.
	kept        bool
	entry, exit []derive.Transaction

	entryDoubt               bool
	entryFloor, entryHorizon int64
	exitHorizon              int64
	transactional            bool
	doubted                  bool           // the doubt decided something
	lostMarkers              bool           // there is damage where a transaction may have begun or ended
	ended                    map[int64]bool // producers, open in the newest snapshot, with a marker after it
}

// holdsFor reports whether the segment would read the same from another state.
func (r *Reading) holdsFor(state txnState) bool {
	return r.Skipped || !r.transactional && len(r.damage) == 0 ||
		r.kept && r.entryFloor == state.floor && r.entryHorizon <= state.horizon &&
			len(r.entry) == state.open.Len() && slices.Equal(r.entry, state.open.Open()) && (r.entryDoubt == state.doubt || !r.doubted)
}

// after is the state in which the next segment begins.
func (s *Segment) after(state txnState) txnState {
	if s.transactional && s.kept {
		state.open = derive.WithOpen(s.exit)
	}
	state.horizon, state.doubt = max(state.horizon, s.exitHorizon), state.doubt || s.lostMarkers
	if s.End < s.Ceiling {
		state.horizon = s.Ceiling
	}
	return state
}

// txnCheck follows the transactions through one segment.
type txnCheck struct {
	txnState
	txnResult
	abortIndex
	part    *Diagnosis
	segment *Segment
	carried []derive.Transaction // from earlier segments, as they were before this one changed them
}

func (p *Diagnosis) startTxnCheck(s *Segment, state txnState) (*txnCheck, error) {
	c := &txnCheck{txnState: state, part: p, segment: s}
	c.entryDoubt, c.entryFloor, c.entryHorizon = state.doubt, state.floor, state.horizon
	return c, c.load()
}

// atDamage notes damage, and reports whether a transaction is open before it.
func (c *txnCheck) atDamage() bool {
	open := c.open.Len() > 0
	c.doubt, c.lostMarkers = c.doubt || open, c.lostMarkers || open
	return open
}

func (c *txnCheck) add(it *scan.Item) {
	txn, open := c.open.Of(it.ProducerID)
	if c.transactional = true; open && txn.LastOffset < c.segment.Base {
		c.carried = append(c.carried, txn)
	}
	derived, aborted := c.open.Add(&it.Header, it.Marker)
	if !it.Attributes.Has(batch.Control) {
		if !open && len(c.ahead) > 0 {
			c.settleAhead(it.ProducerID, it.BaseOffset)
		}
		return
	}
	if it.BaseOffset >= c.part.newest.Offset && c.part.newest.hasOpen(it.ProducerID) {
		if c.ended == nil {
			c.ended = map[int64]bool{}
		}
		c.ended[it.ProducerID] = true
	}
	if it.Marker == batch.Abort {
		c.meetAbort(it, derived, aborted, txn.LastOffset)
	}
}

// entered lists what was open where the segment begins.
func (c *txnCheck) entered() []derive.Transaction {
	open := append(slices.DeleteFunc(c.open.Open(), func(txn derive.Transaction) bool { return txn.LastOffset >= c.segment.Base }), c.carried...)
	slices.SortFunc(open, derive.Older)
	return open
}

// takeBack undoes the reading, for another.
func (c *txnCheck) takeBack() { *c.open = *derive.WithOpen(c.entered()) }

func (c *txnCheck) result(r *Reading) txnResult {
	const few, many, bytesForEach = 32, 4096, 16 << 10
	c.exitHorizon = c.horizon
	if c.kept = int64(c.open.Len()+len(c.carried)) <= min(few+r.Size/bytesForEach, many); c.kept {
		c.entry, c.exit = c.entered(), c.open.Open()
	}
	return c.txnResult
}

// Transactional reads the headers between the damage again, and visits those of transactions.
func (p *Diagnosis) Transactional(visit func(*batch.Header)) error {
	for _, s := range p.Segments {
		if !s.transactional && !s.Skipped {
			continue
		}
		f, err := p.Open(s)
		if err != nil {
			return err
		}
		log, from := &metered{Meter: p.Meter, ctx: p.Ctx, r: f.Log}, int64(0)
		for _, d := range append(slices.Clip(s.damage), Damage{Item: scan.Item{Position: s.Size}}) {
			frames := scan.NewFrames(log, f.Path, from, d.Position)
			for frames.Next() {
				if frames.Header.Attributes.Has(batch.Transactional) {
					visit(&frames.Header)
				}
			}
			frames.Close()
			from, err = d.End(), cmp.Or(err, frames.ReadErr())
		}
		if f.Close(); err != nil {
			return err
		}
	}
	return nil
}
