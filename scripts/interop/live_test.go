//go:build interop

package interop

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/segment/batch"
	"logtool/scripts/internal/broker"
)

func TestReadsALiveBroker(t *testing.T) {
	n := start(t, t.TempDir(), nil)
	t.Run("follow", func(t *testing.T) { testFollow(t, n) })
	t.Run("read-committed", func(t *testing.T) { testReadCommitted(t, n) })
	for _, codec := range codecs[1:] {
		t.Run("recompressed to "+codec.String(), func(t *testing.T) { testRecompressed(t, n, codec) })
	}
	check(t, n.Stop(t.Context()))
	verifyStrictly(t, n.LogDir())
	t.Run("kafka-dump-log", func(t *testing.T) {
		files := slices.Concat(glob(t, n.LogDir(), "[^_]*/*.log"), glob(t, n.LogDir(), "isolated-0/*index"), glob(t, n.LogDir(), "isolated-0/*.snapshot"))
		if output := dumpsLikeKafka(t, files, "--print-data-log"); !strings.Contains(output, "endTxnMarker: ABORT") {
			t.Error("the dump has no abort marker")
		}
	})
}

func testFollow(t *testing.T, n *node) {
	m := n.create(t, "followed", nil)
	producer := n.producer(t, kgo.NoCompression())
	m.fill(t, producer, 3)

	var stderr bytes.Buffer
	cmd := exec.CommandContext(bounded(t), binaryPath, "dump", "--follow", "--json", m.dir)
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	lines := bufio.NewScanner(stdout)

	// It has to catch up with one batch, and with several rolls at once.
	var got []record
	for _, batches := range []int{0, 1, 1, 40, 1, 5, 5, 5, 60, 1} {
		m.fill(t, producer, batches)
		for len(got) < len(m.records) && lines.Scan() {
			got = append(got, fromJSONLines(t, lines.Bytes())...)
		}
		sameRecords(t, "followed records", got, m.records)
	}
	check(t, cmd.Process.Signal(os.Interrupt))
	if lines.Scan() {
		t.Errorf("it printed more: %s", lines.Text())
	}
	if err := cmd.Wait(); err != nil || stderr.Len() > 0 {
		t.Errorf("dump --follow ended with %v\n%s", err, &stderr)
	}
	if got := len(m.segments(t)); got < 5 {
		t.Errorf("the partition has only %d segments", got)
	}
}

func testReadCommitted(t *testing.T, n *node) {
	m := n.create(t, "isolated", nil)
	n.fillTransactions(t, m)
	compare := func(want []record) {
		t.Helper()
		sameRecords(t, "the broker's records", n.consume(t, m, broker.ReadCommitted), want)
		sameRecords(t, "dumped records", dumped(t, m.dir, "--read-committed"), want)
		for from := int64(3); from < m.end; from += 7 {
			consumed, err := n.client.ConsumeFrom(bounded(t), m.topic, m.index, from, broker.ReadCommitted)
			check(t, err)
			got := dumped(t, m.dir, "--read-committed", "--from", decimal(from))
			sameRecords(t, "records from "+decimal(from), got, fromConsumed(consumed))
		}
	}

	// An open transaction hides the plain records after it, until it ends.
	stable := m.committed()
	hanging := n.transactor(t, m, "hanging")
	hanging.send(t)
	m.fill(t, n.producer(t, kgo.NoCompression()), 2)
	compare(stable)
	hanging.end(t, kgo.TryAbort)
	compare(m.committed())
}

// testRecompressed has Kafka's own Java code compress and frame the batches.
func testRecompressed(t *testing.T, n *node, codec batch.Codec) {
	m := n.create(t, "java-"+codec.String(), broker.Properties{"compression.type": codec.String()})
	producer := n.producer(t, kgo.NoCompression())
	m.send(t, producer, withLargeValue(sample(0, 30)))
	m.fill(t, producer, 10)
	checkCodec(t, m, codec)
	sameRecords(t, "dumped records", dumped(t, m.dir), m.records)

	for some := range slices.Chunk(m.records, 17) {
		want := n.list(t, m, some[0].Timestamp, broker.ReadUncommitted)
		if got := parse[broker.Listed](t, logtool(t, "lookup-ts", "--json", m.dir, decimal(some[0].Timestamp))); got != want {
			t.Errorf("lookup-ts %d gives %+v, the broker %+v", some[0].Timestamp, got, want)
		}
	}
}
