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
	if err := p.refuseUnsettled(); err != nil {
		return err
	}
	n, err := p.expired(t)
	if err != nil || len(p.Segments) == 0 {
		return err
	}
	if _, err := p.Metadata(); err != nil && (!p.allowed.Has(TrimCompacted) || !p.allowed.Has(TrimTiered)) {
		return err
	}
	topic, start := p.Settings(), p.Segments[n].Base
	switch {
	case n == 0:
	case topic.Compacted && !p.allowed.Has(TrimCompacted):
		p.refuse("the topic is compacted, so its oldest segment may hold a key's only value. To trim it anyway, add %s", TrimCompacted.Flag())
	case topic.Tiered && !p.allowed.Has(TrimTiered):
		p.refuse("the topic is tiered, so its oldest segment may not be uploaded yet. To trim it anyway, add %s", TrimTiered.Flag())
	case p.LooksTiered() && !p.allowed.Has(TrimTiered):
		p.refuse("its line in %s is that of a tiered topic, so its oldest segment may not be uploaded yet. To trim it anyway, add %s", checkpoint.LogStart, TrimTiered.Flag())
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

// expired counts the oldest segments that the bound lets go.
func (p *draft) expired(t Trimming) (n int, err error) {
	var left int64
	for _, s := range p.Segments {
		left += s.Size
	}
	for ; n < len(p.Segments)-1; n++ {
		s := p.Segments[n]
		newest := s.MaxTimestamp
		if t.BeforeTime != nil && newest < 0 { // as a broker does for records without timestamps
			info, err := p.Source.Stat(s.Path)
			if err != nil {
				return 0, err
			}
			newest = info.ModTime.UnixMilli()
		}
		left -= s.Size
		if t.Before != nil && s.Ceiling > *t.Before || t.Keep != nil && left < *t.Keep || t.BeforeTime != nil && newest >= *t.BeforeTime ||
			slices.ContainsFunc(p.Damage, func(d *check.Damage) bool { return d.Segment == s && d.Code == check.UnknownFormat }) {
			break
		}
	}
	return n, nil
}
