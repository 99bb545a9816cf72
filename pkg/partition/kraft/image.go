package kraft

import (
	"cmp"
	"strings"

	"logtool/pkg/internal/schema"
)

// Image is what a metadata log says of its cluster. Ids are as Kafka prints them.
type Image struct {
	Topics map[string]Topic
	// Deleted has the name of each deleted topic by its id, as far as the log
	// still tells: "" if only the deletion is left.
	Deleted  map[string]string
	Brokers  map[int32][]string // the ids of each registered broker's log directories
	Voters   []Replica          // nil if the quorum is static
	Features map[string]int16
	Epoch    int32 // the highest leader epoch
	Leader   int32 // of that epoch, or NoNode if the log no longer tells
	// NextProducerID is the first that no broker has been given.
	NextProducerID int64
	// Unread counts the records that this version cannot read. Any of them might
	// overrule something here.
	Unread int
	// Electors are the voters that the last leader in the log named.
	Electors []int32
	// Complete means that the log goes back to offset 0, so that Deleted lacks nothing.
	Complete bool

	configs      map[resource]map[string]string
	candidates   map[partitionKey]candidates
	leaderEpochs map[partitionKey]int32
	voters       []schema.Voter
}

// NoNode stands for a node whose id is not known.
const NoNode = -1

// Topic is a topic that exists.
type Topic struct {
	ID         string
	Partitions map[int32][]Replica
}

// Replica is a node, and the id of its directory: "" if none is recorded. Kafka
// has reserved ids for one that is unassigned (AAAAAAAAAAAAAAAAAAAAAQ) or lost (…Ag).
type Replica struct {
	Node      int32
	Directory string
}

// LeaderEpoch is that of a partition, and 0 if there is no such partition.
func (m *Image) LeaderEpoch(topicID string, number int32) int32 {
	return m.leaderEpochs[partitionKey{topicID, number}]
}

type resource struct {
	kind int8
	name string
}

const (
	topicResource  = 2
	brokerResource = 4 // named by its id, or "" for the cluster's default
)

// Settings are those of a topic that a repair must respect.
type Settings struct {
	CleanupPolicy string // "" if the log leaves it to the broker's own file
	Compacted     bool
	Tiered        bool
}

// Settings gives those in force on a node: the topic's own, else the node's, else
// the cluster's default. A nil image, or one without the topic, gives none.
func (m *Image) Settings(topic string, node int32) Settings {
	if m.TopicID(topic) == "" {
		return Settings{}
	}
	own := m.configs[resource{topicResource, topic}]
	policy, _ := m.setting(topic, node, "cleanup.policy")
	return Settings{policy, strings.Contains(policy, "compact"), strings.EqualFold(strings.TrimSpace(own["remote.storage.enable"]), "true")}
}

// TopicID is "" if the image is nil or has no such topic.
func (m *Image) TopicID(topic string) string { return cmp.Or(m, new(Image)).Topics[topic].ID }
