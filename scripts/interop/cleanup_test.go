//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

// eagerCleanup has a broker compact and expire as often as it can.
func eagerCleanup() broker.Properties {
	return broker.Properties{
		"log.initial.task.delay.ms":                     "0",
		"log.retention.check.interval.ms":               "100",
		"log.segment.delete.delay.ms":                   "100",
		"log.cleaner.backoff.ms":                        "50",
		"log.cleaner.min.cleanable.ratio":               "0.01",
		"log.cleaner.delete.retention.ms":               "500",
		"log.index.size.max.bytes":                      "65536",
		"log.flush.offset.checkpoint.interval.ms":       "300",
		"log.flush.start.offset.checkpoint.interval.ms": "300",
		"replica.high.watermark.checkpoint.interval.ms": "300",
	}
}

func TestEmptiedTopicDrawsNoAlarm(t *testing.T) {
	n := start(t, t.TempDir(), eagerCleanup())
	m := n.create(t, "expired", nil)
	m.fill(t, n.producer(t, kgo.NoCompression()), 40)
	check(t, n.client.SetTopicConfig(bounded(t), m.topic, "retention.ms", "1"))
	waitFor(t, "retention to empty the topic", func() bool {
		return n.list(t, m, broker.Earliest, broker.ReadUncommitted).Offset == m.end && settled(t, m.dir)
	})
	t.Run("running", func(t *testing.T) { drawsNoAlarm(t, n.LogDir()) })

	stopped := func(t *testing.T) {
		isHealthy(t, copyOf(t, n.LogDir()))
		isHealthy(t, copyOf(t, m.dir))
		isReadable(t, m.dir)
	}
	check(t, n.Kill())
	t.Run("killed", stopped)
	check(t, n.Restart(t.Context()))
	check(t, n.Stop(t.Context()))
	t.Run("stopped", stopped)
}

func TestLiveCleanupDrawsNoAlarm(t *testing.T) {
	n := start(t, t.TempDir(), eagerCleanup())
	var topics []string
	var models []*model
	for _, policy := range []string{"compact", "delete", "compact,delete"} {
		config := broker.Properties{"cleanup.policy": policy, "retention.ms": "1500", "internal.segment.bytes": "4096", "index.interval.bytes": "256"}
		m := n.create(t, strings.ReplaceAll(policy, ",", "-"), config)
		topics, models = append(topics, m.topic), append(models, m)
	}
	producer := n.connect(t, kgo.TransactionalID("churn"))
	ctx, enough, done := bounded(t), make(chan struct{}), make(chan error, 1)
	go func() { done <- churn(ctx, producer, topics, enough) }()
	soonest := time.Now().Add(15 * time.Second)
	waitFor(t, "records to expire and to be compacted", func() bool {
		drawsNoAlarm(t, n.LogDir())
		return t.Failed() || len(done) > 0 ||
			time.Now().After(soonest) && n.list(t, models[1], broker.Earliest, broker.ReadUncommitted).Offset > 0 && cleanedUpTo(t, models[0]) > 0
	})
	close(enough)
	check(t, <-done)
	awaitComplete(t, producer)
	check(t, n.Stop(t.Context()))
	isHealthyButForLeftovers(t, n.LogDir())
}

// churn writes transactions over a few keys, with tombstones, and aborts every third.
func churn(ctx context.Context, producer *broker.Client, topics []string, enough <-chan struct{}) error {
	for i := 0; ; i++ {
		select {
		case <-enough:
			return nil
		default:
		}
		var records []*kgo.Record
		for _, topic := range topics {
			records = append(records,
				&kgo.Record{Topic: topic, Key: fmt.Append(nil, i%40), Value: fmt.Appendf(nil, "%0200d", i)},
				&kgo.Record{Topic: topic, Key: fmt.Append(nil, i*7%40)})
		}
		if err := producer.BeginTransaction(); err != nil {
			return err
		}
		sent := producer.ProduceSync(ctx, records...).FirstErr()
		if err := errors.Join(sent, producer.EndTransaction(ctx, i%3 > 0)); err != nil {
			return err
		}
	}
}

// cleanedUpTo is where the cleaner's last whole pass over a partition ended, or 0.
func cleanedUpTo(t *testing.T, m *model) int64 {
	t.Helper()
	const name = "cleaner-offset-checkpoint"
	if info, err := os.Stat(filepath.Join(filepath.Dir(m.dir), name)); err != nil || info.Size() == 0 {
		return 0
	}
	return checkpointed(t, filepath.Dir(m.dir), name)[topicPartition{m.topic, m.index}]
}

// settled reports whether one segment is left, and no file waits to be removed.
func settled(t *testing.T, dir string) bool {
	t.Helper()
	return len(glob(t, dir, "*.log")) == 1 && !slices.ContainsFunc(glob(t, dir, "*"), func(path string) bool { return strings.HasSuffix(path, ".deleted") })
}
