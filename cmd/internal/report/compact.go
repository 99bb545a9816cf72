package report

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/recover"
)

// Compacted writes what a compaction did. undoChosen is false if a dry run lacks the
// flag that a real one needs, and complete if some of it failed.
func (r Report) Compacted(c *recover.Compacted, undoChosen, complete bool) {
	freed := func(p recover.CompactedPartition) int64 { return p.BytesBefore - p.BytesAfter }
	var bytes, records int64
	var rows [][]string
	for _, p := range slices.SortedStableFunc(slices.Values(c.Partitions), func(a, b recover.CompactedPartition) int { return cmp.Compare(freed(b), freed(a)) }) {
		bytes, records = bytes+freed(p), records+p.RecordsRemoved
		rows = append(rows, []string{r.Paint(p.Path), humanize.Comma(p.Segments), humanize.Comma(p.RecordsRemoved), screen.Size(p.BytesBefore), screen.Size(p.BytesAfter)})
	}
	sum := screen.Count(records, "record") + " and " + screen.Size(bytes)
	switch {
	case !complete:
		r.verdict("FAILED", color.FgRed, "the errors below say what stopped it")
	case c.DryRun && len(rows) > 0:
		r.verdict("PLAN", color.FgYellow, sum+" to remove; this dry run changed nothing")
	case len(c.Refusals) > 0 && c.Changed:
		r.verdict("PARTLY COMPACTED", color.FgYellow, sum+" removed; the rest needs you")
	case len(c.Refusals) > 0:
		r.verdict("NOT COMPACTED", color.FgRed, "nothing was changed")
	case len(rows) > 0:
		r.verdict("COMPACTED", color.FgGreen, sum+" removed")
	case c.Changed:
		r.verdict("COMPACTED", color.FgGreen, "an interrupted run was finished")
	default:
		r.verdict("OK", color.FgGreen, "no rolled segment of a compacted topic has anything to remove")
	}
	r.paragraphs("refused: ", c.Refusals, color.FgRed)
	if len(rows) > 0 {
		r.Rows("partition", []string{"PARTITION", ">SEGMENTS", ">RECORDS REMOVED", ">BEFORE", ">AFTER"}, rows)
	}
	r.paragraphs("warning: ", c.Warnings, color.FgYellow)
	if len(rows) == 0 {
		return
	}
	r.Line()
	switch {
	case c.DryRun && undoChosen:
		r.Text("Next: ", "run the same command without --dry-run.")
	case c.DryRun:
		r.Text("Next: ", "run it without --dry-run, and with --undo-dir on another disk or --no-undo.")
	case c.OK:
		r.Text("Next: ", "start the broker.")
	}
	for _, command := range c.Undo[:r.limit(len(c.Undo))] {
		r.Command("Undo: ", command)
	}
	r.more("      ", len(c.Undo)-r.limit(len(c.Undo)), "partition")
}
