package recover

import (
	"context"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
)

// Replicas is how the replicas of one partition relate, in a call on several nodes.
type Replicas struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// The log that the replicas hold between them, up to any fork.
	StartOffset int64 `json:"start_offset"`
	EndOffset   int64 `json:"end_offset"`
	// Acknowledged is the highest of their high-water marks, which lag by seconds.
	Acknowledged int64 `json:"acknowledged"`
	// AtRisk counts the offsets that a start could lose, though a replica has them.
	AtRisk     int64     `json:"at_risk"`
	ForkOffset *int64    `json:"fork_offset,omitempty"`
	Lost       []Offsets `json:"lost,omitempty"` // that no replica has
	Copies     []Copy    `json:"copies"`
}

// Copy is one replica.
type Copy struct {
	Path         string `json:"path"`
	NodeID       int32  `json:"node_id"` // −1 if it is not known
	StartOffset  int64  `json:"start_offset"`
	EndOffset    int64  `json:"end_offset"`
	LastEpoch    int32  `json:"last_epoch"`
	MostComplete bool   `json:"most_complete"`
	Short        bool   `json:"short"`
	MayLead      bool   `json:"may_lead"`
	// Holes are what it lacks before its end, and another replica has.
	Holes []Offsets `json:"holes,omitempty"`
	// PartsAt is where a fork begins in it, or else an older leader's tail.
	PartsAt *int64 `json:"parts_at,omitempty"`
}

// Offsets is a range, both of whose ends are included.
type Offsets struct {
	First int64 `json:"first_offset"`
	Last  int64 `json:"last_offset"`
}

// CompareReplicas gives what a quick Verify has in Report.Replicas. Unless the
// paths are several nodes' it gives nothing, and reads no partition.
func CompareReplicas(ctx context.Context, paths []string, options Options) ([]Replicas, error) {
	options.Depth = Quick
	j, err := newJob(ctx, paths, options)
	if err == nil {
		j.levels = true
		err = j.start(false)
	}
	if err != nil || j.nodes == nil {
		return nil, err
	}
	report, err := j.check()
	return report.Replicas, err
}

func (j *job) replicas() (all []Replicas) {
	ranges := func(list []checkpoint.Range) (out []Offsets) {
		for _, r := range list {
			out = append(out, Offsets(r))
		}
		return out
	}
	for _, g := range j.groups {
		c := g.Comparison
		if c == nil || c.Topic == layout.MetadataTopic {
			continue
		}
		set, best := Replicas{c.Topic, c.Number, c.Start, c.End, c.Acknowledged, c.AtRisk(), c.Fork, ranges(c.Lost), nil}, c.Best()
		for _, r := range c.Replicas {
			set.Copies = append(set.Copies, Copy{r.Dir, r.Node, r.Start, r.End, r.Epoch, r == best && c.Fork == nil, c.Short(r), r.MayLead, ranges(r.Holes), r.Parts})
		}
		all = append(all, set)
	}
	return all
}
