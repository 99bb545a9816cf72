package segfile

import (
	"cmp"
	"context"
	"sort"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// HoleAfter finds offsets that are lost between the segment's batches and the next
// segment, or the log's end; nil if none are. last is its last batch, if it has
// any, which ends at position. Where damage ends a rolled segment, that has them.
func (f *File) HoleAfter(last batch.Header, position int64) (*chain.Hole, error) {
	g := evidence.Gap{First: f.Base, Next: f.Ceiling, Before: f.Path, Aborts: f.Sidecar(layout.TxnIndex), Unindexed: !f.Offsets.Clean()}
	if last.Size > 0 {
		g.First = last.LastOffset + 1
	}
	p := f.Beside
	if p == nil || f.Base < 0 || f.Ceiling > 0 && (g.First >= f.Ceiling || position < f.Size) || f.Ceiling == 0 && p.Closed() && p.Acknowledged() == g.First {
		return nil, nil
	}
	if g.Span = g.First - f.Base; f.Ceiling > 0 {
		bases := p.Listing.Segments
		if i := sort.Search(len(bases), func(i int) bool { return bases[i] > f.Ceiling }); i < len(bases) {
			g.Span = min(g.Span, bases[i]-f.Ceiling)
		}
		g.After = layout.Path(p.Listing.Dir, f.Ceiling, layout.Log)
	}
	var failed error
	g.Cleaned = func() (cleaned bool) {
		cleaned, failed = f.cleanedAt(g.First)
		return cleaned
	}
	g.Unmarked = func() (snapshot string) {
		var err error
		snapshot, err = f.endedUnmarked()
		failed = cmp.Or(failed, err)
		return snapshot
	}
	if err := cmp.Or(f.testifyGap(&g, last, position), p.TestifyGap(&g)); err != nil {
		return nil, err
	}
	hole := chain.Missing(g)
	if cleaned, _ := p.Line(checkpoint.Cleaner); hole == nil && g.First < cleaned && cleaned < g.Next { // the cleaner explains only its start
		g.First = cleaned
		hole = chain.Missing(g)
	}
	return hole, failed
}

// HoleAtEnd is HoleAfter for a caller that has not read the segment.
func HoleAtEnd(ctx context.Context, ref Ref) (*chain.Hole, Ends, error) {
	f, err := Open(ctx, ref)
	if err != nil {
		return nil, Ends{}, err
	}
	defer f.Close()
	ends, err := f.Ends()
	if err != nil {
		return nil, ends, err
	}
	hole, err := f.HoleAfter(ends.Last, ends.Position)
	return hole, ends, err
}

// HoleBefore finds offsets that are lost before a partition's first segment, or,
// with a first of −1, all of one that has no segment.
func HoleBefore(p *evidence.Partition, first int64) (*chain.Hole, error) {
	epochs, err := p.Epochs()
	g := evidence.Gap{Next: max(first, 0)}
	if len(epochs.Claims) > 0 && epochs.Sound() { // retention moves this before it deletes anything
		g.First = epochs.Claims[0].StartOffset
	}
	if start, _ := p.Line(checkpoint.LogStart); first < 0 {
		g.First = max(g.First, start)
	} else if g.First >= first {
		return nil, err
	}
	from := g.First
	if g.First = 0; err == nil {
		err = p.TestifyGap(&g)
	}
	if g.First = from; err != nil {
		return nil, err
	}
	return chain.Missing(g), nil
}

// testifyGap adds what the segment's indexes claim past its last batch. They must
// be in order, and agree with the log as far as it goes.
func (f *File) testifyGap(g *evidence.Gap, last batch.Header, position int64) error {
	inGap := func(offset int64) bool { return offset >= g.First && (g.Next == 0 || offset < g.Next) }
	if n := f.Times.Entries; n > 0 && f.Times.Clean() {
		data, err := f.Times.At(n - 1)
		if err != nil {
			return err
		}
		if e := f.timeEntry(data); inGap(e.Offset) && (last.Size == 0 || e.Timestamp > last.MaxTimestamp) {
			ends, err := f.Ends()
			if err != nil {
				return err
			}
			if e.Timestamp > ends.MaxTimestamp && e.Offset-g.First < maxUnindexed {
				g.Indexed, g.Newest = evidence.Claim{Path: f.Sidecar(layout.TimeIndex), End: e.Offset + 1}, e.Timestamp
			}
		}
	}
	n := f.Offsets.Entries
	if n == 0 || !f.Offsets.Clean() {
		return nil
	}
	data, err := f.Offsets.At(n - 1)
	if e := f.offsetEntry(data); err != nil || !inGap(e.Offset) || e.Position < position {
		return err
	}
	data, err = f.Offsets.Load()
	x := index.Offsets{Base: f.Base, Data: data}
	for i := 1; i < x.Len(); i++ {
		a, b := x.At(i-1), x.At(i)
		strange := a.Position < position && b.Position >= position && !f.vouched(i-1)
		if g.Unindexed = strange || b.Offset <= a.Offset || b.Position <= a.Position; g.Unindexed {
			if strange && g.Next == 0 { // both indexes may be a longer file's
				g.Indexed = evidence.Claim{}
			}
			return err
		}
	}
	if err == nil && x.At(n-1).Offset >= g.Indexed.End {
		g.Indexed = evidence.Claim{Path: f.Sidecar(layout.Index), End: x.At(n-1).Offset + 1}
	}
	return err
}

const (
	// maxUnindexed is more offsets than a time index entry can sensibly lie past its log.
	maxUnindexed = 1 << 28
	// Signs of compaction are sought in the first bytes of the nearest segments.
	signSegments, signBytes = 16, 1 << 20
)

// cleanedAt reports whether compaction may have left a gap at an offset after the
// segment: the cleaner has passed it, or the batches nearby have been through a
// cleaner, here or on the leader.
func (f *File) cleanedAt(offset int64) (bool, error) {
	cleaned, _ := f.Beside.Line(checkpoint.Cleaner)
	refs, gaps, erased := Refs(f.Beside), 0, f.Beside.Listing.Erased()
	at := sort.Search(len(refs), func(i int) bool { return refs[i].Base > f.Base })
	if offset < cleaned || f.Base < cleaned && cleaned < offset { // a cleaning that ends inside a segment takes aborted batches from all of it
		return true, nil
	}
	for _, ref := range refs[max(at-signSegments/2, 0):min(at+signSegments/2, len(refs))] {
		if ref.Base < cleaned {
			continue
		}
		other, err := Open(context.Background(), ref)
		if err != nil {
			return false, err
		}
		frames := scan.NewFrames(other.Log, other.Path, 0, min(other.Size, signBytes))
		for next := ref.Base; gaps < 2 && frames.Next() && frames.Valid() && frames.Header.BaseOffset >= next; next = frames.Header.LastOffset + 1 {
			if h := &frames.Header; h.Attributes.Has(batch.DeleteHorizon) || !erased && h.Magic == 2 && int64(h.Count) <= h.LastOffset-h.BaseOffset {
				gaps = 2
			} else if h.BaseOffset > next && (frames.Position%scan.Page != 0 || frames.Position == 0) && (h.Magic == 2 || h.Codec() == batch.None) {
				gaps++ // one alone may be a salvage's
			}
		}
		frames.Close()
		if other.Close(); gaps >= 2 || frames.ReadErr() != nil {
			return true, frames.ReadErr()
		}
	}
	return false, nil
}
