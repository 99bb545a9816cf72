package report

import (
	"fmt"
	"slices"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/partition"
)

func even(a *partition.Alignment) bool {
	return !slices.ContainsFunc(a.Replicas, func(r *partition.Aligned) bool { return len(r.Lacks) > 0 })
}

// Alignment writes how three or more replicas relate.
func (r Report) Alignment(a *partition.Alignment) {
	ids := map[string]bool{"": true}
	for _, side := range a.Replicas {
		ids[side.TopicID] = true
	}
	switch {
	case len(ids) > 2:
		r.verdict("DIFFERENT", color.FgRed, "the topic ids differ")
	case a.FirstDifference != nil:
		r.verdict("DIFFERENT", color.FgRed, fmt.Sprintf("the replicas part at offset %d", *a.FirstDifference))
	case !a.Same:
		r.verdict("DAMAGED", color.FgRed, "the replicas agree as far as they can be read")
	case !even(a):
		r.verdict("SAME", color.FgGreen, "the replicas agree wherever they have offsets")
	default:
		r.verdict("SAME", color.FgGreen, "the replicas hold the same records")
	}
	tracks := make([]track, len(a.Replicas))
	for i, side := range a.Replicas {
		t := &tracks[i]
		t.name, t.note = fmt.Sprint(i+1), fmt.Sprintf("%d up to %d", side.StartOffset, side.EndOffset)
		t.add(markHeld, side.StartOffset, side.EndOffset)
		for _, part := range slices.Concat(side.Lacks, side.Differs) {
			if mark := map[string]byte{"gap": markHole, "after": markShort, "differs": markFork}[part.Where]; mark != 0 {
				t.add(mark, part.From, part.To)
			}
		}
	}
	r.draw(tracks)
	for i, side := range a.Replicas {
		if r.Text(tracks[i].name+"  ", side.Path); len(ids) > 2 {
			r.Text("   ", "its topic id is "+side.TopicID)
		}
		parts := slices.Concat(side.Differs, side.Lacks)
		for _, part := range parts[:r.limit(len(parts))] {
			what := map[string]string{"before": "it starts after", "after": "it ends before", "gap": "it has a gap at", "differs": "it has other records at"}[part.Where]
			r.Text("   ", what+" offsets "+screen.Span(&part.From, new(part.To-1)))
		}
		r.more("   ", len(parts)-r.limit(len(parts)), "range")
		if b := side.Batch; b != nil {
			r.Text("   ", fmt.Sprintf("its batch where they part: offsets %s, epoch %d, producer %d, CRC %08x", screen.Span(&b.BaseOffset, &b.LastOffset), b.LeaderEpoch, b.ProducerID, b.CRC))
		}
	}
}

// Alignments writes how three or more log directories relate; alone are the
// partitions that only one has.
func (r Report) Alignments(all []*partition.Alignment, alone []string) {
	differing := slices.DeleteFunc(slices.Clone(all), func(a *partition.Alignment) bool { return a.Same })
	uneven := slices.DeleteFunc(slices.Clone(all), func(a *partition.Alignment) bool { return !a.Same || even(a) })
	if len(differing) > 0 {
		r.verdict("DIFFERENT", color.FgRed, fmt.Sprintf("%d of %s", len(differing), screen.Count(len(all), "shared partition")))
	} else {
		r.verdict("SAME", color.FgGreen, screen.Count(len(all), "shared partition")+" agree wherever the replicas have offsets")
	}
	for _, list := range [][]*partition.Alignment{differing, uneven} {
		for _, a := range list[:r.limit(len(list))] {
			r.Line()
			r.Alignment(a)
		}
		r.more("", len(list)-r.limit(len(list)), "such partition")
	}
	r.paragraphs("no other replica of ", alone, color.Reset)
}
