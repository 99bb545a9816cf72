package recover_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/vfs"
	metalog "logtool/pkg/partition/kraft"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

const (
	metadataDir = "__cluster_metadata-0"
	firstLog    = "00000000000000000000.log"
	ordersID    = "b3JkZXJzLW9yZGVycy0wMQ"
)

// trio is three nodes. Each holds orders-0 and orders-1, with 30 records of epoch 4.
type trio struct {
	*world
	dirs []string
}

func diskID(node int) string { return schema.UUID{0: 1, 15: byte(node)}.String() }

// newTrio has no metadata log.
func newTrio(t *testing.T) *trio {
	c := &trio{world: &world{T: t, logDir: t.TempDir()}}
	for node := 1; node <= 3; node++ {
		c.dirs = append(c.dirs, c.top(fmt.Sprint("n", node)))
		c.format(node, diskID(node))
		for number := range 2 {
			c.hold(fmt.Sprintf("n%d/orders-%d", node, number), ordersID, 4, 3)
		}
	}
	return c
}

// runningTrio has one that a leader has added three batches to.
func runningTrio(t *testing.T, voters ...recover.Voter) *trio {
	c := newTrio(t)
	c.rebuild(recover.Rebuild{Voters: voters, Writing: recover.Writing{NoUndo: true}})
	for node := 1; node <= 3; node++ {
		c.elect(node, 2)
		c.log(node, 2, &schema.RegisterBrokerRecord{BrokerID: 1})
		c.log(node, 2, &schema.RegisterBrokerRecord{BrokerID: 2})
	}
	return c
}

func (c *trio) format(node int, directory string) {
	dir := c.top(fmt.Sprint("n", node))
	fixture.Must(c, os.MkdirAll(dir, 0o755))
	fixture.Write(c, filepath.Join(dir, metaFile), checkpoint.FormatMeta(checkpoint.Meta{Version: "1", ClusterID: ourCluster, NodeID: fmt.Sprint(node), DirectoryID: directory}))
}

// hold writes a partition of so many batches of ten records.
func (c *trio) hold(dir, id string, epoch int32, batches int64) {
	var log []byte
	for i := range batches {
		b := batch.New(10*i, batch.None, fixture.Records(10*i, 10)...)
		b.LeaderEpoch, b.ProducerID = epoch, 3_000_000_007
		log = append(log, fixture.Encode(c, b)...)
	}
	fixture.Must(c, os.MkdirAll(c.top(dir), 0o755))
	fixture.Write(c, c.top(dir+"/"+firstLog), log)
	fixture.Write(c, c.top(dir+"/"+checkpoint.TopicIDFile), checkpoint.FormatTopicID(id))
}

func (c *trio) metadata(node int) string { return filepath.Join(c.dirs[node-1], metadataDir, firstLog) }

func (c *trio) elect(node int, epoch int32) {
	c.log(node, epoch, &schema.LeaderChange{LeaderID: 1, Voters: []schema.VoterKey{{VoterID: 1}, {VoterID: 2}, {VoterID: 3}}})
}

// log adds a batch to a node's metadata log, which it begins if need be.
func (c *trio) log(node int, epoch int32, record schema.Record) {
	fixture.Must(c, os.MkdirAll(filepath.Dir(c.metadata(node)), 0o755))
	log, _ := os.ReadFile(c.metadata(node))
	var next int64
	if len(log) > 0 {
		next = pick(fixture.Split(c, log), -1).LastOffset + 1
	}
	key, value, err := schema.Encode(record)
	fixture.Must(c, err)
	b := batch.New(next, batch.None, batch.Record{Timestamp: 1, Key: key, Value: value})
	if b.LeaderEpoch = epoch; key != nil {
		b.Attributes |= batch.Control
	}
	fixture.Write(c, c.metadata(node), append(log, fixture.Encode(c, b)...))
}

func (c *trio) image(node int) *metalog.Image {
	image, err := metalog.ReadImage(c.Context(), vfs.Host, filepath.Dir(c.metadata(node)))
	if fixture.Must(c, err); image == nil {
		c.Fatalf("node %d has no whole metadata log", node)
	}
	return image
}

func (c *trio) try(r recover.Rebuild) (*recover.Rebuilt, error) {
	return recover.RebuildMetadata(c.Context(), c.dirs, r)
}

// rebuild must succeed as its dry run foretold, leave all nodes the same sound log,
// and have nothing to do the second time.
func (c *trio) rebuild(r recover.Rebuild) *recover.Rebuilt {
	c.Helper()
	dry, before := r, fixture.Tree(c, c.logDir)
	dry.DryRun = true
	planned, err := c.try(dry)
	fixture.Must(c, err)
	fixture.SameTree(c, fixture.Tree(c, c.logDir), before)
	done, err := c.try(r)
	if fixture.Must(c, err); !done.OK || !done.Changed || len(planned.Actions) != len(done.Actions) {
		c.Fatalf("planned %+v\ndid %+v", planned, done)
	}
	c.settled(r)
	return done
}

func (c *trio) settled(r recover.Rebuild) {
	c.Helper()
	if again, err := c.try(r); err != nil || again.Changed || !again.OK {
		c.Fatalf("a second run: %v, %+v", err, again)
	}
	for node := 1; node <= len(c.dirs); node++ {
		if string(fixture.Read(c, c.metadata(node))) != string(fixture.Read(c, c.metadata(1))) {
			c.Fatalf("node %d has another log than node 1", node)
		}
		c.image(node)
	}
}

// refuses must change nothing, and say that, in an error or a refusal.
func (c *trio) refuses(r recover.Rebuild, want string) {
	c.Helper()
	before := fixture.Tree(c, c.logDir)
	result, err := c.try(r)
	got := fmt.Sprint(err)
	if err == nil {
		got = strings.Join(result.Refusals, "\n")
	}
	if !strings.Contains(got, want) || err == nil && result.OK {
		c.Fatalf("got %q, want %q", got, want)
	}
	fixture.SameTree(c, fixture.Tree(c, c.logDir), before)
}

func (c *trio) undoAll() {
	for _, dir := range c.dirs {
		_, err := recover.Undo(c.Context(), dir, "")
		fixture.Must(c, err)
	}
}
