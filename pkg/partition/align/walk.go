package align

import (
	"context"
	"math"
	"slices"

	"logtool/pkg/partition/logview"
)

// Step is the offsets from From up to but not including To.
type Step struct {
	From, To int64
	// Has holds for each replica the number of the first that has the same
	// records there, which may be its own, or else why it has none.
	Has []int
}

// Why a replica has no records in a step.
const (
	Before = -1 - iota // it starts later
	Gap
	After // it has ended
)

type walk struct {
	Step
	replicas []*Replica
	from, to int64 // what lies outside is one replica's alone
	visit    func(*Step) error
}

// Walk lends visit each step at which any replica has records, in order. What
// lies before the second start or after the second last end is one step, unread.
func Walk(ctx context.Context, replicas []*Replica, visit func(*Step) error) error {
	n := len(replicas)
	if n == 0 {
		return nil
	}
	starts, ends := make([]int64, n), make([]int64, n)
	for i, r := range replicas {
		starts[i], ends[i] = r.Start, r.End
	}
	first, last := slices.Index(starts, slices.Min(starts)), slices.Index(ends, slices.Max(ends))
	slices.Sort(starts)
	slices.Sort(ends)
	w := walk{Step{Has: make([]int, n)}, replicas, starts[min(1, n-1)], ends[max(n-2, 0)], visit}
	err := w.alone(first, starts[0], min(w.from, replicas[first].End), Before)
	for _, r := range replicas {
		r.from = max(w.from, r.Start)
		r.reader = Reader{cursor: r.log.Read(ctx, logview.Reading{From: r.from, Workers: r.Workers}), report: r.note}
		defer r.reader.cursor.Close()
		if err == nil {
			err = r.advance()
		}
	}
	for err == nil && w.lowest() < w.to {
		err = w.step()
	}
	if err != nil {
		return err
	}
	return w.alone(last, max(w.to, replicas[last].Start), ends[n-1], After)
}

func (w *walk) alone(owner int, from, to int64, others int) error {
	if w.From, w.To = from, to; from >= to {
		return nil
	}
	for i := range w.Has {
		w.Has[i] = others
	}
	w.Has[owner] = owner
	return w.visit(&w.Step)
}

// lowest starts a step at the lowest offset that any replica stands at.
func (w *walk) lowest() int64 {
	w.From = math.MaxInt64
	for _, r := range w.replicas {
		w.From = min(w.From, r.offset())
	}
	return w.From
}

// step passes a whole batch if it can, and else enters one or passes a record.
func (w *walk) step() error {
	if w.agree() {
		clear(w.Has)
		w.To = w.replicas[0].reader.item.LastOffset + 1
		return w.pass()
	}
	var whole bool
	if w.To, whole = w.wholeBatch(); !whole {
		if i := slices.IndexFunc(w.replicas, func(r *Replica) bool { return r.offset() == w.From && !r.inside }); i >= 0 {
			return w.replicas[i].enter()
		}
		w.To = w.From + 1
	}
	for i, r := range w.replicas {
		switch {
		case r.offset() == w.From:
			w.Has[i] = slices.IndexFunc(w.replicas, func(o *Replica) bool { return o == r || o.offset() == w.From && (whole || sameRecord(o, r)) })
		case w.From >= r.End:
			w.Has[i] = After
		case w.From < r.Start || !r.begun && len(r.Damage) == 0:
			w.Has[i] = Before
		default:
			w.Has[i] = Gap
		}
	}
	return w.pass()
}

// agree reports whether all stand at the start of the same batch, as they mostly do.
func (w *walk) agree() bool {
	first := w.replicas[0].reader.item
	for i, r := range w.replicas {
		if r.inside || r.reader.item == nil || i > 0 && r.reader.item.Header != first.Header {
			return false
		}
	}
	return true
}

// pass visits the step, and moves on those that have it.
func (w *walk) pass() error {
	err := w.visit(&w.Step)
	for i, r := range w.replicas {
		if w.Has[i] >= 0 && err == nil {
			r.begun, err = true, r.advance()
		}
	}
	return err
}

// wholeBatch reports whether all that stand at the step's start have the same
// batch there, with nothing of the others inside it, and gives its end.
func (w *walk) wholeBatch() (end int64, ok bool) {
	var shared *Reader
	limit := w.to
	for _, r := range w.replicas {
		if r.offset() != w.From {
			if limit = min(limit, r.offset()); r.End > w.From {
				limit = min(limit, r.End)
			}
		} else if r.inside || shared != nil && shared.item.Header != r.reader.item.Header {
			return 0, false
		} else {
			shared = &r.reader
		}
	}
	it := shared.item
	return it.LastOffset + 1, it.LastOffset < limit && it.BaseOffset >= w.from && it.Count != 0
}
