package check

import (
	"fmt"
	"slices"
	"time"

	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/derive"
)

// hungAfter is a broker's transaction.max.timeout.ms: none may live longer.
const hungAfter = 15 * time.Minute

// checkTransactions reports those that are open at the end of the log.
func (p *Diagnosis) checkTransactions() error {
	if len(p.Segments) == 0 || p.File != "" && !p.Concerns(p.Segments[len(p.Segments)-1]) {
		return nil
	}
	open, ended := p.final.open, []int64(nil)
	for _, s := range p.Segments {
		ended = append(ended, s.ended...)
	}
	remembered := derive.InSnapshot(p.newest.Claims)
	among := func(list []derive.Transaction, txn derive.Transaction) bool {
		return slices.ContainsFunc(list, func(other derive.Transaction) bool { return other.ProducerID == txn.ProducerID })
	}
	if p.newest.Offset <= p.End() {
		if p.Segments[len(p.Segments)-1].Skipped {
			open = nil
		}
		// The snapshot knows better of all that came before it.
		open = slices.DeleteFunc(slices.Clone(open), func(txn derive.Transaction) bool { return txn.LastOffset < p.newest.Offset && !among(remembered, txn) })
		for _, txn := range remembered {
			if !among(open, txn) && !slices.Contains(ended, txn.ProducerID) && (!p.Partial || p.newest.Offset == p.End()) {
				open = append(open, txn)
			}
		}
	}
	for _, txn := range open {
		age := time.Duration(min(max(p.now()-txn.Timestamp, 0), 1<<42)) * time.Millisecond
		f := p.add(OpenTransaction, Note, p.Segments[p.Holding(txn.FirstOffset)].Holder, unended{txn, age})
		if f.First = &txn.FirstOffset; age > hungAfter {
			f.Severity = Warning
		}
	}
	return nil
}

type unended struct {
	derive.Transaction
	age time.Duration
}

func (t unended) words(p *Diagnosis, _ *Finding) Words {
	return Words{
		Message: fmt.Sprintf("producer %d has had a transaction open since offset %d; its last batch, of %s, was %s old when the log was last written",
			t.ProducerID, t.FirstOffset, say.Time(t.Timestamp), t.age.Round(time.Second)),
		Fix: "if it is still open once the broker is up: " + derive.AbortCommand(p.Topic, p.Number, t.FirstOffset),
	}
}
