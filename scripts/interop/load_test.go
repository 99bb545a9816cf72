//go:build interop

package interop

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/partition"
	"logtool/scripts/internal/broker"
)

// eager has a broker compact and delete segments many times a second.
var eager = broker.Properties{
	"log.initial.task.delay.ms":                     "100",
	"log.retention.check.interval.ms":               "100",
	"log.cleaner.backoff.ms":                        "50",
	"log.segment.delete.delay.ms":                   "0",
	"log.flush.offset.checkpoint.interval.ms":       "200",
	"log.flush.start.offset.checkpoint.interval.ms": "200",
	"replica.high.watermark.checkpoint.interval.ms": "200",
}

func TestBesideABusyBroker(t *testing.T) {
	n := start(t, t.TempDir(), eager)
	deleted := n.create(t, "deleted", broker.Properties{"internal.segment.bytes": "16384", "retention.bytes": "100000"})
	compacted := n.create(t, "compacted", broker.Properties{
		"internal.segment.bytes": "16384", "cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0.01",
	})
	models := []*model{deleted, compacted}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stopped := make(chan error, 1)
	producer := n.connect(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	go func() { stopped <- produceUntilDone(ctx, producer, models) }()
	for _, m := range models {
		waitFor(t, "the load to begin", func() bool { return n.list(t, m, broker.Latest, broker.ReadUncommitted).Offset > 0 })
	}

	t.Run("writers are refused", func(t *testing.T) { writersAreRefused(t, n.LogDir(), deleted.dir) })
	t.Run("readers raise no alarm", func(t *testing.T) {
		// A round lasts until both partitions have lost their first record.
		var deletedTo, compactedTo int64
		for range 30 {
			waitFor(t, "segments to be deleted and compacted", func() bool {
				readDirectory(t, n.LogDir())
				d, c := readPartition(t, deleted)[0].Offset, readPartition(t, compacted)[0].Offset
				if d <= deletedTo || c <= compactedTo {
					return false
				}
				deletedTo, compactedTo = d, c
				return true
			})
		}
	})

	cancel()
	check(t, <-stopped)
	check(t, n.Stop(t.Context()))
	logtool(t, "verify", "--deep", n.LogDir())
}

// loadValue is the value that the load puts at an offset.
func loadValue(offset int64) []byte { return fmt.Appendf(nil, "%0200d", offset) }

func produceUntilDone(ctx context.Context, producer *broker.Client, models []*model) error {
	for offset := int64(0); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		var records []*kgo.Record
		for range 10 {
			for _, m := range models {
				records = append(records, &kgo.Record{Topic: m.topic, Key: []byte(decimal(offset % 200)), Value: loadValue(offset)})
			}
			offset++
		}
		if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
	}
	return nil
}

func writersAreRefused(t *testing.T, logDir, dir string) {
	for _, args := range [][]string{
		{"recover", logDir},
		{"recover", dir, "--rebuild-indexes"},
		{"truncate", dir, "--to", "0"},
		{"trim", dir, "--keep", "1", "--no-undo"},
		{"undo", dir},
		{"append", dir},
		{"append", filepath.Join(logDir, "new-0")},
	} {
		r := run(t, strings.NewReader("intruder\n"), args...)
		r.exits(t, 2)
		if !bytes.Contains(r.stderr, []byte("lock")) {
			t.Errorf("%v does not blame the lock: %s", args, r.stderr)
		}
	}
	if _, err := os.Stat(filepath.Join(logDir, "new-0")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a refused append left its directory: %v", err)
	}
	if _, err := partition.Open(dir, partition.Config{}); !errors.Is(err, partition.ErrLocked) {
		t.Errorf("partition.Open: %v, want ErrLocked", err)
	}
}

func readDirectory(t *testing.T, logDir string) {
	t.Helper()
	for _, depth := range [][]string{{"--quick"}, nil, {"--deep"}} {
		logtool(t, append([]string{"verify", "--strict", logDir}, depth...)...)
	}
	logtool(t, "stat", logDir)
	logtool(t, "stat", "--deep", logDir)
	logtool(t, "lookup-ts", logDir, "latest")
}

// readPartition runs the readers on a loaded partition, and returns its records.
func readPartition(t *testing.T, m *model) []record {
	t.Helper()
	for _, when := range []string{"earliest", "max", "1h ago"} {
		logtool(t, "lookup-ts", m.dir, when)
	}
	if got := len(dumped(t, m.dir, "--tail", "1")); got != 1 {
		t.Fatalf("%s: --tail 1 gave %d records", m.name(), got)
	}
	records := dumped(t, m.dir)
	if len(records) == 0 {
		t.Fatalf("%s: dump gave no records", m.name())
	}
	for i, r := range records {
		if !bytes.Equal(r.Value, loadValue(r.Offset)) || i > 0 && r.Offset <= records[i-1].Offset {
			t.Fatalf("%s: dump ends in %q", m.name(), describe(records[max(0, i-1):i+1]))
		}
	}
	return records
}
