package logview

import (
	"cmp"
	"context"
	"io/fs"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// ReadSwap reads the compacted log that is to take the place of the segment at base.
func ReadSwap(ctx context.Context, l *layout.Listing, base int64) (segfile.Ref, segfile.Ends, error) {
	// The snapshots and checkpoints speak of the segments that it replaces.
	alone := evidence.OfPartition(checkpoint.Partition{}, &layout.Listing{Source: l.Source, Dir: l.Dir}, new(evidence.LogDir))
	ref := segfile.Ref{Source: l.Source, Path: layout.Path(l.Dir, base, layout.Log+layout.Swap), Base: base, Beside: alone}
	ends, err := endsOf(ctx, ref)
	if err != nil || ends.Damage == nil {
		return ref, ends, err
	}
	// Compaction may leave just the gap that a flipped bit in the last offset would. That
	// offset is right if the next segment begins after it, or a gap that is on record.
	rolled := ref
	rolled.Ceiling = math.MaxInt64
	whole, err := endsOf(ctx, rolled)
	ledger, ledgerErr := evidence.Ledger(l.Source, l.Dir)
	noted := slices.ContainsFunc(checkpoint.Decided(ledger.Claims, checkpoint.Gap), func(r checkpoint.Range) bool { return r.First == whole.End })
	if whole.Damage == nil && (noted || slices.Contains(l.Segments, whole.End)) {
		ref.Ceiling, ends = whole.End, whole
	}
	return ref, ends, cmp.Or(err, ledgerErr)
}

func endsOf(ctx context.Context, ref segfile.Ref) (segfile.Ends, error) {
	f, err := segfile.Open(ctx, ref)
	if err != nil {
		return segfile.Ends{}, err
	}
	defer f.Close()
	return f.Ends()
}

// takeSwaps reads a .swap in the place of the segments that it covers, once the
// first of those is gone: it may then have the only copy of their records.
func (l *Log) takeSwaps() error {
	if !l.Listing.HasSuffix(layout.Log + layout.Swap) {
		return nil
	}
	for _, e := range l.Listing.Entries {
		base, suffix, _ := layout.Parse(e.Name)
		if suffix != layout.Log+layout.Swap || l.Listing.Has(layout.Name(base, layout.Log)) {
			continue
		}
		swap, ends, err := ReadSwap(context.Background(), l.Listing, base)
		if err != nil {
			return err
		}
		l.Segments = append(slices.DeleteFunc(l.Segments, func(r segfile.Ref) bool { return base <= r.Base && r.Base < ends.End }), swap)
		slices.SortFunc(l.Segments, func(a, b segfile.Ref) int { return cmp.Compare(a.Base, b.Base) })
		for i, r := range l.Segments[1:] {
			l.Segments[i].Ceiling = r.Base
		}
		l.placed = true // the names are not yet those that placing goes by
	}
	return nil
}

// openSteady opens a rolled segment beside a writer. One that compaction has replaced
// meanwhile, or has merged with the next, counts as gone, so that it is looked for again.
func (l *Log) openSteady(ctx context.Context, i int) (*segfile.File, error) {
	ref := l.Segments[i]
	before, err := l.Source.Lstat(ref.Path)
	if err != nil {
		return nil, err
	}
	f, err := segfile.Open(ctx, ref)
	if err != nil {
		return nil, err
	}
	next := layout.Path(l.Dir, ref.Ceiling, layout.Log)
	if i+1 < len(l.Segments) {
		next = l.Segments[i+1].Path
	}
	if _, err = l.Source.Lstat(next); err == nil && f.Size != before.Size { // the indexes may be the old one's
		err = &fs.PathError{Op: "open", Path: ref.Path, Err: fs.ErrNotExist}
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
