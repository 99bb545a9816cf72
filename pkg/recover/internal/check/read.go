package check

import (
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// readAll reads the log, and places all that is wrong with it.
func (p *Diagnosis) readAll(known map[string]*Reading) error {
	if err := p.readSegments(known); err != nil {
		return err
	}
	if err := p.arrange(); err != nil {
		return err
	}
	return p.placeDamage()
}

// readSegments reads them, but for those that are known and would read the same.
func (p *Diagnosis) readSegments(known map[string]*Reading) (err error) {
	var state txnState
	for i, s := range p.Segments {
		if i == 0 || p.Segments[i-1].Skipped {
			if state, err = p.seed(s, i == 0); err != nil {
				return err
			}
		}
		if s.Reading = known[s.Holder]; s.Reading == nil || !s.holdsFor(state) || s.Skipped && p.Everything || s.ceiling != s.Ceiling {
			if s.Reading, err = p.read(s, state, known == nil); err != nil {
				return err
			}
		}
		if state, p.Partial = s.after(state), p.Partial || s.Skipped; p.File == "" || p.Concerns(s) {
			p.Counts.Add(s.Counts)
		}
		if err := p.findHoles(s, i == 0, state.open.Len() > 0); err != nil {
			return err
		}
		if len(s.holeAfter) > 0 && s.Ceiling > 0 {
			state.doubt = true
		}
	}
	p.final = state
	return nil
}

// mustRead reports whether a segment is read in full even if its ends are sound.
func (p *Diagnosis) mustRead(s *Segment) bool {
	switch {
	case s.Edited || s.Swapped() || p.Everything || s.Reading != nil && !s.Skipped:
		return true
	case p.File != "":
		return p.Concerns(s) && !p.Quick || p.lone()
	case p.Narrow:
		return false
	}
	return !p.Quick || p.RebuildAll || !p.UnderMarker() && p.StartReads(s)
}

// Open opens the segment's log, with its indexes unless it is still a .swap.
func (p *Diagnosis) Open(s *Segment) (*segfile.File, error) {
	ref := s.Ref
	ref.Path = s.Holder
	f, err := segfile.Open(p.Ctx, ref)
	if err == nil {
		f.MaxBytes = p.MaxBatchBytes
	}
	return f, err
}

func (p *Diagnosis) read(s *Segment, state txnState, first bool) (r *Reading, err error) {
	f, err := p.Open(s)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	meter := &metered{Meter: p.Meter, ctx: p.Ctx, r: f.Log}
	if f.Log = meter; first {
		meter.left = f.Size
		defer meter.advance(f.Size)
	}
	if !p.mustRead(s) {
		r, err = p.readEnds(s, f)
	}
	for r == nil && err == nil {
		r, err = p.scan(s, f, state)
	}
	return r, err
}

// readEnds returns nil if the ends of the files leave any doubt.
func (p *Diagnosis) readEnds(s *Segment, f *segfile.File) (*Reading, error) {
	if !f.Offsets.Clean() || !f.Times.Clean() {
		return nil, nil
	}
	ends, err := f.Ends()
	if err != nil || ends.Damage != nil || !ends.Indexed || !ends.Sealed && p.mustBeSealed(s) {
		return nil, err
	}
	aborts, err := evidence.Aborts(p.Source, s.Sidecar(layout.TxnIndex))
	if err != nil || !plausibleAborts(aborts.Claims, s.Base, ends.End) {
		return nil, err
	}
	r := &Reading{Skipped: true, Size: f.Size, ceiling: s.Ceiling, End: ends.End, MaxTimestamp: ends.MaxTimestamp, Counts: Counts{1, ends.Batches, ends.Records, ends.Bytes}}
	if ends.Batches == 0 {
		return r, nil
	}
	frames := scan.NewFrames(f.Log, f.Path, 0, f.Size)
	defer frames.Close()
	if !frames.Next() || frames.Header.BaseOffset < s.Base || frames.Header.LastOffset >= ends.End {
		return nil, frames.ReadErr()
	}
	r.first, r.last = &Mark{Header: frames.Header}, &Mark{Header: ends.Last, position: f.Size - ends.Last.Size}
	r.epochs.Add(&r.last.Header, r.last.position)
	return r, nil
}

// mustBeSealed reports whether a broker would take a segment's indexes as final.
func (p *Diagnosis) mustBeSealed(s *Segment) bool { return s.Ceiling > 0 || p.UnderMarker() }

// seed finds the transactions that are open where a segment starts, when the
// segment before was not read.
func (p *Diagnosis) seed(s *Segment, first bool) (_ txnState, err error) {
	snapshot := evidence.Snapshot{Witness: evidence.Witness[[]checkpoint.Producer]{Absent: true}}
	if slices.Contains(p.Listing.Snapshots, s.Base) {
		snapshot, err = evidence.SnapshotAt(p.Listing, s.Base)
	}
	return txnState{derive.WithOpen(derive.InSnapshot(snapshot.Claims)), s.Base, s.Base, !snapshot.Sound() && !first}, err
}
