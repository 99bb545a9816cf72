//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

var ledger = partitionID{"ledger", 0}

// startLedger starts a cluster with one partition in several segments, and a group on it.
func startLedger(t *testing.T, config broker.ClusterConfig) *cluster {
	config.Properties = broker.Properties{"log.index.size.max.bytes": "65536", "broker.session.timeout.ms": "3000"}
	c := startCluster(t, broker.Current, config)
	check(t, c.client.CreateTopic(bounded(t), ledger.topic, 1, map[string]string{"internal.segment.bytes": "4096"}))
	c.produce(t, ledger.topic, 0, 30)
	c.commit(t, ledger.topic, 0, 120)
	return c
}

func ledgerBatches(t *testing.T, c *cluster, node int) (batches []stored) {
	for _, log := range glob(t, c.Node(node).LogDir(), "ledger-0/*.log") {
		batches = append(batches, storedIn(t, log)...)
	}
	return batches
}

// aloneThenLevelled starts the stopped cluster as it is, where Kafka must fail, and
// then from the same disks after one recover, where all must be served.
func aloneThenLevelled(t *testing.T, c *cluster, fails func()) {
	var saved []string
	for _, dir := range c.LogDirs() {
		saved = append(saved, copyOf(t, dir))
	}
	c.start(t)
	fails()
	check(t, c.Kill())
	for i, dir := range c.LogDirs() {
		check(t, os.RemoveAll(dir))
		check(t, os.CopyFS(dir, os.DirFS(saved[i])))
	}
	if report := string(run(t, nil, append([]string{"verify"}, c.LogDirs()...)...).exits(t, 1)); !strings.HasPrefix(report, "AT RISK: a start now could lose") {
		t.Errorf("verify does not foretell the loss:\n%s", report)
	}
	t.Logf("%s", logtool(t, append([]string{"recover"}, c.LogDirs()...)...))
	logtool(t, append([]string{"verify", "--deep", "--strict"}, c.LogDirs()...)...)
	c.start(t)
	c.whole(t)
	check(t, c.Kill())
	logtool(t, append([]string{"diff"}, glob(t, filepath.Dir(c.Node(1).LogDir()), "n*/ledger-0")...)...)
}

// The controller is separate, so that it can see the followers go first.
func TestAPowerCutLeavesTheLastLeaderShortest(t *testing.T) {
	c := startLedger(t, broker.ClusterConfig{Controllers: 1})
	producer := c.connect(t, kgo.TransactionalID("payer"))
	check(t, producer.BeginTransaction())
	paid := &kgo.Record{Topic: ledger.topic, Value: []byte("paid")}
	check(t, producer.ProduceSync(bounded(t), paid).FirstErr())
	check(t, producer.EndTransaction(bounded(t), kgo.TryCommit))
	c.acked[ledger] = append(c.acked[ledger], offsetsAndValues([]*kgo.Record{paid})...)
	waitFor(t, "the commit marker", func() bool { return len(c.read(t, ledger)) == len(c.acked[ledger]) })
	c.produce(t, ledger.topic, 0, 15)

	state, err := c.client.AwaitISR(bounded(t), ledger.topic, 0)
	check(t, err)
	leader := int(state.Leader)
	check(t, c.Kill(slices.DeleteFunc([]int{1, 2, 3}, func(id int) bool { return id == leader })...))
	_, err = c.client.AwaitISR(bounded(t), ledger.topic, 0, state.Leader)
	check(t, err)
	check(t, c.Kill())
	// Its page cache held all from the middle of the marker on.
	marker := ledgerBatches(t, c, leader)[31]
	marker.tear(t)
	for _, path := range glob(t, filepath.Dir(marker.path), "0*") {
		if filepath.Base(path)[:20] > filepath.Base(marker.path)[:20] {
			check(t, os.Remove(path))
		}
	}
	aloneThenLevelled(t, c, func() {
		_, err := c.client.AwaitISR(bounded(t), ledger.topic, 0)
		check(t, err)
		if got := len(c.read(t, ledger)); got != 300 {
			t.Fatalf("Kafka alone serves %d of %d records, want the 300 before the transaction", got, len(c.acked[ledger]))
		}
	})
}

func TestEachReplicaIsDamagedElsewhere(t *testing.T) {
	c := startLedger(t, broker.ClusterConfig{})
	_, err := c.client.AwaitISR(bounded(t), ledger.topic, 0)
	check(t, err)
	check(t, c.Stop(bounded(t)))
	for node, harmed := range map[int][]int{1: {3, 4}, 2: {4, 5, 20}, 3: {3, 12}} {
		batches := ledgerBatches(t, c, node)
		for _, n := range harmed {
			batches[n].garble(t)
		}
	}
	aloneThenLevelled(t, c, func() {
		records, err := c.client.Consume(bounded(t), ledger.topic, 0, broker.ReadCommitted)
		if len(records) > 40 {
			t.Fatalf("Kafka alone serves %d records (%v), want none past the first damage", len(records), err)
		} else if len(records) < 30 {
			t.Fatalf("Kafka alone serves %d records (%v), want those before the first damage", len(records), err)
		}
	})
}
