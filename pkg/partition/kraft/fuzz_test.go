package kraft

import (
	"bytes"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/schema"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/batch"
)

// Any records give one image however they are divided into batches, and it answers
// every question. The input is each record's type as a control record, or 0, and its value.
func FuzzRecords(f *testing.F) {
	between := []byte("\xf5\xf5")
	a := schema.UUID{1}
	for _, records := range [][]schema.Record{
		{topic("a", 1), config(topicResource, "a", "delete.retention.ms", new("-1")), config(brokerResource, "", "log.retention.ms", new(" 5")), remove(2)},
		{topic("a", 1), &schema.PartitionRecord{Version: 1, TopicID: a, Replicas: []int32{1, 2}, ISR: []int32{1}, Directories: []schema.UUID{{7}}},
			&schema.PartitionChangeRecord{Version: 1, TopicID: a, Replicas: []int32{2}, Directories: []schema.UUID{{8}, {9}}}},
		{&schema.BeginTransactionRecord{}, topic("a", 1), remove(1), &schema.EndTransactionRecord{}, &schema.FeatureLevelRecord{Name: MetadataVersion, FeatureLevel: 33}},
		{&schema.LeaderChange{Voters: []schema.VoterKey{{VoterID: 1}}}, &schema.Voters{Voters: []schema.Voter{{VoterID: 1, Endpoints: []schema.VoterEndpoint{{Name: "C"}}}}},
			&schema.RegisterBrokerRecord{Version: 3, LogDirs: []schema.UUID{{7}}}, &schema.BrokerRegistrationChangeRecord{Version: 2}},
	} {
		var parts [][]byte
		for _, r := range records {
			key, value, err := schema.Encode(r)
			fixture.Must(f, err)
			parts = append(parts, append(append(key, 0, 0, 0, 0)[3:4], value...))
		}
		f.Add(bytes.Join(parts, between))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzing.Bound(t, 8, len(data))
		apart, together := newReplay(), newReplay()
		feed := func(m *replay, records []batch.Record) {
			b := batch.New(0, batch.None, records...)
			if records[0].Key != nil {
				b.Attributes |= batch.Control
			}
			fixture.Must(t, m.batch(fixture.Encode(t, b)))
		}
		var run []batch.Record
		for part := range bytes.SplitSeq(data, between) {
			if len(part) == 0 {
				continue
			}
			r := batch.Record{Value: part[1:]}
			if part[0] != 0 {
				r.Key = []byte{0, 0, 0, part[0]}
			}
			if feed(apart, []batch.Record{r}); len(run) > 0 && (run[0].Key == nil) != (r.Key == nil) {
				feed(together, run)
				run = nil
			}
			run = append(run, r)
		}
		if len(run) > 0 {
			feed(together, run)
		}
		m := &together.Image
		if !reflect.DeepEqual(m, &apart.Image) || m.Unread > 0 && m.Known() == nil {
			t.Fatalf("in few batches %+v\nin many %+v", m, apart.Image)
		}
		for name, topic := range m.Topics {
			if keep, lag := m.Cleaning(name, 1); keep < 0 || lag < 0 || m.Retention(name, 1).Assumed && m.Retention(name, 1).Millis <= 0 {
				t.Fatalf("%s keeps tombstones for %v, with a lag of %v", name, keep, lag)
			}
			for number := range topic.Partitions {
				if nodes := m.InSync(topic.ID, number); len(nodes) > 0 && !m.MayLead(name, number, nodes[0]) {
					t.Fatalf("node %d is in sync, and may not lead", nodes[0])
				}
			}
		}
		for _, v := range m.Addresses() {
			if !slices.Contains(m.Voters, v.Replica) {
				t.Fatalf("%+v is no voter", v)
			}
		}
	})
}

// A snapshot, or a bootstrap.checkpoint, passes only as whole batches, and gives
// the feature levels that they set.
func FuzzSnapshotFile(f *testing.F) {
	d := Draft{Time: fixture.Epoch}
	d.add(&schema.SnapshotHeader{})
	d.Features(map[string]int16{MetadataVersion: 33, "kraft.version": 1})
	d.add(&schema.SnapshotFooter{})
	seed, err := d.Bytes()
	fixture.Must(f, err)
	f.Add(seed, false)
	f.Add(seed[:fixture.Split(f, seed)[2].Position], true)
	f.Fuzz(func(t *testing.T, data []byte, bootstrap bool) {
		fuzzing.Bound(t, 8, len(data))
		data = fuzzing.Sealed(data)
		var h batch.Header
		for rest := data; h.Parse(rest) == nil && h.Size <= int64(len(rest)); rest = rest[h.Size:] {
			if h.Codec() != batch.None {
				return // FuzzCodecs has those
			}
		}
		path := filepath.Join(fuzzing.Dir(t, fuzzing.Files{layout.Bootstrap: data}), layout.Bootstrap)
		var levels map[string]int16
		var fault, err error
		if bootstrap {
			fault, err = CheckBootstrap(t.Context(), vfs.Host, path)
		} else {
			levels, err = Proposed(t.Context(), vfs.Host, path)
		}
		if fixture.Must(t, err); fault != nil || !bootstrap && levels == nil {
			return
		}
		want := newReplay()
		for _, b := range fixture.Split(t, data) {
			fixture.Must(t, want.batch(b.Data))
		}
		if bootstrap && !want.Bootstrapped() && want.Unread == 0 || !bootstrap && !reflect.DeepEqual(levels, want.Features) {
			t.Fatalf("it passes with %v, and sets %v", levels, want.Features)
		}
	})
}
