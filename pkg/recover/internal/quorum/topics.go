package quorum

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/schema"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// Topic is one that is made from its partitions.
type Topic struct {
	Name, ID string
	// Partitions has the replicas of each, the most complete first.
	Partitions [][]int32

	epochs    []int32
	compacted bool // as a cleaner checkpoint shows
}

// mostPartitions is more than a topic can have. A number past it is a wrong name.
const mostPartitions = 1 << 20

// The settings of Kafka's own topics, and those under which any other loses nothing.
var (
	internalSettings = map[string]map[string]string{
		"__consumer_offsets":  {"cleanup.policy": "compact", "compression.type": "producer", "segment.bytes": "104857600"},
		"__transaction_state": {"cleanup.policy": "compact", "compression.type": "uncompressed", "segment.bytes": "104857600", "unclean.leader.election.enable": "false"},
		"__share_group_state": {"cleanup.policy": "delete", "compression.type": "producer", "segment.bytes": "104857600", "retention.ms": "-1"},
	}
	keepAll = map[string]string{"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
)

func (t Topic) write(draft *kraft.Draft) {
	settings, internal := internalSettings[t.Name]
	if !internal {
		settings = keepAll
	}
	draft.Topic(t.Name, t.ID, settings)
	for number, nodes := range t.Partitions {
		draft.Partition(t.ID, int32(number), t.epochs[number], nodes)
	}
}

// Restore is the command that ends a topic's unlimited retention; "" for Kafka's own.
func (t Topic) Restore() string {
	if internalSettings[t.Name] != nil || t.Name == "__remote_log_metadata" {
		return ""
	}
	command := "kafka-configs.sh --bootstrap-server HOST:PORT --alter " + say.Quote("--topic="+t.Name) + " --delete-config retention.ms,retention.bytes"
	if t.compacted {
		return command + " --add-config cleanup.policy=compact"
	}
	return command + ",cleanup.policy"
}

// gatherTopics settles what each topic is, and plans to put its directories in place.
func (d *Decision) gatherTopics() error {
	var absent, nameless []string
	names := map[string]string{}
	for _, holdings := range runs(d.holdings, func(a, b *holding) bool { return a.Topic == b.Topic }) {
		t := Topic{Name: holdings[0].Topic, ID: d.chooseID(holdings)}
		if other, taken := names[t.ID]; taken && t.ID != "" {
			return fmt.Errorf("%s: has topic id %s, as topic %s has; move one of the two out of the log directories", holdings[0].Dir, t.ID, other)
		}
		for _, h := range holdings {
			if h.stray && h.id == "" && h.End > 0 {
				nameless = append(nameless, h.Dir)
			}
		}
		if names[t.ID] = t.Name; t.ID == "" {
			continue
		}
		for _, replicas := range runs(holdings, samePartition) {
			if err := d.addPartition(&t, replicas); err != nil {
				return err
			}
		}
		for number, nodes := range slices.Backward(t.Partitions) {
			if nodes == nil {
				absent, t.Partitions[number] = append(absent, fmt.Sprintf("%s-%d", t.Name, number)), t.Partitions[number+1]
			}
		}
		d.Topics = append(d.Topics, t)
	}
	for _, id := range d.TopicIDs {
		if names[id] == "" {
			return fmt.Errorf("--topic-id: %.40q is the id of no partition in the directories, or is the second for its topic", id)
		}
	}
	if len(absent) > 0 {
		d.risk(mend.MissingPartitions, "no directory holds "+few(absent)+", which would begin empty; their topics may have had higher numbers too", "Give the directories of every broker")
	}
	if len(nameless) > 0 {
		d.warn("these strays have no topic id, and stay as they are: " + few(nameless))
	}
	return nil
}

// chooseID settles which of the topics that have had a name is the one; "" if none is.
func (d *Decision) chooseID(holdings []*holding) string {
	offsets, live, served := map[string]int64{}, map[string]bool{}, false
	for _, h := range holdings {
		if served = served || !h.stray; h.id != "" {
			offsets[h.id], live[h.id] = offsets[h.id]+h.End, live[h.id] || !h.stray
		}
	}
	ids := slices.Sorted(maps.Keys(offsets))
	if i := slices.IndexFunc(ids, func(id string) bool { return slices.Contains(d.TopicIDs, id) }); i >= 0 {
		return ids[i]
	}
	written := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return offsets[id] == 0 })
	switch {
	case len(written) == 1:
		return written[0]
	case len(written) > 1:
		for i, id := range written {
			written[i] = fmt.Sprintf("--topic-id=%s (%s, %s over all replicas)", id, map[bool]string{true: "in place", false: "stray"}[live[id]], say.Plural(offsets[id], "offset"))
		}
		d.refuse(fmt.Sprintf("several topics named %s have records on the disks. The others become strays when you choose one: %s", holdings[0].Topic, strings.Join(written, " or ")))
	case len(ids) > 0:
		return ids[max(slices.IndexFunc(ids, func(id string) bool { return live[id] }), 0)]
	case served: // the same in a second run
		sum := sha256.Sum256([]byte(d.cluster + "/" + holdings[0].Topic))
		sum[0] = sum[0]&0x7f | 1 // Kafka makes none that is reserved, or begins with a dash
		return schema.UUID(sum[:16]).String()
	}
	return ""
}

// addPartition takes one directory from each node that has the partition.
func (d *Decision) addPartition(t *Topic, holdings []*holding) error {
	var replicas []*holding
	for _, beside := range runs(holdings, sameReplica) {
		h := serving(beside, t.ID)
		switch {
		case h == nil:
			continue
		case h.Number < 0 || h.Number >= mostPartitions:
			return fmt.Errorf("%s: no topic has that many partitions; move it out of the log directory", h.Dir)
		case h.stray:
			d.takeBack(h, beside)
		case h.id == "":
			path := filepath.Join(h.Dir, checkpoint.TopicIDFile)
			d.Partitions = append(d.Partitions, plan.Plan{
				Place: h.Partition, Changes: []plan.Change{{Path: path, Content: plan.Bytes(checkpoint.FormatTopicID(t.ID))}},
				Actions: []plan.Action{{Action: "write", Path: path, Message: "write topic id " + t.ID}},
			})
		}
		_, cleaned := h.home.Files.Line(checkpoint.Cleaner, h.Partition.Partition)
		replicas, t.compacted = append(replicas, h), t.compacted || cleaned
	}
	if len(replicas) == 0 {
		return nil
	}
	// Among equals, leaders are spread over the nodes.
	turn := (int(replicas[0].Number) + len(d.Topics)) % len(replicas)
	replicas = slices.Concat(replicas[turn:], replicas[:turn])
	harm := map[bool]int{true: 1}
	slices.SortStableFunc(replicas, func(a, b *holding) int { return cmp.Or(b.compare(a.Reach), harm[a.damaged]-harm[b.damaged]) })
	leader := replicas[0]
	if leader.damaged {
		d.Unsafe = append(d.Unsafe, fmt.Sprintf("%s: is the most complete replica, and is to lead, but it is damaged; a start could cut it there, and the others with it. Mend it first", filepath.Join(leader.LogDir, leader.name())))
	}
	for int32(len(t.Partitions)) <= leader.Number {
		t.Partitions, t.epochs = append(t.Partitions, nil), append(t.epochs, 0)
	}
	for _, h := range replicas {
		t.Partitions[h.Number], t.epochs[h.Number] = append(t.Partitions[h.Number], h.node), max(t.epochs[h.Number], h.topEpoch+1)
	}
	return nil
}
