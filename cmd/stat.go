package cmd

import (
	"errors"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/partition"
)

func statCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "stat", ArgsUsage: "PATH...", Usage: "summarise partitions or segments",
		Description: `Shows offsets, time span and size, from the ends of the files alone.

  logtool stat /var/lib/kafka          # what fills the disk?
  logtool stat payments-0 --deep       # which transaction hangs?`,
		Flags: withCommon(
			switchFlag("deep", "read every batch: codecs, producers, epochs, open transactions, timeline"),
			maxBatchFlag(), allFlag()),
		Action: e.action(e.stat),
	}
}

func (e *env) stat(f *flags) error {
	paths, limit := f.operands(1, -1), f.limit("max-batch-bytes")
	if f.err != nil {
		return f.err
	}
	var failures error
	summaries, many, damaged := []*partition.Summary{}, len(paths) > 1, false
	for _, path := range paths {
		views, whole, err := partition.OpenViews(path)
		if err != nil {
			return err
		}
		many = many || whole
		for _, view := range views {
			view.MaxBatchBytes = limit
			s, err := view.Summary(e.ctx, f.Bool("deep"))
			if failures = errors.Join(failures, err); err != nil {
				continue
			}
			for _, damage := range s.Damage {
				e.warn(damage)
			}
			summaries, damaged = append(summaries, s), damaged || len(s.Damage) > 0
		}
	}
	if many || failures == nil {
		show(e, partitions[*partition.Summary]{summaries}, func(r report.Report) { r.Stat(summaries, many) })
	}
	return verdict(!damaged, failures)
}
