package recover

import (
	"slices"
	"time"

	"logtool/pkg/segment/derive"
)

// hungAfter is a broker's transaction.max.timeout.ms: none may live longer.
const hungAfter = 15 * time.Minute

// checkTransactions reports those that are open at the end of the log.
func (p *part) checkTransactions() {
	if len(p.segments) == 0 || p.File != "" && !p.concerns(p.segments[len(p.segments)-1]) {
		return
	}
	open, ended := p.final.open, []int64(nil)
	for _, s := range p.segments {
		ended = append(ended, s.scanned.ended...)
	}
	remembered := derive.InSnapshot(p.newest.producers)
	among := func(list []derive.Transaction, txn derive.Transaction) bool {
		return slices.ContainsFunc(list, func(other derive.Transaction) bool { return other.ProducerID == txn.ProducerID })
	}
	if p.newest.offset <= p.end() {
		if p.segments[len(p.segments)-1].scanned.skipped {
			open = nil
		}
		// The snapshot knows better of all that came before it.
		open = slices.DeleteFunc(slices.Clone(open), func(txn derive.Transaction) bool { return txn.LastOffset < p.newest.offset && !among(remembered, txn) })
		for _, txn := range remembered {
			if !among(open, txn) && !slices.Contains(ended, txn.ProducerID) && (!p.skippedSome || p.newest.offset == p.end()) {
				open = append(open, txn)
			}
		}
	}
	for _, txn := range open {
		age := time.Duration(min(max(p.now()-txn.Timestamp, 0), 1<<42)) * time.Millisecond
		in := p.segments[p.holding(txn.FirstOffset)]
		f := p.add(openTransaction, Note, in.source, "producer %d has had a transaction open since offset %d; its last batch, of %s, was %s old when the log was last written",
			txn.ProducerID, txn.FirstOffset, time.UnixMilli(txn.Timestamp).UTC().Format(time.RFC3339), age.Round(time.Second))
		f.FirstOffset, f.Fix = &txn.FirstOffset, "if it is still open once the broker is up: "+derive.AbortCommand(p.Topic, p.Number, txn.FirstOffset)
		if age > hungAfter {
			f.Severity = Warning
		}
	}
}

// holding is the number of the segment in which an offset belongs.
func (p *part) holding(offset int64) int {
	i, _ := slices.BinarySearchFunc(p.segments, offset, func(s *segment, offset int64) int {
		if s.Base <= offset {
			return -1
		}
		return 1
	})
	return max(i-1, 0)
}
