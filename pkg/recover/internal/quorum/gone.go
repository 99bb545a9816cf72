package quorum

import (
	"fmt"
	"maps"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/kraft"
)

// unseat takes the gone nodes out of every set of replicas in sync. Left to itself
// a controller fences all brokers in some order, and waits for the last to return.
func (d *Decision) unseat(draft *kraft.Draft) {
	reach := map[checkpoint.Partition]map[int32]Reach{}
	for _, beside := range runs(d.holdings, sameReplica) {
		if h := serving(beside, d.image.TopicID(beside[0].Topic)); h != nil && len(d.Gone) > 0 {
			if reach[h.Partition.Partition] == nil {
				reach[h.Partition.Partition] = map[int32]Reach{}
			}
			reach[h.Partition.Partition][h.node] = h.Reach
		}
	}
	var leaderless []string
	for _, name := range slices.Sorted(maps.Keys(d.image.Topics)) {
		topic := d.image.Topics[name]
		for _, number := range slices.Sorted(maps.Keys(topic.Partitions)) {
			id, inSync := checkpoint.Partition{Topic: name, Number: number}, d.image.InSync(topic.ID, number)
			left := d.remaining(inSync)
			slices.SortStableFunc(left, func(a, b int32) int { return reach[id][b].compare(reach[id][a]) })
			if len(left) > 0 && len(left) < len(inSync) {
				draft.Lead(topic.ID, number, left)
			} else if len(left) == 0 && len(d.Gone) > 0 {
				leaderless = append(leaderless, nameOf(id))
			}
		}
	}
	if len(leaderless) > 0 {
		d.warn(fmt.Sprintf("no replica that is left was in sync for %s. Any that gets no leader needs an unclean election with kafka-leader-election.sh, and loses what only the gone nodes had", few(leaderless)))
	}
}
