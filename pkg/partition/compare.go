package partition

import (
	"context"
	"path/filepath"

	"logtool/pkg/partition/align"
	"logtool/pkg/segment"
	"logtool/pkg/segment/evidence"
)

// Comparison is how two replicas of a partition relate.
type Comparison struct {
	// Same means that they agree wherever both have offsets, and that neither is
	// damaged or has a gap that compaction does not explain, and that their topic
	// ids do not differ. One may be longer, or start later.
	Same            bool   `json:"same"`
	FirstDifference *int64 `json:"first_difference"`
	A               Side   `json:"a"`
	B               Side   `json:"b"`
}

// OtherTopic reports whether both sides' topic ids are known, and differ.
func (c *Comparison) OtherTopic() bool {
	return c.A.TopicID != "" && c.B.TopicID != "" && c.A.TopicID != c.B.TopicID
}

// Side is one replica in a Comparison.
type Side struct {
	Path        string `json:"path"`
	TopicID     string `json:"topic_id"` // "" if it is not known
	StartOffset int64  `json:"start_offset"`
	EndOffset   int64  `json:"end_offset"`
	// Batch holds FirstDifference, or is the next after it.
	Batch *BatchAt `json:"batch"`
	// Only lists the first thousand ranges that the other side lacks.
	Only   []Range                    `json:"only"`
	Damage []*segment.CorruptionError `json:"-"`
}

// BatchAt describes a batch and where it lies.
type BatchAt struct {
	Segment      string `json:"segment"`
	Position     int64  `json:"position"`
	BaseOffset   int64  `json:"base_offset"`
	LastOffset   int64  `json:"last_offset"`
	LeaderEpoch  int32  `json:"leader_epoch"`
	ProducerID   int64  `json:"producer_id"`
	MaxTimestamp int64  `json:"max_timestamp"`
	CRC          uint32 `json:"crc"`
}

// Range is offsets that only one side has, from From up to but not including To.
type Range struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
	// Where they lie in the other side: "before" its start, "after" its end, or in a "gap".
	Where string `json:"where"`
}

const maxRanges = 1000

// Compare streams two replicas side by side. It matches records by offset, so
// different segment boundaries are no difference. compacted says that gaps are
// expected, where the log directories do not.
func Compare(ctx context.Context, a, b *View, compacted bool) (*Comparison, error) {
	c := &comparer{views: [2]*View{a, b}, compacted: compacted}
	c.sides = [2]*Side{&c.A, &c.B}
	for i, v := range c.views {
		log, err := v.open(ctx)
		if err == nil {
			c.replicas[i], err = align.Open(ctx, log)
		}
		if err != nil {
			return nil, err
		}
		id, err := evidence.TopicID(log.Source, log.Dir)
		if err != nil {
			return nil, err
		}
		*c.sides[i] = Side{Path: v.Path, TopicID: id.Claims, StartOffset: c.replicas[i].Start, EndOffset: c.replicas[i].End, Only: []Range{}}
	}
	err := align.Walk(ctx, c.replicas[:], c.step)
	c.A.Damage, c.B.Damage = c.replicas[0].Damage, c.replicas[1].Damage
	c.Same = c.FirstDifference == nil && len(c.A.Damage)+len(c.B.Damage) == 0 && !c.OtherTopic()
	return &c.Comparison, err
}

// comparer sums up the steps of two replicas.
type comparer struct {
	Comparison
	views     [2]*View
	replicas  [2]*align.Replica
	sides     [2]*Side
	compacted bool
	growing   *Side // its last range in Only has not been followed by anything else
}

var places = map[int]string{align.Before: "before", align.Gap: "gap", align.After: "after"}

func (c *comparer) step(s *align.Step) error {
	if min(s.Has[0], s.Has[1]) >= 0 {
		if c.growing = nil; s.Has[0] != s.Has[1] {
			c.differAt(s.From)
		}
		return nil
	}
	owner, why := max(s.Has[0], s.Has[1]), min(s.Has[0], s.Has[1])
	if c.note(c.sides[owner], Range{s.From, s.To, places[why]}); why != align.Gap || c.FirstDifference != nil {
		return nil
	}
	return c.judgeGap(s.From, c.replicas[1-owner])
}

// judgeGap makes a gap a difference, unless compaction explains it.
func (c *comparer) judgeGap(offset int64, in *align.Replica) error {
	for _, v := range c.views {
		topics, err := v.compacted()
		if c.compacted = c.compacted || topics[v.Topic]; err != nil {
			return err
		}
	}
	if !c.compacted || len(in.Damage) > 0 {
		c.differAt(offset)
	}
	return nil
}

func (c *comparer) differAt(offset int64) {
	if c.FirstDifference != nil {
		return
	}
	c.FirstDifference = new(offset)
	for i, r := range c.replicas {
		if it, path := r.Batch(); it != nil {
			c.sides[i].Batch = &BatchAt{filepath.Base(path), it.Position, it.BaseOffset, it.LastOffset, it.LeaderEpoch, it.ProducerID, it.MaxTimestamp, it.CRC}
		}
	}
}

// note adds offsets that only one side has.
func (c *comparer) note(s *Side, r Range) {
	switch n := len(s.Only); {
	case n > 0 && s.Only[n-1].Where == r.Where && (c.growing == s || s.Only[n-1].To == r.From):
		s.Only[n-1].To = r.To
	case n < maxRanges || r.Where == "after":
		s.Only = append(s.Only, r)
	case c.growing != s:
		s = nil
	}
	c.growing = s
}
