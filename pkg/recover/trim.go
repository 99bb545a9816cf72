package recover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
)

// Trimming says which oldest segments Trim removes. Exactly one bound is set.
type Trimming struct {
	Writing
	// Before removes the segments that hold only offsets below it.
	Before *int64
	// BeforeTime removes the oldest segments while all their records are older.
	BeforeTime *int64
	// Keep removes the oldest segments while the rest hold at least so many
	// bytes, as retention.bytes does.
	Keep *int64
	// Free removes segments that hold at least so many bytes together, the oldest
	// first. With it, the path may be a log directory: the partitions that would be
	// refused are then passed over. It is a refusal if too little is left to remove.
	Free *int64
	// MetadataDir is the cluster's metadata log, if it is not in the log directory.
	MetadataDir string
}

// Trim removes whole oldest segments of a partition, never the active one. It is
// for a full disk: it needs no free space there, and so insists on NoUndo or on
// an UndoDir elsewhere.
func Trim(ctx context.Context, path string, t Trimming) (*Outcome, error) {
	if bounds := slices.DeleteFunc([]*int64{t.Before, t.BeforeTime, t.Keep, t.Free}, func(b *int64) bool { return b == nil }); len(bounds) != 1 {
		return nil, errors.New("give one of --before, --before-time, --keep and --free")
	} else if t.Free != nil {
		return free(ctx, path, t)
	}
	j, err := narrowJob(ctx, path, Options{MetadataDir: t.MetadataDir})
	if err != nil {
		return nil, err
	}
	if err := t.validate(j, path); err != nil {
		return nil, err
	}
	return j.write("trim", t.Writing, func(d *check.Diagnosis, _ *mend.Peers) (mend.Result, error) { return t.plan(d) })
}

func (t Trimming) validate(j *job, path string) error {
	switch {
	case slices.ContainsFunc(j.tasks, func(t *task) bool { return t.File != "" }):
		return fmt.Errorf("%s: is a file; name the partition's directory", path)
	case !t.NoUndo && t.UndoDir == "" && !t.DryRun || t.UndoDir != "" && within(t.UndoDir, path):
		return errors.New("trim frees space, so it keeps nothing in the partition: give --undo-dir on another disk, or --no-undo")
	}
	return nil
}

// plan trims one partition to a bound other than Free.
func (t Trimming) plan(d *check.Diagnosis) (mend.Result, error) {
	// Without a journal, nothing shows that a run was killed before its last sync.
	for _, dir := range []string{d.Dir, d.LogDir} {
		if dir != "" && !t.DryRun {
			if err := vfs.SyncDir(dir); err != nil {
				return mend.Result{}, err
			}
		}
	}
	r, err := mend.Trim(d, mend.Trimming{Before: t.Before, BeforeTime: t.BeforeTime, Keep: t.Keep, Allowed: t.allowed()})
	if len(r.Plan.Changes) > 0 {
		r.Plan.Lost = append(trimmedBefore(d.Listing), r.Plan.Lost...)
	}
	return r, err
}

// trimmedBefore lists the segments that a trim without a journal removed before
// it was killed. Their indexes tell the offsets, and nothing tells the bytes.
func trimmedBefore(l *layout.Listing) (lost []plan.Loss) {
	var bases []int64
	for _, e := range l.Entries {
		if base, suffix, _ := layout.Parse(e.Name); slices.Contains(layout.Indexes, suffix) && len(l.Segments) > 0 && base < l.Segments[0] {
			bases = append(bases, base)
		}
	}
	bases = slices.Compact(bases)
	for i, base := range bases {
		next := l.Segments[0]
		if i+1 < len(bases) {
			next = bases[i+1]
		}
		lost = append(lost, plan.Loss{Path: layout.Path(l.Dir, base, layout.Log), FirstOffset: new(base), LastOffset: new(next - 1)})
	}
	return lost
}
