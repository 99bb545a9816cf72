package recover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/cluster"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/segment/evidence"
)

// Replicas are levelled one log directory after another, each by runs of its own.
// A run only adds batches of the log, or drops a deposed leader's, so the cluster
// is no worse for a stop between any two.

// decider plans a partition's repair. peers is nil unless other replicas can help.
type decider func(d *check.Diagnosis, peers *mend.Peers) (mend.Result, error)

func (w *writer) examine(t *task) (*check.Diagnosis, error) {
	return t.home.env.Examine(t.Partition, &t.home.LogDir, w.scope)
}

// decide plans one partition.
func (w *writer) decide(t *task, d *check.Diagnosis, decide decider) error {
	peers, err := t.comparison().Peers(d)
	if t.borrows = peers != nil; err != nil {
		return err
	}
	if t.Result, err = decide(d, peers); err == nil && t.home.readOnly != nil {
		t.wanting, t.borrows, t.Result = len(t.Plan.Changes) > 0, false, mend.Result{}
		if t.Findings, err = mend.Tell(d); t.wanting {
			t.comparison().Advise(t.Dir, t.Findings, w.levelCommand())
		}
	}
	if t.planned = nil; w.DryRun && t.group != nil && t.Plan.AltersLog {
		t.planned = &planned{t.Plan.Over(), *t.Scope}
	}
	t.Pack()
	return err
}

// planned is a partition as a dry run would leave it.
type planned struct {
	layout.Partition
	check.Scope
}

// replan plans anew what takes bytes from replicas that have changed since, in
// which they may now lie elsewhere.
func (w *writer) replan(d *logDir, decide decider) {
	w.plan(those(d.tasks, func(t *task) bool {
		return t.borrows && slices.ContainsFunc(t.group.tasks, func(peer *task) bool { return peer != t && peer.applied && !w.DryRun })
	}), decide)
}

// leave says what to run for a log directory that can only be read.
func (w *writer) leave(d *logDir) {
	_, mended := mend.Shared(d.findings, nil)
	if len(mended) > 0 || slices.ContainsFunc(d.tasks, func(t *task) bool { return t.wanting }) {
		w.extra.Refusals = append(w.extra.Refusals, fmt.Sprintf("%s: it can only be read here, so it served as a source, and still needs repair. On %s, or wherever it can be written and the others read, run: %s",
			d.Path, cluster.Name(d.node), w.levelCommand()))
	}
}

// compareAgain compares the replicas that have changed, or would, as they then are.
func (w *writer) compareAgain() error {
	var changed []*task
	for _, g := range w.groups {
		if g.Comparison != nil && slices.ContainsFunc(g.tasks, func(t *task) bool { return t.applied && t.Plan.AltersLog }) {
			changed, g.Comparison = append(changed, g.tasks...), nil
		}
	}
	if len(changed) == 0 {
		return nil
	}
	before := sound(changed)
	homes := map[*logDir]*check.LogDir{}
	for _, t := range changed {
		if d := t.home; homes[d] == nil {
			files, err := evidence.OfLogDir(d.Source, d.Path, w.env.Held)
			if homes[d] = (&check.LogDir{LogDir: d.LogDir.LogDir, Files: files}); err != nil {
				return err
			}
		}
	}
	w.survey(changed, func(t *task) (*check.Diagnosis, error) {
		after := cmp.Or(t.planned, &planned{t.Partition, w.scope})
		return t.home.env.Examine(after.Partition, homes[t.home], after.Scope)
	}, func(*task, *check.Diagnosis) error { return nil })
	var errs []error
	for _, t := range before { // what was done is still to be reported
		if t.err != nil && !errors.Is(t.err, w.env.Ctx.Err()) {
			errs = append(errs, t.err)
		}
		t.err = nil
	}
	return errors.Join(append(errs, w.env.Ctx.Err())...)
}
