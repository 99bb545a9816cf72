//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

// node is a broker, with a client, that ends with the test.
type node struct {
	*broker.Broker
	client *broker.Client
}

func start(t *testing.T, logDir string, properties broker.Properties) *node {
	t.Helper()
	b, err := kafka.Start(t.Context(), broker.Config{LogDir: logDir, Properties: properties})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	n := &node{Broker: b}
	n.client = n.connect(t)
	return n
}

func (n *node) connect(t *testing.T, options ...kgo.Opt) *broker.Client {
	t.Helper()
	client, err := n.Client(options...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// producer sends only when flushed, so that the test decides what a batch is.
func (n *node) producer(t *testing.T, codec kgo.CompressionCodec, options ...kgo.Opt) *broker.Client {
	t.Helper()
	return n.connect(t, append(options, kgo.ManualFlushing(), kgo.ProducerBatchCompression(codec))...)
}

// create makes a topic of one partition, whose segments are small.
func (n *node) create(t *testing.T, topic string, config broker.Properties) *model {
	t.Helper()
	if config == nil {
		config = broker.Properties{"internal.segment.bytes": "16384"}
	}
	check(t, n.client.CreateTopic(bounded(t), topic, 1, config))
	return newModel(n.LogDir(), topic, 0)
}

func (n *node) consume(t *testing.T, m *model, isolation broker.Isolation) []record {
	t.Helper()
	consumed, err := n.client.Consume(bounded(t), m.topic, m.index, isolation)
	check(t, err)
	return fromConsumed(consumed)
}

func (n *node) list(t *testing.T, m *model, timestamp int64, isolation broker.Isolation) broker.Listed {
	t.Helper()
	listed, err := n.client.ListOffsets(bounded(t), m.topic, m.index, timestamp, isolation)
	check(t, err)
	return listed
}

// recovered reports whether the broker re-read a segment of m as it started.
func (n *node) recovered(t *testing.T, m *model) bool {
	t.Helper()
	log, err := n.Log()
	check(t, err)
	return slices.ContainsFunc(strings.Split(log, "\n"), func(line string) bool {
		return strings.Contains(line, "Recovering unflushed segment") && strings.Contains(line, "partition="+m.name()+",")
	})
}

// forceRecovery makes the next start check every segment and rebuild its indexes.
func forceRecovery(t *testing.T, logDir string) {
	t.Helper()
	check(t, os.RemoveAll(filepath.Join(logDir, cleanMarker)))
	check(t, os.RemoveAll(filepath.Join(logDir, recoveryPoints)))
}

// accepted starts a broker on a copy of the log directory as it is, and another
// that has to recover all of it. Each must leave the logs alone and serve them.
func accepted(t *testing.T, logDir string, models []*model) {
	t.Helper()
	verifyStrictly(t, logDir)
	for _, mode := range []string{"as left", "recovering"} {
		t.Run(mode, func(t *testing.T) {
			dir := copyOf(t, logDir)
			if mode == "recovering" {
				forceRecovery(t, dir)
			}
			_, err := os.Stat(filepath.Join(dir, cleanMarker))
			trusted := err == nil
			n := start(t, dir, nil)
			for _, m := range models {
				t.Run(m.name(), func(t *testing.T) {
					if got := n.recovered(t, m); got && trusted || !got && mode == "recovering" {
						t.Errorf("the broker recovered the partition: %t", got)
					}
					n.serves(t, m)
					sameFiles(t, "logs after the start", contents(t, filepath.Join(dir, m.name()), "*.log"), contents(t, m.dir, "*.log"))
					n.takesMore(t, m)
				})
			}
		})
	}
}
