package recover

import (
	"cmp"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/journal"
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
