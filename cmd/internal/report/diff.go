package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/partition"
)

// Diff writes how two replicas relate.
func (r Report) Diff(c *partition.Comparison) {
	shorter := ""
	if ahead := c.A.EndOffset - c.B.EndOffset; ahead > 0 {
		shorter = ", and B is shorter by " + screen.Count(ahead, "offset")
	} else if ahead < 0 {
		shorter = ", and A is shorter by " + screen.Count(-ahead, "offset")
	}
	switch {
	case c.OtherTopic():
		r.verdict("DIFFERENT", color.FgRed, fmt.Sprintf("the topic ids differ: A has %s, B has %s", c.A.TopicID, c.B.TopicID))
		if c.FirstDifference != nil {
			r.Text("", fmt.Sprintf("their records part at offset %d", *c.FirstDifference))
		}
	case c.FirstDifference != nil:
		r.verdict("DIFFERENT", color.FgRed, fmt.Sprintf("the replicas part at offset %d%s", *c.FirstDifference, shorter))
	case !c.Same:
		r.verdict("DAMAGED", color.FgRed, "the replicas agree as far as they can be read"+shorter)
	case len(c.A.Only)+len(c.B.Only) > 0:
		r.verdict("SAME", color.FgGreen, "the replicas agree wherever both have offsets"+shorter)
	default:
		r.verdict("SAME", color.FgGreen, "the replicas hold the same records")
	}
	var rows [][]string
	for i, side := range []partition.Side{c.A, c.B} {
		name, other := "AB"[i:i+1], "BA"[i:i+1]
		r.Text(name+"  ", fmt.Sprintf("%s: offsets %d up to %d", side.Path, side.StartOffset, side.EndOffset))
		for _, only := range side.Only[:r.limit(len(side.Only))] {
			why := map[string]string{"before": other + " starts later", "after": name + " is longer", "gap": other + " has a gap"}[only.Where]
			r.Text("   ", fmt.Sprintf("only %s has offsets %s: %s", name, screen.Span(&only.From, new(only.To-1)), why))
		}
		r.more("   ", len(side.Only)-r.limit(len(side.Only)), "range")
		if b := side.Batch; b != nil {
			rows = append(rows, []string{name, screen.Span(&b.BaseOffset, &b.LastOffset), fmt.Sprint(b.LeaderEpoch), fmt.Sprint(b.ProducerID), r.Time(b.MaxTimestamp, time.DateTime), fmt.Sprintf("%08x", b.CRC), fmt.Sprint(b.Position)})
			r.Text("   ", "its batch there is in "+b.Segment)
		}
	}
	if len(rows) > 0 {
		r.Line()
		r.Table("", []string{"", "OFFSETS", ">EPOCH", ">PRODUCER", "TIME (" + r.Zone.String() + ")", "CRC", ">POSITION"}, rows)
	}
}

// Diffs writes how two log directories relate; onlyA and onlyB name the
// partitions that the other lacks.
func (r Report) Diffs(all []*partition.Comparison, onlyA, onlyB []string) {
	differing := slices.DeleteFunc(slices.Clone(all), func(c *partition.Comparison) bool { return c.Same })
	uneven := slices.DeleteFunc(slices.Clone(all), func(c *partition.Comparison) bool { return !c.Same || len(c.A.Only)+len(c.B.Only) == 0 })
	shorter := ""
	if n := len(slices.DeleteFunc(slices.Clone(all), func(c *partition.Comparison) bool { return c.A.EndOffset == c.B.EndOffset })); n > 0 {
		shorter = fmt.Sprintf("; in %d, one side is shorter", n)
	}
	if len(differing) > 0 {
		r.verdict("DIFFERENT", color.FgRed, fmt.Sprintf("%d of %s%s", len(differing), screen.Count(len(all), "shared partition"), shorter))
	} else {
		r.verdict("SAME", color.FgGreen, screen.Count(len(all), "shared partition")+" agree wherever both have offsets"+shorter)
	}
	for _, list := range [][]*partition.Comparison{differing, uneven} {
		for _, c := range list[:r.limit(len(list))] {
			r.Line()
			r.Diff(c)
		}
		r.more("", len(list)-r.limit(len(list)), "such partition")
	}
	r.paragraphs("only A has ", onlyA, color.Reset)
	r.paragraphs("only B has ", onlyB, color.Reset)
}
