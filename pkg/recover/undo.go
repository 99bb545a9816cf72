package recover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"logtool/pkg/internal/mount"
	"logtool/pkg/recover/internal/journal"
)

// Kept is what one run removed from one partition.
type Kept struct {
	Partition string    `json:"partition"`
	Path      string    `json:"path"`    // where it is kept
	Command   string    `json:"command"` // "append" for a cut tail, which Undo does not put back
	Time      time.Time `json:"time"`
	Bytes     int64     `json:"bytes"`
	Files     []string  `json:"files"` // that the run changed
}

// Undone is the result of Undo, ListKept and DiscardKept.
type Undone struct {
	Changed  bool     `json:"changed"`
	Runs     []Kept   `json:"runs"`
	Warnings []string `json:"warnings"`
}

func (u *Undone) add(p *task, runs ...journal.Kept) {
	for _, k := range runs {
		u.Runs = append(u.Runs, Kept{p.Dir, k.Path, k.Command, k.Time, k.Bytes, append([]string{}, k.Files...)})
	}
}

// eachKept locks and finishes interrupted runs if it writes, and works on one partition after another.
func eachKept(ctx context.Context, path, undoDir string, writing bool, work func(*job, *Undone)) (_ *Undone, err error) {
	if err := cmp.Or(mount.RefuseWrite(path), mount.RefuseWrite(undoDir)); err != nil {
		return nil, err
	}
	j, err := newJob(ctx, []string{path}, Options{Jobs: 1})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(writing); err != nil {
		return nil, err
	}
	if writing {
		if err := j.finishInterrupted(undoDir); err != nil {
			return nil, err
		}
	}
	u := &Undone{Runs: []Kept{}, Warnings: []string{}}
	work(j, u)
	return u, j.err()
}

// Undo puts back, byte for byte, what the last Recover, Truncate, Trim or Compact changed
// in a partition, or in each partition of a log directory. It does not put back
// the clean-shutdown file. It fails for a partition in which a segment has
// changed since. undoDir is the one that the run was given, or "".
func Undo(ctx context.Context, path, undoDir string) (*Undone, error) {
	return eachKept(ctx, path, undoDir, true, func(j *job, u *Undone) {
		left := those(j.tasks, func(t *task) bool {
			undone := t.resumed != nil && t.resumed.Undoes && t.resumed.Stranger == ""
			if u.Changed = u.Changed || t.resumed != nil; undone {
				u.add(t, journal.Kept{Command: "interrupted undo", Time: time.Now().UTC()})
			}
			t.resumed = nil
			return !undone
		})
		// A whole checkpoint goes back after the lines that were set in it.
		store := journal.NewStore(undoDir)
		u.undoLast(j, store, u.undoLast(j, store, left, false), true)
	})
}

// undoLast undoes the partitions' last runs. Unless shared is set it leaves, and
// lists, those that put back a whole checkpoint.
func (u *Undone) undoLast(j *job, store *journal.Store, tasks []*task, shared bool) (left []*task) {
	var batch journal.Batch
	var damaged, continued []*task
	j.eachRun(&batch, tasks, func(t *task) (*journal.Progress, error) {
		undoing, err := store.PlanUndo(t.Partition)
		if undoing == nil {
			return nil, err
		} else if undoing.Shared && !shared {
			left = append(left, t)
			return nil, nil
		}
		if u.add(t, undoing.Kept); undoing.Damaged {
			damaged = append(damaged, t)
		}
		if undoing.Continues {
			continued = append(continued, t)
		}
		return batch.Undo(j.env.Ctx, undoing), nil
	})
	failed := map[string]bool{}
	for _, t := range those(tasks, func(t *task) bool { return t.err != nil }) {
		failed[t.Dir] = true
	}
	u.Runs = slices.DeleteFunc(u.Runs, func(k Kept) bool { return failed[k.Partition] })
	u.Changed = u.Changed || len(u.Runs) > 0
	for _, t := range sound(damaged) {
		u.Warnings = append(u.Warnings, fmt.Sprintf("%s: the damage is back, with intact batches after it, and the clean-shutdown file is gone: a broker that checks the segment cuts it there and deletes every later one", t.Dir))
	}
	if len(sound(continued)) > 0 {
		left = append(left, u.undoLast(j, store, sound(continued), shared)...)
	}
	return left
}

// ListKept lists what is kept for a partition or log directory, oldest first.
func ListKept(ctx context.Context, path, undoDir string) (*Undone, error) {
	return eachKept(ctx, path, undoDir, false, func(j *job, u *Undone) {
		store := journal.NewStore(undoDir)
		j.each(j.tasks, func(p *task) error {
			runs, err := store.List(p.Partition)
			u.add(p, runs...)
			return err
		})
	})
}

// DiscardKept frees all that is kept for a partition or log directory.
func DiscardKept(ctx context.Context, path, undoDir string) (*Undone, error) {
	return eachKept(ctx, path, undoDir, true, func(j *job, u *Undone) {
		j.each(j.tasks, func(p *task) error {
			runs, err := journal.Discard(p.Partition, undoDir)
			u.add(p, runs...)
			u.Changed = len(u.Runs) > 0
			return err
		})
	})
}
