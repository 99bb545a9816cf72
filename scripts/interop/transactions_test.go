//go:build interop

package interop

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/segment/batch"
	"logtool/scripts/internal/broker"
)

// endTransaction returns once the coordinator has recorded the transaction as complete.
// The producer hears of its end before any marker is written. And a marker that can
// be read is not enough: until that record, a coordinator that starts writes it again.
func endTransaction(t *testing.T, producer *broker.Client, how kgo.TransactionEndTry) {
	t.Helper()
	check(t, producer.EndTransaction(bounded(t), how))
	awaitComplete(t, producer)
}

func awaitComplete(t *testing.T, producer *broker.Client) {
	t.Helper()
	id := producer.OptValue(kgo.TransactionalID).(string)
	waitFor(t, "transaction "+id+" to complete", func() bool {
		described, err := producer.Admin().DescribeTransactions(bounded(t), id)
		check(t, err)
		return strings.HasPrefix(described[id].State, "Complete")
	})
}

// transactor is a transactional producer that keeps a model up to date.
type transactor struct {
	model  *model
	client *broker.Client
	open   []record
}

func (n *node) transactor(t *testing.T, m *model, name string) *transactor {
	t.Helper()
	m.noLookups = true
	client := n.producer(t, kgo.NoCompression(), kgo.TransactionalID(m.topic+"-"+name), kgo.TransactionTimeout(15*time.Minute))
	return &transactor{model: m, client: client}
}

// send adds a batch to the transaction, which it begins if need be.
func (x *transactor) send(t *testing.T) {
	t.Helper()
	if x.open == nil {
		check(t, x.client.BeginTransaction())
	}
	records := sample(x.model.end, 10)
	x.model.send(t, x.client, records)
	x.open = append(x.open, records...)
}

// end returns once the marker is in the log.
func (x *transactor) end(t *testing.T, how kgo.TransactionEndTry) {
	t.Helper()
	endTransaction(t, x.client, how)
	for _, r := range x.open {
		x.model.aborted[r.Offset] = how == kgo.TryAbort
	}
	x.open = nil
	x.model.end++
}

// The markers that fillTransactions writes, by their place among all of them.
const (
	shortAbort  = 1
	shortCommit = 2
	longAbort   = 4
)

// fillTransactions writes six short transactions, which commit and abort in turn.
// Beside the first four runs another producer's, which spans segments and aborts.
func (n *node) fillTransactions(t *testing.T, m *model) {
	t.Helper()
	short, long := n.transactor(t, m, "short"), n.transactor(t, m, "long")
	for i := range 6 {
		short.send(t)
		if i < 4 {
			long.send(t)
		}
		short.send(t)
		short.end(t, i%2 == 0)
		if i == 3 {
			long.end(t, kgo.TryAbort)
		}
	}
	long.send(t)
	long.end(t, kgo.TryCommit)
}

func (m *model) marker(t *testing.T, place int) stored {
	t.Helper()
	var markers []stored
	for _, b := range m.batches(t) {
		if b.attributes.Has(batch.Control) {
			markers = append(markers, b)
		}
	}
	return markers[place]
}
