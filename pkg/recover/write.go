package recover

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/derive"
)

// writer takes a job from plans to disk.
type writer struct {
	*job
	Writing
	command   string
	extra     Outcome // what belongs to no partition
	unchecked error   // of partitions that were read only to guard a repair
}

// write locks, has each partition planned, and applies the plans.
func (j *job) write(command string, how Writing, decide decider) (_ *Outcome, err error) {
	w := &writer{job: j, Writing: how, command: command}
	if err := w.validate(); err != nil {
		return nil, err
	}
	j.env.Interval = cmp.Or(j.env.Interval, derive.DefaultInterval)
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(!how.DryRun); err != nil {
		return nil, err
	}
	if err := w.revive(); err != nil {
		return nil, err
	}
	if err := w.resume(); err != nil {
		return nil, err
	}
	if !j.scope.Narrow {
		j.addAbsent()
	}
	w.survey(j.tasks, w.examine, func(t *task, d *check.Diagnosis) error { return w.decide(t, d, decide) })
	err = j.examineLogDirs()
	for _, d := range j.dirs {
		if d.readOnly != nil {
			w.leave(d)
			continue
		}
		w.replan(d, decide)
		err = errors.Join(err, w.applyAll(d))
	}
	err = errors.Join(err, w.compareAgain())
	return w.outcome(errors.Join(w.unchecked, j.err(), err))
}

func (w *writer) plan(tasks []*task, decide decider) {
	w.each(tasks, func(t *task) error {
		d, err := w.examine(t)
		if err == nil {
			err = w.decide(t, d, decide)
		}
		return err
	})
}

func (w *writer) validate() error {
	if w.NoUndo && w.UndoDir != "" {
		return errors.New("--undo-dir keeps what is removed and --no-undo does not: choose one")
	}
	if !mount.Local(w.UndoDir) {
		return errors.New("--undo-dir must be a directory on this machine")
	}
	for _, d := range w.dirs {
		if d.Path == "" || w.UndoDir == "" {
			continue
		}
		if within(w.UndoDir, d.Path) {
			return fmt.Errorf("%s: lies in the log directory, where a broker would not start with it", w.UndoDir)
		}
	}
	return nil
}

// within reports whether path, which need not exist, is dir or lies under it.
func within(path, dir string) bool {
	path, _ = filepath.Abs(path)
	for dir = vfs.Host.Real(dir); vfs.Host.Real(path) != dir; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// resume finishes interrupted runs, before anything else is judged.
func (w *writer) resume() error {
	if w.DryRun {
		w.each(w.tasks, func(t *task) (err error) {
			t.resumed, err = journal.Peek(t.holder())
			return err
		})
		return nil
	}
	if err := w.finishInterrupted(w.UndoDir); err != nil || !slices.ContainsFunc(w.tasks, func(t *task) bool { return t.changed }) {
		return err
	}
	return w.readLogDirs()
}

// finishInterrupted needs the locks.
func (j *job) finishInterrupted(undoDir string) error {
	if err := j.sweep(); err != nil {
		return err
	}
	batch, store := journal.Batch{Jobs: j.Jobs}, journal.NewStore(undoDir)
	j.each(those(j.tasks, func(t *task) bool { return t.home.readOnly == nil }), func(t *task) (err error) {
		t.resumed, err = batch.Resume(t.holder(), store)
		return err
	})
	batch.Finish()
	for _, t := range j.tasks {
		if t.changed = t.resumed != nil; t.changed {
			if t.err, t.resumed.Progress = t.resumed.Err, nil; t.err != nil {
				t.resumed = nil
			}
		}
	}
	return nil
}

// sweep clears away the directories that interrupted runs were making or removing.
func (j *job) sweep() (err error) {
	for _, d := range j.dirs {
		if d.Whole && d.Path != "" && d.readOnly == nil {
			err = errors.Join(err, journal.Sweep(d.Path))
		}
	}
	return err
}

// applyAll applies a log directory's plans, in an order that is safe for a broker
// that starts in between.
func (w *writer) applyAll(d *logDir) error {
	mendable, err := w.guard(d)
	if err != nil {
		return err
	}
	tasks := sound(d.tasks)
	var corrected []plan.Change
	for _, t := range tasks {
		if corrected = append(corrected, t.Corrected...); t.Plan.AltersLog && !d.keepsMarker {
			t.marker = journal.First
		}
	}
	// Damage that the marker hides is mended before the marker goes. With an
	// unreadable checkpoint no broker starts, so that goes last instead.
	shared, mended := mend.Shared(mendable, corrected)
	urgent := those(tasks, func(t *task) bool { return t.Plan.Urgent })
	unmended := func() bool { return !w.allowed().Has(mend.ExposedDamage) && len(sound(urgent)) < len(urgent) }
	if d.Files.Marker && !d.keepsMarker && len(mended) == 0 && len(urgent) > 0 {
		for _, t := range urgent {
			t.marker = journal.Never
		}
		// After a failure the last is left too, so that the next run still removes the marker.
		last := urgent[len(urgent)-1:]
		if w.apply(urgent[:len(urgent)-1]); !unmended() {
			last[0].marker = journal.AfterLogs
			w.apply(last)
		}
		if unmended() {
			w.block(d, "the repair of another partition failed")
		}
	}
	if len(mended) == 0 {
		w.apply(tasks)
		return nil
	}
	w.apply(tasks[min(len(tasks), 1):])
	if unmended() {
		w.extra.Refusals = append(w.extra.Refusals, fmt.Sprintf("%s: its checkpoints were not rewritten, since a broker would then start and cut the partition whose repair failed. Run this again, or add %s", d.Path, mend.ExposedDamage.Flag()))
		w.apply(tasks)
		return nil
	}
	done, err := w.applyShared(d, tasks, shared)
	d.findings = slices.DeleteFunc(d.findings, func(f *check.Finding) bool { return done && slices.Contains(mended, f) })
	return err
}

// apply applies the partitions' plans, or in a dry run sees if there is room.
func (w *writer) apply(tasks []*task) {
	batch := journal.Batch{Jobs: w.Jobs}
	runs := w.eachRun(&batch, tasks, func(t *task) (run *journal.Progress, _ error) {
		t.Unpack()
		defer t.Pack()
		if t.applied || len(t.Plan.Changes) == 0 && t.Plan.Becomes == "" && !t.Plan.Moves() {
			return nil, nil
		}
		options := journal.Options{Command: w.command, UndoDir: w.UndoDir, NoUndo: w.NoUndo, Frugal: w.command == "trim", Marker: t.marker}
		if !w.DryRun {
			run = batch.Apply(w.env.Ctx, t.Plan, options)
		} else if err := mount.RefuseWrite(t.Dir); err != nil {
			t.Warnings = append(t.Warnings, err.Error())
		} else if err := journal.Room(t.Plan, options); err != nil {
			t.Warnings = append(t.Warnings, t.Dir+": "+err.Error())
		}
		t.applied, t.Plan.Changes = true, nil
		return run, nil
	})
	for t, run := range runs {
		if len(run.Left) > 0 {
			t.Unpack()
			t.Plan.Actions = slices.DeleteFunc(t.Plan.Actions, func(a plan.Action) bool { return slices.Contains(run.Left, a.Path) })
			t.Warnings = append(t.Warnings, fmt.Sprintf("%s: the disk has no room to record the loss, so the checkpoints still show it. Before a broker starts, free 64 KiB there and see how to mend or accept it: %s", t.Dir, say.Command("recover", t.Dir, "--dry-run")))
		}
		t.changed, t.undoable = t.changed || t.err == nil || errors.Is(t.err, journal.ErrInterrupted), t.err == nil && !w.NoUndo
	}
}

// eachRun has partitions begin their runs, if they have any, and finishes the batch.
func (j *job) eachRun(batch *journal.Batch, tasks []*task, begin func(*task) (*journal.Progress, error)) map[*task]*journal.Progress {
	var mu sync.Mutex
	runs := map[*task]*journal.Progress{}
	j.each(tasks, func(t *task) error {
		run, err := begin(t)
		if run != nil {
			mu.Lock()
			defer mu.Unlock()
			runs[t] = run
		}
		return err
	})
	batch.Finish()
	for t, run := range runs {
		t.err = run.Err
	}
	return runs
}

// applyShared makes the changes to a log directory's own files a part of its
// first partition's run, which then keeps what they held.
func (w *writer) applyShared(d *logDir, tasks []*task, shared plan.Plan) (done bool, err error) {
	if len(tasks) == 0 {
		all, err := d.All()
		if err != nil {
			return false, err
		}
		if len(all.Partitions) == 0 {
			w.extra.Actions = appendActions(w.extra.Actions, shared.Actions)
			if !w.DryRun {
				err = journal.ApplyAlone(w.env.Ctx, shared)
				w.extra.Changed = w.extra.Changed || err == nil
			}
			return err == nil, err
		}
		tasks = []*task{{Partition: all.Partitions[0], home: d, Result: mend.Result{Plan: plan.Plan{Place: all.Partitions[0]}}}}
		w.tasks = append(w.tasks, tasks[0])
	}
	host := tasks[0]
	host.Unpack()
	host.Plan = host.Plan.With(shared.Changes...)
	host.Plan.Actions = append(host.Plan.Actions, shared.Actions...)
	w.apply(tasks[:1])
	return host.err == nil, nil
}
