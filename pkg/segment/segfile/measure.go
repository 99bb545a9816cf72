package segfile

import (
	"context"
	"math"
	"slices"
	"sort"

	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// measure is the offsets of a file, read without regard to its name.
type measure struct {
	chain.Extent
	// core leaves out what does not join on in the first page and the last.
	core       chain.Extent
	displaced  bool  // its first batch is not one that its name allows
	scrap      bool  // it may be no more than a misplaced page, cut to the file's size
	below      int64 // the bytes of batches under the name
	runsAcross bool  // they fill more than one page, or run on across the name
	former     int64 // the name that its time index was written under, or −1
}

// maxCleanedGap is the widest gap that is not taken for a flipped bit, where one would explain it.
const maxCleanedGap = 1 << 10

func measureOf(ctx context.Context, ref Ref, names []int64) (measure, error) {
	f, err := Open(ctx, Ref{Source: ref.Source, Path: ref.Path, Base: scan.UnknownBase})
	if err != nil {
		return measure{}, err
	}
	defer f.Close()
	m := measure{Extent: chain.Extent{Name: ref.Base, First: -1, Sound: true, Newest: -1}, former: -1}
	e, r := &m.Extent, f.Scan(scan.Options{})
	defer r.Close()
	var previous, run scan.Item   // run is the first of the batches that follow on up to here
	claimed, gaps := int64(-1), 0 // by a first batch that was taken for flipped; and those after it
	coreFirst, coreLast, intact := int64(-1), int64(-1), int64(0)
	for r.Next() {
		it := r.Item()
		if it.Kind != scan.Intact {
			e.Sound = false
			continue
		}
		if e.Batches == 0 {
			run = *it
		} else if it.BaseOffset != previous.LastOffset+1 || it.Position != previous.End() {
			if e.Batches > 1 && it.Follows(&previous) {
				gaps++
			}
			if run = *it; previous.Position < scan.Page || intact <= scan.Page {
				coreFirst = it.BaseOffset
			} else if coreLast < 0 && (it.End() == f.Size || it.Position/scan.Page == (f.Size-1)/scan.Page) {
				coreLast = previous.LastOffset
			}
		}
		// The first batch has no neighbour before it to show a flipped bit.
		first := it.BaseOffset - (e.Last - e.First + 1)
		if e.Batches == 1 && e.Sound && (chain.OneBit(first, e.First) && (first != ref.Base || !slices.Contains(names, e.First)) ||
			chain.OneBit(ref.Base, e.First) && it.BaseOffset > ref.Base && first != e.First && !slices.Contains(names, e.First)) {
			if previous.LastOffset < it.BaseOffset && it.BaseOffset-previous.LastOffset < maxCleanedGap && e.First < ref.Base {
				claimed = e.First
			}
			e.First, e.Headless, m.below = it.BaseOffset, true, 0
		} else if e.First < 0 {
			e.First, e.Headless = it.BaseOffset, it.Position > 0
		} else if it.BaseOffset > e.Last+1 && it.Position == scan.Page { // its first page may be another's
			e.Sound = false
		}
		intact += it.Length
		last := it.LastOffset
		if it.End() == f.Size && e.Batches > 1 && chain.OneBit(it.BaseOffset, e.Last+1) { // nor has the last one after it
			last = e.Last + it.Span()
		}
		if e.Last, e.Newest, e.Batches, previous = last, max(e.Newest, it.MaxTimestamp), e.Batches+1, *it; it.BaseOffset < ref.Base {
			m.below += it.Length
			m.runsAcross = m.runsAcross || it.Position/scan.Page > 0 && !e.Headless
		}
		if m.below > 0 && it.LastOffset >= ref.Base && e.Batches > 1 && (e.Sound || e.Headless && it.Position-m.below < scan.Page && it.BaseOffset <= ref.Base) {
			m.runsAcross = true
		}
		if run.BaseOffset < ref.Base && ref.Base <= it.LastOffset && (run.Position+scan.Slack)/scan.Page < it.Position/scan.Page {
			m.runsAcross = true
		}
	}
	if claimed >= 0 && gaps > 1 { // a cleaner made that gap too
		e.First, e.Headless = claimed, false
	}
	m.scrap = f.Size <= scan.Page && e.Batches > 0 && !e.Sound
	if m.core = *e; coreFirst >= 0 {
		m.core.First, m.core.Headless, m.core.Sound = coreFirst, true, false
	}
	if coreLast >= 0 {
		m.core.Last = coreLast
	}
	return m, r.Err()
}

// outside reports whether a file holds more than a misplaced page's worth of offsets
// that its name, and the next, rule out.
func (m measure) outside(ref Ref) bool {
	return m.First >= 0 && (m.runsAcross || m.below > scan.Page || m.core.Last < ref.Base || ref.Ceiling > 0 && m.core.First >= ref.Ceiling)
}

// baseByTimes is the base offset under which a file's time index names one of its batches:
// the file's own if that will do, and negative if none does.
func baseByTimes(ctx context.Context, ref Ref) (int64, error) {
	ref.Ceiling = math.MaxInt64
	f, err := Open(ctx, ref)
	if err != nil {
		return -1, err
	}
	defer f.Close()
	data, err := f.Times.Load()
	x := index.Times{Base: f.Base, Data: data}
	if x.Len() == 0 || err != nil {
		return -1, err
	}
	r := f.scanner(scan.Options{})
	defer r.Close()
	other, newest := int64(-1), x.At(x.Len()-1)
	// Batches in a row may share a timestamp, so under a name that is nearly right an entry may fit by chance.
	const decisive = 3
	lead, fits := 0, false
	for lead < decisive && r.Next() {
		it := r.Item()
		if it.Kind != scan.Intact {
			continue
		}
		n := sort.Search(x.Len(), func(n int) bool { return x.At(n).Offset >= it.LastOffset })
		if n < x.Len() && x.At(n) == (index.TimeEntry{Timestamp: it.MaxTimestamp, Offset: it.LastOffset}) {
			lead, fits = lead+1, true
		} else if n > 0 && x.At(n-1).Offset >= it.BaseOffset && it.Count == int32(it.Span()) || n < x.Len() && x.At(n).Offset == it.LastOffset {
			lead--
		}
		if other < 0 && it.Position > 0 && it.MaxTimestamp == newest.Timestamp {
			other = f.Base + it.LastOffset - newest.Offset
		}
	}
	if fits && lead >= 0 {
		other = f.Base
	}
	return other, r.Err()
}
