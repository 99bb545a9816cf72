package kraft

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"

	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

// Draft is batches for a metadata log, in the making.
type Draft struct {
	Next  int64 // the offset of the next record
	Epoch int32
	Time  int64

	data    []byte
	builder batch.Builder
	open    bool
	err     error
}

// batchBytes is far below what a node takes in one fetch.
const batchBytes = 256 << 10

// Bytes ends the draft.
func (d *Draft) Bytes() ([]byte, error) {
	d.finish()
	return d.data, d.err
}

func (d *Draft) finish() {
	if d.open {
		data, err := d.builder.Finish()
		d.data, d.open, d.err = data, false, cmp.Or(d.err, err)
	}
}

// add gives a control record a batch of its own.
func (d *Draft) add(r schema.Record) {
	key, value, err := schema.Encode(r)
	if d.err = cmp.Or(d.err, err); key != nil || d.builder.Size() > batchBytes {
		d.finish()
	}
	if !d.open {
		h := batch.Plain(batch.None)
		if h.BaseOffset, h.LeaderEpoch = d.Next, d.Epoch; key != nil {
			h.Attributes |= batch.Control
		}
		d.builder.Begin(d.data, h)
	}
	d.builder.Add(d.Next, &batch.Record{Timestamp: d.Time, Key: key, Value: value})
	if d.Next, d.open = d.Next+1, true; key != nil {
		d.finish()
	}
}

// uuid takes an id that has been checked.
func uuid(id string) (u schema.UUID) {
	raw, _ := base64.RawURLEncoding.DecodeString(id)
	copy(u[:], raw)
	return u
}

// Features sets feature levels, of which the metadata version must come first.
func (d *Draft) Features(levels map[string]int16) {
	d.add(&schema.FeatureLevelRecord{Name: MetadataVersion, FeatureLevel: levels[MetadataVersion]})
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		if name != MetadataVersion {
			d.add(&schema.FeatureLevelRecord{Name: name, FeatureLevel: levels[name]})
		}
	}
}

// Topic creates a topic.
func (d *Draft) Topic(name, id string, settings map[string]string) {
	d.add(&schema.TopicRecord{Name: name, TopicID: uuid(id)})
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		d.add(&schema.ConfigRecord{ResourceType: topicResource, ResourceName: name, Name: key, Value: new(settings[key])})
	}
}

// Partition creates a partition that the first of nodes will lead. Only that one is in
// sync: a shorter replica that was could be elected, and the others would truncate.
// The controller elects it once it has registered. A follower that is told of a leader
// before that finds no address for it, and does not fetch until the next election.
func (d *Draft) Partition(topicID string, number, leaderEpoch int32, nodes []int32) {
	d.add(&schema.PartitionRecord{PartitionID: number, TopicID: uuid(topicID), Replicas: nodes, ISR: nodes[:1], Leader: NoNode, LeaderEpoch: leaderEpoch})
}

// ProducerIDs sets the first producer id that is still free.
func (d *Draft) ProducerIDs(next int64) {
	d.add(&schema.ProducerIdsRecord{BrokerID: NoNode, BrokerEpoch: -1, NextProducerID: next})
}

// Lead makes nodes the replicas in sync, and the first of them the leader.
func (d *Draft) Lead(topicID string, number int32, nodes []int32) {
	d.add(&schema.PartitionChangeRecord{PartitionID: number, TopicID: uuid(topicID), ISR: nodes, Leader: nodes[0], LeaderRecoveryState: -1})
}
