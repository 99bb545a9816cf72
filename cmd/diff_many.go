package cmd

import (
	"cmp"
	"errors"
	"path/filepath"

	"logtool/cmd/internal/report"
	"logtool/pkg/partition"
)

// alignments is the JSON for three or more log directories.
type alignments struct {
	Same            bool               `json:"same"`
	FirstDifference *int64             `json:"first_difference"` // of the first partition that has one
	Partitions      []alignedPartition `json:"partitions"`
	Alone           []string           `json:"alone"` // partitions that only one has
}

type alignedPartition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	*partition.Alignment
}

// diffMany compares three or more replicas, or log directories.
func (e *env) diffMany(paths []string, limit int64, compacted bool) (failures error) {
	var names []string
	replicas, kinds := map[string][]*partition.View{}, map[bool]bool{}
	for _, path := range paths {
		views, many, err := partition.OpenViews(path)
		if kinds[many] = true; err != nil {
			return err
		}
		for _, v := range views {
			name := map[bool]string{true: filepath.Base(v.Path)}[many]
			if v.MaxBatchBytes = limit; replicas[name] == nil {
				names = append(names, name)
			}
			replicas[name] = append(replicas[name], v)
		}
	}
	if len(kinds) > 1 {
		return errors.New("diff takes partitions or log directories, not some of each")
	}
	result := alignments{Same: true, Partitions: []alignedPartition{}, Alone: []string{}}
	var all []*partition.Alignment
	for _, name := range names {
		first := replicas[name][0]
		if len(replicas[name]) == 1 {
			result.Alone = append(result.Alone, first.Path)
			continue
		}
		a, err := partition.CompareAll(e.ctx, replicas[name], compacted)
		if result.Same, failures = result.Same && err == nil && a.Same, errors.Join(failures, err); err != nil {
			continue
		}
		for _, r := range a.Replicas {
			for _, damage := range r.Damage {
				e.warn(damage)
			}
		}
		all, result.Partitions = append(all, a), append(result.Partitions, alignedPartition{first.Topic, first.Partition, a})
		result.FirstDifference = cmp.Or(result.FirstDifference, a.FirstDifference)
	}
	if kinds[true] {
		show(e, result, func(r report.Report) { r.Alignments(all, result.Alone) })
	} else if failures == nil {
		show(e, all[0], func(r report.Report) { r.Alignment(all[0]) })
	}
	return verdict(result.Same, failures)
}
