//go:build interop

package interop

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"logtool/scripts/internal/broker"
)

const (
	committedTopic = "sales"
	offsetsLogs    = 3
	// lastPartition is committed only to wait for the coordinator.
	lastPartition = 2
)

// committer plays the consumers of one group, and notes what the broker then answers.
type committer struct {
	*testing.T
	*node
	group   string
	raw     *broker.Client // of the protocol in which an epoch outlasts a transaction
	open    map[string]*kmsg.InitProducerIDResponse
	moments []groupMoment
}

type groupMoment struct {
	at    int64
	lines []string
}

// accepted repeats a request while the broker asks for that.
func (c *committer) accepted(request func() (code int16, err error)) {
	c.Helper()
	waitFor(c.T, "a coordinator", func() bool {
		code, err := request()
		check(c.T, err)
		if err = kerr.ErrorForCode(code); !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) {
			check(c.T, err)
		}
		return err == nil
	})
}

func (c *committer) commit(partition int32, offset int64) {
	var offsets kadm.Offsets
	offsets.AddOffset(committedTopic, partition, offset, -1)
	check(c.T, c.client.Admin().CommitAllOffsets(bounded(c.T), c.group, offsets))
}

func (c *committer) commitIn(id string, partition int32, offset int64) {
	if c.open[id] == nil {
		c.accepted(func() (_ int16, err error) {
			c.open[id], err = (&kmsg.InitProducerIDRequest{TransactionalID: &id, TransactionTimeoutMillis: 600_000, ProducerID: -1, ProducerEpoch: -1}).RequestWith(bounded(c.T), c.raw)
			check(c.T, err)
			return c.open[id].ErrorCode, nil
		})
	}
	p := c.open[id]
	c.accepted(func() (int16, error) {
		r, err := (&kmsg.AddOffsetsToTxnRequest{TransactionalID: id, ProducerID: p.ProducerID, ProducerEpoch: p.ProducerEpoch, Group: c.group}).RequestWith(bounded(c.T), c.raw)
		check(c.T, err)
		return r.ErrorCode, nil
	})
	c.accepted(func() (int16, error) {
		r, err := (&kmsg.TxnOffsetCommitRequest{TransactionalID: id, ProducerID: p.ProducerID, ProducerEpoch: p.ProducerEpoch, Group: c.group, Generation: -1,
			Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: committedTopic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Partition: partition, Offset: offset, LeaderEpoch: -1}}}},
		}).RequestWith(bounded(c.T), c.raw)
		check(c.T, err)
		return r.Topics[0].Partitions[0].ErrorCode, nil
	})
}

func (c *committer) written() (total int64) {
	for partition := range int32(offsetsLogs) {
		end, err := c.client.ListOffsets(bounded(c.T), "__consumer_offsets", partition, broker.Latest, broker.ReadUncommitted)
		check(c.T, err)
		total += end.Offset
	}
	return total
}

func (c *committer) end(id string, commit bool) {
	p, before := c.open[id], c.written()
	if delete(c.open, id); p == nil {
		return
	}
	c.accepted(func() (int16, error) {
		r, err := (&kmsg.EndTxnRequest{TransactionalID: id, ProducerID: p.ProducerID, ProducerEpoch: p.ProducerEpoch, Commit: commit}).RequestWith(bounded(c.T), c.raw)
		check(c.T, err)
		return r.ErrorCode, nil
	})
	waitFor(c.T, "the marker", func() bool { return c.written() > before })
	c.commit(lastPartition, 1)
}

func (c *committer) forget(partition int32) {
	deleted, err := c.client.Admin().DeleteOffsets(bounded(c.T), c.group, kadm.TopicsSet{committedTopic: {partition: {}}})
	check(c.T, errors.Join(err, deleted.Error()))
}

// fetched is the broker's answer, as lines of CSV.
func (c *committer) fetched() (lines []string) {
	offsets, err := c.client.Admin().FetchOffsets(bounded(c.T), c.group)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		check(c.T, errors.Join(err, offsets.Error()))
	}
	for _, o := range offsets.Sorted() {
		lines = append(lines, fmt.Sprintf("%s,%d,%d", o.Topic, o.Partition, o.At))
	}
	return lines
}

// note takes the broker's answer at a millisecond in which nothing later is written.
func (c *committer) note() {
	m := groupMoment{lines: c.fetched(), at: time.Now().UnixMilli()}
	c.moments = append(c.moments, m)
	waitFor(c.T, "the clock", func() bool { return time.Now().UnixMilli() > m.at })
}

func (c *committer) play(random *rand.Rand, steps int) {
	for range steps {
		id, partition, offset := fmt.Sprint("txn-", random.IntN(2)), random.Int32N(lastPartition), random.Int64N(100)
		switch step := random.IntN(10); {
		case step < 2:
			c.commit(partition, offset)
		case step < 6:
			c.commitIn(id, partition, offset)
		case step < 9:
			c.end(id, step < 8)
		default:
			c.forget(partition)
		}
		c.note()
	}
	for _, id := range slices.Sorted(maps.Keys(c.open)) {
		c.end(id, true)
		c.note()
	}
}

func (c *committer) csvAt(m groupMoment) result {
	return run(c.T, nil, "offsets", c.LogDir(), "--group", c.group, "--at", decimal(m.at), "--format", "csv")
}

func (c *committer) agrees(moments []groupMoment) {
	c.Helper()
	for i, m := range moments {
		status := 0
		if len(m.lines) == 0 {
			status = 1
		}
		sameLines(c.T, fmt.Sprint("offsets at moment ", i), strings.Fields(string(c.csvAt(m).exits(c.T, status))), m.lines)
	}
}

func TestOffsetsAreTheCoordinators(t *testing.T) {
	properties := eagerCleanup()
	properties["offsets.topic.num.partitions"] = fmt.Sprint(offsetsLogs)
	n := start(t, t.TempDir(), properties)
	check(t, n.client.CreateTopic(bounded(t), committedTopic, lastPartition+1, nil))
	for i := range int32(300) {
		check(t, n.client.ProduceSync(bounded(t), &kgo.Record{Topic: committedTopic, Partition: i % 3}).FirstErr())
	}
	c := &committer{T: t, node: n, group: "Kasse 💶, süd", raw: n.connect(t, kgo.MaxVersions(kversion.V3_7_0())), open: map[string]*kmsg.InitProducerIDResponse{}}
	random := rand.New(rand.NewPCG(1, 2))
	c.commit(lastPartition, 1)

	// A commit overrules a transaction that began before it, and a tombstone empties one.
	for _, step := range []func(){
		func() { c.commitIn("txn-0", 0, 10) }, func() { c.commitIn("txn-0", 1, 11) }, func() { c.commit(0, 20) }, func() { c.forget(1) }, func() { c.end("txn-0", true) },
	} {
		step()
		c.note()
	}
	c.play(random, 60)
	_, err := n.client.Admin().DeleteGroup(bounded(t), c.group)
	check(t, err)
	c.note()
	c.commit(lastPartition, 1)
	c.play(random, 10)
	c.agrees(c.moments)

	// Kafka's tool takes the CSV.
	past := c.moments[slices.IndexFunc(c.moments, func(m groupMoment) bool { return len(m.lines) == 3 })]
	twin := &committer{T: t, node: n, group: "twin"}
	for partition := range int32(3) {
		twin.commit(partition, 99)
	}
	n.pasteInShell(t, fmt.Sprintf(`logtool offsets %s --group '%s' --at %d --format csv > offsets.csv
		kafka-consumer-groups.sh --bootstrap-server HOST:PORT --group twin --reset-offsets --from-file offsets.csv --execute`, n.LogDir(), c.group, past.at))
	sameLines(t, "offsets after the reset", twin.fetched(), past.lines)
	twin.hasKafkasLag()
	twin.keepsOffsetsInNewProtocol()

	// After compaction an answer is right, or is missing with a warning.
	check(t, n.client.SetTopicConfig(bounded(t), "__consumer_offsets", "segment.ms", "1"))
	waitFor(t, "compaction", func() bool {
		c.commit(lastPartition, 1)
		return c.csvAt(past).status == 1
	})
	check(t, n.client.SetTopicConfig(bounded(t), "__consumer_offsets", "segment.ms", "3600000"))
	c.play(random, 10)
	check(t, n.Stop(t.Context()))
	for i, m := range c.moments {
		r := c.csvAt(m)
		lines := strings.Fields(string(r.stdout))
		if slices.ContainsFunc(lines, func(line string) bool { return !slices.Contains(m.lines, line) }) ||
			len(lines) < len(m.lines) && (r.status != 1 || !strings.Contains(string(r.stderr), "compaction")) {
			t.Errorf("moment %d: exit %d with %q, want %q\n%s", i, r.status, lines, m.lines, r.stderr)
		}
	}
	now := logtool(t, append([]string{"offsets", "--group", c.group, "--format", "csv"}, glob(t, n.LogDir(), "__consumer_offsets-*")...)...)
	sameLines(t, "offsets at the end", strings.Fields(string(now)), c.moments[len(c.moments)-1].lines)
}

type listedGroups struct {
	Groups []struct {
		Kind    string
		Offsets []struct {
			Partition int32
			Lag       int64
		}
	}
}

func (c *committer) listed() listedGroups {
	return parse[listedGroups](c.T, logtool(c.T, "offsets", c.LogDir(), "--group", c.group, "--json"))
}

func (c *committer) hasKafkasLag() {
	var got, want []string
	for line := range strings.Lines(c.pasteInShell(c.T, "kafka-consumer-groups.sh --bootstrap-server HOST:PORT --describe --group "+c.group)) {
		if f := strings.Fields(line); len(f) > 5 && f[0] == c.group {
			want = append(want, f[2]+" "+f[5])
		}
	}
	for _, o := range c.listed().Groups[0].Offsets {
		got = append(got, fmt.Sprint(o.Partition, o.Lag))
	}
	sameLines(c.T, "lag", got, slices.Sorted(slices.Values(want)))
}

// keepsOffsetsInNewProtocol has the broker write the tombstone of a classic group that lives on.
func (c *committer) keepsOffsetsInNewProtocol() {
	for _, protocol := range [][]kgo.Opt{nil, {kgo.ServerSideBalancer(), kgo.Balancers(kgo.RangeBalancer())}} {
		member := c.connect(c.T, append(protocol, kgo.ConsumerGroup(c.group), kgo.ConsumeTopics(committedTopic), kgo.DisableAutoCommit(), kgo.FetchMaxWait(100*time.Millisecond))...)
		check(c.T, member.PollRecords(bounded(c.T), 1).Err())
		member.Close()
	}
	if g := c.listed().Groups[0]; g.Kind != "consumer" {
		c.Errorf("%+v", g)
	}
	c.note()
	c.agrees(c.moments)
}
