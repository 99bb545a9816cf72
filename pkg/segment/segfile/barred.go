package segfile

import (
	"context"
	"slices"
)

// leastBarred takes back the new names that rule out more bytes of batches than the old ones did,
// all together or one by one. Misplaced pages have then passed for the file.
func leastBarred(ctx context.Context, placed, named []Ref) (_ []Ref, err error) {
	if !slices.ContainsFunc(placed, Ref.Misnamed) {
		return placed, nil
	}
	known := map[bounds]int64{}
	barred := func(ref Ref) int64 {
		if _, ok := known[boundsOf(ref)]; !ok && err == nil {
			var run runStart
			run, err = longestRunOf(ctx, ref)
			known[boundsOf(ref)] = run.barred
		}
		return known[boundsOf(ref)]
	}
	prefer := func(other []Ref) {
		if sumOfChanged(other, placed, barred) < sumOfChanged(placed, other, barred) {
			placed = other
		}
	}
	for _, ref := range placed {
		name := RefOf(ref.Source, ref.Path).Base
		if ref.Misnamed() && barred(ref) > 0 && !slices.ContainsFunc(placed, func(r Ref) bool { return r.Base == name }) {
			other := slices.Clone(placed)
			other[slices.IndexFunc(other, func(r Ref) bool { return r.Path == ref.Path })].Base = name
			prefer(inOrder(other))
		}
	}
	prefer(named)
	return placed, err
}

// bounds is the offsets that a file is allowed.
type bounds struct {
	path          string
	base, ceiling int64
}

func boundsOf(r Ref) bounds { return bounds{r.Path, r.Base, r.Ceiling} }

// sumOfChanged adds up over the files that another arrangement bounds otherwise.
func sumOfChanged(refs, other []Ref, of func(Ref) int64) (sum int64) {
	same := map[bounds]bool{}
	for _, ref := range other {
		same[boundsOf(ref)] = true
	}
	for _, ref := range refs {
		if !same[boundsOf(ref)] {
			sum += of(ref)
		}
	}
	return sum
}
