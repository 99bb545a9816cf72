package journal

import (
	"cmp"
	"errors"
	"fmt"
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
	// Left lists the files that stay as they were, for want of room to record a loss.
	Left []string

	place           layout.Partition
	steps           []step // that are still to be taken
	pending, runDir string
	undoes, removes bool
	move            *move
	inPlace         bool // it has no journal, and may write into files
}

// start readies a committed journal's steps to be taken, from the first.
func (j *journal) start(place layout.Partition, pending string) *Progress {
	p := &Progress{place: place, steps: j.Steps, pending: pending, undoes: j.Undoes, removes: j.Removes}
	if place.LogDir == "" { // the partition has been moved
		p.steps = slices.DeleteFunc(p.steps, func(s step) bool { return s.Shared })
	}
	if root := rootOf(place, ""); j.Run != "" && filepath.Dir(pending) == root {
		p.runDir = filepath.Join(cmp.Or(j.RunRoot, root), j.Run)
	} else if j.Run != "" { // it lies beside the journal, wherever the two are now
		p.runDir = filepath.Join(filepath.Dir(pending), j.Run)
	}
	// What a crashed writer knew of its unsynced bytes is void once logs change.
	p.fail(vfs.Remove(layout.StatePath(place.Dir, layout.SyncedFile)))
	if j.Creates {
		p.fail(vfs.SyncDir(filepath.Dir(place.Dir)))
	}
	return p
}

func (p *Progress) fail(err error) {
	if err == nil || p.Err != nil {
		return
	}
	if p.Err = errors.Join(err, ErrInterrupted); p.inPlace {
		p.Err = fmt.Errorf("%w. It had no room for a journal, so then run recover with --no-undo on the partition", p.Err)
	}
}

// advance takes the steps up to the next line, and reports whether it waits there.
// Otherwise the run has ended.
func (p *Progress) advance() (waits bool) {
	n := slices.IndexFunc(p.steps, func(s step) bool { return s.Op == opLine })
	if waits = n >= 0; !waits {
		n = len(p.steps)
	}
	if p.Err != nil {
		return false
	}
	if err := takeSteps(p.place, p.pending, p.steps[:n]); errors.Is(err, errUnrecorded) {
		for _, s := range p.steps {
			if s.phase >= stateBare {
				p.Left = append(p.Left, s.path(p.place))
			}
		}
		waits = false
	} else {
		p.fail(err)
	}
	if p.steps = append([]step(nil), p.steps[n:]...); p.Err == nil && !waits {
		if p.fail(p.close()); p.Err == nil {
			p.fail(p.move.take(p.place))
		}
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
		if err := s.take(place, pending); err != nil {
			return err
		}
		if touched = append(touched, filepath.Dir(s.path(place))); s.Staged != "" {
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

func (s step) take(place layout.Partition, pending string) error {
	path := s.path(place)
	switch s.Op {
	case opInstall:
		if s.unstaged != nil {
			return s.putUnstaged(place, path)
		}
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
