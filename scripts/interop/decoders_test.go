//go:build interop

package interop

import (
	"bytes"
	"context"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"logtool/scripts/internal/broker"
)

// decoded has the fields that the test knows the values of.
type decoded struct {
	Type string
	Key  struct {
		Group, GroupID, Topic, TopicID, TransactionalID string
	}
	Value struct {
		Offset, ProducerID               int64
		Name, TopicID, TransactionStatus string
	}
}

func TestDecodesALiveBrokersInternalTopics(t *testing.T) {
	n := start(t, t.TempDir(), broker.Properties{
		"metadata.log.max.record.bytes.between.snapshots": "2048",
		"group.consumer.heartbeat.interval.ms":            "500",
		"group.consumer.min.heartbeat.interval.ms":        "500",
		"group.share.heartbeat.interval.ms":               "500",
		"group.share.min.heartbeat.interval.ms":           "500",
	})
	m := n.create(t, "orders", nil)
	n.fillTransactions(t, m)
	n.commitAs(t, m, "classic", 15)
	n.commitAs(t, m, "modern", 25, kgo.ServerSideBalancer(), kgo.Balancers(kgo.RangeBalancer()))
	producer := m.marker(t, longAbort).producer
	n.shareAs(t, m, "pickers")
	topics, err := n.client.Admin().ListTopics(bounded(t), m.topic)
	check(t, err)
	id := topics[m.topic].ID
	topicID := base64.RawURLEncoding.EncodeToString(id[:])

	for _, c := range []struct {
		topic, grep, what string
		match             func(decoded) bool
	}{
		{"__consumer_offsets", "classic", "the classic group's commit", func(d decoded) bool {
			return d.Type == "OffsetCommit" && d.Key.Group == "classic" && d.Key.Topic == m.topic && d.Value.Offset == 15
		}},
		{"__consumer_offsets", "modern", "the consumer-protocol group's commit", func(d decoded) bool {
			return d.Type == "OffsetCommit" && d.Key.Group == "modern" && d.Value.Offset == 25
		}},
		{"__consumer_offsets", "modern", "its member", func(d decoded) bool {
			return d.Type == "ConsumerGroupMemberMetadata" && d.Key.GroupID == "modern"
		}},
		{"__transaction_state", "CompleteAbort", "the long transaction's abort", func(d decoded) bool {
			return d.Key.TransactionalID == "orders-long" && d.Value.ProducerID == producer && d.Value.TransactionStatus == "CompleteAbort"
		}},
		{"__share_group_state", "pickers", "the share group's state", func(d decoded) bool {
			return d.Type == "ShareSnapshot" && d.Key.GroupID == "pickers" && d.Key.TopicID == topicID
		}},
		{"__cluster_metadata", "orders", "the topic", func(d decoded) bool {
			return d.Type == "TopicRecord" && d.Value.Name == m.topic && d.Value.TopicID == topicID
		}},
	} {
		dir := filepath.Join(n.LogDir(), c.topic+"-0")
		if !slices.ContainsFunc(decodedIn(t, dir), c.match) || !slices.ContainsFunc(decodedIn(t, dir, "--grep", c.grep), c.match) {
			t.Errorf("%s does not show %s", c.topic, c.what)
		}
	}

	waitFor(t, "a metadata snapshot", func() bool { return len(glob(t, n.LogDir(), "__cluster_metadata-0/*.checkpoint")) > 1 })
	check(t, n.Stop(t.Context()))
	for _, c := range []struct{ flag, files, shows string }{
		{"--offsets-decoder", "__consumer_offsets-0/*.log", `"classic"`},
		{"--transaction-log-decoder", "__transaction_state-0/*.log", `"orders-long"`},
		{"--share-group-state-decoder", "__share_group_state-0/*.log", `"pickers"`},
		{"--cluster-metadata-decoder", "__cluster_metadata-0/*.log", topicID},
		{"--cluster-metadata-decoder", "__cluster_metadata-0/*.checkpoint", "SnapshotFooter"},
	} {
		if !strings.Contains(dumpsLikeKafka(t, glob(t, n.LogDir(), c.files), c.flag), c.shows) {
			t.Errorf("%s does not show %s in %s", c.flag, c.shows, c.files)
		}
	}
}

// decodedIn dumps an internal topic, every record of which must be understood.
func decodedIn(t *testing.T, args ...string) []decoded {
	t.Helper()
	var all []decoded
	for line := range bytes.Lines(logtool(t, append([]string{"dump", "--json"}, args...)...)) {
		d := parse[struct{ Decoded decoded }](t, line).Decoded
		if d.Type == "" {
			t.Fatalf("not decoded: %s", line)
		}
		all = append(all, d)
	}
	return all
}

// commitAs joins a group, commits an offset and leaves.
func (n *node) commitAs(t *testing.T, m *model, group string, offset int64, options ...kgo.Opt) {
	t.Helper()
	ctx := bounded(t)
	client := n.connect(t, append(options, kgo.ConsumerGroup(group), kgo.ConsumeTopics(m.topic),
		kgo.DisableAutoCommit(), kgo.FetchMaxWait(100*time.Millisecond))...)
	check(t, client.PollRecords(ctx, 1).Err())
	check(t, client.CommitRecords(ctx, &kgo.Record{Topic: m.topic, Offset: offset - 1}))
	check(t, client.LeaveGroupContext(ctx))
}

// shareAs has a share group accept and reject records. Such a group starts at the
// log end, so records are produced until it gets some.
func (n *node) shareAs(t *testing.T, m *model, group string) {
	t.Helper()
	producer := n.producer(t, kgo.NoCompression())
	client, err := n.Client(kgo.ShareGroup(group), kgo.ConsumeTopics(m.topic), kgo.FetchMaxWait(100*time.Millisecond))
	check(t, err)
	defer client.Close()
	waitFor(t, "the share group to get records", func() bool {
		m.fill(t, producer, 1)
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		records := client.PollFetches(ctx).Records()
		for i, r := range records {
			r.Ack([]kgo.AckStatus{kgo.AckAccept, kgo.AckReject}[i%2])
		}
		return len(records) > 0
	})
	check(t, client.FlushAcks(bounded(t)))
}
