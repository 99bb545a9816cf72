package recover

import (
	"context"
	"errors"
	"fmt"
	"time"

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

// eachKept locks if need be, and works on one partition after another.
func eachKept(ctx context.Context, path string, writing bool, work func(*job, *Undone)) (_ *Undone, err error) {
	j, err := newJob(ctx, []string{path}, Options{Jobs: 1})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(writing); err != nil {
		return nil, err
	}
	if err := j.sweep(); err != nil {
		return nil, err
	}
	u := &Undone{Runs: []Kept{}, Warnings: []string{}}
	work(j, u)
	return u, j.err()
}

// Undo puts back, byte for byte, what the last Recover, Truncate or Trim changed
// in a partition, or in each partition of a log directory. It does not put back
// the clean-shutdown marker. It fails for a partition in which a segment has
// changed since. undoDir is the one that the run was given, or "".
func Undo(ctx context.Context, path, undoDir string) (*Undone, error) {
	return eachKept(ctx, path, true, func(j *job, u *Undone) {
		plans := map[*task]*journal.Undoing{}
		j.each(j.tasks, func(p *task) error {
			resumed, err := journal.Resume(p.Partition, undoDir)
			if err != nil {
				return err
			}
			if u.Changed = u.Changed || resumed != nil; resumed != nil && resumed.Undoes && resumed.Stranger == "" {
				u.add(p, journal.Kept{Command: "interrupted undo", Time: time.Now().UTC()})
				return nil
			}
			plans[p], err = journal.PlanUndo(p.Partition, undoDir)
			return err
		})
		// A whole checkpoint goes back after the lines that were set in it.
		for _, shared := range []bool{false, true} {
			j.each(those(j.tasks, func(p *task) bool { return plans[p] != nil && plans[p].Shared == shared }), func(p *task) error {
				if err := plans[p].Apply(ctx); err != nil {
					return err
				}
				u.Changed = true
				if u.add(p, plans[p].Kept); plans[p].Damaged {
					u.Warnings = append(u.Warnings, fmt.Sprintf("%s: the damage is back, with intact batches after it, and the clean-shutdown marker is gone: a broker that checks the segment cuts it there and deletes every later one", p.Dir))
				}
				return nil
			})
		}
	})
}

// ListKept lists what is kept for a partition or log directory, oldest first.
func ListKept(ctx context.Context, path, undoDir string) (*Undone, error) {
	return eachKept(ctx, path, false, func(j *job, u *Undone) {
		j.each(j.tasks, func(p *task) error {
			runs, err := journal.List(p.Partition, undoDir)
			u.add(p, runs...)
			return err
		})
	})
}

// DiscardKept frees all that is kept for a partition or log directory.
func DiscardKept(ctx context.Context, path, undoDir string) (*Undone, error) {
	return eachKept(ctx, path, true, func(j *job, u *Undone) {
		j.each(j.tasks, func(p *task) error {
			if _, err := journal.Resume(p.Partition, undoDir); err != nil {
				return err
			}
			runs, err := journal.Discard(p.Partition, undoDir)
			u.add(p, runs...)
			u.Changed = len(u.Runs) > 0
			return err
		})
	})
}
