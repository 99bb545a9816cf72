package cluster

import (
	"cmp"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/align"
	"logtool/pkg/partition/kraft"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/segment/scan"
)

// walk reads the replicas side by side, a batch at a time.
type walk struct {
	*Comparison
	members []Member
	holders []int32
	image   *kraft.Image
	named   bool
	from    int64
	// idleLeader means that acknowledged records are disowned by an epoch in which
	// nothing was written. With byRecords such epochs do not count.
	idleLeader, byRecords bool

	latest   *cursor // its epochs are the log's
	cursors  []*cursor
	log      align.Union // those that have not parted from it
	together bool        // they have had a batch in common
}

type cursor struct {
	*Replica
	*align.Member
	witnessed bool  // its checkpoint has all its epochs
	held      int64 // the end of its last batch of the log
}

// maxRanges bounds the lists of a replica. More gaps than that are a cleaner's.
const maxRanges = 1000

func (w *walk) run() error {
	if err := w.begin(); err != nil {
		return err
	}
	all := w.log
	all.Members = slices.Clone(all.Members)
	defer all.Close()
	all.Seek(w.members[0].Ctx, w.from)
	for next := max(w.from, w.Start); w.Fork == nil; {
		it, err := w.log.Reach(next)
		if err != nil {
			return err
		} else if it == nil {
			break
		}
		if !w.depose(it) {
			w.step(it, next)
			next = it.LastOffset + 1
		}
	}
	w.conclude()
	return nil
}

// apart is the comparison of replicas that may not be one topic's: they share nothing.
func (w *walk) apart() (*Comparison, error) {
	if err := w.begin(); err != nil {
		return nil, err
	}
	w.Fork, w.otherTopic = new(w.Start), true
	w.conclude()
	return w.Comparison, nil
}

func (w *walk) begin() error {
	w.Comparison = &Comparison{Partition: w.members[0].Partition.Partition, Start: math.MaxInt64}
	w.log, w.cursors, w.together = w.union(nil), nil, false
	for _, m := range w.members {
		r := newReplica(m, w.image)
		if w.byRecords {
			r.history = slices.DeleteFunc(r.history, func(e checkpoint.Epoch) bool { return e.StartOffset >= r.End })
		}
		if r.Epoch = -1; len(r.history) > 0 {
			r.Epoch = r.history[len(r.history)-1].Epoch
		}
		c := &cursor{r, &align.Member{Unsound: r.unsound}, m.Epochs.Sound() && len(m.Epochs.Claims) > 0, r.Start}
		if w.Replicas, w.cursors = append(w.Replicas, r), append(w.cursors, c); r.empty {
			continue
		}
		var err error
		if c.Log, err = m.OpenLog(m.Partition, m.Home.Files); err != nil {
			return err
		}
		w.log.Members = append(w.log.Members, c.Member)
		w.Start, w.compacted = min(w.Start, r.Start), w.compacted || m.Settings().Compacted
	}
	if len(w.log.Members) == 0 {
		w.Start = slices.MaxFunc(w.Replicas, func(a, b *Replica) int { return cmp.Compare(a.End, b.End) }).End
	}
	rank := map[bool]int{true: 1}
	w.latest = slices.MaxFunc(w.cursors, func(a, b *cursor) int {
		return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), rank[a.witnessed]-rank[b.witnessed], cmp.Compare(a.End, b.End))
	})
	w.End, w.epochs, w.witnessed = w.Start, w.latest.history, w.latest.witnessed
	return nil
}

// depose takes out the replicas whose batch at this step is a deposed leader's,
// and reports whether there were any.
func (w *walk) depose(step *scan.Item) (found bool) {
	for _, c := range w.cursors {
		it := c.Item()
		if c == w.latest || c.Parts != nil || it == nil || it.BaseOffset > step.LastOffset {
			continue
		}
		if w.disowns(c, it) {
			c.Parts, found = new(w.parting(c, it.BaseOffset)), true
			w.log.Members = slices.DeleteFunc(w.log.Members, func(m *align.Member) bool { return m == c.Member })
		}
	}
	return found
}

// disowns reports whether the log's epochs leave no room for a batch.
func (w *walk) disowns(c *cursor, it *scan.Item) bool {
	own, _ := check.EpochAt(c.history, it.BaseOffset)
	theirs := w.latest.Item()
	return it.LeaderEpoch == own && w.outside(own, it.BaseOffset) && (theirs == nil || theirs.Header != it.Header)
}

// outside reports whether an epoch had ended at an offset, or was never the log's.
func (w *walk) outside(epoch int32, offset int64) bool {
	later := slices.IndexFunc(w.epochs, func(e checkpoint.Epoch) bool { return e.Epoch > epoch })
	return later >= 0 && offset >= w.epochs[0].StartOffset && (offset >= w.epochs[later].StartOffset || w.witnessed && w.epochs[later-1].Epoch != epoch)
}

// parting is the first offset, up to a bound, at which a replica's epochs are not the
// log's. It may have lost the batches there.
func (w *walk) parting(c *cursor, bound int64) int64 {
	for _, e := range slices.Concat(c.history, w.epochs) {
		at := max(e.StartOffset, c.held)
		if own, known := check.EpochAt(c.history, at); known && at < bound && w.outside(own, at) {
			bound = at
		}
	}
	return bound
}

// step notes who lacks a batch of the log, and what nobody has before it.
func (w *walk) step(it *scan.Item, next int64) {
	w.compacted = w.compacted || it.Magic == 2 && int64(it.Count) < it.Span()
	if rival := w.log.Rival(); rival != nil && (it.Magic == 2 || !w.compacted) { // a cleaner packs older formats anew
		w.Fork = new(it.BaseOffset)
		return
	}
	// No checksum covers an offset, and a log by itself may not show that one is wrong.
	if slices.ContainsFunc(w.log.Members, func(m *align.Member) bool {
		return m.Item() != nil && m.Item().BaseOffset > it.LastOffset && m.Item().CRC == it.CRC && m.Item().Size == it.Size && m.Log.Segments[0].Base <= it.BaseOffset && !w.compacted
	}) {
		w.Fork = new(it.BaseOffset)
		return
	}
	broken := it.BaseOffset > next && !w.log.Spanned()
	if broken && w.log.Damaged() {
		w.Lost = extend(w.Lost, next, it.BaseOffset-1)
	}
	copies := 0
	for _, c := range w.cursors {
		if broken && c.reach == 0 && next >= c.Kept() && (!c.empty || next > w.Start) {
			c.reach = next
		}
		switch own := c.Item(); {
		case own != nil && own.BaseOffset <= it.LastOffset && c.Parts == nil:
			copies, c.held = copies+1, own.LastOffset+1
		case c.empty && len(c.unsound) == 0 || it.BaseOffset >= c.Kept() || it.LastOffset < c.Start:
		case c.empty || c.Damaged() || slices.ContainsFunc(c.unsound, func(r checkpoint.Range) bool { return r.First <= it.LastOffset && it.BaseOffset <= r.Last }):
			c.Holes = extend(c.Holes, it.BaseOffset, it.LastOffset)
		case !w.compacted:
			c.Gaps = extend(c.Gaps, it.BaseOffset, it.LastOffset)
			w.compacted = len(c.Gaps) == maxRanges
		}
	}
	w.End, w.together = it.LastOffset+1, w.together || copies > 1
}

func extend(ranges []checkpoint.Range, first, last int64) []checkpoint.Range {
	if n := len(ranges); n > 0 && (ranges[n-1].Last+1 == first || n == maxRanges) {
		ranges[n-1].Last = last
		return ranges
	}
	return append(ranges, checkpoint.Range{First: first, Last: last})
}

func below(ranges []checkpoint.Range, end int64) (kept []checkpoint.Range) {
	for _, r := range ranges {
		if r.First < end {
			kept = append(kept, checkpoint.Range{First: r.First, Last: min(r.Last, end-1)})
		}
	}
	return kept
}

// conclude tells a fork from a deposed leader's tail.
func (w *walk) conclude() {
	for _, r := range w.cursors {
		if at := w.parting(r, r.End); w.Fork == nil && r.Parts == nil && r.witnessed && at < r.End {
			r.Parts = &at
		}
		if r.Parts != nil && (r.highWater > *r.Parts || !w.named && !w.together) {
			w.Fork = new(min(*cmp.Or(w.Fork, r.Parts), *r.Parts))
			w.idleLeader = w.idleLeader || w.End <= *r.Parts
		}
	}
	if w.Fork != nil {
		w.End = min(w.End, *w.Fork)
	}
	for _, r := range w.Replicas {
		if w.Fork != nil && r.End > *w.Fork {
			r.Parts = w.Fork
		}
		if w.compacted {
			r.Gaps = nil
		}
		r.Gaps = below(r.Gaps, min(w.End, r.Kept()))
		r.Holes = append(below(r.Holes, min(w.End, r.Kept())), r.Gaps...)
		slices.SortFunc(r.Holes, func(a, b checkpoint.Range) int { return cmp.Compare(a.First, b.First) })
		r.reach, r.history = min(cmp.Or(r.reach, w.End), w.End), nil
		w.Acknowledged = max(w.Acknowledged, r.highWater)
	}
	for _, node := range w.holders {
		if !slices.Contains(w.Unseen, node) && !slices.ContainsFunc(w.Replicas, func(r *Replica) bool { return r.Node == node }) {
			w.Unseen = append(w.Unseen, node)
		}
	}
}
