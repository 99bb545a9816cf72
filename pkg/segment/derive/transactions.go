package derive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/index"
)

// Transaction is a transaction that has no marker yet.
type Transaction struct {
	ProducerID    int64
	FirstOffset   int64
	LastOffset    int64 // of its latest batch
	Timestamp     int64 // of its latest batch
	ProducerEpoch int16
}

// Transactions follows a log's transactions. The zero value has none open.
type Transactions struct {
	open  map[int64]Transaction
	queue []start // by offset; some have ended since
}

type start struct{ producer, offset int64 }

// WithOpen starts from the given transactions.
func WithOpen(open []Transaction) *Transactions {
	t := &Transactions{open: make(map[int64]Transaction, len(open)), queue: make([]start, 0, len(open))}
	for _, txn := range open {
		t.open[txn.ProducerID], t.queue = txn, append(t.queue, start{txn.ProducerID, txn.FirstOffset})
	}
	slices.SortFunc(t.queue, func(a, b start) int { return cmp.Compare(a.offset, b.offset) })
	return t
}

// InSnapshot lists the transactions that a producer snapshot holds open, oldest first.
func InSnapshot(producers []checkpoint.Producer) []Transaction {
	var open []Transaction
	for _, p := range producers {
		if p.TransactionStart >= 0 {
			open = append(open, Transaction{p.ID, p.TransactionStart, max(p.LastOffset, p.TransactionStart), p.Timestamp, p.Epoch})
		}
	}
	slices.SortFunc(open, Older)
	return open
}

// Add takes in a batch; marker is the type of its record if it is a control
// batch. If it aborts an open transaction, Add returns the index entry for that.
func (t *Transactions) Add(h *batch.Header, marker batch.ControlType) (abort index.Abort, aborted bool) {
	if !h.Attributes.Has(batch.Transactional) {
		return abort, false
	}
	txn, open := t.open[h.ProducerID]
	if !h.Attributes.Has(batch.Control) {
		if t.open == nil {
			t.open = map[int64]Transaction{}
		}
		if !open {
			txn = Transaction{ProducerID: h.ProducerID, FirstOffset: h.BaseOffset}
			t.queue = append(t.queue, start{h.ProducerID, h.BaseOffset})
		}
		txn.LastOffset, txn.Timestamp, txn.ProducerEpoch = h.LastOffset, h.MaxTimestamp, h.ProducerEpoch
		t.open[h.ProducerID] = txn
		return abort, false
	}
	if !open || marker != batch.Abort && marker != batch.Commit {
		return abort, false
	}
	delete(t.open, h.ProducerID)
	if len(t.queue) > 2*len(t.open)+64 {
		t.queue = slices.DeleteFunc(t.queue, t.ended)
	}
	return index.Abort{
		ProducerID: h.ProducerID, FirstOffset: txn.FirstOffset, LastOffset: h.LastOffset, LastStableOffset: t.Stable(h.LastOffset + 1),
	}, marker == batch.Abort
}

func (t *Transactions) ended(s start) bool {
	now, open := t.open[s.producer]
	return !open || now.FirstOffset != s.offset
}

// Stable is the last stable offset of a log that ends at end: where the oldest
// open transaction begins.
func (t *Transactions) Stable(end int64) int64 {
	for len(t.queue) > 0 && t.ended(t.queue[0]) {
		t.queue = t.queue[1:]
	}
	if len(t.queue) == 0 {
		return end
	}
	return t.queue[0].offset
}

// Of is a producer's open transaction, if it has one.
func (t *Transactions) Of(producer int64) (Transaction, bool) {
	txn, open := t.open[producer]
	return txn, open
}

// Len is the number of open transactions.
func (t *Transactions) Len() int { return len(t.open) }

// Open lists the open transactions, oldest first.
func (t *Transactions) Open() []Transaction {
	open := slices.AppendSeq(slices.Grow([]Transaction(nil), len(t.open)), maps.Values(t.open))
	slices.SortFunc(open, Older)
	return open
}

// Older orders transactions by where they begin.
func Older(a, b Transaction) int {
	return cmp.Or(cmp.Compare(a.FirstOffset, b.FirstOffset), cmp.Compare(a.ProducerID, b.ProducerID))
}

// AbortCommand is Kafka's command that ends a hung transaction. A marker written
// to one replica's files instead would make the replicas differ.
func AbortCommand(topic string, partition int32, firstOffset int64) string {
	return fmt.Sprintf("kafka-transactions.sh --bootstrap-server HOST:PORT abort --topic %s --partition %d --start-offset %d", cmp.Or(topic, "TOPIC"), partition, firstOffset)
}
