package journal

import (
	"errors"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Resume takes up a run that was interrupted after its commit, and clears away
// one that was interrupted before. It gives nil if there is none to take up. The
// caller holds the lock.
func (b *Batch) Resume(place layout.Partition, store *Store) (resumed *Resumed, err error) {
	if err := layout.RefuseLink(layout.StatePath(place.Dir, "")); err != nil {
		return nil, err
	}
	roots := []string{rootOf(place, "")}
	if store.undoDir != "" {
		if _, err := store.findRoot(place); err != nil && !source.Missing(err) {
			return nil, err
		}
		roots = append(roots, rootOf(place, store.undoDir))
	}
	for _, root := range roots {
		found, err := b.resumeIn(place, filepath.Join(root, layout.PendingDir), resumed)
		if err != nil {
			return nil, err
		}
		resumed = found
	}
	for _, root := range roots {
		runs, err := listRuns(root)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			if !run.complete && (resumed == nil || filepath.Base(run.dir) != filepath.Base(resumed.runDir)) {
				err = errors.Join(err, vfs.RemoveDir(run.dir))
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return resumed, nil
}

// resumeIn takes up the journal in pending, if any, after an earlier one has ended.
func (b *Batch) resumeIn(place layout.Partition, pending string, earlier *Resumed) (*Resumed, error) {
	if err := layout.RefuseLink(pending); err != nil {
		return nil, err
	}
	// A process that was killed may have added or removed the journal and not synced that.
	if err := vfs.SyncDir(pending); source.Missing(err) {
		return earlier, nil
	} else if err != nil {
		return nil, err
	}
	if earlier != nil {
		if b.Finish(); earlier.Err != nil {
			return nil, earlier.Err
		}
	}
	j, now, err := loadJournal(place, pending)
	if err != nil {
		return nil, err
	} else if j == nil {
		return earlier, vfs.RemoveDir(pending)
	}
	resumed := j.resumed(place, now)
	if resumed.Stranger != "" {
		if err := j.keepNameless(pending, now); err != nil {
			return nil, err
		}
		if j.Steps = nil; j.Undoes {
			j.Run, j.Removes = "", false
		}
	}
	resumed.Progress = j.start(place, pending)
	b.advance(resumed.Progress)
	return resumed, nil
}
