package journal

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Progress is a run on its way.
type Progress struct {
	// Err is how the run ended, once its Batch has finished.
	Err error

	place           layout.Partition
	steps           []step // that are still to be taken
	pending, runDir string
	undoes, removes bool
}

// start readies a committed journal's steps to be taken, from the first.
func (j *journal) start(place layout.Partition, pending string) *Progress {
	p := &Progress{place: place, steps: j.Steps, pending: pending, undoes: j.Undoes, removes: j.Removes}
	if place.LogDir == "" { // the partition has been moved
		p.steps = slices.DeleteFunc(p.steps, func(s step) bool { return s.Shared })
	}
	if j.Run != "" {
		p.runDir = filepath.Join(cmp.Or(j.RunRoot, rootOf(place, "")), j.Run)
	}
	// What a crashed writer knew of its unsynced bytes is void once logs change.
	p.fail(vfs.Remove(layout.StatePath(place.Dir, layout.SyncedFile)))
	if j.Creates {
		p.fail(vfs.SyncDir(filepath.Dir(place.Dir)))
	}
	return p
}

func (p *Progress) fail(err error) {
	if err != nil && p.Err == nil {
		p.Err = errors.Join(err, ErrInterrupted)
	}
}

// advance takes the steps up to the next line, and reports whether it waits there.
// Otherwise the run has ended.
func (p *Progress) advance() (waits bool) {
	n := slices.IndexFunc(p.steps, func(s step) bool { return s.Op == opLine })
	if waits = n >= 0; !waits {
		n = len(p.steps)
	}
	if p.Err == nil {
		p.fail(takeSteps(p.place, p.pending, p.steps[:n]))
	}
	if p.steps = append([]step(nil), p.steps[n:]...); p.Err == nil && !waits {
		p.fail(p.close())
	}
	return waits && p.Err == nil
}

// close completes or removes the run's directory, and clears away the journal.
func (p *Progress) close() error {
	if p.runDir != "" {
		if err := closeRun(p.runDir, p.undoes); err != nil {
			return err
		}
	}
	pending := p.pending
	if pending == "" {
		return nil
	}
	if p.removes {
		if gone, err := moveOut(p.place); gone || err != nil {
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
		path := s.path(place)
		if err := s.take(pending, path); err != nil {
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

func (s step) take(pending, path string) error {
	switch s.Op {
	case opInstall:
		staged := filepath.Join(pending, s.Staged)
		if waiting, err := source.Exists(vfs.Host, staged); !waiting {
			return err
		}
		return vfs.Move(staged, path)
	case opCut:
		return vfs.Cut(path, s.Size)
	}
	return vfs.Remove(path)
}
