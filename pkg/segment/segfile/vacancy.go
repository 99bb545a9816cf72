package segfile

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// A renamed file leaves a vacancy: a name that an index, a snapshot or the first epoch
// witnesses, and no log bears. Its new name has no witness. That places it whatever else
// has happened to its first or last batches.

// fillVacancies gives such files their names back, in order.
func fillVacancies(ctx context.Context, p *evidence.Partition, refs []Ref, names []int64) ([]Ref, error) {
	epochs, err := p.Epochs()
	if err != nil {
		return nil, err
	}
	vacant := slices.DeleteFunc(slices.Clone(names), func(name int64) bool { return has(p.Listing.Segments, name) })
	slices.Sort(vacant)
	placed := refs
	for i, ref := range refs {
		if len(vacant) == 0 || witnessed(p.Listing, ref.Base) || len(epochs.Claims) > 0 && epochs.Claims[0].StartOffset == ref.Base {
			continue
		}
		name, err := vacancyFor(ctx, p.Listing, refs, i, vacant)
		if err != nil {
			return nil, err
		} else if name >= 0 {
			placed, vacant = slices.Clone(placed), slices.DeleteFunc(vacant, func(n int64) bool { return n == name })
			placed[i].Base = name
		}
	}
	return inOrder(placed), nil
}

func has(sorted []int64, n int64) bool {
	_, found := slices.BinarySearch(sorted, n)
	return found
}

// inOrder sorts segments by their base offsets, and bounds each by the next.
func inOrder(refs []Ref) []Ref {
	refs = slices.Clone(refs)
	slices.SortFunc(refs, func(a, b Ref) int { return cmp.Compare(a.Base, b.Base) })
	for i := range refs {
		if refs[i].Ceiling = 0; i > 0 {
			refs[i-1].Ceiling = refs[i].Base
		}
	}
	return refs
}

// vacancyFor is the vacant name under which most of file i belongs, or −1.
func vacancyFor(ctx context.Context, l *layout.Listing, refs []Ref, i int, vacant []int64) (int64, error) {
	ref := refs[i]
	f, err := Open(ctx, Ref{Source: ref.Source, Path: ref.Path, Base: scan.UnknownBase})
	if err != nil {
		return -1, err
	}
	defer f.Close()
	head, whole, err := f.batchAt(0)
	if err != nil || whole && head.BaseOffset == ref.Base || f.Size == 0 || whole && head.BaseOffset > ref.Base && head.BaseOffset < vacant[0] && !chain.OneBit(head.BaseOffset, vacant[0]) {
		return -1, err
	}
	timed, err := baseByTimes(ctx, ref)
	if timed == ref.Base || err != nil {
		return -1, err
	}
	first, err := longestRunOf(ctx, ref)
	if first.Position == 0 { // nothing shows a flipped bit in the first batch
		if n := slices.IndexFunc(vacant, func(name int64) bool { return chain.OneBit(name, first.BaseOffset) && name+first.Span() == first.next }); n >= 0 {
			first.BaseOffset = vacant[n]
		}
	}
	n := sort.Search(len(vacant), func(n int) bool { return vacant[n] > first.BaseOffset }) - 1
	if n < 0 || err != nil {
		return -1, err
	}
	// A cleaned file begins after its name, and stale snapshots and epochs may lie between. So they
	// do where records were deleted up to an offset inside it, and damage hides how it begins.
	orphan := l.Has(layout.Name(vacant[n], layout.Index))
	if first.barred == 0 && !orphan && timed != vacant[n] && (!whole && vacant[n] > ref.Base || whole && first.BaseOffset == head.BaseOffset && (i == 0 || head.BaseOffset != vacant[n])) {
		return -1, nil
	}
	// No other log may begin between the name and those batches, or reach past the name.
	others := slices.Delete(slices.Clone(refs), i, i+1)
	at := sort.Search(len(others), func(n int) bool { return others[n].Base > first.BaseOffset }) - 1
	if at < 0 {
		return vacant[n], nil
	} else if end, err := endOf(ctx, others[at]); others[at].Base > vacant[n] || end > vacant[n] || err != nil {
		return -1, err
	}
	return vacant[n], nil
}
