package recover_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/vfs"
	metalog "logtool/pkg/partition/kraft"
	"logtool/pkg/recover"
)

var (
	plainly     = recover.Rebuild{}
	stale       = recover.Rebuild{Writing: recover.Writing{Allow: recover.StaleMetadata}}
	threeVoters = []recover.Voter{{Node: 1, Listener: "C", Host: "a", Port: 1}, {Node: 2, Listener: "C", Host: "b", Port: 1}, {Node: 3, Listener: "C", Host: "c", Port: 1}}
)

func TestRebuildFromPartitions(t *testing.T) {
	c := newTrio(t)
	c.hold("n1/orders-0", ordersID, 4, 2)
	c.hold("n3/orders-0.aa-stray", ordersID, 6, 3)
	c.hold("n3/orders-0", otherID, 0, 0)
	c.hold("n2/orders-1", ordersID, 4, 5)
	c.sh(`rm n1/orders-1/partition.metadata; printf '0\n1\norders 1 9\n' > n2/cleaner-offset-checkpoint`)
	before := fixture.Tree(t, c.logDir)

	topic := c.rebuild(plainly).Topics[0]
	if r := topic.Replicas; !slices.Equal(r[0], []int32{3, 2, 1}) || r[1][0] != 2 || len(r[1]) != 3 || !strings.HasSuffix(topic.Restore, "cleanup.policy=compact") {
		t.Errorf("%+v", topic)
	}
	if image := c.image(2); image.TopicID("orders") != ordersID || image.LeaderEpoch(ordersID, 0) != 7 || image.LeaderEpoch(ordersID, 1) != 5 {
		t.Errorf("%+v", image)
	}
	_, free, _ := schema.Encode(&schema.ProducerIdsRecord{BrokerID: -1, BrokerEpoch: -1, NextProducerID: 5_000_000_000})
	if log := string(fixture.Read(t, c.metadata(1))); !strings.Contains(log, string(free)) || !strings.Contains(log, "retention.ms\x03-1") {
		t.Errorf("the log lacks the producer ids or the retention: %q", log)
	}
	// Followers do not fetch from a leader that was named before it registered.
	_, unled, _ := schema.Encode(&schema.PartitionRecord{TopicID: uuidOf(t, ordersID), Replicas: []int32{3, 2, 1}, ISR: []int32{3}, Leader: -1, LeaderEpoch: 7})
	if log := string(fixture.Read(t, c.metadata(1))); !strings.Contains(log, string(unled)) {
		t.Errorf("the log does not leave the election to the controller: %q", log)
	}
	c.sh("test -s n3/orders-0/" + firstLog + "; cmp n1/orders-1/partition.metadata n2/orders-1/partition.metadata")
	c.undoAll()
	fixture.SameTree(t, fixture.Tree(t, c.logDir), before)
}

func TestStrayIsNotCutByTheLinesOfItsUsurper(t *testing.T) {
	c := newTrio(t)
	c.sh(`mv n1/orders-0 n1/orders-0.aa-stray; printf '0\n1\norders 0 50\n' > n1/log-start-offset-checkpoint`)
	c.hold("n1/orders-0", otherID, 0, 6)
	c.refuses(plainly, "--topic-id="+ordersID)
	c.rebuild(recover.Rebuild{TopicIDs: []string{ordersID}, Writing: recover.Writing{UndoDir: t.TempDir()}})
	c.sh("grep -x 'orders 0 0' n1/log-start-offset-checkpoint; grep " + otherID + " n1/orders-0.*-stray/partition.metadata")
}

func TestDamagedLeaderIsNotOK(t *testing.T) {
	c := newTrio(t)
	c.hold("n2/orders-0", ordersID, 4, 5)
	c.xor(c.top("n2/orders-0/"+firstLog), 100, 1)
	if r, err := c.try(plainly); err != nil || r.OK || !r.Changed || !strings.Contains(r.Refusals[0], "is to lead") {
		t.Fatalf("%v, %+v", err, r)
	}
}

func TestRebuildFromTheBestCopy(t *testing.T) {
	batchAt := func(c *trio, n int) int64 {
		return pick(fixture.Split(c, fixture.Read(c, c.metadata(1))), n).Position + 70
	}
	for name, test := range map[string]struct {
		harm  func(*trio)
		epoch int32
		lost  int
	}{
		"two lost": {func(c *trio) { c.sh("rm -r n[12]/__cl*; mv n1/orders-0 n1/orders-0.aa-stray") }, 2, 0},
		"a later epoch beats a longer log": {func(c *trio) {
			c.log(1, 2, &schema.RegisterBrokerRecord{BrokerID: 3})
			c.log(1, 2, &schema.RegisterBrokerRecord{BrokerID: 3})
			c.elect(3, 3)
		}, 3, 1},
		"each damaged elsewhere": {func(c *trio) {
			first, last := batchAt(c, 0), batchAt(c, -2)
			c.elect(2, 3)
			c.xor(c.metadata(2), first, 3)
			c.xor(c.metadata(1), last, 3)
			c.sh("rm -r n3/__cl*")
		}, 3, 0},
		"a torn tail, and a lost head": {func(c *trio) {
			c.xor(c.metadata(1), batchAt(c, 0), 3)
			c.resize(c.metadata(2), -5)
			c.sh("rm -r n3/__cl*")
		}, 2, 0},
		"begun anew, in a later epoch": {func(c *trio) {
			c.sh("rm -r n[12]/__cl*; mv n1/orders-0 n1/orders-0.aa-stray")
			for node := 1; node <= 2; node++ {
				c.elect(node, 9)
				c.log(node, 9, &schema.TopicRecord{Name: "orders", TopicID: uuidOf(c.T, otherID)})
			}
			c.hold("n1/orders-0", otherID, 0, 0)
		}, 2, 2},
	} {
		t.Run(name, func(t *testing.T) {
			c := runningTrio(t)
			test.harm(c)
			before := fixture.Tree(t, c.logDir)
			r := c.rebuild(plainly)
			if image := c.image(1); r.Built || image.Epoch != test.epoch || len(image.Brokers) != 2 || len(r.Lost) != test.lost {
				t.Errorf("%+v\n%+v", image, r)
			}
			c.sh("test -s n1/orders-0/" + firstLog)
			c.undoAll()
			fixture.SameTree(t, fixture.Tree(t, c.logDir), before)
		})
	}
}

func TestVotersShrinkAndANewDiskTakesItsSeat(t *testing.T) {
	c := runningTrio(t, threeVoters...)
	c.log(1, 2, &schema.PartitionChangeRecord{TopicID: uuidOf(t, ordersID), ISR: []int32{3, 1, 2}, Leader: 3, LeaderRecoveryState: -1})
	c.hold("n2/orders-0", ordersID, 4, 4)
	c.sh("rm -r n2/__cl*")
	c.format(2, otherID)
	c.dirs = c.dirs[:2]
	c.refuses(plainly, "--gone 3")
	c.rebuild(recover.Rebuild{Gone: []int32{3}})
	if got, want := c.image(2).Voters, []metalog.Replica{{Node: 1, Directory: diskID(1)}, {Node: 2, Directory: diskID(2)}}; !slices.Equal(got, want) {
		t.Errorf("the voters are %v", got)
	}
	if got := c.image(1).InSync(ordersID, 0); !slices.Equal(got, []int32{2, 1}) {
		t.Errorf("in sync are %v", got)
	}
	c.sh("grep " + diskID(2) + " n2/meta.properties")
}

func TestMostVotersAreEnough(t *testing.T) {
	c := runningTrio(t)
	c.elect(2, 3)
	c.dirs = c.dirs[:2]
	if r := c.rebuild(plainly); !strings.Contains(r.Warnings[0], "node 3") {
		t.Errorf("%q", r.Warnings)
	}
}

func TestRebuildRefuses(t *testing.T) {
	built := recover.Rebuild{FromPartitions: true}
	all := func(c *trio, do func(node int)) {
		for node := range c.dirs {
			do(node + 1)
		}
	}
	for want, test := range map[string]struct {
		harm func(*trio)
		then *recover.Rebuild // gets past it
	}{
		"has cluster id":   {func(c *trio) { c.sh("echo cluster.id=x >> n2/meta.properties") }, nil},
		"has directory id": {func(c *trio) { c.format(2, diskID(1)) }, nil},
		"is missing or un": {func(c *trio) { c.write(c.top("n2/"+metaFile), "") }, nil},
		"whole log direct": {func(c *trio) { c.dirs[1] = c.top("n2/orders-0") }, nil},
		"lock is held": {func(c *trio) {
			var lock layout.Lock
			fixture.Must(c, lock.LogDir(c.dirs[2]))
			c.Cleanup(func() { fixture.Must(c, lock.Release()) })
		}, nil},
		"knows up to": {func(c *trio) {
			c.log(3, 2, &schema.FeatureLevelRecord{Name: metalog.MetadataVersion, FeatureLevel: 99})
		}, nil},
		"no other copy mends": {func(c *trio) { all(c, func(node int) { c.xor(c.metadata(node), 70, 3) }) }, &built},
		"later leader epochs": {func(c *trio) { c.hold("n2/orders-1", ordersID, 6, 3) }, &built},
		"left as strays":      {func(c *trio) { c.hold("n2/new-0", otherID, 0, 1) }, &stale},
		"beyond mending": {func(c *trio) {
			end := int64(len(fixture.Read(c, c.metadata(2))))
			c.elect(2, 3)
			c.elect(2, 4)
			c.xor(c.metadata(2), end+70, 3)
		}, &stale},
		"different histories": {func(c *trio) {
			c.sh("rm -r n3/__cl*")
			c.elect(3, 9)
			c.log(3, 9, &schema.TopicRecord{Name: "new", TopicID: uuidOf(c.T, otherID)})
			c.hold("n3/new-0", otherID, 0, 1)
		}, &built},
		"no directory holds orders-0": {func(c *trio) { c.sh("rm -r n*/__cl* n*/orders-0") }, &recover.Rebuild{Writing: recover.Writing{Allow: recover.MissingPartitions}}},
		"left of the metadata lists node 3": {func(c *trio) {
			c.sh("rm -r n*/__cl*")
			c.elect(2, 1)
			c.dirs = c.dirs[:2]
		}, &recover.Rebuild{Gone: []int32{3}}},
	} {
		t.Run(want, func(t *testing.T) {
			c := runningTrio(t)
			test.harm(c)
			if c.refuses(plainly, want); test.then != nil {
				c.sh("rm -rf n1/__cl*") // so that there is something to do
				c.rebuild(*test.then)
			}
		})
	}
}

// dying fails every rename from some one on, and so all that would follow it.
type dying struct {
	vfs.FS
	left *int
}

func (d dying) Rename(from, to string) error {
	if *d.left--; *d.left < 0 {
		return syscall.EIO
	}
	return d.FS.Rename(from, to)
}

func TestInterruptedRebuildIsFinished(t *testing.T) {
	fixture.SkipSyncs(t)
	host := vfs.Host
	stride := map[bool]int{true: 5, false: 1}[os.Getenv("LOGTOOL_LONG") == ""]
	for _, lost := range []string{"n[12]", "n*"} {
		for k, left := 0, -1; left < 0; k += stride {
			t.Run(fmt.Sprint(lost, k), func(t *testing.T) {
				left = 0
				c := runningTrio(t)
				c.sh("rm -r " + lost + "/__cl*; mv n2/orders-0 n2/orders-0.aa-stray")
				c.hold("n2/orders-0", otherID, 0, 0)
				left = k
				vfs.Host = dying{host, &left}
				r, err := c.try(recover.Rebuild{Jobs: 1})
				if vfs.Host = host; left < 0 && (err == nil || r != nil && r.OK) {
					t.Fatal("it reports success")
				}
				c.sh("test -s n2/orders-0/" + firstLog + " || test ! -e n1/" + metadataDir) // or a start would serve it empty
				_, err = c.try(plainly)
				fixture.Must(t, err)
				c.settled(plainly)
				c.sh("test -s n2/orders-0/" + firstLog)
			})
		}
	}
}
