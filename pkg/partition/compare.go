package partition

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"
	"slices"

	"logtool/pkg/internal/mount"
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
	p := new(pair)
	if err := p.open(ctx, []*View{a, b}, []*Side{&p.A, &p.B}, compacted); err != nil {
		return nil, err
	}
	var err error
	p.Same, err = p.walk(ctx, p.step)
	p.FirstDifference = p.difference
	return &p.Comparison, err
}

// comparer finds the first difference among replicas.
type comparer struct {
	views      []*View
	replicas   []*align.Replica
	sides      []*Side
	compacted  bool
	difference *int64
}

func (c *comparer) open(ctx context.Context, views []*View, sides []*Side, compacted bool) error {
	*c = comparer{views: views, replicas: make([]*align.Replica, len(views)), sides: sides, compacted: compacted}
	for i, v := range views {
		guest := *v
		if v.place.Source == mount.Tree {
			guest.place.Source = mount.Guest
		}
		log, err := guest.open(ctx)
		if err == nil {
			c.replicas[i], err = align.Open(ctx, log)
		}
		if err != nil {
			return err
		}
		if !log.OnlyRead() { // from afar, reading the batches that differ twice would cost more
			c.replicas[i].Workers = min(runtime.GOMAXPROCS(0), max(8/len(views), 2))
		}
		id, err := evidence.TopicID(log.Source, log.Dir)
		if err != nil {
			return err
		}
		*sides[i] = Side{Path: v.Path, TopicID: id.Claims, StartOffset: c.replicas[i].Start, EndOffset: c.replicas[i].End, Only: []Range{}}
	}
	return nil
}

// walk lends each step to visit, and reports whether the replicas are the same.
func (c *comparer) walk(ctx context.Context, visit func(*align.Step)) (same bool, _ error) {
	err := align.Walk(ctx, c.replicas, func(s *align.Step) error {
		err := c.judge(s)
		visit(s)
		return err
	})
	same, id := c.difference == nil, ""
	for i, side := range c.sides {
		side.Damage, id = c.replicas[i].Damage, cmp.Or(id, side.TopicID)
		same = same && len(side.Damage) == 0 && cmp.Or(side.TopicID, id) == id
	}
	return same, err
}

func (c *comparer) judge(s *align.Step) (err error) {
	last := slices.Max(s.Has)
	for i := 0; i < len(s.Has) && c.difference == nil && err == nil; i++ {
		if s.Has[i] == align.Gap {
			err = c.judgeGap(s.From, c.replicas[i])
		} else if s.Has[i] >= 0 && s.Has[i] != last {
			c.differAt(s.From)
		}
	}
	return err
}

// pair sums up the steps of two replicas.
type pair struct {
	Comparison
	comparer
	growing *Side // its last range in Only has not been followed by anything else
}

var places = map[int]string{align.Before: "before", align.Gap: "gap", align.After: "after"}

func (c *pair) step(s *align.Step) {
	if owner, why := max(s.Has[0], s.Has[1]), min(s.Has[0], s.Has[1]); why < 0 {
		c.note(c.sides[owner], Range{s.From, s.To, places[why]})
	} else {
		c.growing = nil
	}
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
	c.difference = new(offset)
	for i, r := range c.replicas {
		if it, path := r.Batch(); it != nil {
			c.sides[i].Batch = &BatchAt{filepath.Base(path), it.Position, it.BaseOffset, it.LastOffset, it.LeaderEpoch, it.ProducerID, it.MaxTimestamp, it.CRC}
		}
	}
}

// note adds offsets that only one side has.
func (c *pair) note(s *Side, r Range) {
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
