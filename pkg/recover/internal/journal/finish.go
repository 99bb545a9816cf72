package journal

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Resume finishes a run that was interrupted after its commit, and clears away
// one that was interrupted before. The caller holds the lock.
func Resume(place layout.Partition, undoDir string) (resumed *Resumed, err error) {
	if err := layout.RefuseLink(layout.StatePath(place.Dir, "")); err != nil {
		return nil, err
	}
	roots := []string{rootOf(place, "")}
	if undoDir != "" {
		roots = append(roots, rootOf(place, undoDir))
	}
	for _, root := range roots {
		found, err := resumeIn(place, filepath.Join(root, layout.PendingDir))
		if resumed = cmp.Or(found, resumed); err != nil {
			return nil, err
		}
	}
	for _, root := range roots {
		runs, err := listRuns(root)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			if !run.complete {
				err = errors.Join(err, vfs.RemoveDir(run.dir))
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return resumed, nil
}

func resumeIn(place layout.Partition, pending string) (*Resumed, error) {
	if err := layout.RefuseLink(pending); err != nil {
		return nil, err
	}
	// A process that was killed may have added or removed the journal and not synced that.
	if err := vfs.SyncDir(pending); source.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	j, now, err := loadJournal(place, pending)
	if err != nil {
		return nil, err
	} else if j == nil {
		return nil, vfs.RemoveDir(pending)
	}
	resumed := j.resumed(place, now)
	if resumed.Stranger != "" {
		if err := j.keepNameless(place, pending, now); err != nil {
			return nil, err
		}
		if j.Steps = nil; j.Undoes {
			j.Run, j.Removes = "", false
		}
	}
	return resumed, finish(place, pending, j)
}

// finish takes a committed journal's steps, from the first, and cleans up.
func finish(place layout.Partition, pending string, j *journal) error {
	// What a crashed writer knew of its unsynced bytes is void once logs change.
	if err := vfs.Remove(layout.StatePath(place.Dir, layout.SyncedFile)); err != nil {
		return err
	}
	if j.Creates {
		if err := vfs.SyncDir(filepath.Dir(place.Dir)); err != nil {
			return err
		}
	}
	if err := takeSteps(place, pending, j.Steps); err != nil {
		return err
	}
	if j.Run != "" {
		if err := closeRun(filepath.Join(cmp.Or(j.RunRoot, rootOf(place, "")), j.Run), j.Undoes); err != nil {
			return err
		}
	}
	if pending == "" {
		return nil
	}
	if j.Removes {
		if gone, err := moveOut(place); gone || err != nil {
			return err
		}
	}
	// The journal goes for good before the files that it names.
	if err := vfs.Remove(filepath.Join(pending, layout.JournalFile)); err != nil {
		return err
	}
	if err := vfs.SyncDir(pending); err != nil {
		return err
	}
	err := vfs.RemoveDir(pending)
	_ = vfs.Remove(filepath.Dir(pending)) // goes only if it is empty
	return err
}

func takeSteps(place layout.Partition, pending string, steps []step) error {
	var touched []string
	for _, s := range steps {
		if s.Shared && place.LogDir == "" { // the partition has been moved
			continue
		}
		path := s.path(place)
		if err := s.take(place, pending, path); err != nil {
			return err
		}
		if touched = append(touched, filepath.Dir(path)); s.Op == opInstall {
			touched = append(touched, pending)
		}
		if s.Sync {
			slices.Sort(touched)
			for _, dir := range slices.Compact(touched) {
				if err := vfs.SyncDir(dir); err != nil {
					return err
				}
			}
			touched = nil
		}
	}
	return nil
}

func closeRun(dir string, undone bool) error {
	if err := layout.RefuseLink(dir); err != nil {
		return err
	}
	if undone {
		return removeRun(dir)
	}
	if err := vfs.Host.Rename(filepath.Join(dir, draftFile), filepath.Join(dir, recordFile)); err != nil && !source.Missing(err) {
		return err
	}
	if err := vfs.SyncDir(dir); !source.Missing(err) {
		return err
	}
	return nil
}

func (s step) take(place layout.Partition, pending, path string) error {
	switch s.Op {
	case opInstall:
		staged := filepath.Join(pending, s.Staged)
		if waiting, err := source.Exists(vfs.Host, staged); !waiting {
			return err
		}
		return vfs.Move(staged, path)
	case opCut:
		return vfs.Cut(path, s.Size)
	case opLine:
		return setLine(place, path, *s.Line)
	}
	return vfs.Remove(path)
}

// sharedLines guards the checkpoints, which partitions repaired in parallel share.
var sharedLines sync.Mutex

func setLine(place layout.Partition, path string, line checkpoint.Offset) error {
	sharedLines.Lock()
	defer sharedLines.Unlock()
	old, err := source.ReadFile(vfs.Host, path)
	if source.Missing(err) {
		return nil
	}
	data := checkpoint.SetOffset(old, line)
	if err != nil || bytes.Equal(data, old) {
		return err
	}
	attr, err := vfs.Like(place.LogDir, filepath.Base(path))
	if err != nil {
		return err
	}
	state, err := layout.MakeStateDir(place.Dir)
	if err != nil {
		return err
	}
	return vfs.Replace(path, filepath.Join(state, tempFile), bytes.NewReader(data), attr)
}
