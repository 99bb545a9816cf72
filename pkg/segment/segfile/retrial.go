package segfile

import (
	"cmp"
	"context"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// Misplaced pages can pass for a file, and stale snapshots for its name. So each new
// name is tried against the old one before it stands.

// retrial is the new names of one partition.
type retrial struct {
	ctx    context.Context
	files  *evidence.Partition
	placed []Ref
	barred map[bounds]int64
	err    error
}

// bounds is the offsets that a file is allowed.
type bounds struct {
	path          string
	base, ceiling int64
}

func boundsOf(r Ref) bounds { return bounds{r.Path, r.Base, r.Ceiling} }

// retry takes back the new names that gain nothing, one by one and then all together.
func retry(ctx context.Context, p *evidence.Partition, placed, named []Ref) ([]Ref, error) {
	if !slices.ContainsFunc(placed, Ref.Misnamed) {
		return placed, nil
	}
	t := &retrial{ctx: ctx, files: p, placed: placed, barred: map[bounds]int64{}}
	for _, ref := range placed {
		name := RefOf(ref.Source, ref.Path).Base
		if !ref.Misnamed() || slices.ContainsFunc(t.placed, func(r Ref) bool { return r.Base == name }) {
			continue
		}
		other := slices.Clone(t.placed)
		other[slices.IndexFunc(other, func(r Ref) bool { return r.Path == ref.Path })].Base = name
		other = inOrder(other)
		explained := witnessed(p.Listing, name) || t.trimmedInside(ref, name)
		if t.inVain(ref) || t.barredBy(ref) > 0 && t.gainOver(other) < 0 || explained && t.gainOver(other) <= 0 {
			t.placed = other
		}
	}
	if t.gainOver(named) < 0 {
		return named, t.err
	}
	return t.placed, t.err
}

// gainOver is how many more bytes of batches another arrangement rules out.
func (t *retrial) gainOver(other []Ref) (gain int64) {
	times := map[bounds]int64{}
	for i := range other {
		times[boundsOf(other[i])]++
		times[boundsOf(t.placed[i])]--
	}
	for _, ref := range slices.Concat(other, t.placed) {
		if n := times[boundsOf(ref)]; n != 0 {
			gain += n * t.barredBy(ref)
		}
	}
	return gain
}

func (t *retrial) barredBy(ref Ref) int64 {
	if _, known := t.barred[boundsOf(ref)]; !known {
		run, err := longestRunOf(t.ctx, ref)
		t.barred[boundsOf(ref)], t.err = run.barred, cmp.Or(t.err, err)
	}
	return t.barred[boundsOf(ref)]
}

// inVain reports whether a file has batches, and none is the log's under its new name either.
// A small one may be no more than a misplaced page, so there a doubt counts against them.
func (t *retrial) inVain(ref Ref) bool {
	f, err := Open(t.ctx, ref)
	if t.err = cmp.Or(t.err, err); err != nil {
		return false
	}
	defer f.Close()
	r := f.Scan(scan.Options{})
	defer r.Close()
	for r.Next() {
		if kind := r.Item().Kind; kind == scan.Intact || kind == scan.Doubtful && f.Size >= 2*scan.Page {
			return false
		}
	}
	run, err := longestRunOf(t.ctx, ref)
	t.err = cmp.Or(t.err, r.Err(), err)
	return run.bytes > 0
}

// trimmedInside reports whether the log starts past a file's old name, which explains why no
// snapshot or epoch has that, and neither its first batch nor an index has the new one.
func (t *retrial) trimmedInside(ref Ref, name int64) bool {
	if start, _ := t.files.Line(checkpoint.LogStart); start <= name || ref.Base < name || t.files.Listing.Has(layout.Name(ref.Base, layout.Index)) {
		return false
	}
	f, err := Open(t.ctx, ref)
	if t.err = cmp.Or(t.err, err); err != nil {
		return false
	}
	defer f.Close()
	head, _ := f.headerAt(0)
	timed, err := baseByTimes(t.ctx, RefOf(ref.Source, ref.Path))
	t.err = cmp.Or(t.err, err)
	return head.BaseOffset != ref.Base && timed != ref.Base
}
