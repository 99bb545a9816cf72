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
	placed, err := arrange(ctx, p, refs, names)
	if err != nil {
		return nil, err
	}
	if placed, err = retry(ctx, p, placed, refs); err != nil {
		return nil, err
	}
	return placed, findIndexes(ctx, p.Listing, placed, names)
}

func arrange(ctx context.Context, p *evidence.Partition, refs []Ref, names []int64) (_ []Ref, err error) {
	if refs, err = fillVacancies(ctx, p, refs, names); err != nil {
		return nil, err
	}
	var strays []measure
	var settled []Ref
	var outside []string
	for i, ref := range refs {
		snapshots := p.Listing.Snapshots
		if i == 0 { // none need stand where the log begins
			snapshots = nil
		}
		m, stray, err := measureIfStray(ctx, ref, settled, names, snapshots)
		if m.displaced {
			outside = append(outside, ref.Path)
		}
		if stray = stray && !ref.Misnamed() && (!m.scrap || !witnessed(p.Listing, ref.Base)); stray && has(p.Listing.Snapshots, ref.Base) {
			stray, err = mostlyElsewhere(ctx, ref)
		}
		if err != nil {
			return nil, err
		} else if stray {
			strays = append(strays, m)
		} else {
			settled = append(settled, ref)
		}
	}
	if len(strays) > 0 {
		var files []measure
		if files, strays, err = neighbours(ctx, settled, strays, names); err != nil {
			return nil, err
		}
		bases := place(files, strays, names)
		for i := range refs {
			if n := slices.IndexFunc(strays, func(m measure) bool { return m.Name == refs[i].Base }); n >= 0 {
				refs[i].Base = bases[n]
			}
		}
	}
	if err := exchange(ctx, refs, outside); err != nil {
		return nil, err
	}
	return inOrder(refs), nil
}

// witnessed reports whether a segment is known to have begun at an offset.
func witnessed(l *layout.Listing, name int64) bool { return name == 0 || has(l.Snapshots, name) }

// findIndexes decides, for each misnamed file, whether its indexes bear its name or the right one.
func findIndexes(ctx context.Context, l *layout.Listing, placed []Ref, names []int64) error {
	var owned []string // the names whose indexes are their file's own
	for i := range placed {
		ref := &placed[i]
		if !ref.Misnamed() {
			continue
		}
		named := RefOf(ref.Source, ref.Path)
		timed, err1 := baseByTimes(ctx, *ref)
		m, err2 := measureOf(ctx, named, names)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		wanted := slices.ContainsFunc(placed, func(other Ref) bool { return other.Base == named.Base })
		if timed == ref.Base || indexesFollow(*ref, m.Extent) {
			owned = append(owned, ref.Path)
		} else if wanted || l.Has(layout.Name(ref.Base, layout.Index)) { // where only one name has indexes, there is no choice
			ref.indexed = layout.Path(l.Dir, ref.Base, layout.Log)
		}
	}
	for i := range placed {
		if slices.Contains(owned, placed[i].indexed) {
			placed[i].indexed = ""
		}
	}
	return nil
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

// neighbours gives the settled files, of which only the ends of those before a stray
// matter. One of those whose batches leave room for that is a stray itself.
func neighbours(ctx context.Context, settled []Ref, strays []measure, names []int64) (files, all []measure, err error) {
	for _, ref := range settled {
		e := chain.Extent{Name: ref.Base, First: ref.Base, Last: ref.Base}
		files = append(files, measure{Extent: e, core: e})
	}
	for n := 0; n < len(strays); n++ {
		for _, first := range slices.Compact([]int64{strays[n].First, strays[n].core.First}) {
			i := sort.Search(len(settled), func(i int) bool { return settled[i].Base > first }) - 1
			if i < 0 {
				continue
			}
			end, err1 := endOf(ctx, settled[i])
			m, err2 := measureOf(ctx, settled[i], names)
			if err := cmp.Or(err1, err2); err != nil {
				return nil, nil, err
			}
			if m.outside(settled[i]) || m.First > strays[n].Last && strays[n].First == settled[i].Base {
				strays, settled, files = append(strays, m), slices.Delete(settled, i, i+1), slices.Delete(files, i, i+1)
				continue
			}
			files[i].Last = max(end-1, settled[i].Base)
			files[i].core.Last = max(min(files[i].Last, m.core.Last), settled[i].Base)
		}
	}
	return files, strays, nil
}

// place tries the files as they are, and then without what a second fault may have put at
// their ends: first at those of the settled files, and then at the strays' too.
func place(settled, strays []measure, names []int64) (bases []int64) {
	var outer, inner, extents []chain.Extent
	for _, m := range settled {
		outer, inner = append(outer, m.Extent), append(inner, m.core)
	}
	for _, m := range strays {
		if extents = append(extents, m.Extent); m.former >= 0 {
			names = append(slices.Clip(names), m.former)
		}
	}
	bases = chain.Place(outer, extents, names)
	left := func(bases []int64) (n int) {
		for i, m := range strays {
			if bases[i] == m.Name {
				n++
			}
		}
		return n
	}
	for _, trim := range []func(e *chain.Extent, core chain.Extent){
		func(*chain.Extent, chain.Extent) {},
		func(e *chain.Extent, core chain.Extent) { e.Last = core.Last },
		func(e *chain.Extent, core chain.Extent) {
			if !slices.Contains(names, e.First) || slices.ContainsFunc(inner, func(s chain.Extent) bool { return e.First <= s.Name && s.Name < core.First }) {
				*e = core
			}
		},
	} {
		for i, m := range strays {
			if bases[i] == m.Name {
				trim(&extents[i], m.core)
			}
		}
		if other := chain.Place(inner, extents, names); left(other) < left(bases) {
			bases = other
		}
	}
	return bases
}

// measureIfStray reads a file without regard to its name, if its first batch gives cause.
func measureIfStray(ctx context.Context, ref Ref, before []Ref, names, snapshots []int64) (m measure, stray bool, err error) {
	f, err := Open(ctx, Ref{Source: ref.Source, Path: ref.Path, Base: scan.UnknownBase})
	if err != nil {
		return m, false, err
	}
	defer f.Close()
	head, whole, err := f.batchAt(0)
	if second, ok := f.headerAt(head.Size); whole && ok && head.BaseOffset == ref.Base && second.BaseOffset < ref.Base {
		head = second // a flipped bit may have made the first agree with a wrong name
	}
	inside := whole && head.BaseOffset >= ref.Base && (ref.Ceiling == 0 || head.BaseOffset < ref.Ceiling)
	if err != nil || inside && head.BaseOffset == ref.Base || f.Size == 0 && ref.Ceiling == 0 {
		return m, false, err
	}
	var reach int64 // of the segment before
	if n := len(before); n > 0 {
		if reach, err = endOf(ctx, before[n-1]); err != nil {
			return m, false, err
		}
	}
	crowded := reach > ref.Base && (!inside || head.BaseOffset >= reach) // or no other name would make room
	// A snapshot stands where each segment begins. None is at this name, but one is near it.
	near := !slices.Contains(snapshots, ref.Base) && slices.ContainsFunc(snapshots, func(at int64) bool {
		return inside && ref.Base < at && at <= head.BaseOffset || !whole && at == reach && f.Size > 0
	})
	if inside && !crowded && !near {
		return m, false, nil
	}
	timed, err := baseByTimes(ctx, ref)
	if timed == ref.Base || err != nil {
		return measure{displaced: !inside}, false, err
	}
	former := int64(-1)
	if whole && 0 <= timed && timed <= head.BaseOffset && head.BaseOffset < ref.Base { // so no flipped bit put that batch below the name
		former, names = timed, append(slices.Clip(names), head.BaseOffset)
	}
	if m, err = measureOf(ctx, ref, names); err != nil {
		return m, false, err
	}
	if m.former, m.displaced = former, !inside; former >= 0 && timed == head.BaseOffset { // two witnesses of one name
		m.First, m.Last, m.core.First, m.core.Last = timed, max(m.Last, head.LastOffset), timed, max(m.core.Last, head.LastOffset)
		return m, true, nil
	}
	if m.First < 0 && whole && slices.Contains(names, head.BaseOffset) { // with no name to go by, all of it was in doubt
		m.First, m.Last, m.Batches = head.BaseOffset, head.LastOffset, 1
		m.core = m.Extent
	}
	if crowded && !inside { // with no first batch to go by, that one must end as it runs
		other, err := measureOf(ctx, before[len(before)-1], names)
		if crowded = other.First >= other.Name && other.First < ref.Base && other.core.Last+1 == reach && (m.First < 0 || m.First >= reach); err != nil {
			return m, false, err
		}
		if crowded && m.First < 0 {
			m.First, m.Last = reach, reach
			if torn, _ := f.headerAt(0); torn.Size > f.Size && torn.BaseOffset > reach { // it has less than one batch
				m.First, m.Last = torn.BaseOffset, torn.BaseOffset
			}
			m.core = m.Extent
		}
	}
	return m, m.First >= 0 && (crowded || near) || m.outside(ref), nil
}

// indexesFollow reports whether the indexes under a misnamed file's name are its
// own. If not, they may be under its right one.
func indexesFollow(ref Ref, e chain.Extent) bool {
	ref.Ceiling = math.MaxInt64
	newest, known := IndexedLargest(ref)
	aborts, _ := evidence.Aborts(ref.Source, ref.Sidecar(layout.TxnIndex)) // reading the segment meets any failure again
	return known && newest == e.Newest || aborts.Claims.Len() > 0 && within(aborts.Claims.At(0), e)
}

func within(a index.Abort, e chain.Extent) bool {
	return e.First <= a.LastOffset && a.LastOffset <= e.Last
}
