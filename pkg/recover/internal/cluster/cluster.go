// Package cluster holds the replicas of a partition against each other, and decides
// which records are the log.
//
// The log is that of the latest leader epoch that any replica knows of, as far as
// any replica has it. A batch that lies past its own epoch's end there was written
// by a deposed leader, and Kafka would truncate it. If a high-water mark shows that
// such a batch was acknowledged, or if replicas differ where the epochs do not, they
// have forked, and nothing from there on is decided.
package cluster

import (
	"cmp"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/align"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/segment/evidence"
)

// Member is a node's replica of a partition.
type Member struct {
	Node int32
	*check.Diagnosis
}

// Comparison is how a partition's replicas relate. It holds on to no diagnosis.
type Comparison struct {
	checkpoint.Partition
	Replicas []*Replica
	// The log, and the highest high-water mark in it.
	Start, End, Acknowledged int64
	Fork                     *int64             // from which the replicas are undecided
	Lost                     []checkpoint.Range // on every replica
	Unseen                   []int32            // nodes whose replicas were not compared

	epochs     []checkpoint.Epoch
	witnessed  bool // a checkpoint has them, and not just one replica's batches
	compacted  bool
	otherTopic bool // their topic ids differ
}

// Replica is one row of a Comparison.
type Replica struct {
	layout.Partition
	Node       int32
	Start, End int64
	Epoch      int32  // the latest that it knows of, or −1
	Parts      *int64 // the offset from which its records are not the log's
	// Holes are what it lacks before its end and another has; Gaps those of them
	// that show no damage.
	Holes, Gaps []checkpoint.Range
	MayLead     bool
	Clean       bool // it was closed in good order, so nothing is missing from its end

	highWater, reach int64
	segments         int
	empty            bool
	history          []checkpoint.Epoch
	unsound          []checkpoint.Range
	logDir           *evidence.LogDir
}

// Kept is where its share of the log ends.
func (r *Replica) Kept() int64 { return *cmp.Or(r.Parts, &r.End) }

// Compare compares those of a partition's replicas that are the current topic's, and
// that no broker is writing to. It gives nil if there are not two. With quick it
// takes replicas whose ends agree to agree before that. holders are the nodes that
// have a replica, examined or not.
func Compare(members []Member, holders []int32, quick bool) (*Comparison, error) {
	members, ids, err := current(members)
	if err != nil || len(members) < 2 {
		return nil, err
	}
	image, _ := members[0].Metadata() // its partition reports a failure
	for _, listed := range cmp.Or(image, new(kraft.Image)).Topics[members[0].Topic].Partitions[members[0].Number] {
		holders = append(holders, listed.Node)
	}
	w := &walk{members: members, holders: holders, image: image, named: !slices.Contains(ids, "")}
	if ids = slices.DeleteFunc(ids, func(id string) bool { return id == "" }); len(slices.Compact(ids)) > 1 {
		return w.apart()
	} else if quick {
		w.from = ends(members)
	}
	for {
		if err := w.run(); err != nil {
			return nil, err
		}
		switch parted := w.Fork != nil || slices.ContainsFunc(w.Replicas, func(r *Replica) bool { return r.Parts != nil }); {
		case parted && w.from > 0:
			w.from = 0
		case w.idleLeader && !w.byRecords:
			w.byRecords = true
		default:
			return w.Comparison, nil
		}
	}
}

// current leaves out what is, or may be, another topic's or another node's. It also
// gives the topic ids of the rest, but for those that have neither id nor records.
func current(members []Member) (kept []Member, ids []string, _ error) {
	nodes := map[int32]bool{}
	for _, m := range members {
		if m.Live {
			continue
		} else if nodes[m.Node] && m.Node != kraft.NoNode {
			return nil, nil, nil
		}
		id, err := m.OwnTopicID()
		if nodes[m.Node] = true; err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(m.Findings, func(f *check.Finding) bool {
			if wrong, _ := f.Fact.(check.WrongID); wrong.Has == "" && wrong.Right != "" && wrong.Rival == "" { // it is about to get that one
				id = wrong.Right
				return false
			}
			return f.Code == check.TopicIDWrong && f.Severity == check.Error || f.Code == check.Unassigned || f.Code == check.UnknownFormat
		}) || m.Topic == layout.MetadataTopic && len(m.Segments) == 0 {
			continue
		}
		if kept = append(kept, m); id != "" || !empty(m) {
			ids = append(ids, id)
		}
	}
	return kept, ids, nil
}

func empty(m Member) bool {
	return !slices.ContainsFunc(m.Segments, func(s *check.Segment) bool { return s.Size > 0 })
}

// ends is the offset from which the replicas' ends and known faults are all met.
func ends(members []Member) int64 {
	from := int64(math.MaxInt64)
	for _, m := range members {
		for _, d := range slices.Concat(m.Damage, m.Gaps()) {
			if d.Before != nil {
				from = min(from, d.Before.LastOffset)
			} else if d.Code != check.OffsetGap || d.After != nil {
				from = 0
			}
		}
		if len(m.Segments) == 0 {
			from = 0
		}
	}
	return map[bool]int64{false: from}[from == math.MaxInt64]
}

func newReplica(m Member, image *kraft.Image) *Replica {
	r := &Replica{
		Partition: m.Partition, Node: m.Node, Start: m.Start(), End: m.End(), segments: len(m.Segments), logDir: m.Home.Files, history: history(m.Diagnosis),
		MayLead: m.Node == kraft.NoNode || image.MayLead(m.Topic, m.Number, m.Node), Clean: m.Files.Closed() && !m.TailRemains() && m.Files.Acknowledged() == m.End() && m.Gone == nil,
		empty: empty(m),
	}
	if !m.Home.Files.Recreated(m.Files.ID) || m.Files.Closed() { // or the line may be a deleted topic's
		r.highWater, _ = m.Files.Line(checkpoint.HighWaterMark)
	}
	for _, d := range m.Damage {
		if first, last, _ := d.Lost(); first <= last {
			if r.unsound = append(r.unsound, checkpoint.Range{First: first, Last: last}); d.Hole != nil {
				r.Start = min(r.Start, first)
			}
		}
	}
	return r
}

// history is the epochs that a replica knows of, with those whose records it has
// lost. One that only its last batches claim may be a flipped bit, and is left out.
func history(d *check.Diagnosis) []checkpoint.Epoch {
	stored := d.Epochs.Claims
	epochs := d.Reconcile(stored)
	if !d.Epochs.Sound() || len(stored) == 0 {
		return epochs
	}
	epochs = slices.DeleteFunc(epochs, func(e checkpoint.Epoch) bool { return e.Epoch > stored[len(stored)-1].Epoch })
	for _, e := range stored {
		if e.StartOffset >= d.End() {
			epochs = checkpoint.AssignEpoch(epochs, e)
		}
	}
	return epochs
}

func (c *Comparison) union(members []*align.Member) align.Union {
	return align.Union{Members: members, EpochAt: func(offset int64) (int32, bool) { return check.EpochAt(c.epochs, offset) }}
}

// Short reports whether a replica ends before the log does.
func (c *Comparison) Short(r *Replica) bool { return r.Kept() < c.End && c.Start < c.End }

// Best is the most complete replica.
func (c *Comparison) Best() *Replica {
	return slices.MinFunc(c.Replicas, func(a, b *Replica) int {
		return cmp.Or(cmp.Compare(c.lacks(a, c.End), c.lacks(b, c.End)), cmp.Compare(b.Epoch, a.Epoch), cmp.Compare(a.Start, b.Start))
	})
}

// lacks counts the offsets below a bound that a replica lacks, and another has.
func (c *Comparison) lacks(r *Replica, below int64) int64 {
	n := max(min(c.End, below)-max(r.Kept(), c.Start), 0)
	for _, hole := range r.Holes {
		n += max(min(hole.Last+1, below)-hole.First, 0)
	}
	return n
}

// AtRisk counts the offsets that the worst election would lose. It leaves out what
// lies past the end of a replica that may lead and was closed in good order, unless
// a high-water mark covers it: that was never acknowledged.
func (c *Comparison) AtRisk() (worst int64) {
	for _, r := range c.Replicas {
		worst = max(worst, c.risk(r))
	}
	return worst
}

func (c *Comparison) risk(r *Replica) int64 {
	switch {
	case !r.MayLead:
		return 0
	case r.Clean && r.Parts == nil && c.Acknowledged <= r.End:
		return c.lacks(r, r.End)
	}
	return c.lacks(r, c.End)
}
