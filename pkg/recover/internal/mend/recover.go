package mend

import (
	"fmt"
	"slices"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/segment/batch"
)

// Wish says which of the repairs that need a flag may be made.
type Wish struct {
	Replica                 *Replica
	Heal, Salvage, Truncate bool
	Force                   bool
	// Endings says, by producer, how transactions stood at the end of a lost range.
	Endings map[int64]batch.ControlType
}

// StillOpen is the ending of a transaction that had none.
const StillOpen batch.ControlType = -1

// Recover plans a partition's repair, least loss first.
func Recover(d *check.Diagnosis, wish Wish) (_ Result, err error) {
	if d, err = inFull(d); err != nil {
		return Result{}, err
	}
	p := newDraft(d, wish.Force)
	var failures []string
	if wish.Replica != nil {
		failures, err = p.fill(wish.Replica)
	}
	if wish.Heal && err == nil {
		err = p.healAll()
	}
	if err != nil {
		return Result{}, err
	}
	ranges := p.open()
	switch inside := slices.ContainsFunc(ranges, func(d *check.Damage) bool { return d.Code != check.TornTail }); {
	case inside && wish.Truncate:
		err = p.cutAtDamage(ranges[0])
	case inside && wish.Salvage:
		err = p.salvage(ranges, wish.Endings)
	case inside:
		p.refusals, failures = append(p.refusals, failures...), nil
		fallthrough
	default:
		err = p.cutTails(ranges, edits{})
	}
	if p.warnings = append(p.warnings, failures...); err != nil {
		return Result{}, err
	}
	return p.finish()
}

// inFull reads the segments of which only the ends were read, if a repair needs them.
func inFull(d *check.Diagnosis) (*check.Diagnosis, error) {
	codes := []string{check.DamagedRange, check.BadOffset, check.BadRecords, check.BadEpoch, check.TxnIndexWrong, check.EpochsWrong}
	if !d.Partial || d.Narrow || !slices.ContainsFunc(d.Findings, func(f *check.Finding) bool { return slices.Contains(codes, f.Code) }) {
		return d, nil
	}
	scope := d.Scope
	scope.Everything = true
	return d.Again(d.Partition, scope)
}

// KeepingMarker plans only the repairs that leave the clean-shutdown marker
// true, and says why.
func KeepingMarker(d *check.Diagnosis, why string) (_ Result, err error) {
	if d, err = inFull(d); err != nil {
		return Result{}, err
	}
	p := newDraft(d, false)
	p.blocked, p.held = true, d.Narrow
	p.refusals = []string{fmt.Sprintf("%s: its logs were left as they are, since changing them removes the clean-shutdown marker: %s. Mend that in the same run, or add --force", d.Dir, why)}
	return p.finish()
}

// open lists the damage that may be mended.
func (p *draft) open() []*check.Damage {
	return slices.DeleteFunc(slices.Clone(p.Damage), func(d *check.Damage) bool {
		return d.Code == check.UnknownFormat || p.File != "" && !p.InScope(d.Segment.Holder) || p.Live && d.Code == check.TornTail
	})
}

// drop is the edit that removes a range, and its note of what is lost.
func (p *draft) drop(d *check.Damage, with plan.Content) plan.Edit {
	first, last := d.LostOffsets()
	p.plan.Lost = append(p.plan.Lost, plan.Loss{Path: d.Segment.Holder, Bytes: d.Length, FirstOffset: first, LastOffset: last})
	return plan.Edit{Position: d.Position, Length: d.Length, With: with}
}
