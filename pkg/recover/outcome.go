package recover

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// outcome gathers what was done to every partition.
func (w *writer) outcome(err error) (*Outcome, error) {
	o := new(w.extra) // a copy, which does not hold on to the job
	o.DryRun = w.DryRun
	w.unblockAdvice()
	o.Actions, o.Lost, o.Undo = append([]Action{}, o.Actions...), []Loss{}, []string{}
	o.Refusals, o.Warnings = append([]string{}, o.Refusals...), append([]string{}, o.Warnings...)
	for _, t := range w.tasks {
		t.Unpack()
		o.Changed = o.Changed || t.changed
		if r := t.resumed; r != nil && !w.DryRun {
			o.Actions, o.Lost = appendActions(append(o.Actions, resumedAction(t.Dir, r)), r.Actions), appendLost(o.Lost, r.Lost)
			r.Actions, r.Lost = nil, nil
		} else if r != nil { // the plan has the logs that the interrupted run did not reach
			o.Lost = appendLost(o.Lost, slices.DeleteFunc(r.Lost, func(l plan.Loss) bool {
				return slices.ContainsFunc(t.Plan.Lost, func(planned plan.Loss) bool { return planned.Path == l.Path })
			}))
		}
		if t.err == nil {
			o.Actions, o.Lost = appendActions(o.Actions, t.Plan.Actions), appendLost(o.Lost, t.Plan.Lost)
			o.Acknowledged = append(o.Acknowledged, worstFirst(t.Shortfall.Acknowledged(t.Dir))...)
			o.Refusals, o.Warnings = append(o.Refusals, t.Refusals...), append(append(o.Warnings, t.Warnings...), t.Shortfall.Warnings(t.Dir)...)
		}
		t.Result = mend.Result{Findings: t.Findings}
	}
	o.Findings, o.Replicas = w.findings(), w.replicas()
	for _, d := range w.dirs {
		err = errors.Join(err, w.aftermath(d, o))
	}
	o.OK = err == nil && len(o.Refusals) == 0 && !hasError(o.Findings) && (!w.DryRun || len(o.Actions) == 0)
	return o, err
}

func appendActions(to []Action, actions []plan.Action) []Action {
	for _, a := range actions {
		to = append(to, Action(a))
	}
	return to
}

func appendLost(to []Loss, lost []plan.Loss) []Loss {
	for _, l := range lost {
		to = append(to, Loss(l))
	}
	return to
}

func resumedAction(dir string, r *journal.Resumed) Action {
	if r.Stranger != "" {
		return Action{"abandon", dir, fmt.Sprintf("drop the rest of an interrupted %s, since %s has changed since; what it removed is still kept", r.Command, r.Stranger)}
	}
	return Action{"finish", dir, "finish an interrupted " + r.Command}
}

// undoCommands takes back a log directory's runs. A partition has two if an
// interrupted one was finished first.
func (w *writer) undoCommands(d *logDir) []string {
	command := func(path, undoDir string) string {
		if undoDir == "" {
			return say.Command("undo", path)
		}
		return say.Command("undo", path, "--undo-dir", say.QuotePath(undoDir))
	}
	given, _ := filepath.Abs(w.UndoDir)
	var last, earlier, whole []string
	for _, t := range w.tasks {
		var undoDirs []string
		if t.undoable {
			undoDirs = append(undoDirs, w.UndoDir)
		}
		if r := t.resumed; r != nil && r.Undoable && !w.DryRun {
			if undoDirs = append(undoDirs, r.UndoDir); w.UndoDir != "" && r.UndoDir == given {
				undoDirs[len(undoDirs)-1] = w.UndoDir
			}
		}
		if t.home != d || len(undoDirs) == 0 {
			continue
		}
		last, whole = append(last, command(t.Dir, undoDirs[0])), append(whole, command(d.Path, undoDirs[0]))
		if len(undoDirs) > 1 {
			earlier = append(earlier, command(t.Dir, undoDirs[1]))
		}
	}
	if whole = slices.Compact(whole); d.Whole && d.Path != "" && len(last) > 1 && len(whole) == 1 {
		last = whole
	}
	return slices.Concat(last, earlier)
}

// aftermath adds how to undo, and what a broker's next start will read.
func (w *writer) aftermath(d *logDir, o *Outcome) error {
	o.Undo = append(o.Undo, w.undoCommands(d)...)
	if d.Path == "" || len(o.Actions) == 0 {
		return nil
	}
	if o.RereadBytes == nil {
		o.RereadBytes = new(int64)
	}
	if d.Files.Marker && !slices.ContainsFunc(d.tasks, func(p *task) bool { return p.marker != journal.Never && p.err == nil }) {
		return nil
	}
	if d.Files.Marker || !w.DryRun && slices.ContainsFunc(d.tasks, func(t *task) bool { return t.resumed != nil && t.resumed.Marker }) {
		o.Actions = append(o.Actions, Action{"remove", filepath.Join(d.Path, layout.Marker), "remove the clean-shutdown file, which is no longer true; undo does not put it back"})
	}
	all, err := d.All()
	if err != nil {
		return err
	}
	for _, place := range all.Partitions {
		listing, listErr := layout.List(d.Source, place.Dir)
		if listErr != nil {
			continue // an estimate; that partition's own check reports it
		}
		point, _ := d.Files.Line(checkpoint.RecoveryPoint, place.Partition)
		for i, base := range listing.Segments {
			if i == len(listing.Segments)-1 || listing.Segments[i+1] > point {
				info, _ := d.Source.Stat(layout.Path(place.Dir, base, layout.Log))
				*o.RereadBytes += info.Size
			}
		}
	}
	return nil
}
