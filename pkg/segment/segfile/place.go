package segfile

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// Misnamed reports whether the file's name is not its base offset.
func (r Ref) Misnamed() bool { return r.Base >= 0 && RefOf(r.Source, r.Path).Base != r.Base }

// Arrange puts a partition's segments where their batches belong, if any stands
// under another's name. It reads the first batch of each, and all of those whose
// names that does not bear out.
func Arrange(ctx context.Context, p *evidence.Partition, refs []Ref) ([]Ref, error) {
	names, err := p.Names()
	if err != nil {
		return nil, err
	}
	var strays []chain.Extent
	var settled []Ref
	for i, ref := range refs {
		e, stray, err := extentIfStray(ctx, ref, refs[:i], names)
		if err != nil {
			return nil, err
		} else if stray {
			strays = append(strays, e)
		} else {
			settled = append(settled, ref)
		}
	}
	if len(strays) == 0 {
		return refs, nil
	}
	// Of the settled files only the neighbours' ends matter.
	files := make([]chain.Extent, len(settled))
	for i, ref := range settled {
		files[i] = chain.Extent{Name: ref.Base, First: ref.Base, Last: ref.Base}
	}
	for _, e := range strays {
		if i := sort.Search(len(settled), func(i int) bool { return settled[i].Base > e.First }) - 1; i >= 0 {
			end, err := endOf(ctx, settled[i])
			if files[i].Last = max(end-1, settled[i].Base); err != nil {
				return nil, err
			}
		}
	}
	bases := chain.Place(files, strays, names)
	placed := slices.Clone(refs)
	for i := range placed {
		ref := &placed[i]
		if n := slices.IndexFunc(strays, func(e chain.Extent) bool { return e.Name == ref.Base }); n >= 0 && bases[n] != ref.Base {
			// Where only one name has indexes, there is no choice.
			choice := p.Listing.Has(layout.Name(bases[n], layout.Index)) || slices.Contains(bases, ref.Base)
			if ref.Base = bases[n]; choice && !indexesFollow(*ref, strays[n]) {
				ref.indexed = layout.Path(p.Listing.Dir, ref.Base, layout.Log)
			}
		}
	}
	slices.SortFunc(placed, func(a, b Ref) int { return cmp.Compare(a.Base, b.Base) })
	for i := range placed {
		if placed[i].Ceiling = 0; i > 0 {
			placed[i-1].Ceiling = placed[i].Base
		}
	}
	return placed, nil
}

// endOf is where a segment ends if no other's name bounds it.
func endOf(ctx context.Context, ref Ref) (int64, error) {
	ref.Ceiling = math.MaxInt64
	f, err := Open(ctx, ref)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	ends, err := f.Ends()
	return ends.End, err
}

// extentIfStray reads a file without regard to its name, if its first batch gives cause.
func extentIfStray(ctx context.Context, ref Ref, before []Ref, names []int64) (e chain.Extent, stray bool, err error) {
	f, err := Open(ctx, Ref{Source: ref.Source, Path: ref.Path, Base: scan.UnknownBase})
	if err != nil {
		return e, false, err
	}
	defer f.Close()
	head, whole, err := f.batchAt(0)
	crowded := false // the segment before reaches past its name
	if inside := whole && head.BaseOffset >= ref.Base && (ref.Ceiling == 0 || head.BaseOffset < ref.Ceiling); inside && head.BaseOffset > ref.Base && len(before) > 0 {
		var end int64
		end, err = endOf(ctx, before[len(before)-1])
		if crowded = end > ref.Base; !crowded {
			return e, false, err
		}
	} else if inside || f.Size == 0 || err != nil {
		return e, false, err
	}
	e = chain.Extent{Name: ref.Base, First: -1, Sound: true, Newest: -1}
	r, below := f.Scan(scan.Options{}), int64(0) // the bytes of batches under the name
	defer r.Close()
	for r.Next() {
		it := r.Item()
		if it.Kind != scan.Intact {
			e.Sound = false
			continue
		}
		// The first batch has no neighbour before it to show a flipped bit.
		if first := it.BaseOffset - (e.Last - e.First + 1); e.Batches == 1 && e.Sound && (chain.OneBit(first, e.First) || chain.OneBit(ref.Base, e.First) && it.BaseOffset > ref.Base && first != e.First && !slices.Contains(names, e.First)) {
			e.First, e.Headless, below = it.BaseOffset, true, 0
		} else if e.First < 0 {
			e.First, e.Headless = it.BaseOffset, it.Position > 0
		} else if it.BaseOffset > e.Last+1 && it.Position == scan.Page { // its first page may be another's
			e.Sound = false
		}
		last := it.LastOffset
		if it.End() == f.Size && e.Batches > 1 && chain.OneBit(it.BaseOffset, e.Last+1) { // nor has the last one after it
			last = e.Last + it.Span()
		}
		if e.Last, e.Newest, e.Batches = last, max(e.Newest, it.MaxTimestamp), e.Batches+1; it.BaseOffset < ref.Base {
			below += it.Length
		}
		// Batches that run on across the name are not a misplaced page.
		if below > 0 && it.LastOffset >= ref.Base && e.Batches > 1 && (e.Sound || e.Headless && it.Position-below < scan.Page && it.BaseOffset <= ref.Base) {
			crowded = true
		}
	}
	return e, e.First >= 0 && (crowded || below > scan.Page || e.Last < ref.Base || ref.Ceiling > 0 && e.First >= ref.Ceiling), r.Err()
}

// indexesFollow reports whether the indexes under a misnamed file's name are its
// own. If not, they may be under its right one.
func indexesFollow(ref Ref, e chain.Extent) bool {
	ref.Ceiling = math.MaxInt64
	newest, timed := IndexedLargest(ref)
	aborts, _ := evidence.Aborts(ref.Source, ref.Sidecar(layout.TxnIndex)) // reading the segment meets any failure again
	return timed && newest == e.Newest || aborts.Claims.Len() > 0 && within(aborts.Claims.At(0), e)
}

func within(a index.Abort, e chain.Extent) bool {
	return e.First <= a.LastOffset && a.LastOffset <= e.Last
}
