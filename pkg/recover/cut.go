package recover

import (
	"slices"

	"logtool/pkg/recover/internal/journal"
)

// cutTails adds the torn tails to a round and applies it. A segment that keeps
// other damage is left as it is.
func (p *part) cutTails(ranges []*damage, round edits) error {
	stays := map[*segment]bool{}
	for _, d := range ranges {
		if d.code != tornTail {
			stays[d.segment] = len(round[d.segment]) == 0
		} else if !stays[d.segment] {
			notes, _, err := p.tailNotes(d)
			if err != nil {
				return err
			}
			round[d.segment] = append(round[d.segment], journal.Edit{Position: d.Position, Length: d.Length})
			p.did("cut", d.segment, "cut a torn tail of %s at position %d%s", plural(d.Length, "byte"), d.Position, notes)
			p.lose(d)
		}
	}
	p.apply(round)
	return nil
}

func (p *part) lose(d *damage) {
	first, last := d.lostOffsets()
	p.lost = append(p.lost, Loss{d.segment.source, d.Length, first, last})
}

// mayDrop reports whether offsets may go from this topic, and refuses if not.
func (p *part) mayDrop(force bool) bool {
	if p.Internal() && !force {
		p.refuse("dropping offsets from %s can stop a broker, or keep its groups or transactions from loading; a replica is the safe way. To do it anyway, add --force", p.Topic)
	}
	return !p.held
}

// cutAtDamage drops all from a damaged range on, as a broker would.
func (p *part) cutAtDamage(d *damage, r *Repair) {
	i := slices.Index(p.segments, d.segment)
	if at := slices.IndexFunc(p.damage, func(other *damage) bool { return other.code == unknownFormat && other.segment.Base > d.segment.Base }); at >= 0 {
		p.refuse("--truncate would remove %s, whose format is unknown; move that away first", p.damage[at].segment.source)
		return
	}
	if p.File != "" && i < len(p.segments)-1 {
		p.refuse("--truncate would remove later segments too; name the directory for that")
		return
	}
	if p.mayDrop(r.Force) {
		first, _, _ := d.lost()
		p.mendsInside = true
		p.cutLog(i, d.Position, first, journal.Content{})
	}
}

// cutLog ends the log at a position of segment i, where offset stands, with tail
// after it. Later segments go newest first, so that the log never has a hole.
func (p *part) cutLog(i int, position, offset int64, tail journal.Content) {
	p.touch()
	s := p.segments[i]
	loss := func(s *segment, bytes, first int64) {
		l := Loss{Path: s.source, Bytes: bytes}
		if last := s.scanned.end - 1; last >= first {
			l.FirstOffset, l.LastOffset = &first, &last
		}
		if bytes > 0 || l.FirstOffset != nil {
			p.lost = append(p.lost, l)
		}
	}
	length := s.content.Size() - position
	if loss(s, max(length-tail.Size(), 0), offset); length > 0 {
		p.did("cut", s, "cut %s at position %d", plural(length, "byte"), position)
	}
	for _, later := range p.segments[i+1:] {
		loss(later, later.content.Size(), later.Base)
		p.did("remove", later, "remove the segment")
	}
	for _, later := range slices.Backward(p.segments[i+1:]) {
		p.removals = append(p.removals, p.removal(later.Base)...)
	}
	p.segments, p.truncated, s.Ceiling = p.segments[:i+1:i+1], true, 0
	p.damage = slices.DeleteFunc(slices.Clone(p.damage), func(d *damage) bool {
		return d.segment.Base > s.Base || d.segment == s && d.Position >= position
	})
	p.apply(edits{s: {{Position: position, Length: length, With: tail}}})
}
