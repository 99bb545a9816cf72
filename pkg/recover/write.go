package recover

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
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
func (j *job) write(command string, how Writing, decide func(*check.Diagnosis) (mend.Result, error)) (_ *Outcome, err error) {
	w := &writer{job: j, Writing: how, command: command}
	if err := w.validate(); err != nil {
		return nil, err
	}
	j.env.Interval = cmp.Or(j.env.Interval, derive.DefaultInterval)
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(!how.DryRun); err != nil {
		return nil, err
	}
	if err := w.resume(); err != nil {
		return nil, err
	}
	if !j.scope.Narrow {
		j.addAbsent()
	}
	w.plan(j.tasks, decide)
	err = j.examineLogDirs()
	for _, d := range j.dirs {
		err = errors.Join(err, w.applyAll(d))
	}
	return w.outcome(errors.Join(w.unchecked, j.err(), err))
}

func (w *writer) plan(tasks []*task, decide func(*check.Diagnosis) (mend.Result, error)) {
	w.each(tasks, func(t *task) error {
		d, err := w.env.Examine(t.Partition, &t.home.LogDir, w.scope)
		if err == nil {
			t.Result, err = decide(d)
		}
		return err
	})
}

func (w *writer) validate() error {
	if w.NoUndo && w.UndoDir != "" {
		return errors.New("--undo-dir keeps what is removed and --no-undo does not: choose one")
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
	if err := w.sweep(); err != nil {
		return err
	}
	finished := false
	for _, t := range w.tasks {
		if w.DryRun {
			t.resumed, t.err = journal.Peek(t.Partition)
		} else {
			t.resumed, t.err = journal.Resume(t.Partition, w.UndoDir)
			t.changed = t.resumed != nil
			finished = finished || t.changed
		}
	}
	if !finished {
		return nil
	}
	return w.readLogDirs()
}

// sweep clears away the directories that interrupted runs were making or removing.
func (j *job) sweep() (err error) {
	for _, d := range j.dirs {
		if j.env.Held && d.Whole && d.Path != "" {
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
		if w.each(urgent[:len(urgent)-1], w.apply); !unmended() {
			last[0].marker = journal.AfterLogs
			w.each(last, w.apply)
		}
		if unmended() {
			w.block(d, "the repair of another partition failed")
		}
	}
	if len(mended) == 0 {
		w.each(tasks, w.apply)
		return nil
	}
	w.each(tasks[min(len(tasks), 1):], w.apply)
	if unmended() {
		w.extra.Refusals = append(w.extra.Refusals, fmt.Sprintf("%s: its checkpoints were not rewritten, since a broker would then start and cut the partition whose repair failed. Run this again, or add %s", d.Path, mend.ExposedDamage.Flag()))
		w.each(tasks, w.apply)
		return nil
	}
	done, err := w.applyShared(d, tasks, shared)
	d.findings = slices.DeleteFunc(d.findings, func(f *check.Finding) bool { return done && slices.Contains(mended, f) })
	return err
}

// apply applies one partition's plan, or in a dry run sees if there is room.
func (w *writer) apply(t *task) error {
	if t.applied || len(t.Plan.Changes) == 0 {
		return nil
	}
	t.applied = true
	options := journal.Options{Command: w.command, UndoDir: w.UndoDir, NoUndo: w.NoUndo, Frugal: w.command == "trim", Marker: t.marker}
	if w.DryRun {
		if err := journal.Room(t.Plan, options); err != nil {
			t.Warnings = append(t.Warnings, t.Dir+": "+err.Error())
		}
		return nil
	}
	err := journal.Apply(w.env.Ctx, t.Plan, options)
	t.changed, t.undoable = t.changed || err == nil || errors.Is(err, journal.ErrInterrupted), err == nil && !w.NoUndo
	return err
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
	host.Plan = host.Plan.With(shared.Changes...)
	host.Plan.Actions = append(host.Plan.Actions, shared.Actions...)
	w.each(tasks[:1], w.apply)
	return host.err == nil, nil
}
