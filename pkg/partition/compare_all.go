package partition

import (
	"context"
	"slices"

	"logtool/pkg/partition/align"
)

// Alignment is how any number of replicas of a partition relate.
type Alignment struct {
	// Same is as in a Comparison, for all of them.
	Same            bool       `json:"same"`
	FirstDifference *int64     `json:"first_difference"`
	Replicas        []*Aligned `json:"replicas"`
}

// Aligned is one replica in an Alignment. Each list has the first thousand ranges.
type Aligned struct {
	// Side.Only lists what no other replica has; "after" or "before" all of them, or else in a "gap".
	Side
	// Lacks lists what another has, by where it lies in this one.
	Lacks []Range `json:"lacks"`
	// Differs lists where its records are not those of most replicas, or in a tie of the first.
	Differs []Range `json:"differs"`
}

// CompareAll is Compare for any number of replicas, which it reads once.
func CompareAll(ctx context.Context, views []*View, compacted bool) (_ *Alignment, err error) {
	a, sides := new(Alignment), []*Side(nil)
	for range views {
		r := &Aligned{Lacks: []Range{}, Differs: []Range{}}
		a.Replicas, sides = append(a.Replicas, r), append(sides, &r.Side)
	}
	var c comparer
	if err := c.open(ctx, views, sides, compacted); err != nil {
		return nil, err
	}
	votes := make([]int, len(views))
	a.Same, err = c.walk(ctx, func(s *align.Step) {
		clear(votes)
		holders, why := 0, 0
		for _, has := range s.Has {
			if has >= 0 {
				votes[has], holders = votes[has]+1, holders+1
			} else if why == 0 || why == has {
				why = has
			} else {
				why = align.Gap
			}
		}
		most := slices.Index(votes, slices.Max(votes))
		for i, r := range a.Replicas {
			switch has := s.Has[i]; {
			case has < 0:
				r.Lacks = grow(r.Lacks, Range{s.From, s.To, places[has]})
			case holders == 1:
				r.Only = grow(r.Only, Range{s.From, s.To, places[why]})
			case has != most:
				r.Differs = grow(r.Differs, Range{s.From, s.To, "differs"})
			}
		}
	})
	a.FirstDifference = c.difference
	return a, err
}

func grow(ranges []Range, r Range) []Range {
	switch n := len(ranges); {
	case n > 0 && ranges[n-1].Where == r.Where && (ranges[n-1].To == r.From || r.Where == "after" || r.Where == "before"):
		ranges[n-1].To = r.To
	case n < maxRanges || r.Where == "after":
		ranges = append(ranges, r)
	}
	return ranges
}
