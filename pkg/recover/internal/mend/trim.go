package mend

import (
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
)

// Trimming says which oldest segments are to go. Exactly one bound is set.
type Trimming struct {
	Before, BeforeTime, Keep *int64
	Allowed                  Risks
}

// Trim plans to remove a partition's oldest segments.
func Trim(d *check.Diagnosis, t Trimming) (Result, error) {
	p := newDraft(d, t.Allowed)
	if err := p.trim(t); err != nil {
		return Result{}, err
	}
	return p.finish()
}

func (p *draft) trim(t Trimming) error {
	n, err := p.trimmable(t)
	if err != nil || len(p.Segments) == 0 {
		return err
	}
	topic, start := p.Settings(), p.Segments[n].Base
	if risk, why := p.trimRisk(); n > 0 && risk != 0 {
		p.refuse("%s. To trim it anyway, add %s", why, risk.Flag())
	}
	if p.held || n > 0 && !p.mayDrop() {
		return nil
	}
	var removals []plan.Change
	for _, s := range p.Segments[:n] {
		removals = append(removals, p.removal(s.Base)...)
		p.did("remove", s.Holder, "remove the segment")
		p.plan.Lost = append(p.plan.Lost, plan.Loss{Path: s.Path, Bytes: s.Size, FirstOffset: new(s.Base), LastOffset: new(s.Ceiling - 1)})
	}
	// Snapshots of what is gone, and indexes that an interrupted trim left.
	for _, e := range p.Listing.Entries {
		base, suffix, ok := layout.Parse(e.Name)
		orphan := slices.Contains(layout.Indexes, suffix) && !p.Listing.Has(layout.Name(base, layout.Log))
		if ok && base < start && (orphan || suffix == layout.Snapshot) {
			removals = append(removals, plan.Change{Path: filepath.Join(p.Dir, e.Name), Remove: true})
			p.did("remove", filepath.Join(p.Dir, e.Name), "remove it: its segment is gone")
		}
	}
	if was, ok := p.Files.Line(checkpoint.LogStart); ok && was < start && !topic.Tiered && !p.LooksTiered() {
		line := p.setsLine(filepath.Join(p.LogDir, checkpoint.LogStart), was, start)
		removals = append(removals, line.changes...)
		p.did(line.action, line.changes[0].Path, "%s", line.text)
	}
	return p.apply(nil, removals...)
}

// trimRisk is the first of the risks of trimming that is not allowed, or 0.
func (p *draft) trimRisk() (risk Risks, why string) {
	switch topic := p.Settings(); {
	case topic.Compacted && !p.allowed.Has(TrimCompacted):
		return TrimCompacted, "the topic is compacted, so its oldest segment may hold a key's only value"
	case topic.Tiered && !p.allowed.Has(TrimTiered):
		return TrimTiered, "the topic is tiered, so its oldest segment may not be uploaded yet"
	case p.LooksTiered() && !p.allowed.Has(TrimTiered):
		return TrimTiered, "its line in " + checkpoint.LogStart + " is that of a tiered topic, so its oldest segment may not be uploaded yet"
	}
	return 0, ""
}

// Spare is what a trim may remove from a partition.
type Spare struct {
	Segments []*check.Segment // oldest first
	// Risk is what keeps it from removing any: InternalLoss for each of Kafka's own topics.
	Risk Risks
}

// Trimmable finds the most that Trim would remove without a refusal.
func Trimmable(d *check.Diagnosis, allowed Risks) (Spare, error) {
	p := newDraft(d, allowed)
	n, err := p.trimmable(Trimming{Keep: new(int64(0))})
	if err != nil || n == 0 {
		return Spare{}, err
	} else if !p.mayDrop() {
		return Spare{Risk: InternalLoss}, nil
	} else if risk, _ := p.trimRisk(); risk != 0 {
		return Spare{Risk: risk}, nil
	}
	return Spare{Segments: p.Segments[:n]}, nil
}

// Untrimmed is the result for a partition that a trim leaves alone.
func Untrimmed(d *check.Diagnosis) (Result, error) { return newDraft(d, 0).finish() }

// trimmable is expired, if the partition can be judged at all.
func (p *draft) trimmable(t Trimming) (int, error) {
	if err := p.refuseUnsettled(); err != nil || len(p.Segments) == 0 {
		return 0, err
	}
	if _, err := p.Metadata(); err != nil && (!p.allowed.Has(TrimCompacted) || !p.allowed.Has(TrimTiered)) {
		return 0, err
	}
	return p.expired(t)
}

// expired counts the oldest segments that the bound lets go.
func (p *draft) expired(t Trimming) (n int, err error) {
	var left int64
	for _, s := range p.Segments {
		left += s.Size
	}
	for ; n < len(p.Segments)-1; n++ {
		s := p.Segments[n]
		newest, err := p.Newest(s)
		if err != nil {
			return 0, err
		}
		left -= s.Size
		if t.Before != nil && s.Ceiling > *t.Before || t.Keep != nil && left < *t.Keep || t.BeforeTime != nil && newest >= *t.BeforeTime ||
			slices.ContainsFunc(p.Damage, func(d *check.Damage) bool { return d.Segment == s && d.Code == check.UnknownFormat }) {
			break
		}
	}
	return n, nil
}
