package segfile

import (
	"context"
	"slices"

	"logtool/pkg/segment/scan"
)

// A second fault may strike a misnamed file's ends. Its longest run still tells where it belongs.

// mostlyElsewhere reports whether the longest run of a file may be the reason to doubt its name:
// it begins the file, or lies outside the offsets that the name allows. If not, a name that has a witness stands.
func mostlyElsewhere(ctx context.Context, ref Ref) (bool, error) {
	run, err := longestRunOf(ctx, ref)
	return !ref.Allows(run.BaseOffset) || run.next == 0 || run.Position == 0, err
}

// exchange swaps the names of two files that begin outside them and have found no place, if the longest run of
// each lies under the other's, and more than misplaced pages would explain. Their other pages may have been misplaced too.
func exchange(ctx context.Context, refs []Ref, outside []string) error {
	starts := map[int]int64{}
	var bare []int // files without a batch, which can bear any name
	for i, ref := range refs {
		if ref.Misnamed() || !slices.Contains(outside, ref.Path) {
			continue
		}
		run, err := longestRunOf(ctx, ref)
		if err != nil {
			return err
		} else if run.bytes == 0 {
			bare = append(bare, i)
		}
		if run.barred <= 2*scan.Page && run.bytes <= scan.Page {
			continue
		}
		for j, start := range starts {
			if refs[j].Allows(run.BaseOffset) && ref.Allows(start) {
				refs[i].Base, refs[j].Base = refs[j].Base, refs[i].Base
				delete(starts, j)
				break
			}
		}
		if !refs[i].Misnamed() {
			starts[i] = run.BaseOffset
		}
	}
	for _, j := range bare {
		for i := range refs {
			if start, unplaced := starts[i]; unplaced && start == refs[j].Base && !refs[j].Misnamed() {
				refs[i].Base, refs[j].Base = refs[j].Base, refs[i].Base
			}
		}
	}
	return nil
}

// Allows reports whether some offsets lie between the file's name and the next one's.
func (r Ref) Allows(offsets ...int64) bool {
	return slices.Min(offsets) >= r.Base && (r.Ceiling == 0 || slices.Max(offsets) < r.Ceiling)
}

// runStart is the first batch of a run, the offset of its second, and its size.
type runStart struct {
	scan.Item
	next, bytes int64
	barred      int64 // the bytes of all the file's batches that its name rules out
}

// longestRunOf finds where the most bytes of a file follow on, without judging them.
func longestRunOf(ctx context.Context, ref Ref) (best runStart, err error) {
	f, err := Open(ctx, Ref{Source: ref.Source, Path: ref.Path, Base: scan.UnknownBase})
	if err != nil {
		return best, err
	}
	defer f.Close()
	s := f.scanner(scan.Options{})
	defer s.Close()
	var run runStart
	var last scan.Item
	var barred int64
	best.BaseOffset = -1
	for ; s.Next(); last = *s.Item() {
		it := s.Item()
		if !it.Kind.Ordered() {
			continue
		} else if last.Length == 0 || !it.Follows(&last) || it.Position%scan.Page == 0 && it.BaseOffset != last.LastOffset+1 {
			run = runStart{Item: *it}
		} else if run.next == 0 {
			run.next = it.BaseOffset
		}
		if run.bytes = it.End() - run.Position; run.bytes > best.bytes {
			best = run
		}
		if !ref.Allows(it.BaseOffset) {
			barred += it.Length
		}
	}
	best.barred = barred
	return best, s.Err()
}
