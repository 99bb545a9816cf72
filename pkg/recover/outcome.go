package recover

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// outcome gathers what was done to every partition.
func (w *writer) outcome(err error) (*Outcome, error) {
	o := &w.extra
	o.DryRun = w.DryRun
	o.Actions, o.Lost, o.Undo = append([]Action{}, o.Actions...), []Loss{}, []string{}
	o.Refusals, o.Warnings = append([]string{}, o.Refusals...), append([]string{}, o.Warnings...)
	for _, t := range w.tasks {
		if o.Changed = o.Changed || t.changed; t.resumed != nil {
			o.Actions = append(o.Actions, resumedAction(t.Dir, t.resumed))
		}
		if t.err == nil {
			o.Actions, o.Refusals, o.Warnings = appendActions(o.Actions, t.Plan.Actions), append(o.Refusals, t.Refusals...), append(o.Warnings, t.Warnings...)
			for _, l := range t.Plan.Lost {
				o.Lost = append(o.Lost, Loss(l))
			}
		}
	}
	o.Findings = w.findings()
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

func resumedAction(dir string, r *journal.Resumed) Action {
	if r.Stranger != "" {
		return Action{"abandon", dir, fmt.Sprintf("drop the rest of an interrupted %s, since %s has changed since; what it removed is still kept", r.Command, r.Stranger)}
	}
	return Action{"finish", dir, "finish an interrupted " + r.Command}
}

// aftermath adds how to undo, and what a broker's next start will read.
func (w *writer) aftermath(d *logDir, o *Outcome) error {
	var flags []string
	if w.UndoDir != "" {
		flags = []string{"--undo-dir", say.QuotePath(w.UndoDir)}
	}
	changed := those(w.tasks, func(t *task) bool { return t.home == d && t.undoable })
	if d.Whole && d.Path != "" && len(changed) > 1 {
		o.Undo, changed = append(o.Undo, say.Command("undo", d.Path, flags...)), nil
	}
	for _, p := range changed {
		o.Undo = append(o.Undo, say.Command("undo", p.Dir, flags...))
	}
	if d.Path == "" || len(o.Actions) == 0 {
		return nil
	}
	if o.RereadBytes == nil {
		o.RereadBytes = new(int64)
	}
	if d.Files.Marker && !slices.ContainsFunc(d.tasks, func(p *task) bool { return p.marker != journal.Never && p.err == nil }) {
		return nil
	}
	if d.Files.Marker {
		o.Actions = append(o.Actions, Action{"remove", filepath.Join(d.Path, layout.Marker), "remove the clean-shutdown marker, which is no longer true; undo does not put it back"})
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
