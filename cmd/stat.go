package cmd

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
)

func statCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "stat", ArgsUsage: "PATH...", Usage: "summarise partitions or segments",
		Description: `Shows offsets, time span and size, from the ends of the files alone. For a log
directory it adds the ids, the voters and what the broker has set aside.
For several nodes it draws the replicas that are not level.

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
	var damage []error
	result, many := statResult{Partitions: []*partition.Summary{}}, len(paths) > 1
	for _, path := range paths {
		views, whole, err := partition.OpenViews(path)
		if err != nil {
			return err
		}
		if many = many || whole; whole {
			dir, err := partition.SummarizeLogDir(e.ctx, path)
			result.LogDirs, failures = append(result.LogDirs, dir), errors.Join(failures, err)
		}
		for _, view := range views {
			view.MaxBatchBytes = limit
			s, err := view.Summary(e.ctx, f.Bool("deep"))
			if failures = errors.Join(failures, err); err != nil {
				continue
			}
			for _, d := range s.Damage {
				damage = append(damage, d)
			}
			result.Partitions = append(result.Partitions, s)
		}
	}
	if len(paths) > 1 && failures == nil {
		var err error
		if result.Replicas, err = recover.CompareReplicas(e.ctx, paths, recover.Options{MaxBatchBytes: limit}); err != nil {
			e.warn(fmt.Errorf("the replicas were not all compared: %w", err))
		}
	}
	e.warnOf(damage)
	if many || failures == nil {
		show(e, result, func(r report.Report) {
			r.Stat(result.Partitions, many)
			r.Replicas(result.Replicas)
			r.LogDirs(result.LogDirs)
		})
	}
	return verdict(len(damage) == 0, failures)
}

type statResult struct {
	Partitions []*partition.Summary       `json:"partitions"`
	LogDirs    []*partition.LogDirSummary `json:"log_dirs,omitempty"`
	Replicas   []recover.Replicas         `json:"replicas,omitempty"`
}
