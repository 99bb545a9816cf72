package cmd

import (
	"github.com/urfave/cli/v2"

	"logtool/pkg/recover"
)

func truncateCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "truncate", ArgsUsage: "DIR --to OFFSET | --to-time TIME", Usage: "remove an offset and all later ones",
		Description: `Brings every index and checkpoint into line, and keeps what it removes for
"logtool undo". The broker must be stopped.

  logtool truncate orders-0 --to 1200 --dry-run
  logtool truncate orders-0 --to-time '2026-03-01 14:05' --tz Europe/Berlin
  logtool truncate orders-0 --to 1203 --split-batch`,
		Flags: withCommon(append([]cli.Flag{
			valueFlag("to", "the first `OFFSET` to remove"),
			valueFlag("to-time", "remove from the first record at or after `TIME`"),
			switchFlag("split-batch", "rewrite a batch that holds the offset; only if no other replica has it"),
			maxBatchFlag(), allFlag(),
		}, writingFlags()...)...),
		Action: e.action(e.truncate),
	}
}

func (e *env) truncate(f *flags) error {
	dir := f.operands(1, 1)[0]
	f.oneOf("to", "to-time")
	t := recover.Truncation{Writing: f.writing(), ToTime: f.time("to-time"), SplitBatch: f.Bool("split-batch"), MaxBatchBytes: f.limit("max-batch-bytes")}
	if to := f.number("to"); to != nil {
		t.To = *to
	} else if t.ToTime == nil {
		f.fail("say where, with --to OFFSET or --to-time TIME")
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	outcome, err := recover.Truncate(e.ctx, dir, t)
	return e.showOutcome(outcome, "TRUNCATED", err)
}
