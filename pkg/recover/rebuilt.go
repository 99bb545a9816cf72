package recover

import (
	"slices"

	"logtool/pkg/recover/internal/quorum"
)

// Rebuilt is what RebuildMetadata found and did.
type Rebuilt struct {
	Outcome
	Copies []MetadataCopy `json:"copies"`
	// Source is the copy that was taken, unless the log is Built from the partitions.
	Source string  `json:"source,omitempty"`
	Built  bool    `json:"built"`
	Voters []int32 `json:"voters"` // as far as the disks tell
	// Topics are those of a built log, and Unknown what such a log lacks.
	Topics  []BuiltTopic `json:"topics"`
	Unknown []string     `json:"unknown"`
	// Next is the command that levels the replicas, to be run before the start.
	Next string `json:"next"`
}

// MetadataCopy is a node's metadata log, as it was found.
type MetadataCopy struct {
	Node int32  `json:"node"`
	Path string `json:"path"`
	// State is "sound", "damaged", "none", "built" if it was made from the
	// partitions and not yet started, or "other" if it lacks the cluster's topics.
	State     string `json:"state"`
	Epoch     int32  `json:"epoch"`
	EndOffset int64  `json:"end_offset"`
}

// BuiltTopic is a topic as its partitions show it.
type BuiltTopic struct {
	Name string `json:"name"`
	ID   string `json:"id"`
	// Replicas has the nodes of each partition, the leader first.
	Replicas [][]int32 `json:"replicas"`
	// Restore is the command that ends its unlimited retention.
	Restore string `json:"restore,omitempty"`
}

var unknown = []string{
	"ACLs: with an authorizer, only super users get in, or everyone under allow.everyone.if.no.acl.found",
	"SCRAM credentials and delegation tokens",
	"quotas",
	"topic settings, such as retention, compaction, min.insync.replicas and tiered storage, and dynamic broker settings",
	"feature levels that were raised after formatting; kafka-features.sh raises them again",
	"replicas, last partitions and whole topics that lie in none of the directories given",
}

func rebuilt(outcome *Outcome, d *quorum.Decision, next string) *Rebuilt {
	r := &Rebuilt{Outcome: *outcome, Built: d.Built, Voters: append([]int32{}, d.Voters...), Topics: []BuiltTopic{}, Unknown: []string{}, Next: next}
	for _, c := range d.Copies {
		r.Copies = append(r.Copies, MetadataCopy{c.Node, c.Plan.Place.Dir, string(c.State), c.Found.Epoch, c.Found.End})
	}
	if d.Built {
		r.Unknown = slices.Clone(unknown)
	} else if d.Source != nil {
		r.Source = d.Source.Plan.Place.Dir
	}
	for _, t := range d.Topics {
		r.Topics = append(r.Topics, BuiltTopic{t.Name, t.ID, t.Partitions, t.Restore()})
	}
	return r
}
