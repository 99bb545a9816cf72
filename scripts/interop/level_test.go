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
// Until it restarts, no stall of the machine moves a leader.
func startLedger(t *testing.T, config broker.ClusterConfig) *cluster {
	config.Properties = broker.Properties{"log.index.size.max.bytes": "65536", "broker.session.timeout.ms": "600000"}
	c := startCluster(t, broker.Current, config)
	check(t, c.Set(broker.Properties{"broker.session.timeout.ms": "5000"})) // which a restart waits out
	check(t, c.client.CreateTopic(bounded(t), ledger.topic, 1, map[string]string{"internal.segment.bytes": "4096"}))
	c.produce(t, ledger.topic, 0, 30)
	c.commit(t, ledger.topic, 0, 120)
	return c
}

// ledgerBatch finds a node's batch by its first offset: a producer may split what it is given.
func ledgerBatch(t *testing.T, c *cluster, node int, offset int64) stored {
	batches := newModel(c.Node(node).LogDir(), ledger.topic, ledger.index).batches(t)
	i := slices.IndexFunc(batches, func(b stored) bool { return b.first == offset })
	if i < 0 {
		t.Fatalf("node %d has no batch at offset %d", node, offset)
	}
	return batches[i]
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
	before := slices.Clone(c.acked[ledger])
	c.transact(t, c.transactional(t, "payer"), ledger, kgo.TryCommit)
	c.produce(t, ledger.topic, 0, 15)
	c.replicated(t)

	state := c.inSync(t, ledger)
	leader := int(state.Leader)
	followers := slices.DeleteFunc([]int{1, 2, 3}, func(id int) bool { return id == leader })
	check(t, c.Kill(followers...))
	check(t, c.Fence(bounded(t), followers...))
	_, err := c.client.AwaitISR(bounded(t), ledger.topic, 0, state.Leader)
	check(t, err)
	check(t, c.Kill())
	// Its page cache held all from the middle of the marker on.
	marker := ledgerBatch(t, c, leader, int64(len(before))+1)
	marker.tear(t)
	for _, path := range glob(t, filepath.Dir(marker.path), "0*") {
		if filepath.Base(path)[:20] > filepath.Base(marker.path)[:20] {
			check(t, os.Remove(path))
		}
	}
	aloneThenLevelled(t, c, func() {
		c.inSync(t, ledger)
		sameLines(t, "records that Kafka alone serves, which end before the transaction", c.read(t, ledger), before)
	})
}

func TestEachReplicaIsDamagedElsewhere(t *testing.T) {
	c := startLedger(t, broker.ClusterConfig{})
	c.replicated(t)
	check(t, c.Stop(bounded(t)))
	for node, harmed := range map[int][]int64{1: {30, 40}, 2: {40, 50, 200}, 3: {30, 120}} {
		for _, offset := range harmed {
			ledgerBatch(t, c, node, offset).garble(t)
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
