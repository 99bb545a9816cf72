//go:build interop

package interop

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/pkg/partition"
	"logtool/scripts/internal/broker"
)

// change opens a partition of a stopped broker, and closes it after some work.
func change(t *testing.T, dir string, config partition.Config, work func(*partition.Partition) error) {
	t.Helper()
	p, err := partition.Open(dir, config)
	check(t, err)
	check(t, errors.Join(work(p), p.Shutdown(bounded(t))))
}

// writeKeyed writes 300 records of 7 keys, in ten segments.
func writeKeyed(t *testing.T, m *model) {
	records := sample(0, 300)
	change(t, m.dir, partition.Config{SegmentBytes: 1}, func(p *partition.Partition) (err error) {
		for i := range records {
			records[i].Key, records[i].Value = fmt.Append(nil, i%7), fmt.Append(nil, i)
		}
		for some := range slices.Chunk(records, 30) {
			_, appendErr := p.AppendBatch(bounded(t), some)
			err = errors.Join(err, appendErr)
		}
		return err
	})
	m.add(records)
	m.noLookups = true
}

// stopInSwap compacts a partition, and then puts back what was there at a moment of the swap.
func stopInSwap(t *testing.T, m *model, suffixes map[string]string, oldFrom int) {
	old := copyOf(t, m.dir)
	change(t, m.dir, partition.Config{Compaction: &partition.Compaction{}}, func(p *partition.Partition) error { return p.Compact(bounded(t)) })
	if logs := glob(t, m.dir, "*.log"); len(logs) != 2 {
		t.Fatalf("compaction left %v", logs)
	}
	first := filepath.Join(m.dir, strings.Repeat("0", 20))
	for suffix, added := range suffixes {
		check(t, os.Rename(first+suffix, first+suffix+added))
	}
	for _, log := range glob(t, old, "*.log")[oldFrom:9] {
		for _, path := range glob(t, old, strings.TrimSuffix(filepath.Base(log), "log")+"*") {
			check(t, os.WriteFile(filepath.Join(m.dir, filepath.Base(path)), readFile(t, path), 0o644))
		}
	}
	if suffixes[".log"] != ".cleaned" {
		m.lose(0, 262)
	}
}

func TestBrokerTakesOverFromAnOpenPartition(t *testing.T) {
	n := start(t, t.TempDir(), broker.Properties{"log.cleaner.backoff.ms": "100"})
	small := broker.Properties{"internal.segment.bytes": "4096"}
	truncated, deleted, expired, restarted, transactions := n.create(t, "truncated", small), n.create(t, "deleted", small), n.create(t, "expired", small), n.create(t, "restarted", small), n.create(t, "transactions", small)
	for _, m := range []*model{truncated, deleted, expired, restarted} {
		m.fill(t, n.producer(t, kgo.NoCompression()), 20)
	}
	n.fillTransactions(t, transactions)
	committed := n.consume(t, transactions, broker.ReadCommitted)
	swaps := []struct {
		suffixes map[string]string
		oldFrom  int
		*model
	}{
		{suffixes: map[string]string{".log": ".cleaned", ".index": ".swap", ".timeindex": ".swap"}},
		{suffixes: map[string]string{".log": ".swap", ".index": ".swap", ".timeindex": ".swap"}},
		{suffixes: map[string]string{".log": ".swap", ".index": ".swap", ".timeindex": ".swap"}, oldFrom: 4},
		{suffixes: map[string]string{".index": ".swap", ".timeindex": ".swap"}, oldFrom: 9},
		{oldFrom: 9},
	}
	models := []*model{truncated, deleted, expired, restarted}
	for i := range swaps {
		swaps[i].model = n.create(t, fmt.Sprint("swap", i), nil)
		models = append(models, swaps[i].model)
	}
	cleaned := n.create(t, "cleaned", broker.Properties{"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "min.compaction.lag.ms": "0", "internal.segment.bytes": "4096"})
	check(t, n.Stop(t.Context()))

	ctx := bounded(t)
	change(t, transactions.dir, partition.Config{}, func(p *partition.Partition) error {
		var got []record
		for r, err := range p.CommittedRecords(ctx, 0, math.MaxInt64) {
			check(t, err)
			got = append(got, r)
		}
		sameRecords(t, "committed records", got, committed)
		return nil
	})
	change(t, deleted.dir, partition.Config{}, func(p *partition.Partition) error { return p.DeleteBefore(ctx, 115) })
	deleted.lose(0, 114)
	deleted.start, deleted.noLookups = 115, true
	change(t, expired.dir, partition.Config{RetentionAge: time.Nanosecond}, func(p *partition.Partition) error {
		expired.start = p.StartOffset()
		return nil
	})
	if expired.lose(0, expired.end); expired.start != expired.end {
		t.Errorf("the log expired up to %d of %d", expired.start, expired.end)
	}
	cut := truncated.batches(t)[7].first
	change(t, truncated.dir, partition.Config{}, func(p *partition.Partition) error { return p.TruncateTo(ctx, cut) })
	truncated.endAt(cut)
	change(t, restarted.dir, partition.Config{}, func(p *partition.Partition) error {
		return errors.Join(p.DeleteBefore(ctx, 115), p.TruncateTo(ctx, 33))
	})
	restarted.lose(0, restarted.end)
	restarted.start, restarted.end = 33, 33
	writeKeyed(t, cleaned)
	stopInSwap(t, cleaned, nil, 9)
	drawsNoAlarm(t, n.LogDir())
	for _, s := range swaps {
		writeKeyed(t, s.model)
		stopInSwap(t, s.model, s.suffixes, s.oldFrom)
	}

	check(t, n.Restart(t.Context()))
	for _, m := range models {
		t.Run(m.topic, func(t *testing.T) {
			n.serves(t, m)
			n.takesMore(t, m)
		})
	}
	n.serves(t, cleaned)
	for range 40 {
		more := sample(cleaned.end, 7)
		for i := range more {
			more[i].Key = fmt.Append(nil, i)
		}
		cleaned.send(t, n.client, more)
	}
	waitFor(t, "the broker's cleaner", func() bool { return n.consume(t, cleaned, broker.ReadUncommitted)[0].Offset >= 300 })
	check(t, n.Stop(t.Context()))
	drawsOnlyLeftovers(t, n.LogDir())
}
