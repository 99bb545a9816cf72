package check

import (
	"cmp"
	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
	"path/filepath"
	"slices"
)

// findHoles looks for offsets that are lost after a segment, and before it if it
// is the first. Beside a broker the witnesses may be ahead of the log.
func (p *Diagnosis) findHoles(s *Segment, first bool, open bool) error {
	if p.Live || p.File != "" || p.Once() || s.Swapped() {
		return nil
	}
	if first && s.Base > 0 {
		hole, err := segfile.HoleBefore(p.Files, s.Base)
		if err != nil {
			return err
		} else if hole != nil {
			s.holeBefore = []Damage{{Item: hole.Item(0), Code: MissingOffsets, Hole: hole, After: s.first}}
		}
	}
	if s.Ceiling > 0 && s.End >= s.Ceiling || s.Ceiling == 0 && (p.Truncated || p.TailGivenUp || !p.Files.Beyond(s.End) && len(s.faults)+len(s.damage) == 0) {
		return nil
	}
	f, err := p.Open(s)
	if err != nil {
		return err
	}
	defer f.Close()
	last := cmp.Or(s.last, new(Mark))
	hole, err := f.HoleAfter(last.Header, last.position+last.Size)
	if hole != nil {
		s.holeAfter = []Damage{{Item: hole.Item(s.Size), Code: MissingOffsets, Hole: hole, Before: s.last, Open: open, RecordsBefore: s.Records}}
	}
	return err
}

// joinTail leaves a loss from the log's end to the damage there, if that can
// account for it or is more than a torn tail.
func (p *Diagnosis) joinTail() {
	n := len(p.Damage) - 1
	if n < 1 || p.Damage[n].Hole == nil || !p.Damage[n].Hole.Tail || p.Damage[n-1].After != nil || p.Damage[n-1].Length == 0 || p.Damage[n-1].Segment != p.Damage[n].Segment {
		return
	}
	d, hole := p.Damage[n-1], p.Damage[n].Hole
	if _, last := d.LostOffsets(); d.Code != TornTail || last == nil || *last >= hole.Last {
		d.Hole, p.Damage = hole, p.Damage[:n]
	}
}

func (d *Damage) holeWords() Words {
	w := Words{Message: d.Cause.Error()}
	from, to := d.Period()
	if from != nil {
		w.Message += "; written after " + say.Time(*from)
	}
	if to != nil {
		w.Message += map[bool]string{true: " and", false: "; written"}[from != nil] + " by " + say.Time(*to)
	}
	if d.Hole.Tail {
		w.Broker = "issues these offsets again; if this replica leads, the others truncate to match"
	}
	if d.Hole.Copy != "" {
		w.Message += "; " + filepath.Base(d.Hole.Copy) + " may be their only copy"
		w.Broker = "removes that copy at its next start"
	}
	return w
}

// Restorable gives the base offset of the .deleted log that has a hole's batches
// and no others. One past the log's end may be what a follower has truncated.
func (p *Diagnosis) Restorable(d *Damage) (base int64, ok bool, err error) {
	if d.Hole == nil || d.Hole.Copy == "" || d.Hole.Tail && !d.Hole.Acknowledged {
		return 0, false, nil
	}
	base, _, _ = layout.Parse(filepath.Base(d.Hole.Copy))
	end, _, err := p.extent(p.newSegment(segfile.Ref{Source: p.Source, Base: base}, d.Hole.Copy))
	return base, end > base && (d.Hole.Tail || end <= d.Hole.Last+1) && (base != d.Segment.Base || d.Segment.Size == 0), err
}

// Witnesses reports whether a file shows a loss that is not on record, or may
// hold what is lost.
func (p *Diagnosis) Witnesses(path string) bool {
	base, _, numbered := layout.Parse(filepath.Base(path))
	return numbered && slices.ContainsFunc(p.Damage, func(d *Damage) bool {
		first, last, _ := d.Lost()
		return first <= base && base <= last || d.Hole != nil && base == d.Segment.Base
	})
}

type acceptedTail struct{ checkpoint.Range }

func (t acceptedTail) words(*Diagnosis, *Finding) Words {
	return Words{
		Message: say.Offsets(t.First, t.Last) + " were given up from the end of the log",
		Broker:  "fetches them again from a leader that has them; if this replica leads, the others truncate to match",
		Fix:     "if another replica has them, fill from it with --from-replica, or let it lead",
	}
}

// checkAccepted recalls a loss from the end until the log has grown past it.
func (p *Diagnosis) checkAccepted() error {
	if p.File != "" || p.Once() || !p.Listing.Has(layout.StateDir) || p.TailRemains() {
		return nil
	}
	ledger, err := evidence.Ledger(p.Source, p.Dir)
	if tails := checkpoint.Decided(ledger.Claims, checkpoint.Tail); len(tails) > 0 && tails[len(tails)-1].First == p.End() {
		t := acceptedTail{tails[len(tails)-1]}
		f := p.add(MissingOffsets, Note, p.Dir, t)
		f.First, f.Last = &t.First, &t.Last
	}
	return err
}
