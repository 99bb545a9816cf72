//go:build interop

package interop

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/segment/batch"
	"logtool/scripts/internal/broker"
	"logtool/scripts/internal/workload"
)

// cleanedBatches describes all of a partition that does not depend on the time of
// a cleaning, on the compressor, or on where its segments end.
func cleanedBatches(t *testing.T, dir string) (lines []string) {
	var d batch.Decoder
	var aborts []byte
	for _, path := range glob(t, dir, "*.log") {
		for data := readFile(t, path); len(data) > 0; {
			b, err := d.Decode(data)
			check(t, err)
			data, b.Size, b.CRC = data[b.Size:], 0, 0
			if b.Attributes.Has(batch.DeleteHorizon) || b.Attributes.Has(batch.LogAppendTime) {
				b.BaseTimestamp = 0
			}
			lines = append(lines, fmt.Sprintf("%+v %v", b.Header, b.Records))
		}
	}
	indexes, err := filepath.Glob(filepath.Join(dir, "*.txnindex"))
	check(t, err)
	for _, path := range indexes {
		aborts = append(aborts, readFile(t, path)...)
	}
	return append(lines, fmt.Sprintf("aborts %x", aborts))
}

// Three rounds take an aborted transaction from its records to its marker's end.
func TestCompactLeavesWhatKafkasCleanerDoes(t *testing.T) {
	out, classes := t.TempDir(), t.TempDir()
	stopped := slices.DeleteFunc(workload.Seeds(0, 200), func(seed int) bool { return seed%2 == 1 || seed%10 == 8 })
	check(t, workload.Generate(t.Context(), kafka, out, stopped))
	check(t, kafka.Compile(t.Context(), classes, []string{filepath.Join("testdata", "Clean.java")}))
	var args []string
	theirs := map[string]string{}
	for _, logDir := range glob(t, out, "stopped.*") {
		removeAll(t, logDir, "replication-offset-checkpoint") // all counts as replicated
		other, starts := copyOf(t, logDir), checkpointed(t, logDir, "log-start-offset-checkpoint")
		for _, dir := range glob(t, logDir, "*-compact-*") {
			// Kafka forgets the aborts among deleted records, where logtool goes by the markers.
			if starts[topicPartition{strings.TrimSuffix(filepath.Base(dir), "-0"), 0}] > 0 {
				continue
			}
			theirs[dir] = filepath.Join(other, filepath.Base(dir))
			args = append(args, theirs[dir])
		}
	}
	for round, memory := range []string{"1KiB", "48MiB", "48MiB"} {
		if output, err := kafka.Program(bounded(t), classes, "Clean", args...).CombinedOutput(); err != nil {
			t.Fatalf("Kafka's cleaner: %v\n%s", err, output)
		}
		for _, logDir := range glob(t, out, "stopped.*") {
			report := logtool(t, "compact", logDir, "--no-undo", "--delete-retention", "0s", "--memory", memory)
			if t.Logf("round %d of %d partitions: %.40s", round, len(theirs), report); !strings.HasPrefix(string(report), "COMPACTED") {
				t.Errorf("round %d changes nothing", round)
			}
			drawsNoAlarm(t, logDir)
		}
		for ours, dir := range theirs {
			t.Run(fmt.Sprint(round, "/", filepath.Base(ours)), func(t *testing.T) {
				sameLines(t, "batches", cleanedBatches(t, ours), cleanedBatches(t, dir))
			})
		}
	}
}

func TestABrokerServesAndCleansWhatWasCompacted(t *testing.T) {
	n := start(t, t.TempDir(), broker.Properties{"log.cleaner.backoff.ms": "100", "log.index.size.max.bytes": "65536"})
	m := n.create(t, "prices", broker.Properties{"cleanup.policy": "compact", "internal.segment.bytes": "2048", "min.cleanable.dirty.ratio": "1", "delete.retention.ms": "0"})
	producer, latest := n.connect(t, kgo.TransactionalID("pricer")), map[string]string{}
	write := func(from, to int) {
		for round := from; round < to; round++ {
			var records []*kgo.Record
			for i := range 8 {
				r := &kgo.Record{Topic: m.topic, Key: fmt.Append(nil, "item-", (round*5+i)%23), Value: fmt.Append(nil, round, "/", i)}
				if records = append(records, r); i == round%11 {
					r.Value = nil
				}
			}
			check(t, producer.BeginTransaction())
			check(t, producer.ProduceSync(bounded(t), records...).FirstErr())
			endTransaction(t, producer, round%3 > 0)
			for i := 0; round%3 > 0 && i < len(records); i++ {
				latest[string(records[i].Key)] = string(records[i].Value)
			}
		}
	}
	serves := func() (records []record) {
		got, want := map[string]string{}, map[string]string{}
		consumed, err := n.client.Consume(bounded(t), m.topic, 0, broker.ReadCommitted)
		check(t, err)
		for key, value := range latest {
			got[key], want[key] = "", value
		}
		for _, r := range consumed {
			got[string(r.Key)] = string(r.Value)
		}
		sameFiles(t, "latest values", got, want)
		return fromConsumed(consumed)
	}
	write(0, 60)
	before := len(serves())
	check(t, n.Stop(t.Context()))
	t.Logf("%s", logtool(t, "compact", m.dir, "--no-undo"))
	verifyStrictly(t, n.LogDir())

	check(t, n.Restart(t.Context()))
	if after := len(serves()); after > before/3 || n.recovered(t, m) {
		t.Errorf("%d of %d records are left; recovered: %t", after, before, n.recovered(t, m))
	}
	end := n.list(t, m, broker.Latest, broker.ReadUncommitted).Offset
	write(60, 120) // with the same producer
	check(t, n.client.SetTopicConfig(bounded(t), m.topic, "min.cleanable.dirty.ratio", "0"))
	// A consumer that overtook the first pass could get a value, and then miss its tombstone.
	waitFor(t, "the broker's cleaner to finish a pass", func() bool { return cleanedUpTo(t, m) > end })
	waitFor(t, "the broker to clean away the old records", func() bool {
		first, err := n.client.Consume(bounded(t), m.topic, 0, broker.ReadCommitted)
		return err == nil && first[0].Offset >= end
	})
	serves()
}
