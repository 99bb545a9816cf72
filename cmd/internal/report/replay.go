package report

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"

	"logtool/cmd/internal/screen"
	"logtool/pkg/dump"
)

const shownRoutes = 20

// Replayed lays out what replay sent, and what it did not.
func (r Report) Replayed(result *dump.Replayed, failed, restarted bool) {
	amount := screen.Count(result.Records, "record") + ", " + screen.Size(result.Bytes)
	switch {
	case result.DryRun:
		r.Text("", "DRY RUN: would send "+amount, color.Bold)
	case failed:
		r.Text("", "STOPPED: the cluster has acknowledged "+amount, color.Bold, color.FgRed)
	case !result.OK:
		r.Text("", "INCOMPLETE: the cluster has acknowledged "+amount, color.Bold, color.FgRed)
	case result.Records == 0 && result.Earlier == 0:
		r.Text("", "NOTHING SENT: no record is selected", color.Bold)
	case result.Records == 0:
		r.Text("", "NOTHING SENT: all was sent before", color.Bold)
	default:
		r.Text("", "REPLAYED: the cluster has acknowledged "+amount, color.Bold, color.FgGreen)
	}
	var rows [][]string
	var notes []string
	for i, p := range result.Partitions {
		if p.Records > 0 {
			rows = append(rows, []string{
				r.Paint(p.Path), fmt.Sprintf("%s-%d", p.Topic, p.Partition), screen.Span(p.FirstOffset, p.LastOffset), humanize.Comma(p.Records), screen.Size(p.Bytes),
			})
		}
		notes = append(notes, unsent(&p, failed && i == len(result.Partitions)-1)...)
	}
	if more := len(rows) - shownRoutes; more > 0 && !r.All {
		rows, notes = rows[:shownRoutes], slices.Insert(notes, 0, fmt.Sprintf("and %s (--all lists them)", screen.Count(more, "partition")))
	}
	if len(rows) > 0 {
		r.Line()
		r.Table("  ", []string{"FROM", "TO", "OFFSETS", ">RECORDS", ">SIZE"}, rows)
	}
	if result.Earlier > 0 {
		notes = append(notes, fmt.Sprintf("Earlier runs sent %s. --restart would send them again.", screen.Count(result.Earlier, "record")))
	}
	if (failed || !result.OK) && !result.DryRun && restarted {
		notes = append(notes, "To go on from here, leave out --restart.")
	} else if failed && !result.DryRun && result.Partitions[len(result.Partitions)-1].StoppedAt != nil {
		notes = append(notes, "Once the cause is gone, the same command goes on from there.")
	}
	for i, note := range notes {
		if i == 0 {
			r.Line()
		}
		r.Text("", note)
	}
}

func unsent(p *dump.ReplayedPartition, failed bool) (notes []string) {
	say := func(format string, args ...any) { notes = append(notes, p.Path+": "+fmt.Sprintf(format, args...)) }
	switch {
	case p.StoppedAt != nil && failed:
		say("stopped at offset %d.", *p.StoppedAt)
	case p.StoppedAt != nil:
		say("stopped at damage before offset %d. Mend it with logtool recover and replay again, which keeps the order, or add --skip-damage.", *p.StoppedAt)
	case p.Damaged > 0:
		say("the records in %s are not sent.", screen.Count(p.Damaged, "damaged range"))
	}
	if p.Rejected > 0 {
		say("skipped %s that the cluster rejected.", screen.Count(p.Rejected, "record"))
	}
	if p.Undecoded {
		say("some records could not be decoded, so the filter may have missed them.")
	}
	if p.Withheld > 0 {
		say("withheld %s in or behind an open transaction. logtool stat --deep names it; --read-uncommitted sends all.", screen.Count(p.Withheld, "record"))
	}
	return notes
}
