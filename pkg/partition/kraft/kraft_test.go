package kraft

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
)

func read(t *testing.T, dir string) *Image {
	t.Helper()
	m, err := ReadImage(t.Context(), vfs.Host, dir)
	fixture.Must(t, err)
	return m
}

// encoded has a batch for each record, and a gap for a nil one.
func encoded(t *testing.T, first int64, records ...schema.Record) (data []byte) {
	for i, r := range records {
		if r != nil {
			var err error
			data, err = appendBatch(data, first+int64(i), 5, fixture.Epoch, []schema.Record{r})
			fixture.Must(t, err)
		}
	}
	return data
}

func logOf(t *testing.T, first int64, records ...schema.Record) string {
	dir := t.TempDir()
	fixture.Write(t, layout.Path(dir, first, layout.Log), encoded(t, first, records...))
	return dir
}

func snapshot(t *testing.T, dir string, offset int64, records ...schema.Record) {
	fixture.Write(t, filepath.Join(dir, fmt.Sprintf("%020d-0000000005.checkpoint", offset)), encoded(t, 0, append(records, &schema.SnapshotFooter{})...))
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func id(n byte) string { return schema.UUID{n}.String() }
func topic(name string, n byte) schema.Record {
	return &schema.TopicRecord{Name: name, TopicID: schema.UUID{n}}
}
func remove(n byte) schema.Record { return &schema.RemoveTopicRecord{TopicID: schema.UUID{n}} }

func config(kind int8, of, name string, value *string) schema.Record {
	return &schema.ConfigRecord{ResourceType: kind, ResourceName: of, Name: name, Value: value}
}

func TestABrokersLogGivesOneImageFromEverySnapshot(t *testing.T) {
	const disk = "xe4OruMuQkG1NWEQF7ZOLg"
	dir := fixture.Copy(t, "clean/__cluster_metadata-0")
	m := read(t, dir)
	orders, err := evidence.TopicID(vfs.Host, filepath.Join(fixture.Root(), "clean/orders-0"))
	fixture.Must(t, err)
	equal(t, m.Topics["orders"], Topic{orders.Claims, map[int32][]Replica{0: {{1, disk}}, 1: {{1, disk}}}})
	equal(t, m.Brokers, map[int32][]string{1: {disk}})
	equal(t, m.Voters, []Replica{{1, disk}})
	equal(t, []int{int(m.Epoch), int(m.Leader), int(m.Features["metadata.version"]), m.Unread, len(m.Deleted)}, []int{3, 1, 33, 0, 0})
	equal(t, m.Settings("compacted", 1), Settings{"compact", true, false})
	for snapshots := fixture.Glob(t, dir, "*.checkpoint"); len(snapshots) > 0; snapshots = snapshots[:len(snapshots)-1] {
		fixture.Must(t, os.Truncate(snapshots[len(snapshots)-1], 100))
		equal(t, read(t, dir), m)
	}
}

func TestAHistoryThatIsNotWholeGivesNoImage(t *testing.T) {
	equal(t, read(t, logOf(t, 0, topic("a", 1), nil, topic("b", 2))), nil)
	equal(t, read(t, logOf(t, 7, topic("a", 1))), nil)
}

func TestOnlyEndedTransactionsCount(t *testing.T) {
	begin := &schema.BeginTransactionRecord{}
	m := read(t, logOf(t, 0, begin, topic("ended", 1), &schema.EndTransactionRecord{},
		begin, topic("aborted", 2), remove(1), &schema.LeaderChange{LeaderID: 8}, &schema.AbortTransactionRecord{},
		topic("plain", 3), begin, topic("open", 4)))
	equal(t, []string{m.TopicID("ended"), m.TopicID("aborted"), m.TopicID("plain"), m.TopicID("open")}, []string{id(1), "", id(3), ""})
	equal(t, []int{len(m.Deleted), int(m.Leader)}, []int{0, 8})
}

func TestTheNearestSettingCounts(t *testing.T) {
	m := read(t, logOf(t, 0, topic("own", 1), topic("plain", 2), topic("reset", 3), topic("again", 4),
		config(brokerResource, "", "log.cleanup.policy", new("compact,delete")), config(brokerResource, "2", "log.cleanup.policy", new("delete")),
		config(topicResource, "own", "cleanup.policy", new("")), config(topicResource, "own", "remote.storage.enable", new("TRUE")),
		config(topicResource, "reset", "cleanup.policy", new("compact")), config(topicResource, "reset", "cleanup.policy", nil),
		config(topicResource, "again", "cleanup.policy", new("compact")), remove(4), topic("again", 5)))
	equal(t, m.Settings("own", 2), Settings{Tiered: true})
	equal(t, m.Settings("unknown", 1), Settings{})
	for _, name := range []string{"plain", "reset", "again"} {
		equal(t, m.Settings(name, 2), Settings{CleanupPolicy: "delete"})
		equal(t, m.Settings(name, NoNode), Settings{CleanupPolicy: "compact,delete", Compacted: true})
	}
}

func TestDeletedTopicsAreKnownFromBeforeTheSnapshot(t *testing.T) {
	dir := logOf(t, 10, remove(1), remove(2), topic("b", 3), remove(3), topic("b", 4), topic("c", 5), remove(5))
	snapshot(t, dir, 0)
	snapshot(t, dir, 10, topic("a", 1))
	snapshot(t, dir, 15, topic("b", 4))
	m := read(t, dir)
	equal(t, m.Deleted, map[string]string{id(1): "a", id(2): "", id(3): "b", id(5): "c"})
	equal(t, []int{len(m.Topics), int(m.Epoch), int(m.Leader)}, []int{1, 5, NoNode})
}

func TestReplicasAndBrokersMove(t *testing.T) {
	change := func(number int32, nodes []int32, dirs ...schema.UUID) schema.Record {
		return &schema.PartitionChangeRecord{Version: 1, TopicID: schema.UUID{1}, PartitionID: number, Replicas: nodes, Directories: dirs}
	}
	create := func(number int32) schema.Record {
		return &schema.PartitionRecord{Version: 1, TopicID: schema.UUID{1}, PartitionID: number, Replicas: []int32{1, 2}, Directories: []schema.UUID{{11}, {12}}}
	}
	register := func(node int32) schema.Record {
		return &schema.RegisterBrokerRecord{Version: 3, BrokerID: node, LogDirs: []schema.UUID{{11}, {21}}}
	}
	m := read(t, logOf(t, 0, topic("a", 1), create(0), create(1), change(0, []int32{2, 3}), change(1, nil, schema.UUID{21}, schema.UUID{12}), change(1, nil),
		register(1), register(2), &schema.UnregisterBrokerRecord{BrokerID: 2},
		&schema.BrokerRegistrationChangeRecord{Version: 2, BrokerID: 1, LogDirs: []schema.UUID{{21}}}, &schema.BrokerRegistrationChangeRecord{BrokerID: 1, Fenced: 1}))
	equal(t, m.Topics["a"].Partitions, map[int32][]Replica{0: {{2, id(12)}, {3, ""}}, 1: {{1, id(21)}, {2, id(12)}}})
	equal(t, m.Brokers, map[int32][]string{1: {id(21)}})
}

func TestTheSnapshotAtZeroGivesOnlyVoters(t *testing.T) {
	dir := logOf(t, 0)
	snapshot(t, dir, 0, &schema.Voters{Voters: []schema.Voter{{VoterID: 3, VoterDirectoryID: schema.UUID{9}}}}, topic("a", 1))
	m := read(t, dir)
	equal(t, m.Voters, []Replica{{3, id(9)}})
	equal(t, len(m.Topics), 0)
}

// appendBatch encodes records, of which all or none are control records.
func appendBatch(dst []byte, offset int64, epoch int32, timestamp int64, records []schema.Record) ([]byte, error) {
	encoded := make([]batch.Record, len(records))
	for i, r := range records {
		key, value, err := schema.Encode(r)
		if err != nil {
			return nil, err
		}
		encoded[i] = batch.Record{Offset: offset + int64(i), Timestamp: timestamp, Key: key, Value: value}
	}
	b := batch.New(offset, batch.None, encoded...)
	if b.LeaderEpoch = epoch; encoded[0].Key != nil {
		b.Attributes |= batch.Control
	}
	return b.Encode(dst)
}
