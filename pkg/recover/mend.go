package recover

import (
	"cmp"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/journal"
)

// mending is what has been decided for a partition's logs.
type mending struct {
	topicID       string
	replicaEpochs []checkpoint.Epoch

	pristine    *pristine        // the partition before the first edit
	removals    []journal.Change // of whole segments, in a safe order
	truncated   bool             // the log was ended on purpose
	actions     []Action
	lost        []Loss
	warnings    []string
	refusals    []string
	held        bool   // a decision is wanted, so nothing changes
	blocked     bool   // the clean-shutdown marker must stay, so the logs do not change
	urgent      bool   // it mends damage at which a start without the marker would cut
	mendsInside bool   // it mends damage that intact batches follow
	exposed     string // a log whose damage stays, and that such a start would read
	undoable    bool
	marker      journal.When
	resumed     []Action
	changed     bool
	settled     bool // there is nothing more to plan
}

type pristine struct {
	segments []*segment
	copies   []segment
	end      int64
}

func (p *part) edited() bool { return p.pristine != nil }

// touch is called before the segments are changed in memory.
func (p *part) touch() {
	if p.pristine == nil {
		p.pristine = &pristine{segments: slices.Clone(p.segments), end: p.end()}
		for _, s := range p.segments {
			p.pristine.copies = append(p.pristine.copies, *s)
		}
	}
}

// reset forgets every edit.
func (p *part) reset() {
	if was := p.pristine; was != nil {
		for i, s := range was.segments {
			*s = was.copies[i]
		}
		p.segments = was.segments
		p.classifyDamage()
	}
	p.pristine, p.removals, p.truncated, p.urgent, p.actions, p.lost, p.warnings = nil, nil, false, false, nil, nil, nil
}

// refuse leaves the whole partition as it is, until the user decides.
func (p *part) refuse(format string, args ...any) {
	p.reset()
	p.held, p.refusals = true, append(p.refusals, p.Dir+": "+fmt.Sprintf(format, args...))
}

func (p *part) did(action string, s *segment, format string, args ...any) {
	p.actions = append(p.actions, Action{action, s.source, fmt.Sprintf(format, args...)})
}

func (p *part) warn(format string, args ...any) {
	if text := p.Dir + ": " + fmt.Sprintf(format, args...); !slices.Contains(p.warnings, text) {
		p.warnings = append(p.warnings, text)
	}
}

// edits gathers one round of changes to the logs.
type edits map[*segment][]journal.Edit

// apply edits the segments in memory, and takes the ranges that are mended
// whole off the list of damage.
func (p *part) apply(round edits) {
	if len(round) == 0 {
		return
	}
	p.touch()
	type place struct {
		segment *segment
		end     int64
	}
	mended := map[place]bool{}
	for s, list := range round {
		slices.SortFunc(list, func(a, b journal.Edit) int { return cmp.Compare(a.Position, b.Position) })
		for _, e := range list {
			mended[place{s, e.Position + e.Length}] = true
		}
		s.content, s.edited, s.scanned, s.bound = s.content.Splice(list...), true, nil, 0
	}
	p.damage = slices.DeleteFunc(slices.Clone(p.damage), func(d *damage) bool {
		done := mended[place{d.segment, d.End()}]
		p.mendsInside = p.mendsInside || done && d.code != tornTail
		p.urgent = p.urgent || done && d.code != tornTail && p.startReads(d.segment)
		return done
	})
}

// open lists the damage that may be mended, as the edits so far leave it.
func (p *part) open() ([]*damage, error) {
	if len(p.damage) > 0 {
		if err := p.survey(nil); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(p.damage), func(d *damage) bool {
		return d.code == unknownFormat || p.File != "" && !p.inScope(d.segment.source) || p.live && d.code == tornTail
	}), nil
}

// mend decides on the logs, least loss first.
func (p *part) mend(r *Repair, source *replica) error {
	var failures []string
	if source != nil {
		ranges, err := p.open()
		if err != nil {
			return err
		}
		if failures, err = p.fill(source, ranges); err != nil {
			return err
		}
	}
	if r.Heal {
		if err := p.healAll(); err != nil {
			return err
		}
	}
	ranges, err := p.open()
	if err != nil {
		return err
	}
	inside := slices.ContainsFunc(ranges, func(d *damage) bool { return d.code != tornTail })
	switch {
	case inside && r.Truncate:
		p.cutAtDamage(ranges[0], r)
	case inside && r.Salvage:
		if err := p.salvage(ranges, r); err != nil {
			return err
		}
	default:
		if inside {
			p.refusals = append(p.refusals, failures...)
			failures = nil
		}
		err = p.cutTails(ranges, edits{})
	}
	p.warnings = append(p.warnings, failures...)
	return err
}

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
