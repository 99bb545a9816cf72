package mend

import (
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// decide notes a decision for the partition's ledger. The next round writes it.
func (p *draft) decide(kind string, first, last int64) {
	p.decided = append(p.decided, checkpoint.Decision{Kind: kind, Range: checkpoint.Range{First: first, Last: last}})
}

// ledger is the change that puts the new decisions on record.
func (p *draft) ledger() (plan.Change, error) {
	old, err := evidence.Ledger(p.Source, p.Dir)
	all := append(old.Claims, p.decided...)
	p.decided = nil
	return plan.Change{Path: old.Path, Content: plan.Bytes(checkpoint.FormatLedger(all))}, err
}

// giveUp accepts that a range's offsets are lost. What else would show that loss
// is about to be mended, so the ledger takes its place.
func (p *draft) giveUp(d *check.Damage) {
	first, last := d.LostOffsets()
	switch s := d.Segment; {
	case d.Hole != nil && d.Hole.Tail:
		p.decide(checkpoint.Tail, d.Hole.First, d.Hole.Last)
		first, last, p.tailGivenUp = &d.Hole.First, &d.Hole.Last, true
	case first == nil || last == nil:
		return
	case d.Length == 0 || d.End() == s.Size && s.Ceiling > 0 || d.After != nil && d.Position > 0 && d.Position%scan.Page == 0,
		s.Ceiling == 0 && d.After != nil && d.After.LastOffset+1 == s.End && chain.OneBit(d.After.BaseOffset, *first): // or it would pass for a fault
		p.decide(checkpoint.Gap, *first, *last)
	}
	if end := min(*last+1, p.Files.Acknowledged()); d.AtAnEnd() && *first < end && d.After == nil {
		from, to := d.Period()
		p.short.add(givenUp{checkpoint.Range{First: *first, Last: end - 1}, own(from), own(to), p.pipe(d)})
	}
}

// drop is the edit that removes a range, and its note of what is lost.
func (p *draft) drop(d *check.Damage, with plan.Content) plan.Edit {
	p.giveUp(d)
	l := plan.Loss{Path: d.Segment.Holder, Bytes: d.Length}
	first, last := d.LostOffsets()
	l.FirstOffset, l.LastOffset = own(first), own(last)
	if n := len(p.plan.Lost) - 1; d.Length == 0 && n >= 0 && p.plan.Lost[n].Path == l.Path && p.plan.Lost[n].LastOffset != nil && p.plan.Lost[n].FirstOffset != nil && *p.plan.Lost[n].FirstOffset == *l.FirstOffset {
		p.plan.Lost[n].LastOffset = l.LastOffset // the torn tail began it
	} else {
		p.plan.Lost = append(p.plan.Lost, l)
	}
	if d.Barred() {
		p.plan.Lost = append(p.plan.Lost, plan.Loss{Path: l.Path, FirstOffset: new(d.BaseOffset), LastOffset: new(d.LastOffset)})
	}
	if d.Length == 0 {
		p.did("accept", d.Segment.Holder, "put the loss of %s on record", say.Offsets(d.Hole.First, d.Hole.Last))
	}
	return plan.Edit{Position: d.Position, Length: d.Length, With: with}
}

// vouch takes the doubtful batches for which keep holds as the log's.
func (p *draft) vouch(keep func(*check.Damage) bool) error {
	for range maxVouchings {
		round := edits{}
		for _, d := range p.open() {
			if d.Code == check.DoubtfulBatches && keep(d) {
				p.decide(checkpoint.Vouched, d.BaseOffset, d.LastOffset)
				p.did("keep", d.Segment.Holder, "keep %s as this log's", say.Offsets(d.BaseOffset, d.LastOffset))
				round[d.Segment] = []plan.Edit{}
			}
		}
		if err := p.apply(round); err != nil || len(round) == 0 {
			return err
		}
	}
	return nil
}

// maxVouchings bounds how often settling one doubt may raise another.
const maxVouchings = 4
