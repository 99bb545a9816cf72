package recover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/journal"
)

// Compaction says how Compact works. Force takes a topic for compacted when nothing
// on the disk says whether it is.
type Compaction struct {
	Writing
	// DeleteRetention and MinLag, if set, stand for the topic's delete.retention.ms
	// and min.compaction.lag.ms.
	DeleteRetention, MinLag *time.Duration
	// Memory is the budget for keys, in bytes; 0 means 48 MiB. Less costs more passes.
	Memory        int64
	MaxBatchBytes int64
	// MetadataDir is the cluster's metadata log, if it is not in the log directory.
	MetadataDir string
}

// Compacted is what Compact changed, or in a dry run would change.
type Compacted struct {
	// OK means that nothing was refused. In a dry run it also means that there is
	// nothing to do.
	OK         bool                 `json:"ok"`
	Changed    bool                 `json:"changed"`
	DryRun     bool                 `json:"dry_run"`
	Partitions []CompactedPartition `json:"partitions"`
	Refusals   []string             `json:"refusals"`
	Warnings   []string             `json:"warnings"`
	// Undo lists the commands that put everything back.
	Undo []string `json:"undo"`
}

// CompactedPartition sums up the segments of a partition that are rewritten or removed.
type CompactedPartition struct {
	Path           string `json:"path"`
	Segments       int64  `json:"segments"`
	RecordsRemoved int64  `json:"records_removed"`
	BytesBefore    int64  `json:"bytes_before"`
	BytesAfter     int64  `json:"bytes_after"`
}

// Compact does what a broker's cleaner would to a partition of a compacted topic, or
// to all those in a log directory. It needs room for one cleaned segment. It is for
// a full disk, and so insists on NoUndo or on an UndoDir elsewhere. If it is
// interrupted, the same call finishes the work.
func Compact(ctx context.Context, path string, c Compaction) (_ *Compacted, err error) {
	j, err := newJob(ctx, []string{path}, Options{Depth: Quick, MaxBatchBytes: c.MaxBatchBytes, MetadataDir: c.MetadataDir})
	if err != nil {
		return nil, err
	}
	w := &writer{job: j, Writing: c.Writing, command: journal.Compact}
	switch j.scope.Narrow = true; {
	case len(j.dirs[0].Named) > 0 || slices.ContainsFunc(j.tasks, func(t *task) bool { return t.File != "" }):
		return nil, fmt.Errorf("%s: is a file; name the partition's directory", path)
	case !c.NoUndo && c.UndoDir == "" && !c.DryRun || c.UndoDir != "" && within(c.UndoDir, path):
		return nil, errors.New("compact frees space, so it keeps nothing in the partition: give --undo-dir on another disk, or --no-undo")
	case c.Force && j.dirs[0].Whole:
		return nil, errors.New("--force says that one topic is compacted: name a partition's directory")
	}
	if err := w.validate(); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(!c.DryRun); err != nil {
		return nil, err
	}
	if err := w.resume(); err != nil {
		return nil, err
	}
	result := &Compacted{DryRun: c.DryRun, Partitions: []CompactedPartition{}, Refusals: []string{}, Warnings: []string{}}
	if image, err := j.env.Metadata(); image == nil && err == nil && j.dirs[0].Whole {
		result.Warnings = append(result.Warnings, path+": it has no whole metadata log, so only Kafka's own topics and those in "+checkpoint.Cleaner+" count as compacted. Name one with --metadata, or name a partition")
	}
	for _, t := range sound(j.tasks) { // one at a time, for memory and for free space
		p := &compactor{Compaction: &c, task: t, scope: j.scope, sum: CompactedPartition{Path: t.Dir}}
		if t.err = ctx.Err(); t.err == nil {
			t.err = p.compact(ctx)
		}
		if p.sum.Segments > 0 {
			result.Partitions = append(result.Partitions, p.sum)
		}
		t.undoable = p.sum.Segments > 0 && !c.DryRun && !c.NoUndo
		result.Changed = result.Changed || t.changed || errors.Is(t.err, journal.ErrInterrupted)
		result.Refusals, result.Warnings = append(result.Refusals, t.Refusals...), append(result.Warnings, t.Warnings...)
	}
	err = j.err()
	result.Undo = append([]string{}, w.undoCommands(j.dirs[0])...)
	result.OK = err == nil && len(result.Refusals) == 0 && (!c.DryRun || len(result.Partitions) == 0)
	return result, err
}
