//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/scripts/internal/broker"
)

const metadataLog = "__cluster_metadata-0"

type rebuilt struct {
	Built  bool
	Topics []struct{ Name, Restore string }
}

// onBothReleases runs a case on a stopped cluster that has records and a committed offset.
func onBothReleases(t *testing.T, config func(broker.Version) broker.ClusterConfig, test func(*testing.T, *cluster)) {
	for _, version := range []broker.Version{broker.Current, broker.Previous} {
		t.Run(string(version), func(t *testing.T) {
			c := startCluster(t, version, config(version))
			check(t, c.client.CreateTopic(bounded(t), "orders", 2, nil))
			c.produce(t, "orders", 0, 3)
			c.produce(t, "orders", 1, 3)
			c.commit(t, "orders", 0, 17)
			c.replicated(t)
			check(t, c.Stop(t.Context()))
			test(t, c)
		})
	}
}

func static(broker.Version) broker.ClusterConfig { return broker.ClusterConfig{} }

func (c *cluster) loseMetadata(t *testing.T, ids ...int) {
	for _, dir := range c.LogDirs(ids...) {
		check(t, os.RemoveAll(filepath.Join(dir, metadataLog)))
	}
}

func (c *cluster) replaceDisks(t *testing.T, ids ...int) {
	for _, dir := range c.LogDirs(ids...) {
		check(t, os.RemoveAll(dir))
	}
	check(t, c.Format(t.Context(), ids...))
}

// straysAll shows that these nodes start, and set every partition aside.
func (c *cluster) straysAll(t *testing.T, ids ...int) {
	t.Helper()
	c.start(t, ids...)
	check(t, c.Stop(t.Context(), ids...))
	for _, dir := range c.LogDirs(ids...) {
		if strays, _ := filepath.Glob(filepath.Join(dir, "*-stray")); len(strays) != 3 {
			t.Fatalf("Kafka alone made these strays: %q", strays)
		}
	}
}

// failsAlone shows that these nodes do not start or do not know the topic, and
// then puts their directories back as they were.
func (c *cluster) failsAlone(t *testing.T, ids ...int) {
	t.Helper()
	saved := map[string]string{}
	for _, dir := range c.LogDirs(ids...) {
		saved[dir] = copyOf(t, dir)
	}
	check(t, c.Set(broker.Properties{"initial.broker.registration.timeout.ms": "15000", "server.max.startup.time.ms": "25000"}))
	if c.Start(t.Context(), ids...) == nil {
		if _, err := c.connect(t).Replicas(bounded(t), "orders", 0); err == nil {
			t.Fatal("Kafka alone has the topic")
		}
	}
	check(t, c.Kill())
	check(t, c.Set(nil))
	for dir, before := range saved {
		check(t, os.RemoveAll(dir))
		check(t, os.Rename(before, dir))
	}
}

// rebuild also sees that a second run has nothing to do, and then levels the replicas.
func rebuild(t *testing.T, dirs []string, flags ...string) rebuilt {
	t.Helper()
	args := slices.Concat([]string{"rebuild-metadata", "--json"}, dirs, flags)
	result := parse[rebuilt](t, logtool(t, args...))
	logtool(t, append(args, "--dry-run")...)
	logtool(t, append([]string{"recover"}, dirs...)...)
	return result
}

func TestTwoMetadataLogsLost(t *testing.T) {
	onBothReleases(t, static, func(t *testing.T, c *cluster) {
		c.loseMetadata(t, 2, 3)
		c.straysAll(t, 2, 3)
		if rebuild(t, c.LogDirs()).Built {
			t.Fatal("the copy that survives was not taken")
		}
		c.start(t)
		c.whole(t)
	})
}

func TestAllMetadataLogsLost(t *testing.T) {
	onBothReleases(t, static, func(t *testing.T, c *cluster) {
		c.loseMetadata(t)
		c.straysAll(t)
		check(t, os.Truncate(c.onlyLog(t, 1, "orders-0*"), 0))
		topics := parse[rebuilt](t, logtool(t, append([]string{"rebuild-metadata", "--json"}, c.LogDirs()...)...)).Topics // safe without levelling
		check(t, c.Set(broker.Properties{"log.retention.ms": "1", "log.initial.task.delay.ms": "0", "log.retention.check.interval.ms": "100"}))
		c.start(t)
		c.whole(t)

		restore := strings.Replace(topics[len(topics)-1].Restore, "HOST:PORT", c.Node(1).Addr(), 1)
		if output, err := c.Configs(bounded(t), strings.Fields(restore)[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", restore, err, output)
		}
		waitFor(t, "the brokers' retention to apply again", func() bool {
			start, err := c.client.ListOffsets(bounded(t), "orders", 0, broker.Earliest, broker.ReadUncommitted)
			return err == nil && start.Offset > 0
		})
	})
}

func (c *cluster) onlyLog(t *testing.T, id int, partition string) string {
	logs, _ := filepath.Glob(filepath.Join(c.Node(id).LogDir(), partition, "*.log"))
	if len(logs) != 1 {
		t.Fatalf("%s has the logs %q", partition, logs)
	}
	return logs[0]
}

func dynamic(broker.Version) broker.ClusterConfig {
	return broker.ClusterConfig{Dynamic: true, Properties: broker.Properties{"min.insync.replicas": "1"}}
}

func TestOneDynamicVoterLeft(t *testing.T) {
	onBothReleases(t, dynamic, func(t *testing.T, c *cluster) {
		c.replaceDisks(t, 2, 3)
		c.failsAlone(t, 1)
		run(t, nil, "rebuild-metadata", c.Node(1).LogDir()).exits(t, 1)
		rebuild(t, c.LogDirs(1), "--gone", "2,3")
		c.start(t, 1)
		for _, p := range []partitionID{{"orders", 0}, {"orders", 1}, {"__consumer_offsets", 0}} {
			_, err := c.client.AwaitISR(bounded(t), p.topic, p.index, 1)
			check(t, err)
		}
		c.start(t, 2, 3)
		c.whole(t)
	})
}

func TestAllLogsOfADynamicQuorumLost(t *testing.T) {
	onBothReleases(t, dynamic, func(t *testing.T, c *cluster) {
		c.loseMetadata(t)
		c.failsAlone(t)
		rebuild(t, c.LogDirs(), "--voter", c.Voter(1), "--voter", c.Voter(2), "--voter", c.Voter(3))
		c.start(t)
		c.whole(t)
	})
}

func TestSeparateControllerLost(t *testing.T) {
	separate := func(version broker.Version) broker.ClusterConfig {
		return broker.ClusterConfig{Controllers: 1, Dynamic: version == broker.Current}
	}
	onBothReleases(t, separate, func(t *testing.T, c *cluster) {
		c.replaceDisks(t, 4)
		c.failsAlone(t, 1, 4)
		if rebuild(t, c.LogDirs()).Built {
			t.Fatal("no broker's copy was taken")
		}
		c.start(t)
		c.whole(t)
	})
}
