package check

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
)

// hungAfter is a broker's transaction.max.timeout.ms: none may live longer.
const hungAfter = 15 * time.Minute

// maxOpen is how many of a partition's open transactions get a finding each.
const maxOpen = 10

// newestSnapshot is the little that is kept of it while the log is read.
type newestSnapshot struct {
	Offset int64
	open   []int64 // the producers with a transaction open, in order
}

func readNewest(l *layout.Listing) (newestSnapshot, error) {
	snapshot, err := evidence.NewestSnapshot(l, math.MaxInt64)
	n := newestSnapshot{Offset: snapshot.Offset}
	for _, producer := range snapshot.Claims {
		if producer.TransactionStart >= 0 {
			n.open = append(n.open, producer.ID)
		}
	}
	slices.Sort(n.open)
	return n, err
}

func (n newestSnapshot) hasOpen(producer int64) bool {
	_, has := slices.BinarySearch(n.open, producer)
	return has
}

// openAtEnd lists the transactions that are open at the end of the log.
func (p *Diagnosis) openAtEnd(state *derive.Transactions) ([]derive.Transaction, error) {
	if p.newest.Offset > p.End() {
		return state.Open(), nil
	}
	if p.Segments[len(p.Segments)-1].Skipped {
		state = new(derive.Transactions)
	}
	// The snapshot knows better of all that came before it.
	open := slices.DeleteFunc(state.Open(), func(txn derive.Transaction) bool {
		return txn.LastOffset < p.newest.Offset && !p.newest.hasOpen(txn.ProducerID)
	})
	ended := map[int64]bool{}
	for _, s := range p.Segments {
		maps.Copy(ended, s.ended)
	}
	unseen := func(producer int64) bool {
		_, seen := state.Of(producer)
		return !seen && !ended[producer]
	}
	if p.Partial && p.newest.Offset < p.End() || !slices.ContainsFunc(p.newest.open, unseen) {
		return open, nil
	}
	snapshot, err := evidence.SnapshotAt(p.Listing, p.newest.Offset)
	open = append(open, derive.InSnapshot(slices.DeleteFunc(snapshot.Claims, func(producer checkpoint.Producer) bool { return !unseen(producer.ID) }))...)
	slices.SortFunc(open, derive.Older)
	return open, err
}

// checkTransactions reports the oldest open transactions, and counts the rest. It
// then lets go of them all.
func (p *Diagnosis) checkTransactions() error {
	state := p.final.open
	if p.final.open = nil; len(p.Segments) == 0 || p.File != "" && !p.Concerns(p.Segments[len(p.Segments)-1]) {
		return nil
	}
	open, err := p.openAtEnd(state)
	var f *Finding
	now := p.now()
	for i, txn := range open {
		age := time.Duration(min(max(now-txn.Timestamp, 0), 1<<42)) * time.Millisecond
		if i <= maxOpen {
			f = p.add(OpenTransaction, Note, p.Segments[p.Holding(txn.FirstOffset)].Holder, unended{txn, age})
			if f.First = new(txn.FirstOffset); i == maxOpen && len(open) > i+1 {
				f.Fact = moreUnended(len(open) - i)
			}
		}
		if age > hungAfter {
			f.Severity = Warning
		}
	}
	return err
}

type moreUnended int

func (n moreUnended) words(p *Diagnosis, f *Finding) Words {
	return Words{
		Message: fmt.Sprintf("%d more transactions are open, the oldest since offset %d", n, *f.First),
		Fix:     fmt.Sprintf("to list them once the broker is up: kafka-transactions.sh --bootstrap-server HOST:PORT describe-producers --topic %s --partition %d", cmp.Or(p.Topic, "TOPIC"), p.Number),
	}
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
