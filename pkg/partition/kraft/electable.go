package kraft

import (
	"cmp"
	"slices"
	"strings"

	"logtool/pkg/internal/schema"
)

type partitionKey struct {
	topicID string
	number  int32
}

// candidates are a partition's in-sync, eligible and last known eligible replicas.
type candidates [3][]int32

// nominate follows who may lead. A change leaves nil what stays as it is.
func (m *replay) nominate(record schema.Record) {
	switch r := record.(type) {
	case *schema.PartitionRecord:
		m.candidates[partitionKey{r.TopicID.String(), r.PartitionID}] = candidates{r.ISR, r.EligibleLeaderReplicas, r.LastKnownELR}
	case *schema.PartitionChangeRecord:
		key := partitionKey{r.TopicID.String(), r.PartitionID}
		lists := m.candidates[key]
		for i, list := range (candidates{r.ISR, r.EligibleLeaderReplicas, r.LastKnownELR}) {
			if list != nil {
				lists[i] = list
			}
		}
		m.candidates[key] = lists
	}
}

// MayLead reports whether a controller could elect a node to lead a partition.
// It is true wherever the image, which may be nil, does not rule that out.
func (m *Image) MayLead(topic string, number, node int32) bool {
	if m == nil || m.Unread > 0 {
		return true
	}
	const setting = "unclean.leader.election.enable"
	unclean := cmp.Or(m.configs[resource{topicResource, topic}][setting], m.configs[resource{brokerResource, ""}][setting])
	lists := m.candidates[partitionKey{m.TopicID(topic), number}]
	all := slices.Concat(lists[:]...)
	return len(all) == 0 || slices.Contains(all, node) || strings.EqualFold(strings.TrimSpace(unclean), "true")
}

// InSync lists the replicas that are in sync.
func (m *Image) InSync(topicID string, number int32) []int32 {
	return m.candidates[partitionKey{topicID, number}][0]
}
