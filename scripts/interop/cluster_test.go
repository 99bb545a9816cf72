//go:build interop

package interop

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

// cluster is three brokers that end with the test, and what they have acknowledged.
type cluster struct {
	*broker.Cluster
	client    *broker.Client
	acked     map[partitionID][]string // "offset value"
	committed map[partitionID]int64
}

type partitionID struct {
	topic string
	index int32
}

const clusterGroup = "readers"

// startCluster makes the directories itself unless config names a place.
func startCluster(t *testing.T, version broker.Version, config broker.ClusterConfig) *cluster {
	t.Helper()
	release, err := broker.Install(t.Context(), version)
	check(t, err)
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	nodes, err := release.PrepareCluster(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, nodes.Close()) })
	c := &cluster{Cluster: nodes, acked: map[partitionID][]string{}, committed: map[partitionID]int64{}}
	c.start(t)
	return c
}

// start starts those nodes, or all, and replaces the client: a new producer gets a new id.
func (c *cluster) start(t *testing.T, ids ...int) {
	t.Helper()
	check(t, c.Start(t.Context(), ids...))
	if c.client != nil {
		c.client.Close()
	}
	c.client = c.connect(t)
}

func (c *cluster) connect(t *testing.T, options ...kgo.Opt) *broker.Client {
	t.Helper()
	client, err := c.Client(options...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// produce writes that many batches of ten records, with acks=all.
func (c *cluster) produce(t *testing.T, topic string, index int32, batches int) {
	t.Helper()
	p := partitionID{topic, index}
	for range batches {
		records := make([]*kgo.Record, 10)
		for i := range records {
			value := fmt.Appendf(nil, "%s-%d/%d", topic, index, len(c.acked[p])+i)
			records[i] = &kgo.Record{Topic: topic, Partition: index, Key: value, Value: value}
		}
		check(t, c.client.ProduceSync(bounded(t), records...).FirstErr())
		c.acked[p] = append(c.acked[p], offsetsAndValues(records)...)
	}
}

func (c *cluster) commit(t *testing.T, topic string, index int32, offset int64) {
	t.Helper()
	check(t, c.client.Commit(bounded(t), clusterGroup, topic, index, offset))
	c.committed[partitionID{topic, index}] = offset
}

// read returns what a read_committed consumer gets, in the form of acked.
func (c *cluster) read(t *testing.T, p partitionID) []string {
	t.Helper()
	records, err := c.client.Consume(bounded(t), p.topic, p.index, broker.ReadCommitted)
	check(t, err)
	return offsetsAndValues(records)
}

// inSync waits until all replicas of a partition are.
func (c *cluster) inSync(t *testing.T, p partitionID) broker.Replicas {
	t.Helper()
	r, err := c.client.AwaitISR(bounded(t), p.topic, p.index)
	check(t, err)
	return r
}

// replicated waits until every broker has all records and offsets that were acknowledged.
func (c *cluster) replicated(t *testing.T) {
	t.Helper()
	for p := range c.acked {
		c.inSync(t, p)
	}
	if len(c.committed) > 0 {
		c.inSync(t, partitionID{"__consumer_offsets", 0})
	}
}

// whole fails the test unless all replicas join the ISR,
// every acknowledged record and committed offset is served, and new writes succeed.
func (c *cluster) whole(t *testing.T) {
	t.Helper()
	c.replicated(t)
	for p := range c.acked {
		c.produce(t, p.topic, p.index, 1) // which also brings the high-water mark up to date
		sameLines(t, fmt.Sprintf("records of %s-%d", p.topic, p.index), c.read(t, p), c.acked[p])
	}
	for p, want := range c.committed {
		check(t, c.client.Commit(bounded(t), "others", p.topic, p.index, 0)) // and this, that of the offsets' log
		got, err := c.client.Committed(bounded(t), clusterGroup, p.topic, p.index)
		if check(t, err); got != want {
			t.Errorf("the group is at offset %d of %s-%d, want %d", got, p.topic, p.index, want)
		}
	}
}

func offsetsAndValues(records []*kgo.Record) (lines []string) {
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d %s", r.Offset, r.Value))
	}
	return lines
}
