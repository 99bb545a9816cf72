package check

import (
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/segfile"
)

// arrange puts misnamed segments where their batches belong, and reads the log
// again if there are any. Such a file shows as damage, a hole, an empty neighbour or a missing index first.
func (p *Diagnosis) arrange() error {
	amiss := func(s *Segment) bool {
		return len(s.damage)+len(s.holeBefore)+len(s.holeAfter) > 0 || s.Size == 0 && s.Ceiling > 0 || !p.Listing.Has(layout.Name(s.Base, layout.Index))
	}
	if p.Live || p.File != "" || p.Once() || slices.ContainsFunc(p.Segments, (*Segment).Swapped) ||
		!slices.ContainsFunc(p.Segments, amiss) {
		return nil
	}
	refs, err := segfile.Arrange(p.Ctx, p.Files, segfile.Refs(p.Files))
	if err != nil || !slices.ContainsFunc(refs, segfile.Ref.Misnamed) {
		return err
	}
	known := p.readings()
	p.Segments, p.Counts = nil, Counts{}
	for _, ref := range refs {
		if p.Segments = append(p.Segments, p.newSegment(ref, ref.Path)); ref.Misnamed() {
			delete(known, ref.Path)
			p.add(SegmentMisnamed, Error, ref.Path, misnamed{ref.Base})
		}
	}
	p.Findings = slices.DeleteFunc(p.Findings, func(f *Finding) bool { // an orphan that has found its log
		return slices.ContainsFunc(refs, func(ref segfile.Ref) bool { return ref.Sidecar(filepath.Ext(f.Path)) == f.Path && f.Code == Leftover })
	})
	return p.readSegments(known)
}

// Misnamed lists the segments whose names are not their base offsets.
func (p *Diagnosis) Misnamed() []*Segment {
	return slices.DeleteFunc(slices.Clone(p.Segments), func(s *Segment) bool { return !s.Misnamed() })
}

type misnamed struct{ base int64 }

func (m misnamed) words(p *Diagnosis, _ *Finding) Words {
	return Words{Message: "its batches belong in " + layout.Name(m.base, layout.Log) + "; renaming it loses nothing", Fix: p.RecoverCommand()}
}
