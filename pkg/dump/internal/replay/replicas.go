package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/partition/align"
	"logtool/pkg/partition/logview"
)

// Fullest finds among the replicas of a partition one that has every record that any has.
func Fullest(ctx context.Context, logs []*logview.Log) (int, error) {
	replicas, dirs := make([]*align.Replica, len(logs)), make([]string, len(logs))
	for i, log := range logs {
		var err error
		if replicas[i], err = align.Open(ctx, log); err != nil {
			return 0, err
		}
		dirs[i] = log.Dir
	}
	lacks := make([]bool, len(logs))
	err := align.Walk(ctx, replicas, func(step *align.Step) error {
		first, fault := slices.Max(step.Has), ""
		for i, has := range step.Has {
			if lacks[i] = lacks[i] || has < 0; has >= 0 && has != first {
				fault = fmt.Sprintf("differ at offset %d", step.From)
			}
		}
		if !slices.Contains(lacks, false) {
			fault = "each lack records that another has"
		}
		if fault != "" {
			return errors.New(strings.Join(dirs, " and ") + " would go to one partition, and " + fault + ". Name only one; logtool diff compares them")
		}
		return nil
	})
	for i, r := range replicas {
		if !lacks[i] && len(r.Damage) > 0 { // no other has what lay there, so that must be told
			return i, err
		}
	}
	return slices.Index(lacks, false), err
}
