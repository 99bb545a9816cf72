//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

func TestErasedReplicasStayInStep(t *testing.T) {
	const secret = "hunter2"
	p := partitionID{"logins", 0}
	c := startCluster(t, broker.Current, broker.ClusterConfig{Controllers: 1, Properties: broker.Properties{"log.index.size.max.bytes": "65536"}})
	check(t, c.client.CreateTopic(bounded(t), p.topic, 1, map[string]string{"internal.segment.bytes": "2048"}))
	var sent []string
	send := func(producer *broker.Client, values ...string) {
		var records []*kgo.Record
		for _, value := range values {
			records = append(records, &kgo.Record{Topic: p.topic, Value: fmt.Append(nil, value, strings.Repeat(".", 100))})
		}
		check(t, producer.ProduceSync(bounded(t), records...).FirstErr())
		sent = offsetsAndValues(records)
	}
	keep := func() {
		c.acked[p] = append(c.acked[p], slices.DeleteFunc(sent, func(line string) bool { return strings.Contains(line, secret) })...)
	}
	var producers []*broker.Client
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		producer := c.connect(t, kgo.ProducerBatchCompression(codec))
		for _, values := range [][]string{{secret, "a", "b"}, {"c", secret, "d"}, {"e", secret}, {secret}} {
			send(producer, values...)
			keep()
		}
		producers = append(producers, producer)
	}
	payer := c.transactional(t, "payer")
	for _, how := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		check(t, payer.BeginTransaction())
		if send(payer, secret, "f"); how == kgo.TryCommit {
			keep()
		}
		endTransaction(t, payer, how)
	}
	c.transact(t, payer, p, kgo.TryCommit)
	send(producers[0], secret) // the log's last batch

	partition := func(id int) string { return filepath.Join(c.Node(id).LogDir(), "logins-0") }
	erase := func(id int) {
		logtool(t, "erase", c.Node(id).LogDir(), "--grep", secret, "--yes")
		drawsNoAlarm(t, partition(id))
	}
	leader := func(inSync ...int32) int {
		state, err := c.client.AwaitISR(bounded(t), p.topic, 0, inSync...)
		check(t, err)
		return int(state.Leader)
	}
	// One follower first, which must rejoin, and then lead.
	follower := leader()%3 + 1
	check(t, c.Stop(bounded(t), follower))
	erase(follower)
	erased := contents(t, partition(follower), "*.log")
	check(t, c.Start(t.Context(), follower))
	send(producers[1], "g")
	keep()
	c.elect(t, p, int32(follower))
	c.whole(t)
	for name, data := range erased {
		if !bytes.HasPrefix(readFile(t, filepath.Join(partition(follower), name)), []byte(data)) {
			t.Errorf("the follower did not keep %s", name)
		}
	}

	// Then all. One is left to recover its producers from the log, and one to fetch all anew.
	emptied := follower%3 + 1
	third := emptied%3 + 1
	check(t, c.Stop(bounded(t), emptied))
	leader(int32(follower), int32(third))
	check(t, c.Stop(bounded(t), follower, third))
	for id := 1; id <= 3; id++ {
		erase(id)
	}
	raw := func(id int) string { return string(logtool(t, "dump", partition(id), "--format", "raw")) }
	if raw(1) != raw(2) || raw(1) != raw(3) || strings.Contains(raw(1), secret) {
		t.Fatal("the replicas differ, or still have the secret")
	}
	forceRecovery(t, c.Node(follower).LogDir())
	removeAll(t, partition(follower), "*.snapshot")
	check(t, os.RemoveAll(filepath.Join(c.Node(emptied).LogDir(), cleanMarker)))
	removeAll(t, partition(emptied), "0*")
	c.start(t, 1, 2, 3)
	for _, producer := range producers { // whose last batches were erased whole
		send(producer, "h")
		keep()
	}
	c.whole(t)
	check(t, c.Kill())
	logtool(t, "diff", partition(1), partition(2), partition(3))
}
