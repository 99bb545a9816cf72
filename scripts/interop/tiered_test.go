//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

func TestTieredPartition(t *testing.T) {
	bucket := t.TempDir()
	tiered, properties, err := kafka.WithTieredStorage(bounded(t), bucket)
	check(t, err)
	for _, name := range []string{"log.initial.task.delay.ms", "log.retention.check.interval.ms", "log.segment.delete.delay.ms"} {
		properties[name] = eagerCleanup()[name]
	}
	b, err := tiered.Start(t.Context(), broker.Config{LogDir: t.TempDir(), Properties: properties})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	n := &node{Broker: b}
	n.client = n.connect(t)
	m := n.create(t, "tiered", broker.Properties{"remote.storage.enable": "true", "internal.segment.bytes": "16384", "local.retention.bytes": "30000"})
	producer := n.producer(t, kgo.NoCompression(), kgo.TransactionalID("tiered"))
	for i := range 10 {
		check(t, producer.BeginTransaction())
		m.fill(t, producer, 6)
		endTransaction(t, producer, i%3 != 1)
		m.end++
	}
	var remote string
	waitFor(t, "the rolled segments to be offloaded, and some to go", func() bool {
		uploaded, _ := filepath.Glob(filepath.Join(bucket, "*", "tiered-0-*", "*.snapshot"))
		deleted, _ := filepath.Glob(filepath.Join(m.dir, "*.deleted"))
		local := glob(t, m.dir, "*.log")
		if len(uploaded) < 3 || len(deleted) > 0 || len(local) > 3 {
			return false
		}
		remote = filepath.Dir(uploaded[0])
		return filepath.Base(uploaded[len(uploaded)-1])[:20] == filepath.Base(local[len(local)-2])[:20]
	})
	all, committed := n.consume(t, m, broker.ReadUncommitted), n.consume(t, m, broker.ReadCommitted)
	sameRecords(t, "consumed records", all, m.records)
	check(t, n.Stop(bounded(t)))
	isHealthyButForLeftovers(t, n.LogDir())
	drawsNoAlarm(t, remote)
	isReadable(t, remote)
	offloaded := dumped(t, remote)
	sameRecords(t, "offloaded records", offloaded, all[:len(offloaded)])
	if local := dumped(t, m.dir); local[0].Offset == 0 || local[0].Offset > offloaded[len(offloaded)-1].Offset {
		t.Fatalf("the local segments begin at offset %d, want them to overlap the end of the remote ones", local[0].Offset)
	}

	joined := filepath.Join(t.TempDir(), "joined-0")
	logtool(t, "recover", remote, m.dir, "--output", joined)
	verifyStrictly(t, joined)
	sameRecords(t, "joined records", dumped(t, joined), all)
	sameRecords(t, "joined, committed records", dumped(t, joined, "--read-committed"), committed)

	logs := glob(t, m.dir, "*.log")
	edit(t, logs[len(logs)-1], withZeros)
	check(t, os.Remove(glob(t, m.dir, "*.timeindex")[0]))
	logtool(t, "recover", n.LogDir())
	check(t, n.Restart(bounded(t)))
	waitFor(t, "the broker to serve remote segments", func() bool {
		_, err := n.client.Consume(bounded(t), m.topic, 0, broker.ReadCommitted)
		return err == nil
	})
	sameRecords(t, "records after a repair", n.consume(t, m, broker.ReadCommitted), committed)
}
