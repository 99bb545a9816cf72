package partition

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"

	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
)

// Comparison is how two replicas of a partition relate.
type Comparison struct {
	// Same means that they agree wherever both have offsets, and that neither is
	// damaged or has a gap that compaction does not explain. One may be longer,
	// or start later.
	Same            bool   `json:"same"`
	FirstDifference *int64 `json:"first_difference"`
	A               Side   `json:"a"`
	B               Side   `json:"b"`
}

// Side is one replica in a Comparison.
type Side struct {
	Path        string `json:"path"`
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
	result := &Comparison{}
	x, err := openSide(ctx, a, &result.A)
	if err != nil {
		return nil, err
	}
	y, err := openSide(ctx, b, &result.B)
	if err != nil {
		return nil, err
	}
	from, to := max(x.StartOffset, y.StartOffset), min(x.EndOffset, y.EndOffset)
	for _, s := range []*side{x, y} {
		s.start(ctx, from, to)
		defer s.cursor.Close()
		s.note(s.StartOffset, min(from, s.EndOffset), "before")
	}
	m := &matcher{Comparison: result, x: x, y: y, compacted: compacted, views: []*View{a, b}}
	for err == nil && min(x.offset(), y.offset()) < to {
		err = cmp.Or(m.step(), x.err, y.err)
	}
	for _, s := range []*side{x, y} {
		s.note(max(to, s.StartOffset), s.EndOffset, "after")
	}
	result.Same = result.FirstDifference == nil && len(x.Damage)+len(y.Damage) == 0
	return result, cmp.Or(err, x.err, y.err)
}

type matcher struct {
	*Comparison
	x, y      *side
	views     []*View
	compacted bool
	met       bool // both have had an offset
}

// step passes the lowest offset, or the whole batch that starts there.
func (m *matcher) step() error {
	x, y := m.x, m.y
	if x.offset() > y.offset() {
		x, y = y, x
	}
	switch at := x.offset(); {
	case !x.inside && !y.inside && !y.done && x.item.Header == y.item.Header:
		m.met, x.joined, y.joined = true, false, false
		x.nextBatch()
		y.nextBatch()
	case !x.inside && (x.item.LastOffset >= y.offset() || x.item.BaseOffset < x.from || x.item.Count == 0 || x.item.LastOffset >= x.to):
		x.enter()
	case !y.inside && !y.done && y.offset() == at:
		y.enter()
	case y.offset() == at:
		if m.met, x.joined, y.joined = true, false, false; !sameRecord(x, y) {
			m.differAt(at)
		}
		x.nextRecord()
		y.nextRecord()
	default:
		return m.onlyIn(x, y)
	}
	return nil
}

// onlyIn passes a record or batch of x that y lacks.
func (m *matcher) onlyIn(x, y *side) error {
	at, where := x.offset(), "gap"
	if !m.met && !y.moved && len(y.Damage) == 0 {
		where = "before"
	}
	if where == "gap" && m.FirstDifference == nil {
		for _, v := range m.views {
			topics, err := v.compacted()
			if m.compacted = m.compacted || topics[v.Topic]; err != nil {
				return err
			}
		}
		if !m.compacted || len(y.Damage) > 0 {
			m.differAt(at)
		}
	}
	if y.joined = false; x.inside {
		x.note(at, at+1, where)
		x.nextRecord()
	} else {
		x.note(at, x.item.LastOffset+1, where)
		x.nextBatch()
	}
	return nil
}

func (m *matcher) differAt(offset int64) {
	if m.FirstDifference == nil {
		m.FirstDifference, m.x.Batch, m.y.Batch = &offset, m.x.describe(), m.y.describe()
	}
}

func sameRecord(x, y *side) bool {
	same := func(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }
	a, b := x.decoder.Record(), y.decoder.Record()
	return x.item.LeaderEpoch == y.item.LeaderEpoch && x.item.ProducerID == y.item.ProducerID &&
		x.item.Attributes.Has(batch.Control) == y.item.Attributes.Has(batch.Control) &&
		a.Timestamp == b.Timestamp && same(a.Key, b.Key) && same(a.Value, b.Value) &&
		slices.EqualFunc(a.Headers, b.Headers, func(g, h batch.RecordHeader) bool { return same(g.Key, h.Key) && same(g.Value, h.Value) })
}

// note adds offsets that only this side has.
func (s *side) note(from, to int64, where string) {
	switch n := len(s.Only); {
	case from >= to:
		return
	case n > 0 && s.Only[n-1].Where == where && (s.joined || s.Only[n-1].To == from):
		s.Only[n-1].To = to
	case n < maxRanges || where == "after":
		s.Only = append(s.Only, Range{from, to, where})
	default:
		return
	}
	s.joined = true
}

// offset is that of the side's current record or batch.
func (s *side) offset() int64 {
	switch {
	case s.done:
		return math.MaxInt64
	case s.inside:
		return s.decoder.Record().Offset
	}
	return s.item.BaseOffset
}
