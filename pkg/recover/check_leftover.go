package recover

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Compaction writes BASE.log.cleaned, renames that to .swap, renames the segments
// that it replaces to .deleted, and last drops the .swap suffix. A broker that
// starts in between finishes the swap if no .cleaned file lies at or below it.

// resolveLeftovers applies those rules to p.segments, and reports each file.
func (p *part) resolveLeftovers() error {
	firstCleaned := int64(math.MaxInt64)
	for _, e := range p.listing.Entries {
		if base, _, ok := layout.Parse(e.Name); ok && strings.HasSuffix(e.Name, layout.Cleaned) {
			firstCleaned = min(firstCleaned, base)
		}
	}
	p.findings = nil
	for _, e := range p.listing.Entries {
		if base, suffix, _ := layout.Parse(e.Name); suffix == layout.Log+layout.Swap && base < firstCleaned && !p.live {
			if err := p.resolveSwap(base); err != nil {
				return err
			}
		}
	}
	for _, e := range p.listing.Entries {
		base, suffix, numbered := layout.Parse(e.Name)
		path, why := filepath.Join(p.Dir, e.Name), ""
		switch ext := filepath.Ext(e.Name); {
		case !numbered || !e.Type.IsRegular() || slices.ContainsFunc(p.findings, func(f *finding) bool { return f.Path == path }):
		case ext == layout.Deleted:
			why = "a deletion was not finished"
		case ext == layout.Cleaned, ext == layout.Swap:
			why = "a compaction was not finished"
		case slices.Contains(layout.Indexes, suffix) && !p.listing.Has(layout.Name(base, layout.Log)) && (len(p.segments) == 0 || p.segments[p.holding(base)].Base != base):
			why = "an index without its log"
		}
		if why == "" {
			continue
		}
		f := p.add(leftover, Warning, path, "%s", why)
		if p.mends(f, "remove", "remove it", journal.Change{Path: path, Remove: true}); p.live {
			f.Severity, f.Broker, f.Fix = Note, "is working on it now", nothingToDo
		}
	}
	p.leftovers, p.findings = p.findings, nil
	return nil
}

// resolveSwap puts a .swap in the place of the segments that it covers, unless it
// is damaged and those are sound.
func (p *part) resolveSwap(base int64) error {
	ref := segfile.Ref{Source: vfs.Host, Path: layout.Path(p.Dir, base, layout.Log), Base: base}
	swap, err := newSegment(ref, ref.Path+layout.Swap)
	if err != nil {
		return err
	}
	end, sound, err := p.extent(swap)
	if err != nil {
		return err
	}
	covered := func(s *segment) bool { return s.Base >= base && s.Base < max(end, base+1) }
	f := p.add(leftover, Warning, swap.source, "a compaction was not finished").broker("puts it in the place of the segments that it covers, unchecked")
	if !sound {
		f.Severity, f.Message = Error, "a compaction was not finished, and this result of it is damaged"
		if spare, err := p.soundlyCovered(base, covered); spare || err != nil {
			p.mends(f, "remove", "remove it: the segments that it was made from are sound", journal.Change{Path: swap.source, Remove: true})
			return err
		}
	}
	var changes []journal.Change
	for _, s := range p.segments {
		if covered(s) && s.Base != base {
			changes = append(changes, p.removal(s.Base)...)
		}
	}
	p.mends(f, "swap", "put it in the place of the segments that it covers", append(changes, journal.Change{Path: swap.source, Remove: true})...)
	p.segments = append(slices.DeleteFunc(p.segments, covered), swap)
	slices.SortFunc(p.segments, func(a, b *segment) int { return cmp.Compare(a.Base, b.Base) })
	for i, s := range p.segments[1:] {
		p.segments[i].Ceiling = s.Base
	}
	return nil
}

// soundlyCovered reports whether the segments that a swap was made from are all
// still there. A broker renames the first of them first.
func (p *part) soundlyCovered(base int64, covered func(*segment) bool) (bool, error) {
	if !p.listing.Has(layout.Name(base, layout.Log)) {
		return false, nil
	}
	for _, s := range p.segments {
		if !covered(s) {
			continue
		}
		end, sound, err := p.extent(s)
		if err != nil || !sound || end != s.Base && end < s.Ceiling && p.listing.Has(layout.Name(end, layout.Log+layout.Deleted)) {
			return false, err
		}
	}
	return true, nil
}

// extent gives the offset after a segment's last intact batch, and whether all
// of it is intact.
func (p *part) extent(s *segment) (end int64, sound bool, err error) {
	content := s.content.Open()
	defer content.Close()
	scanner := scan.New(source.Cancellable(p.job.ctx, content), s.content.Size(), scan.Options{Path: s.source, Base: s.Base})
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

// removal removes a segment with its indexes.
func (p *part) removal(base int64) (changes []journal.Change) {
	for _, suffix := range append([]string{layout.Log}, layout.Indexes...) {
		if p.listing.Has(layout.Name(base, suffix)) {
			changes = append(changes, journal.Change{Path: layout.Path(p.Dir, base, suffix), Remove: true})
		}
	}
	return changes
}

// swapStays reports whether a damaged .swap is still unmended. All leftovers then
// stay too: the .deleted files may hold the only good copy.
func (p *part) swapStays() bool {
	return slices.ContainsFunc(p.damage, func(d *damage) bool { return d.segment.swapped() })
}
