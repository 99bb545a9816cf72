// Package mend turns a diagnosis into a plan. Each kind of repair to a log is one
// file here. It edits a draft, which is then diagnosed again with the edit laid
// over it; what that last diagnosis finds beside the logs is the rest of the plan.
package mend

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
)

// draft is a plan in the making, with the partition as the plan would leave it.
type draft struct {
	*check.Diagnosis
	first *check.Diagnosis // before any edit
	plan  plan.Plan

	warnings, refusals []string
	truncates          bool // it ends the log on purpose
	tailGivenUp        bool
	levelled           bool // if so, only to follow a later leader
	allowed            Risks
	decided            []checkpoint.Decision // and not yet in the plan
	short              Shortfall
	held               bool // a decision is wanted, so nothing changes
	blocked            bool // the clean-shutdown file must stay, so the logs do not change
	replicaEpochs      []checkpoint.Epoch
}

func newDraft(d *check.Diagnosis, allowed Risks) *draft {
	return &draft{Diagnosis: d, first: d, plan: plan.Plan{Place: d.Partition}, allowed: allowed}
}

// refuse leaves the whole partition as it is, until the user decides.
func (p *draft) refuse(format string, args ...any) {
	p.Diagnosis, p.plan, p.warnings = p.first, plan.Plan{Place: p.first.Partition}, nil
	p.decided, p.short = nil, Shortfall{}
	p.held, p.refusals = true, append(p.refusals, p.Dir+": "+fmt.Sprintf(format, args...))
}

func (p *draft) did(action, path, format string, args ...any) {
	p.plan.Actions = append(p.plan.Actions, plan.Action{Action: action, Path: path, Message: fmt.Sprintf(format, args...)})
}

func (p *draft) warn(format string, args ...any) {
	if text := p.Dir + ": " + fmt.Sprintf(format, args...); !slices.Contains(p.warnings, text) {
		p.warnings = append(p.warnings, text)
	}
}

// edits gathers one round of changes to the logs.
type edits map[*check.Segment][]plan.Edit

// apply adds changes and then a round of edits to the plan, and diagnoses the result.
func (p *draft) apply(round edits, changes ...plan.Change) error {
	return p.step(false, round, changes)
}

// step is apply, for changes that may do no more than give files their names.
func (p *draft) step(renames bool, round edits, changes []plan.Change) (err error) {
	if len(round)+len(changes) == 0 {
		return nil
	}
	scope, changed := p.Scope, []string(nil)
	scope.Edited, scope.Truncated, scope.TailGivenUp = map[string]bool{}, p.truncates, p.tailGivenUp
	maps.Copy(scope.Edited, p.Edited)
	scope.Renamed = renames
	for _, c := range changes {
		if changed = append(changed, c.Path); !c.Remove && filepath.Ext(c.Path) == layout.Log {
			scope.Edited[c.Path] = p.Edited[c.Path]
		}
	}
	for _, s := range p.Segments {
		list, edited := round[s]
		if edited {
			shifts := slices.ContainsFunc(list, func(e plan.Edit) bool { return e.Length != e.With.Size() && e.Position+e.Length < s.Size })
			scope.Edited[s.Holder], changed = s.Shifted || shifts, append(changed, s.Holder)
		}
		if slices.ContainsFunc(list, func(e plan.Edit) bool { return e.Length+e.With.Size() > 0 }) {
			// A hole has no length, and comes before the damage that starts where it stands.
			slices.SortStableFunc(list, func(a, b plan.Edit) int {
				return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Length, b.Length))
			})
			changes = append(changes, plan.Change{Path: s.Holder, Content: p.plan.Content(s.Holder, s.Size).Splice(list...)})
		}
	}
	for _, d := range p.Damage {
		_, mended := slices.BinarySearchFunc(round[d.Segment], d.End(), func(e plan.Edit, end int64) int { return cmp.Compare(e.Position+e.Length, end) })
		if mended && d.Code != check.TornTail && d.Length > 0 {
			p.plan.MendsInside, p.plan.Urgent = true, p.plan.Urgent || p.StartReads(d.Segment)
		}
	}
	if len(p.decided) > 0 {
		ledger, err := p.ledger()
		if changes = append(changes, ledger); err != nil {
			return err
		}
	}
	p.plan = p.plan.With(changes...)
	p.plan.AltersLog = true
	p.Diagnosis, err = p.Again(p.plan.Over(), scope, changed...)
	return err
}

// removal removes a segment with its indexes.
func (p *draft) removal(base int64) (changes []plan.Change) {
	for _, suffix := range append([]string{layout.Log}, layout.Indexes...) {
		if p.Listing.Has(layout.Name(base, suffix)) {
			changes = append(changes, plan.Change{Path: layout.Path(p.Dir, base, suffix), Remove: true})
		}
	}
	return changes
}

// finish adds the repairs that need no flag, and gives the result.
func (p *draft) finish() (Result, error) {
	// Ending a log lower makes a start read the segment that is then its last.
	if p.Truncated && !p.levelled && !p.allowed.Has(ExposedDamage) && p.LogDir != "" && !p.Files.LogDir.Marker && p.Exposed() != "" && !p.StartReads(p.first.Segments[len(p.Segments)-1]) {
		p.refuse("a broker's next start would then cut %s at its damage; mend that first, or add %s", p.Exposed(), ExposedDamage.Flag())
	}
	if end := p.End(); len(p.Edited) > 0 && !p.levelled && end < max(p.first.End(), p.Files.Acknowledged()) {
		p.short.end = &end
	}
	p.tellOfMove()
	r := Result{Shortfall: p.short, Exposed: p.Exposed(), Partial: p.Partial, Scope: new(p.Scope)}
	var remain []*check.Finding
	var changes []plan.Change
	gone := map[string]bool{} // for each file that changes, whether it is removed
	for _, f := range p.Findings {
		remedy := p.remedy(f)
		if remedy == nil || p.held || p.blocked && remedy.altersLog {
			remain = append(remain, f)
			continue
		}
		p.plan.Actions = append(p.plan.Actions, remedy.on(f))
		p.plan.AltersLog = p.plan.AltersLog || remedy.altersLog
		for _, c := range remedy.changes {
			if _, taken := gone[c.Path]; c.Line != nil && p.Files.LogDir.Checkpoints[filepath.Base(c.Path)].Fault != nil {
				r.Corrected = append(r.Corrected, c)
			} else if !taken {
				changes, gone[c.Path] = append(changes, c), c.Remove
			}
		}
	}
	p.plan.Urgent = p.plan.Urgent && (!p.Truncated || p.levelled)
	r.Plan, r.Warnings, r.Refusals = p.plan.With(changes...), p.warnings, p.refusals
	var err error
	r.Findings, err = p.tell(slices.DeleteFunc(remain, func(f *check.Finding) bool { return f.Code == check.Ownership && gone[f.Path] }))
	return r, err
}
