package mend

import (
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// cutTails adds to a round what can go from the log's ends, and applies it. A
// segment that keeps other damage is left as it is.
func (p *draft) cutTails(ranges []*check.Damage, round edits) error {
	stays := map[*check.Segment]bool{}
	for _, d := range ranges {
		switch {
		case !d.AtAnEnd():
			stays[d.Segment] = len(round[d.Segment]) == 0
		case stays[d.Segment]:
		case d.Length == 0:
			round[d.Segment] = append(round[d.Segment], p.drop(d, plan.Content{}))
		default:
			notes, _, err := p.tailNotes(d)
			if err != nil {
				return err
			}
			round[d.Segment] = append(round[d.Segment], p.drop(d, plan.Content{}))
			p.did("cut", d.Segment.Holder, "cut a torn tail of %s at position %d%s", say.Plural(d.Length, "byte"), d.Position, notes)
		}
	}
	return p.apply(round)
}

// tailNotes says why a torn tail might be worth more than a cut, and with which flags.
func (p *draft) tailNotes(d *check.Damage) (notes string, flags []string, err error) {
	if first, _, _ := d.Lost(); p.Files.Acknowledged() > first {
		notes += fmt.Sprintf("; the checkpoints show %s as acknowledged", say.Offsets(first, p.Files.Acknowledged()-1))
	}
	healed, err := p.heal(d)
	if len(healed) > 0 {
		return notes + "; one bit is flipped, and --heal would restore the batch", []string{"--heal"}, err
	}
	return notes, nil, err
}

// cutAtDamage drops all from a damaged range on, as a broker would.
func (p *draft) cutAtDamage(d *check.Damage) error {
	i := slices.Index(p.Segments, d.Segment)
	if at := slices.IndexFunc(p.Damage, func(other *check.Damage) bool {
		return other.Code == check.UnknownFormat && other.Segment.Base > d.Segment.Base
	}); at >= 0 {
		p.refuse("--truncate would remove %s, whose format is unknown; move that away first", p.Damage[at].Segment.Holder)
		return nil
	}
	if p.File != "" && i < len(p.Segments)-1 {
		p.refuse("--truncate would remove later segments too; name the directory for that")
		return nil
	}
	if !p.mayDrop() {
		return nil
	}
	first, _, _ := d.Lost()
	p.plan.MendsInside = true
	return p.cutLog(i, d.Position, first, plan.Content{})
}

// cutLog ends the log at a position of segment i, where offset stands, with tail
// after it. Later segments go newest first, so that the log never has a hole.
func (p *draft) cutLog(i int, position, offset int64, tail plan.Content) error {
	s := p.Segments[i]
	loss := func(s *check.Segment, bytes, first int64) {
		l := plan.Loss{Path: s.Holder, Bytes: bytes}
		if last := s.End - 1; last >= first {
			l.FirstOffset, l.LastOffset = &first, &last
		}
		if bytes > 0 || l.FirstOffset != nil {
			p.plan.Lost = append(p.plan.Lost, l)
		}
	}
	length := s.Size - position
	if loss(s, max(length-tail.Size(), 0), offset); length > 0 {
		p.did("cut", s.Holder, "cut %s at position %d", say.Plural(length, "byte"), position)
	}
	for _, later := range p.Segments[i+1:] {
		loss(later, later.Size, later.Base)
		p.did("remove", later.Holder, "remove the segment")
	}
	var removals []plan.Change
	for _, later := range slices.Backward(p.Segments[i+1:]) {
		removals = append(removals, p.removal(later.Base)...)
	}
	if n := len(p.Damage) - 1; n >= 0 && p.Damage[n].Code == check.MissingOffsets && p.Damage[n].Hole.Tail {
		lost := p.Damage[n].Hole // before this, and its witnesses now go
		p.decide(checkpoint.Tail, lost.First, lost.Last)
		p.plan.Lost = append(p.plan.Lost, plan.Loss{Path: p.Damage[n].Segment.Holder, FirstOffset: &lost.First, LastOffset: &lost.Last})
	}
	p.truncates = true
	return p.apply(edits{s: {{Position: position, Length: length, With: tail}}}, removals...)
}
