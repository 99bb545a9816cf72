package cmd

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"logtool/cmd/internal/report"
	"logtool/pkg/partition"
)

func diffCommand(e *env) *cli.Command {
	return &cli.Command{
		Name: "diff", ArgsUsage: "A B [C...]", Usage: "find where replicas or log directories differ",
		Description: `Matches records by offset, so different segment boundaries are no difference.
One side being longer, or starting later, is said and is exit 0.
Replicas whose topic ids differ are not the same, whatever they hold.

  logtool diff /mnt/broker-1/orders-0 /mnt/broker-2/orders-0
  logtool diff /mnt/broker-1 /mnt/broker-2 --json
  logtool diff /mnt/broker-*/orders-0`,
		Flags:  withCommon(switchFlag("compacted", "expect gaps, where no log directory says that the topic is compacted"), maxBatchFlag(), allFlag()),
		Action: e.action(e.diff),
	}
}

// directoryDiff is the JSON for two log directories.
type directoryDiff struct {
	Same            bool             `json:"same"`
	FirstDifference *int64           `json:"first_difference"` // of the first partition that has one
	Partitions      []partitionDiffs `json:"partitions"`
	OnlyA           []string         `json:"only_a"`
	OnlyB           []string         `json:"only_b"`
}

type partitionDiffs struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	*partition.Comparison
}

func (e *env) diff(f *flags) error {
	paths, limit := f.operands(2, -1), f.limit("max-batch-bytes")
	if f.err != nil {
		return f.err
	} else if len(paths) > 2 {
		return e.diffMany(paths, limit, f.Bool("compacted"))
	}
	as, manyA, errA := partition.OpenViews(paths[0])
	bs, manyB, errB := partition.OpenViews(paths[1])
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	compare := func(a, b *partition.View) (*partition.Comparison, error) {
		a.MaxBatchBytes, b.MaxBatchBytes = limit, limit
		c, err := partition.Compare(e.ctx, a, b, f.Bool("compacted"))
		if err == nil {
			for _, damage := range slices.Concat(c.A.Damage, c.B.Damage) {
				e.warn(damage)
			}
		}
		return c, err
	}
	switch {
	case manyA != manyB:
		return errors.New("diff takes two partitions or two log directories, not one of each")
	case manyA:
		return e.diffDirectories(as, bs, compare)
	}
	c, err := compare(as[0], bs[0])
	if err != nil {
		return err
	}
	show(e, c, func(r report.Report) { r.Diff(c) })
	return verdict(c.Same, nil)
}

func (e *env) diffDirectories(as, bs []*partition.View, compare func(a, b *partition.View) (*partition.Comparison, error)) (failures error) {
	unmatched := map[string]*partition.View{}
	for _, b := range bs {
		unmatched[filepath.Base(b.Path)] = b
	}
	result := directoryDiff{Same: true, Partitions: []partitionDiffs{}, OnlyA: []string{}}
	var all []*partition.Comparison
	for _, a := range as {
		name := filepath.Base(a.Path)
		b := unmatched[name]
		if delete(unmatched, name); b == nil {
			result.OnlyA = append(result.OnlyA, name)
			continue
		}
		c, err := compare(a, b)
		if failures = errors.Join(failures, err); err == nil {
			all, result.Partitions = append(all, c), append(result.Partitions, partitionDiffs{a.Topic, a.Partition, c})
			result.FirstDifference = cmp.Or(result.FirstDifference, c.FirstDifference)
		}
		result.Same = result.Same && err == nil && c.Same
	}
	result.OnlyB = append([]string{}, slices.Sorted(maps.Keys(unmatched))...)
	show(e, result, func(r report.Report) { r.Diffs(all, result.OnlyA, result.OnlyB) })
	return verdict(result.Same, failures)
}
