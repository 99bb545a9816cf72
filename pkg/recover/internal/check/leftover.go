package check

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Compaction writes BASE.log.cleaned, renames that to .swap, renames the segments
// that it replaces to .deleted, and last drops the .swap suffix. A broker that
// starts in between finishes the swap if no .cleaned file lies at or below it.

// Remnant is a file that a broker's next start removes.
type Remnant struct{}

func (Remnant) words(p *Diagnosis, f *Finding) Words {
	w := Words{Message: "an index without its log"}
	switch filepath.Ext(f.Path) {
	case layout.Deleted:
		w.Message = "a deletion was not finished"
	case layout.Cleaned, layout.Swap:
		w.Message = "a compaction was not finished"
	}
	if p.Live {
		w.Broker = "is working on it now"
	}
	return p.whileSwapStays(w)
}

// Swap is a compacted log that has yet to take the place of others.
type Swap struct {
	Base   int64
	Covers []int64 // those, by base offset
	Spare  bool    // it is damaged, and they are all there and sound
}

func (Swap) words(p *Diagnosis, f *Finding) Words {
	w := Words{Message: "a compaction was not finished", Broker: "puts it in the place of the segments that it covers, unchecked"}
	if f.Severity == Error {
		w.Message += ", and this result of it is damaged"
	}
	return p.whileSwapStays(w)
}

func (p *Diagnosis) whileSwapStays(w Words) Words {
	if p.SwapStays() {
		w.Fix = "it stays until the damaged .swap is mended"
	}
	return w
}

// checkLeftovers applies those rules to p.Segments, and reports each file.
func (p *Diagnosis) checkLeftovers() error {
	firstCleaned := int64(math.MaxInt64)
	for _, e := range p.Listing.Entries {
		if base, _, ok := layout.Parse(e.Name); ok && strings.HasSuffix(e.Name, layout.Cleaned) {
			firstCleaned = min(firstCleaned, base)
		}
	}
	for _, e := range p.Listing.Entries {
		if base, suffix, _ := layout.Parse(e.Name); suffix == layout.Log+layout.Swap && base < firstCleaned && !p.Live {
			if err := p.resolveSwap(base); err != nil {
				return err
			}
		}
	}
	swaps := slices.Clone(p.Findings)
	for _, e := range p.Listing.Entries {
		base, suffix, numbered := layout.Parse(e.Name)
		path := filepath.Join(p.Dir, e.Name)
		orphan := slices.Contains(layout.Indexes, suffix) && !p.Listing.Has(layout.Name(base, layout.Log)) && (len(p.Segments) == 0 || p.Segments[p.Holding(base)].Base != base)
		if numbered && e.Type.IsRegular() && (orphan || slices.Contains([]string{layout.Deleted, layout.Cleaned, layout.Swap}, filepath.Ext(e.Name))) &&
			!slices.ContainsFunc(swaps, func(f *Finding) bool { return f.Path == path }) {
			if f := p.add(Leftover, Warning, path, Remnant{}); p.Live {
				f.Severity = Note
			}
		}
	}
	return nil
}

// resolveSwap puts a .swap in the place of the segments that it covers, unless it
// is damaged and those are sound.
func (p *Diagnosis) resolveSwap(base int64) error {
	path := layout.Path(p.Dir, base, layout.Log)
	swap := p.newSegment(segfile.Ref{Source: p.Source, Path: path, Base: base}, path+layout.Swap)
	end, sound, err := p.extent(swap)
	if err != nil {
		return err
	}
	covered := func(s *Segment) bool { return s.Base >= base && s.Base < max(end, base+1) }
	fact, severity := Swap{Base: base}, Warning
	for _, s := range p.Segments {
		if covered(s) && s.Base != base {
			fact.Covers = append(fact.Covers, s.Base)
		}
	}
	if !sound {
		severity = Error
		fact.Spare, err = p.soundlyCovered(base, covered)
	}
	if p.add(Leftover, severity, swap.Holder, fact); fact.Spare || err != nil {
		return err
	}
	p.Segments = append(slices.DeleteFunc(p.Segments, covered), swap)
	slices.SortFunc(p.Segments, func(a, b *Segment) int { return cmp.Compare(a.Base, b.Base) })
	for i, s := range p.Segments[1:] {
		p.Segments[i].Ceiling = s.Base
	}
	return nil
}

// soundlyCovered reports whether the segments that a swap was made from are all
// still there. A broker renames the first of them first.
func (p *Diagnosis) soundlyCovered(base int64, covered func(*Segment) bool) (bool, error) {
	if !p.Listing.Has(layout.Name(base, layout.Log)) {
		return false, nil
	}
	for _, s := range p.Segments {
		if !covered(s) {
			continue
		}
		end, sound, err := p.extent(s)
		if err != nil || !sound || end != s.Base && end < s.Ceiling && p.Listing.Has(layout.Name(end, layout.Log+layout.Deleted)) {
			return false, err
		}
	}
	return true, nil
}

// extent gives the offset after a segment's last intact batch, and whether all
// of it is intact.
func (p *Diagnosis) extent(s *Segment) (end int64, sound bool, err error) {
	f, err := p.Open(s)
	if err != nil {
		return 0, false, err
	}
	defer f.Close()
	f.Ceiling, f.Beside = 0, nil
	scanner := f.Scan(scan.Options{})
	defer scanner.Close()
	for end, sound = s.Base, true; scanner.Next(); {
		if it := scanner.Item(); it.Kind == scan.Intact {
			end = it.LastOffset + 1
		} else {
			sound = false
		}
	}
	return end, sound, scanner.Err()
}

// SwapStays reports whether a damaged .swap is still unmended. All leftovers then
// stay too: the .deleted files may hold the only good copy.
func (p *Diagnosis) SwapStays() bool {
	return slices.ContainsFunc(p.Damage, func(d *Damage) bool { return d.Segment.Swapped() })
}
