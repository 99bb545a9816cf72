package carve

import (
	"cmp"
	"iter"
	"slices"
	"sort"
)

// clockSlack is how far time may go back in a partition, in milliseconds.
const clockSlack = 3_600_000

// link puts runs in rows, where one ends at the offset at which another starts and
// neither has a second candidate. It crosses no gap.
func (c *carver) link() {
	slices.SortStableFunc(c.runs, func(a, b *run) int { return cmp.Compare(a.first.BaseOffset, b.first.BaseOffset) })
	starts, nexts, befores := map[int64][]*run{}, map[*run][]*run{}, map[*run]int{}
	for _, s := range c.runs {
		starts[s.first.BaseOffset] = append(starts[s.first.BaseOffset], s)
	}
	for _, r := range c.runs {
		closed := blank(c.after(r.to))
		for _, s := range starts[r.end()] {
			if (s.trimmed || r.to%page == s.from%page || closed && s.from%page == 0) && mayFollow(r, s) {
				nexts[r] = append(nexts[r], s)
				befores[s]++
			}
		}
	}
	// A producer that often has rivals fills partitions in step. Where it has none,
	// they may only have been overwritten.
	inStep := map[int64]int{}
	for r, list := range nexts {
		s, vote := list[0], -1
		if len(list) > 1 || befores[s] > 1 {
			vote = 2
		} else if s.trimmed || s.from%page != 0 || akin(r.closing, s.opening) && !r.thinned && !s.thinned {
			r.next, s.follows = s, true
		}
		inStep[r.last.ProducerID] += vote
	}
	edges := c.edges()
	for _, r := range c.runs {
		if s := r.next; s != nil && (inStep[r.last.ProducerID] > 0 || inHole(edges, r, s)) {
			r.next, s.follows = nil, false
		}
	}
	for _, r := range c.runs {
		if !r.follows {
			var row []*run
			for ; r != nil; r = r.next {
				row = append(row, r)
			}
			c.rows = append(c.rows, row)
		}
	}
}

func mayFollow(r, s *run) bool {
	return ordered(&r.last, &s.first) && (len(s.opening) == 0 || s.began >= r.ended-clockSlack) &&
		!slices.ContainsFunc(r.closing, func(m mark) bool { return slices.ContainsFunc(s.opening, m.contradicts) })
}

// akin reports whether both have the same producer, or both batches with none.
func akin(a, b []mark) bool {
	return slices.ContainsFunc(a, func(m mark) bool { return slices.ContainsFunc(b, m.sameProducer) })
}

// edge is the start or the end of a row.
type edge struct {
	offset, time int64
	marks        []mark
	step         int // 1 at an end, −1 at a start
}

func (c *carver) edges() (edges []edge) {
	for _, r := range c.runs {
		if r.next == nil {
			edges = append(edges, edge{r.end(), r.ended, r.closing, 1})
		}
		if !r.follows {
			edges = append(edges, edge{r.first.BaseOffset, r.began, r.opening, -1})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.offset, b.offset), b.step-a.step) })
	return edges
}

// inHole reports whether a like partition seems to lack the offsets around a link:
// rows end before it and start after it, or do either close by. Then s may be what
// comes after that one's loss, and r what comes before another.
func inHole(edges []edge, r, s *run) bool {
	at := r.end()
	i := sort.Search(len(edges), func(i int) bool { return edges[i].offset >= at })
	end, below := unmatched(slices.All(edges[:i]), 1, func(e edge) bool { return e.time <= s.began && akin(e.marks, s.opening) })
	start, above := unmatched(slices.Backward(edges[i:]), -1, func(e edge) bool { return e.time >= r.ended && akin(e.marks, r.closing) })
	near := 2 * (s.end() - r.first.BaseOffset)
	return below && (above || at-end <= near) || above && start-at <= near
}

// unmatched gives the last of the edges of one kind that no later one of the other answers.
func unmatched(edges iter.Seq2[int, edge], step int, counts func(edge) bool) (offset int64, found bool) {
	open := 0
	for _, e := range edges {
		if counts(e) {
			if open = max(open+e.step*step, 0); e.step == step {
				offset = e.offset
			}
		}
	}
	return offset, open > 0
}
