package recover

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
)

// writer takes a job from decisions to disk.
type writer struct {
	*job
	Writing
	command string
	extra   Outcome // what belongs to no partition
}

// write locks, lets decide work on each partition, and applies the result.
func (j *job) write(command string, how Writing, decide func(*part) error) (_ *Outcome, err error) {
	w := &writer{job: j, Writing: how, command: command}
	if err := w.validate(); err != nil {
		return nil, err
	}
	j.repairing = true
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(!how.DryRun); err != nil {
		return nil, err
	}
	if err := w.resume(); err != nil {
		return nil, err
	}
	j.each(j.parts, func(p *part) error {
		if err := decide(p); err != nil {
			return err
		}
		if p.exposed = p.exposure(); !p.edited() && len(p.refusals) == 0 && !slices.ContainsFunc(p.findings, func(f *finding) bool { return f.repair != nil }) {
			p.settled = true
			p.release()
		}
		return nil
	})
	for _, d := range j.dirs {
		err = errors.Join(err, w.applyAll(d))
	}
	return w.outcome(errors.Join(j.err(), err))
}

func (w *writer) validate() error {
	if w.NoUndo && w.UndoDir != "" {
		return errors.New("--undo-dir keeps what is removed and --no-undo does not: choose one")
	}
	for _, d := range w.dirs {
		if d.path == "" || w.UndoDir == "" {
			continue
		}
		if within(w.UndoDir, d.path) {
			return fmt.Errorf("%s: lies in the log directory, where a broker would not start with it", w.UndoDir)
		}
	}
	return nil
}

// within reports whether path, which need not exist, is dir or lies under it.
func within(path, dir string) bool {
	path, _ = filepath.Abs(path)
	for dir = identity(dir); identity(path) != dir; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// resume finishes interrupted runs, before anything else is judged.
func (w *writer) resume() error {
	if w.DryRun {
		return nil
	}
	finished := false
	for _, p := range w.parts {
		var resumed *journal.Resumed
		if resumed, p.err = p.resume(w.UndoDir); resumed != nil && p.err == nil {
			p.resumed, p.changed, finished = []Action{resumedAction(p.Dir, resumed)}, true, true
		}
	}
	for _, d := range w.dirs {
		if finished {
			if err := d.load(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *part) resume(undoDir string) (*journal.Resumed, error) {
	if err := layout.RefuseLink(layout.StatePath(p.Dir, "")); err != nil {
		return nil, err
	}
	return journal.Resume(p.Partition, undoDir)
}

func resumedAction(dir string, r *journal.Resumed) Action {
	if r.Stranger != "" {
		return Action{"abandon", dir, fmt.Sprintf("drop the rest of an interrupted %s, since %s has changed since; what it removed is still kept", r.Command, r.Stranger)}
	}
	return Action{"finish", dir, "finish an interrupted " + r.Command}
}

// applyAll applies a log directory's plans, in an order that is safe for a broker
// that starts in between.
func (w *writer) applyAll(d *logDir) error {
	if err := w.guard(d); err != nil {
		return err
	}
	parts := slices.DeleteFunc(slices.Clone(d.parts), func(p *part) bool { return p.err != nil })
	shared := slices.ContainsFunc(checkpoint.OffsetFiles, d.rewrites)
	for _, p := range parts {
		if p.altersLog() {
			p.marker = journal.First
		}
	}
	// Damage that the marker hides is mended before the marker goes. With an
	// unreadable checkpoint no broker starts, so that goes last instead.
	urgent := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return !p.urgent || p.truncated })
	unmended := func() bool {
		return !w.Force && slices.ContainsFunc(urgent, func(p *part) bool { return p.err != nil })
	}
	if d.marker && !shared && len(urgent) > 0 {
		for _, p := range urgent {
			p.marker = journal.Never
		}
		// After a failure the last is left too, so that the next run still removes the marker.
		last := urgent[len(urgent)-1]
		if w.each(urgent[:len(urgent)-1], w.applyOne); !unmended() {
			last.marker = journal.AfterLogs
			w.each([]*part{last}, w.applyOne)
		}
		if unmended() {
			w.block(d, "the repair of another partition failed")
		}
	}
	if !shared {
		w.each(parts, w.applyOne)
		return nil
	}
	if len(parts) == 0 {
		return w.rewriteAlone(d)
	}
	w.each(parts[1:], w.applyOne)
	if unmended() {
		shared = false
		w.extra.Refusals = append(w.extra.Refusals, fmt.Sprintf("%s: its checkpoints were not rewritten, since a broker would then start and cut the partition whose repair failed. Run this again, or add --force", d.path))
	}
	w.each(parts[:1], func(p *part) error { return w.applyPart(p, shared) })
	return nil
}

func (w *writer) applyOne(p *part) error { return w.applyPart(p, false) }

// applyPart plans one partition and applies that, with the log directory's
// rewritten checkpoints if shared is set.
func (w *writer) applyPart(p *part, shared bool) (err error) {
	run := journal.New(p.Partition, journal.Options{Command: w.command, UndoDir: w.UndoDir, NoUndo: w.NoUndo, Frugal: w.command == "trim", Marker: p.marker})
	var changes []journal.Change
	if !p.settled {
		defer p.release()
		p.settled = true
		if changes, err = w.plan(p, run); err != nil {
			return errors.Join(err, run.Abandon())
		}
	}
	for _, name := range checkpoint.OffsetFiles {
		if shared && p.dir.rewrites(name) {
			r := p.dir.rewrite(name)
			changes, p.actions = append(changes, r.changes...), append(p.actions, r.action)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if w.DryRun {
		if err := run.Room(changes); err != nil {
			p.warn("%v", err)
		}
		return nil
	}
	if err := run.Apply(w.ctx, changes); err != nil {
		p.changed = p.changed || errors.Is(err, journal.ErrInterrupted)
		return err
	}
	for _, name := range checkpoint.OffsetFiles {
		if shared && p.dir.rewrites(name) {
			p.dir.checkpoints[name].broken = nil
		}
	}
	p.changed, p.undoable = true, !w.NoUndo
	return nil
}

// rewriteAlone rewrites checkpoints when no partition was asked for. What they
// held is kept with the first partition, if there is one.
func (w *writer) rewriteAlone(d *logDir) error {
	all, err := d.all()
	if err != nil {
		return err
	}
	if len(all) > 0 {
		p := &part{Partition: all[0], job: w.job, dir: d, narrow: true, mending: mending{settled: true}}
		w.parts = append(w.parts, p)
		return w.applyPart(p, true)
	}
	for _, name := range checkpoint.OffsetFiles {
		if !d.rewrites(name) {
			continue
		}
		r := d.rewrite(name)
		if w.extra.Actions = append(w.extra.Actions, r.action); w.DryRun {
			continue
		}
		attr, err := vfs.Like(d.path, name)
		if err == nil {
			err = vfs.Replace(r.action.Path, r.action.Path+".tmp", bytes.NewReader(checkpoint.FormatOffsets(d.checkpoints[name].lines)), attr)
		}
		if err != nil {
			return err
		}
		w.extra.Changed, d.checkpoints[name].broken = true, nil
	}
	return nil
}
