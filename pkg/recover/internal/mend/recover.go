package mend

import (
	"fmt"
	"slices"
	"strings"

	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/say"
)

// Wish says which of the repairs that need a flag may be made.
type Wish struct {
	Peers                   *Peers
	Replicas                []*Replica
	Heal, Salvage, Truncate bool
	Allowed                 Risks
	// KeepDoubtful, if set, settles what becomes of batches on which the evidence ties.
	KeepDoubtful *bool
	Endings      Endings
}

// Recover plans a partition's repair, least loss first.
func Recover(d *check.Diagnosis, wish Wish) (_ Result, err error) {
	if d, err = inFull(d); err != nil {
		return Result{}, err
	}
	p := newDraft(d, wish.Allowed)
	var failures []string
	if err = p.putInPlace(); p.Undelete && err == nil {
		err = p.undelete()
	}
	if wish.Peers != nil && err == nil {
		failures, err = p.level(wish.Peers)
	}
	if len(wish.Replicas) > 0 && err == nil {
		failures, err = p.fillAll(wish.Replicas)
	}
	if d.Absent && len(failures) > 0 && !wish.Salvage && err == nil {
		p.refuse("it was not made again: %s", strings.Join(failures, "; "))
		return p.finish()
	}
	if p.Gone != nil && (wish.Salvage && p.Gone.Aside == "" || !p.Absent) && err == nil {
		err = p.beginAnew()
	}
	if wish.Heal && err == nil {
		err = p.healAll()
	}
	if wish.Salvage && wish.Peers != nil && err == nil {
		err = p.narrow(wish.Peers)
	}
	if keep := wish.KeepDoubtful; keep != nil && *keep && err == nil {
		if err = p.vouch(func(*check.Damage) bool { return true }); wish.Heal && err == nil {
			err = p.healAll()
		}
	}
	if err != nil {
		return Result{}, err
	}
	ranges := p.open()
	inside := slices.IndexFunc(ranges, func(d *check.Damage) bool { return !d.AtAnEnd() })
	doubt := slices.IndexFunc(ranges, func(d *check.Damage) bool { return d.Code == check.DoubtfulBatches })
	switch {
	case inside >= 0 && wish.Truncate:
		err = p.cutAtDamage(ranges[inside])
	case doubt >= 0 && wish.Salvage && wish.KeepDoubtful != nil && *wish.KeepDoubtful && ranges[doubt].Barred():
		p.refuse("nothing was changed: the batches that claim %s cannot be kept in %s, since its name or the next file's rules them out. Rename whichever is wrong to the offset of its first batch, and verify again",
			say.Offsets(ranges[doubt].BaseOffset, ranges[doubt].LastOffset), ranges[doubt].Segment.Path)
	case doubt >= 0 && wish.Salvage && (wish.KeepDoubtful == nil || *wish.KeepDoubtful):
		p.refuse("nothing was changed: the batches that claim %s may or may not be this log's. A replica would settle it; without one, add --doubtful keep or --doubtful drop", say.Offsets(ranges[doubt].BaseOffset, ranges[doubt].LastOffset))
	case inside >= 0 && wish.Salvage:
		err = p.salvage(ranges, wish.Endings)
	case inside >= 0:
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
	codes := []string{check.DamagedRange, check.BadOffset, check.BadRecords, check.BadEpoch, check.TxnIndexWrong, check.EpochsWrong, check.MissingOffsets, check.SegmentMisnamed, check.DoubtfulBatches}
	if !d.Partial || d.Narrow || !slices.ContainsFunc(d.Findings, func(f *check.Finding) bool { return slices.Contains(codes, f.Code) && f.Severity != check.Note }) {
		return d, nil
	}
	scope := d.Scope
	scope.Everything = true
	return d.Again(d.Partition, scope)
}

// KeepingMarker plans only the repairs that leave the clean-shutdown file
// true, and says why.
func KeepingMarker(d *check.Diagnosis, why string) (_ Result, err error) {
	if d, err = inFull(d); err != nil {
		return Result{}, err
	}
	p := newDraft(d, 0)
	p.blocked, p.held = true, d.Narrow
	p.refusals = []string{fmt.Sprintf("%s: its logs were left as they are, since changing them removes the clean-shutdown file: %s. Mend that in the same run, or add %s and mend it next", d.Dir, why, StaleMarker.Flag())}
	return p.finish()
}

// open lists the damage that may be mended.
func (p *draft) open() []*check.Damage {
	return slices.DeleteFunc(slices.Clone(p.Damage), func(d *check.Damage) bool {
		return d.Code == check.UnknownFormat || p.File != "" && !p.InScope(d.Segment.Holder) || p.Live && d.Code == check.TornTail
	})
}
