package check

import (
	"fmt"

	"logtool/pkg/recover/internal/say"
)

// checkSegments reports on each segment as a whole.
func (p *Diagnosis) checkSegments() error {
	var all gaps
	var gapIn *Segment
	next := int64(-1) // the offset that should follow, if it is known
	for i, s := range p.Segments {
		r := s.Reading
		for _, fault := range r.faults {
			fault.Segment = s
			p.add(fault.code, fault.severity, s.Sidecar(fault.Suffix), fault)
		}
		if r.first != nil && next >= 0 && r.first.BaseOffset > next && r.first.position == 0 && (r.first.Magic == 2 || !r.Skipped) {
			all.add(next, r.first.BaseOffset-1, 0)
		}
		if all.count == 0 {
			all.first, all.last, all.position = r.gaps.first, r.gaps.last, r.gaps.position
		}
		if all.count, all.offsets = all.count+r.gaps.count, all.offsets+r.gaps.offsets; gapIn == nil && all.count > 0 {
			gapIn = s
		}
		if n := len(r.damage); n > 0 && r.damage[n-1].End() == s.Size || len(s.holeAfter) > 0 {
			next = -1
		} else if r.last != nil {
			next = r.End
		}
		if m := r.overflowAt; m != nil {
			p.add(OffsetOverflow, Warning, s.Holder, overflow{m.LastOffset}).at(m.position, s.Size-m.position).First = &m.BaseOffset
		}
		p.checkFuture(i)
	}
	if gapIn != nil {
		f := p.add(OffsetGap, Note, gapIn.Holder, all)
		f.Position, f.First, f.Last = &all.position, &all.first, &all.last
	}
	return nil
}

type overflow struct{ offset int64 }

func (o overflow) words(*Diagnosis, *Finding) Words {
	return Words{Message: fmt.Sprintf("offset %d lies more than 2^31-1 above the file's name", o.offset)}
}

func (g gaps) words(*Diagnosis, *Finding) Words {
	return Words{Message: fmt.Sprintf("%s in the partition, of %s in all; normal after compaction or a salvage", say.Plural(g.count, "gap"), say.Plural(g.offsets, "offset"))}
}
