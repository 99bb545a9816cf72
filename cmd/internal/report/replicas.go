package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

// atRisk is the headline if a start of the cluster could lose records, or "".
func atRisk(all []recover.Replicas) string {
	var offsets int64
	partitions := 0
	for _, set := range all {
		offsets, partitions = offsets+set.AtRisk, partitions+int(min(set.AtRisk, 1))
	}
	if partitions == 0 {
		return ""
	}
	return fmt.Sprintf("a start now could lose %s in %s, though a replica has them", screen.Count(offsets, "offset"), screen.Count(partitions, "partition"))
}

func level(set recover.Replicas) bool {
	return len(set.Lost) == 0 && !slices.ContainsFunc(set.Copies, func(c recover.Copy) bool { return c.Short || c.PartsAt != nil || len(c.Holes) > 0 })
}

// Replicas draws the partitions whose replicas are not level, worst first.
func (r Report) Replicas(all []recover.Replicas) {
	if len(all) == 0 {
		return
	}
	uneven := slices.DeleteFunc(slices.Clone(all), level)
	if r.Line(); len(uneven) == 0 {
		r.Text("", "The replicas of "+screen.Count(len(all), "partition")+" are level.")
		return
	}
	r.Text("", fmt.Sprintf("The replicas of %d of %s are not level.", len(uneven), screen.Count(len(all), "partition")))
	forked := func(set recover.Replicas) int { return map[bool]int{true: 1}[set.ForkOffset != nil] }
	slices.SortStableFunc(uneven, func(a, b recover.Replicas) int { return cmp.Or(forked(b)-forked(a), cmp.Compare(b.AtRisk, a.AtRisk)) })
	for _, set := range uneven[:r.limit(len(uneven))] {
		var risk string
		if set.ForkOffset != nil {
			risk = fmt.Sprintf(": forked at offset %d", *set.ForkOffset)
		} else if set.AtRisk > 0 {
			risk = ": a start could lose " + screen.Count(set.AtRisk, "offset")
		}
		r.Line()
		r.Line(r.Paint(fmt.Sprintf("%s-%d", set.Topic, set.Partition), color.Bold), risk)
		var tracks []track
		for _, c := range set.Copies {
			tracks = append(tracks, trackOf(set, c))
		}
		r.draw(tracks)
	}
	r.more("", len(uneven)-r.limit(len(uneven)), "partition")
}

func trackOf(set recover.Replicas, c recover.Copy) track {
	t := track{name: strings.Replace(fmt.Sprint("node ", c.NodeID), "-1", "?", 1)}
	notes := []string{fmt.Sprintf("to %d", c.EndOffset)}
	if c.LastEpoch >= 0 {
		notes = append(notes, fmt.Sprintf("epoch %d", c.LastEpoch))
	}
	if t.add(markHeld, c.StartOffset, c.EndOffset); c.PartsAt != nil {
		t.add(map[bool]byte{true: markFork, false: markDeposed}[set.ForkOffset != nil], *c.PartsAt, c.EndOffset)
	}
	t.add(markShort, max(c.EndOffset, set.StartOffset), set.EndOffset)
	for _, hole := range slices.Concat(c.Holes, set.Lost) {
		t.add(markHole, max(hole.First, c.StartOffset), min(hole.Last+1, c.EndOffset))
	}
	if c.MostComplete {
		notes = append(notes, "most complete")
	} else if !c.MayLead {
		notes = append(notes, "not in sync")
	}
	t.note = strings.Join(notes, ", ")
	return t
}
