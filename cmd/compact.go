package cmd

import (
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/recover"
)

func compactCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "compact", ArgsUsage: "DIR", Usage: "compact a topic when Kafka's cleaner has died",
		Description: `Keeps each key's latest value, by Kafka's rules, in a partition of a compacted
topic or in all those of a log directory. It needs room for one segment, and
insists on --no-undo or an --undo-dir elsewhere. The broker must be stopped.

  logtool compact /var/lib/kafka --dry-run
  logtool compact __consumer_offsets-12 --undo-dir /mnt/spare
  logtool compact prices-0 --metadata /var/lib/kraft --no-undo`,
		Flags: withCommon(
			switchFlag("dry-run", "print the plan and change nothing", "n"),
			pathFlag("undo-dir", "keep what is removed in `DIR`"),
			switchFlag("no-undo", "keep nothing of what is removed"),
			switchFlag("force", "take the topic for compacted where nothing shows it"),
			valueFlag("delete-retention", "keep tombstones for `PERIOD`, such as 24h (the topic's)"),
			valueFlag("min-lag", "leave records younger than `PERIOD` (the topic's)"),
			valueFlag("memory", "hold keys in `SIZE`; less costs more passes (48MiB)"),
			metadataFlag(), maxBatchFlag(), allFlag()),
		Action: e.action(e.compact),
	}
}

func (e *env) compact(f *flags) error {
	dir := f.operands(1, 1)[0]
	c := recover.Compaction{
		Writing: f.writing(), DeleteRetention: f.period("delete-retention"), MinLag: f.period("min-lag"),
		Memory: f.limit("memory"), MaxBatchBytes: f.limit("max-batch-bytes"), MetadataDir: f.path("metadata"),
	}
	if f.err != nil {
		return f.err
	}
	defer e.interruptible()()
	result, err := recover.Compact(e.ctx, dir, c)
	if result == nil || err != nil && !e.json && len(result.Partitions)+len(result.Refusals) == 0 {
		return err
	}
	show(e, result, func(r report.Report) { r.Compacted(result, c.NoUndo || c.UndoDir != "", err == nil) })
	return verdict(result.OK, err)
}

// period reads a length of time; nil if it is not given.
func (f *flags) period(name string) *time.Duration {
	if !f.IsSet(name) {
		return nil
	}
	d, err := time.ParseDuration(strings.TrimSpace(f.String(name)))
	if err != nil || d < 0 {
		f.fail("--%s: %q is not a period such as 72h, 30m or 86400000ms", name, f.String(name))
	}
	return &d
}
