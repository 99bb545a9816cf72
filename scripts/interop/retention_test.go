//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

type usage struct {
	Topic   string
	Start   *int64 `json:"next_start_offset"`
	Reasons []struct {
		Code, Fix string
		Bytes     int64
	}
}

func (u usage) codes() string {
	var codes []string
	for _, r := range u.Reasons {
		codes = append(codes, r.Code)
	}
	return strings.Join(slices.Sorted(slices.Values(codes)), " ")
}

func (u usage) fix(t *testing.T, code string) string {
	t.Helper()
	for _, r := range u.Reasons {
		if r.Code == code && r.Fix != "" {
			return r.Fix
		}
	}
	t.Fatalf("no command for %s in %+v", code, u)
	return ""
}

func usages(t *testing.T, logDir, properties string) map[string]usage {
	r := run(t, nil, "stat", logDir, "--retention", "--server-properties", properties, "--json")
	byTopic := map[string]usage{}
	for _, u := range parse[struct{ Retention []usage }](t, r.exits(t, min(r.status, 1))).Retention {
		byTopic[u.Topic] = u
	}
	return byTopic
}

// produceAged writes a batch for each age in hours. Each fills a segment of a kilobyte.
func produceAged(t *testing.T, client *broker.Client, topic string, ages ...time.Duration) {
	t.Helper()
	for _, age := range ages {
		record := &kgo.Record{Topic: topic, Key: []byte("key"), Value: make([]byte, 700), Timestamp: time.Now().Add(-age * time.Hour)}
		check(t, client.ProduceSync(bounded(t), record).FirstErr())
	}
}

// retentionCases have segments of the given ages in hours. The broker's file keeps
// records for 100 hours, and the cluster's default keeps 7000 bytes.
var retentionCases = map[string]struct {
	config string
	ages   []time.Duration
	start  int64
	codes  string
}{
	"file":      {"", []time.Duration{120, 110, 90, 1}, 2, "overdue size-limit within-retention"},
	"cluster":   {"", []time.Duration{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, 2, "overdue size-limit within-retention"},
	"aged":      {"retention.ms=36000000 retention.bytes=-1", []time.Duration{30, 20, 9, 30, 1}, 2, "overdue within-retention"},
	"emptied":   {"retention.ms=36000000", []time.Duration{30, 20}, 2, "overdue"},
	"sized":     {"retention.ms=-1 retention.bytes=2000", []time.Duration{5, 4, 3, 2, 1}, 2, "overdue size-limit"},
	"forever":   {"retention.ms=-1 retention.bytes=-1", []time.Duration{900, 800, 700, 1}, 0, "unlimited"},
	"future":    {"retention.ms=36000000 retention.bytes=-1 message.timestamp.after.max.ms=9000000000000", []time.Duration{40, -9000, 30, 20, 1}, 1, "future-timestamp overdue"},
	"unrolled":  {"retention.ms=36000000 retention.bytes=-1 internal.segment.bytes=1000000", []time.Duration{30, 20, 1}, 0, "active-segment within-retention"},
	"both":      {"cleanup.policy=compact,delete min.compaction.lag.ms=9000000000", []time.Duration{120, 50, 1}, 1, "compaction-lag overdue size-limit within-retention"},
	"dirty":     {"cleanup.policy=compact", []time.Duration{900, 800, 700, 1}, 0, "cleaner-behind"},
	"patient":   {"cleanup.policy=compact min.cleanable.dirty.ratio=1", []time.Duration{4, 3, 2, 1}, 0, "cleaner-waiting"},
	"hung":      {"cleanup.policy=compact", []time.Duration{4, 3, 2, 1}, 0, "open-transaction"},
	"corrupted": {"cleanup.policy=compact", []time.Duration{4, 3, 2, 1}, 0, "damage"},
}

func TestRetentionIsAsPredicted(t *testing.T) {
	logDir, file := t.TempDir(), filepath.Join(t.TempDir(), "server.properties")
	check(t, os.WriteFile(file, []byte("log.dirs="+logDir+"\nlog.retention.ms=360000000\nlog.cleaner.min.cleanable.ratio=0.01\nlog.roll.hours=876000\n"), 0o644))
	n := start(t, logDir, broker.Properties{"log.initial.task.delay.ms": "3600000", "log.cleaner.enable": "false"})
	_, err := n.client.Admin().AlterBrokerConfigs(bounded(t), []kadm.AlterConfig{{Name: "log.retention.bytes", Value: new("7000")}})
	check(t, err)
	plain := kgo.ProducerBatchCompression(kgo.NoCompression())
	producer, models := n.connect(t, plain), map[string]*model{}
	for topic, c := range retentionCases {
		config := broker.Properties{"internal.segment.bytes": "1024"}
		for pair := range strings.FieldsSeq(c.config) {
			name, value, _ := strings.Cut(pair, "=")
			config[name] = value
		}
		if models[topic] = n.create(t, topic, config); topic == "hung" {
			hanging := n.connect(t, plain, kgo.TransactionalID("hanging"), kgo.TransactionTimeout(15*time.Minute))
			check(t, hanging.BeginTransaction())
			produceAged(t, hanging, topic, 0)
		}
		produceAged(t, producer, topic, c.ages...)
	}
	check(t, n.Stop(t.Context()))
	models["corrupted"].segments(t)[1][0].garble(t)

	before := usages(t, logDir, file)
	for topic, c := range retentionCases {
		if u := before[topic]; u.Start == nil || *u.Start != c.start || u.codes() != c.codes {
			t.Fatalf("%s: %+v, want start %d and %s", topic, u, c.start, c.codes)
		}
	}
	properties := eagerCleanup()
	properties["log.retention.ms"] = "360000000"
	n = start(t, logDir, properties)
	startOf := func(topic string) int64 {
		return n.list(t, models[topic], broker.Earliest, broker.ReadUncommitted).Offset
	}
	cleaned := func(topic string) bool { return cleanedUpTo(t, models[topic]) > 0 }
	for topic, c := range retentionCases {
		waitFor(t, "retention of "+topic, func() bool { return startOf(topic) >= c.start })
	}
	waitFor(t, "the cleaner", func() bool {
		log, err := n.Log()
		check(t, err)
		return cleaned("dirty") && strings.Contains(log, "corrupted-0) as uncleanable")
	})
	produceAged(t, n.connect(t, plain), "emptied", 30) // its end shows that retention has been round again
	waitFor(t, "another round", func() bool { return startOf("emptied") == 3 })
	for topic, c := range retentionCases {
		if got := startOf(topic); got != c.start && topic != "emptied" {
			t.Errorf("%s starts at %d, and %d was predicted", topic, got, c.start)
		}
		if cleaned(topic) != (topic == "dirty") {
			t.Errorf("%s: cleaned is %t", topic, cleaned(topic))
		}
	}

	// Each command helps, as it is printed.
	now := usages(t, logDir, file)
	for _, c := range []struct {
		topic, code string
		start       int64 // or 0 if the cleaner is to run
	}{
		{"aged", "within-retention", 4}, {"sized", "size-limit", 3}, {"forever", "unlimited", 2}, {"future", "future-timestamp", 4},
		{"patient", "cleaner-waiting", 0}, {"both", "compaction-lag", 0}, {"hung", "open-transaction", 0},
	} {
		n.pasteInShell(t, now[c.topic].fix(t, c.code))
		waitFor(t, "the command for "+c.code+" to help", func() bool { return c.start > 0 && startOf(c.topic) == c.start || c.start == 0 && cleaned(c.topic) })
	}
	n.pasteInShell(t, now["unrolled"].fix(t, "active-segment"))
	producer = n.connect(t, plain)
	waitFor(t, "a roll", func() bool {
		produceAged(t, producer, "unrolled", 0)
		return len(glob(t, models["unrolled"].dir, "*.log")) > 1
	})
}
