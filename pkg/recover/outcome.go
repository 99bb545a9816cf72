package recover

import (
	"errors"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
)

// outcome gathers what was done to every partition.
func (w *writer) outcome(err error) (*Outcome, error) {
	o := &w.extra
	o.DryRun = w.DryRun
	o.Actions, o.Lost, o.Undo = append([]Action{}, o.Actions...), []Loss{}, []string{}
	o.Refusals, o.Warnings = append([]string{}, o.Refusals...), append([]string{}, o.Warnings...)
	for _, p := range w.parts {
		o.Changed, o.Actions = o.Changed || p.changed, append(o.Actions, p.resumed...)
		if p.err == nil {
			o.Actions, o.Lost = append(o.Actions, p.actions...), append(o.Lost, p.lost...)
			o.Refusals, o.Warnings = append(o.Refusals, p.refusals...), append(o.Warnings, p.warnings...)
		}
	}
	findings, dirErr := w.findings()
	o.Findings = worstFirst(slices.DeleteFunc(findings, func(f *finding) bool { return f.repair != nil && w.DryRun }))
	for _, d := range w.dirs {
		dirErr = errors.Join(dirErr, w.aftermath(d, o))
	}
	err = errors.Join(err, dirErr)
	o.OK = err == nil && len(o.Refusals) == 0 && !hasError(o.Findings) && (!w.DryRun || len(o.Actions) == 0)
	return o, err
}

// aftermath adds how to undo, and what a broker's next start will read.
func (w *writer) aftermath(d *logDir, o *Outcome) error {
	var flags []string
	if w.UndoDir != "" {
		flags = []string{"--undo-dir", quotePath(w.UndoDir)}
	}
	changed := slices.DeleteFunc(slices.Clone(w.parts), func(p *part) bool { return p.dir != d || !p.undoable })
	if d.whole && d.path != "" && len(changed) > 1 {
		o.Undo, changed = append(o.Undo, command("undo", d.path, flags...)), nil
	}
	for _, p := range changed {
		o.Undo = append(o.Undo, command("undo", p.Dir, flags...))
	}
	if d.path == "" || len(o.Actions) == 0 {
		return nil
	}
	if o.RereadBytes == nil {
		o.RereadBytes = new(int64)
	}
	if d.marker && !slices.ContainsFunc(d.parts, func(p *part) bool { return p.marker != journal.Never && p.err == nil }) {
		return nil
	}
	if d.marker {
		o.Actions = append(o.Actions, Action{"remove", filepath.Join(d.path, layout.Marker), "remove the clean-shutdown marker, which is no longer true; undo does not put it back"})
	}
	all, err := d.all()
	for _, place := range all {
		listing, listErr := layout.List(vfs.Host, place.Dir)
		if listErr != nil {
			continue // an estimate; that partition's own check reports it
		}
		point := d.checkpoints[checkpoint.RecoveryPoint].offsets[place.Partition]
		for i, base := range listing.Segments {
			if i == len(listing.Segments)-1 || listing.Segments[i+1] > point {
				info, _ := vfs.Host.Stat(layout.Path(place.Dir, base, layout.Log))
				*o.RereadBytes += info.Size
			}
		}
	}
	return err
}
