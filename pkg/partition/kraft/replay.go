package kraft

import (
	"slices"

	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

// replay builds an image from batches.
type replay struct {
	Image
	names       map[schema.UUID]string // of every topic met, deleted or not
	leaderEpoch int32                  // in which Leader was elected
	open        bool                   // a transaction is, and holds pending
	pending     []schema.Record
	decoder     batch.Decoder
}

func newReplay() *replay {
	return &replay{names: map[schema.UUID]string{}, leaderEpoch: -1, Image: Image{
		Topics: map[string]Topic{}, Deleted: map[string]string{}, Brokers: map[int32][]string{}, Features: map[string]int16{},
		Leader: NoNode, configs: map[resource]map[string]string{}, candidates: map[partitionKey]candidates{},
		leaderEpochs: map[partitionKey]int32{},
	}}
}

func (m *replay) batch(data []byte) error {
	d := &m.decoder
	for _ = d.Reset(data); d.Next(); {
		var r schema.Record
		var err error
		if m.Epoch = max(m.Epoch, d.Header().LeaderEpoch); d.Header().Attributes.Has(batch.Control) {
			r, err = schema.DecodeControl(d.Record().Key, d.Record().Value)
		} else {
			r, err = schema.DecodeMetadata(d.Record().Value)
		}
		if err != nil {
			m.Unread++
		} else if r != nil {
			m.record(r)
		}
	}
	return d.Err()
}

// record takes what concerns the quorum at once, and the rest when its transaction ends.
func (m *replay) record(record schema.Record) {
	switch r := record.(type) {
	case *schema.LeaderChange:
		m.Leader, m.leaderEpoch, m.Electors = r.LeaderID, m.Epoch, nil
		for _, v := range r.Voters {
			m.Electors = append(m.Electors, v.VoterID)
		}
	case *schema.Voters:
		m.Voters, m.voters = nil, r.Voters
		for _, v := range r.Voters {
			m.Voters = append(m.Voters, Replica{v.VoterID, directory(v.VoterDirectoryID)})
		}
	case *schema.BeginTransactionRecord:
		m.open, m.pending = true, nil
	case *schema.AbortTransactionRecord:
		m.open, m.pending = false, nil
	case *schema.EndTransactionRecord:
		for _, r := range m.pending {
			m.apply(r)
		}
		m.open, m.pending = false, nil
	default:
		if m.open {
			m.pending = append(m.pending, r)
		} else {
			m.apply(r)
		}
	}
}

func (m *replay) apply(record schema.Record) {
	m.nominate(record)
	switch r := record.(type) {
	case *schema.TopicRecord:
		m.Topics[r.Name], m.names[r.TopicID] = Topic{r.TopicID.String(), map[int32][]Replica{}}, r.Name
	case *schema.RemoveTopicRecord:
		if name, known := m.names[r.TopicID]; !known {
			m.names[r.TopicID] = ""
		} else if m.Topics[name].ID == r.TopicID.String() {
			delete(m.Topics, name)
			delete(m.configs, resource{topicResource, name})
		}
	case *schema.PartitionRecord:
		m.assign(r.TopicID, r.PartitionID, r.Replicas, r.Directories)
		m.leaderEpochs[partitionKey{r.TopicID.String(), r.PartitionID}] = r.LeaderEpoch
	case *schema.PartitionChangeRecord:
		if r.Leader >= NoNode {
			m.leaderEpochs[partitionKey{r.TopicID.String(), r.PartitionID}]++
		}
		m.assign(r.TopicID, r.PartitionID, r.Replicas, r.Directories)
	case *schema.ConfigRecord:
		m.configure(resource{r.ResourceType, r.ResourceName}, r.Name, r.Value)
	case *schema.RegisterBrokerRecord:
		m.Brokers[r.BrokerID] = directories(r.LogDirs)
	case *schema.BrokerRegistrationChangeRecord:
		if _, registered := m.Brokers[r.BrokerID]; registered && len(r.LogDirs) > 0 {
			m.Brokers[r.BrokerID] = directories(r.LogDirs)
		}
	case *schema.UnregisterBrokerRecord:
		delete(m.Brokers, r.BrokerID)
	case *schema.ProducerIdsRecord:
		m.NextProducerID = r.NextProducerID
	case *schema.FeatureLevelRecord:
		if m.Features[r.Name] = r.FeatureLevel; r.FeatureLevel == 0 {
			delete(m.Features, r.Name)
		}
	}
}

// assign changes a partition's nodes, their directories, or both.
func (m *replay) assign(topicID schema.UUID, number int32, nodes []int32, dirs []schema.UUID) {
	topic := m.Topics[m.names[topicID]]
	if topic.ID != topicID.String() {
		return
	}
	replicas := topic.Partitions[number]
	if old := replicas; nodes != nil {
		replicas = make([]Replica, len(nodes))
		for i, node := range nodes {
			replicas[i].Node = node
			if was := slices.IndexFunc(old, func(r Replica) bool { return r.Node == node }); was >= 0 {
				replicas[i] = old[was]
			}
		}
		topic.Partitions[number] = replicas
	}
	for i := range min(len(dirs), len(replicas)) {
		replicas[i].Directory = directory(dirs[i])
	}
}

func (m *replay) configure(of resource, name string, value *string) {
	switch {
	case value == nil:
		delete(m.configs[of], name)
	case m.configs[of] == nil:
		m.configs[of] = map[string]string{name: *value}
	default:
		m.configs[of][name] = *value
	}
}

func directory(id schema.UUID) string {
	if id == (schema.UUID{}) {
		return ""
	}
	return id.String()
}

func directories(ids []schema.UUID) (texts []string) {
	for _, id := range ids {
		texts = append(texts, id.String())
	}
	return texts
}
