package cmd

import (
	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/recover"
)

func trimCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "trim", ArgsUsage: "DIR --before|--before-time|--keep|--free VALUE", Usage: "free a full disk of the oldest segments",
		Description: `Removes whole oldest segments, never the newest one. It needs no free space,
and so insists on --no-undo or an --undo-dir elsewhere. The broker must be
stopped. With --free, DIR may be a log directory.

  logtool trim /var/lib/kafka --free 20GiB --dry-run
  logtool trim orders-0 --keep 50GiB --dry-run
  logtool trim orders-0 --before-time '3d ago' --undo-dir /mnt/spare
  logtool trim orders-0 --before 1200 --no-undo`,
		Flags: withCommon(append([]cli.Flag{
			valueFlag("before", "remove segments that lie wholly below `OFFSET`"),
			valueFlag("before-time", "remove segments whose records are all older than `TIME`"),
			valueFlag("keep", "remove segments while at least `SIZE` remains"),
			valueFlag("free", "remove `SIZE`, oldest segments first, from the topics that need no --force"),
			metadataFlag(), allFlag(),
		}, writingFlags()...)...),
		Action: e.action(e.trim),
	}
}

func (e *env) trim(f *flags) error {
	dir := f.operands(1, 1)[0]
	t := recover.Trimming{Writing: f.writing(), Before: f.number("before"), BeforeTime: f.time("before-time"), Keep: f.size("keep"), Free: f.size("free"), MetadataDir: f.path("metadata")}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	outcome, err := recover.Trim(e.ctx, dir, t)
	if outcome != nil && t.DryRun && !t.NoUndo && t.UndoDir == "" && !e.json {
		outcome.Warnings = append(outcome.Warnings, "without --dry-run, trim also needs --undo-dir on another disk, or --no-undo")
	}
	err = e.showOutcome(outcome, "TRIMMED", err)
	if outcome != nil && t.Free != nil && !e.json {
		show(e, outcome, func(r report.Report) { r.Freed(outcome.Lost) })
	}
	return err
}
