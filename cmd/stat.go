package cmd

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
)

func statCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "stat", ArgsUsage: "PATH...", Usage: "show offsets, times and sizes, and why a disk is full",
		Description: `Shows offsets, time span and size, from the ends of the files alone. For a log
directory it adds the ids, the voters and what the broker has set aside.
For several nodes it draws the replicas that are not level.

  logtool stat /var/lib/kafka               # what fills the disk?
  logtool stat /var/lib/kafka --retention   # and why is it not smaller?
  logtool stat payments-0 --deep            # which transaction hangs?`,
		Flags: withCommon(
			switchFlag("deep", "read every batch: codecs, producers, epochs, open transactions, timeline"),
			switchFlag("retention", "say why each partition is not smaller, and what would help"),
			pathFlag("server-properties", "the broker's settings `FILE`, for --retention"),
			metadataFlag(), maxBatchFlag(), allFlag()),
		Action: e.action(e.stat),
	}
}

func (e *env) stat(f *flags) error {
	paths, limit := f.operands(1, -1), f.limit("max-batch-bytes")
	properties, options := f.path("server-properties"), recover.Options{MaxBatchBytes: limit, MetadataDir: f.path("metadata")}
	if !f.Bool("retention") && properties+options.MetadataDir != "" {
		f.fail("--server-properties and --metadata go with --retention")
	}
	if f.err != nil {
		return f.err
	}
	if f.Bool("retention") {
		if f.Bool("deep") {
			options.Depth = recover.Full
		}
		return e.retention(paths, properties, options)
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
		if result.Replicas, err = recover.CompareReplicas(e.ctx, paths, options); err != nil {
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

func (e *env) retention(paths []string, properties string, options recover.Options) error {
	usages, err := recover.Retention(e.ctx, paths, properties, options)
	if len(usages) > 0 || err == nil {
		show(e, retentionResult{usages}, func(r report.Report) { r.Retention(usages) })
	}
	return verdict(!slices.ContainsFunc(usages, func(u recover.Usage) bool { return u.Damaged }), err)
}

type retentionResult struct {
	Retention []recover.Usage `json:"retention"`
}

type statResult struct {
	Partitions []*partition.Summary       `json:"partitions"`
	LogDirs    []*partition.LogDirSummary `json:"log_dirs,omitempty"`
	Replicas   []recover.Replicas         `json:"replicas,omitempty"`
}
