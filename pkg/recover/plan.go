package recover

import (
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/journal"
)

// plan lists a partition's changes: its edited logs, and the repairs of what the
// check finds beside them. It leaves p.findings with those that will remain.
func (w *writer) plan(p *part, run *journal.Run) ([]journal.Change, error) {
	changes := slices.Clone(p.removals)
	for _, s := range p.segments {
		if s.edited || s.swapped() && !p.swapStays() && !p.held && !p.blocked {
			changes = append(changes, journal.Change{Path: s.Path, Content: s.content})
		}
	}
	if p.edited() || p.blocked || p.held || p.replicaEpochs != nil {
		if err := w.review(p, run, changes); err != nil {
			return nil, err
		}
	}
	if p.held {
		return nil, nil
	}
	changed := map[string]bool{}
	for _, c := range changes {
		changed[c.Path] = true
	}
	for _, f := range p.findings {
		if f.Code == interruptedRepair {
			f.repair = &repair{action: Action{"finish", p.Dir, "finish the interrupted change; the rest of this plan may then differ"}}
		}
		if f.repair == nil {
			continue
		}
		p.actions = append(p.actions, f.repair.action)
		for _, c := range f.repair.changes {
			if !changed[c.Path] {
				changes, changed[c.Path] = append(changes, c), true
			}
		}
	}
	removed := func(path string) bool {
		return changed[path] && slices.ContainsFunc(changes, func(c journal.Change) bool { return c.Remove && c.Path == path })
	}
	p.findings = slices.DeleteFunc(p.findings, func(f *finding) bool { return f.repair != nil || f.Code == ownership && removed(f.Path) })
	return changes, nil
}

// review checks the partition as its edits would leave it.
func (w *writer) review(p *part, run *journal.Run, logs []journal.Change) error {
	if w.DryRun {
		run = nil
	} else if len(logs) > 0 {
		run.Damaged = p.mendsInside
		if err := run.Room(logs); err != nil {
			return err
		}
	}
	if err := p.survey(run); err != nil {
		return err
	}
	if err := p.judge(); err != nil || !p.endMayMove() {
		return err
	}
	point, _ := p.line(checkpoint.RecoveryPoint)
	mark, _ := p.line(checkpoint.HighWaterMark)
	if end := p.end(); end < max(p.pristine.end, point, mark) {
		p.warn("the log now ends at offset %d. This replica must not be elected leader while another holds more: that one would truncate to match", end)
	}
	return nil
}

// altersLog reports whether the plan changes log bytes or removes a snapshot,
// either of which makes the clean-shutdown marker untrue.
func (p *part) altersLog() bool {
	return !p.held && !p.settled && (p.edited() || slices.ContainsFunc(p.findings, func(f *finding) bool {
		return f.repair != nil && (f.Code == snapshotWrong || f.Code == kraftSnapshotWrong || f.repair.action.Action == "swap")
	}))
}
