//go:build interop

package interop

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

// The controllers' disks are lost, and a new cluster makes strays of the partitions.
// One topic of it gets the stray by hand, and another by adopt.
func TestStraysAdoptedIntoANewCluster(t *testing.T) {
	adopted, byHand := partitionID{"orders", 0}, partitionID{"by-hand", 0}
	c := startCluster(t, broker.Current, broker.ClusterConfig{})
	check(t, c.client.CreateTopic(bounded(t), adopted.topic, 1, nil))
	c.fillWithHistory(t, adopted)
	c.replicated(t)
	check(t, c.Kill())
	for _, dir := range c.LogDirs() {
		check(t, os.RemoveAll(filepath.Join(dir, "__cluster_metadata-0")))
	}

	c.start(t)
	check(t, c.client.CreateTopic(bounded(t), adopted.topic, 1, nil))
	check(t, c.client.CreateTopic(bounded(t), byHand.topic, 1, broker.Properties{"min.insync.replicas": "1"}))
	sameLines(t, "records after the strays were set aside", c.read(t, adopted), nil)
	for _, dir := range c.LogDirs() {
		waitFor(t, "every replica", func() bool {
			made, _ := filepath.Glob(filepath.Join(dir, "[ob]*-0", "partition.metadata"))
			return len(made) == 2
		})
	}
	check(t, c.Stop(bounded(t)))

	strays, err := filepath.Glob(filepath.Join(c.Node(1).LogDir(), "orders-0.*-stray"))
	if check(t, err); len(strays) != 1 {
		t.Fatalf("node 1 has the strays %q, want one", strays)
	}
	args := []string{"adopt", strays[0]}
	for _, dir := range c.LogDirs() {
		copyByHand(t, strays[0], filepath.Join(dir, "by-hand-0"))
		args = append(args, filepath.Join(dir, "orders-0"))
	}
	logtool(t, args...)
	for _, target := range args[2:] {
		verifyStrictly(t, target)
	}
	c.start(t)

	// The new cluster's first producer has the id of the old one's.
	first := c.connect(t, kgo.TransactionalID("first"))
	check(t, first.BeginTransaction())
	if err := first.ProduceSync(bounded(t), &kgo.Record{Topic: byHand.topic}).FirstErr(); !errors.Is(err, kerr.InvalidProducerEpoch) {
		t.Errorf("a write to the copy by hand gave %v, want %v", err, kerr.InvalidProducerEpoch)
	}
	c.commit(t, adopted.topic, 0, 5)
	c.whole(t)
	c.transact(t, c.transactional(t, "old"), adopted, kgo.TryCommit)
	c.whole(t)
	if r, err := c.client.Replicas(bounded(t), byHand.topic, 0); err != nil || len(r.InSync) == len(r.All) {
		t.Errorf("the copy by hand has %v in sync (%v), want its followers left out", r.InSync, err)
	}
}

// fillWithHistory writes under several leaders, and leaves a transaction open.
func (c *cluster) fillWithHistory(t *testing.T, p partitionID) {
	t.Helper()
	producer := c.transactional(t, "old")
	leader := c.inSync(t, p).Leader
	for round := range 6 {
		c.transact(t, producer, p, kgo.TransactionEndTry(round%2 == 0))
		leader = leader%3 + 1
		c.elect(t, p, leader)
		c.produce(t, p.topic, p.index, 1)
	}
	check(t, producer.BeginTransaction())
	check(t, producer.ProduceSync(bounded(t), &kgo.Record{Topic: p.topic, Value: []byte("open")}).FirstErr())
	c.produce(t, p.topic, p.index, 1)
}

func (c *cluster) transactional(t *testing.T, id string) *broker.Client {
	t.Helper()
	return c.connect(t, kgo.TransactionalID(id), kgo.TransactionTimeout(15*time.Minute))
}

// transact writes one record in a transaction, and returns once that is complete.
func (c *cluster) transact(t *testing.T, producer *broker.Client, p partitionID, how kgo.TransactionEndTry) {
	t.Helper()
	record := &kgo.Record{Topic: p.topic, Partition: p.index, Value: fmt.Append(nil, "committed: ", how)}
	check(t, producer.BeginTransaction())
	check(t, producer.ProduceSync(bounded(t), record).FirstErr())
	endTransaction(t, producer, how)
	if how == kgo.TryCommit {
		c.acked[p] = append(c.acked[p], offsetsAndValues([]*kgo.Record{record})...)
	}
}

// elect makes a node the leader, which raises the leader epoch.
func (c *cluster) elect(t *testing.T, p partitionID, next int32) {
	t.Helper()
	c.inSync(t, p)
	var order kadm.AlterPartitionAssignmentsReq
	order.Assign(p.topic, p.index, []int32{next, next%3 + 1, (next+1)%3 + 1})
	_, err := c.client.Admin().AlterPartitionAssignments(bounded(t), order)
	check(t, err)
	waitFor(t, "another leader", func() bool {
		_, electErr := c.client.Admin().ElectLeaders(bounded(t), kadm.ElectPreferredReplica, kadm.TopicsSet{p.topic: {p.index: {}}})
		now, err := c.client.Replicas(bounded(t), p.topic, p.index)
		return errors.Join(electErr, err) == nil && now.Leader == next
	})
}

// copyByHand puts a partition's files in another's place, but for its topic id.
func copyByHand(t *testing.T, from, to string) {
	t.Helper()
	id, err := os.ReadFile(filepath.Join(to, "partition.metadata"))
	check(t, errors.Join(err, os.RemoveAll(to), os.CopyFS(to, os.DirFS(from))))
	check(t, os.WriteFile(filepath.Join(to, "partition.metadata"), id, 0o644))
}
