package logview

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Answer is the result of a lookup.
type Answer struct {
	segfile.Hit
	Found   bool
	Segment string // path
	Damage  []*batch.CorruptionError
}

func (a *Answer) note(damage ...*batch.CorruptionError) {
	for _, d := range damage {
		if d != nil {
			a.Damage = append(a.Damage, d)
		}
	}
}

// SegmentEnds is a segment with what its ends tell.
type SegmentEnds struct {
	segfile.Ref
	segfile.Ends
	Size int64
	Hole *batch.CorruptionError // after it
}

// EachEnds reads the ends of the segments from the first on, several at a time,
// and visits them in order until visit says stop.
func (l *Log) EachEnds(ctx context.Context, first int, visit func(i int, e *SegmentEnds) (more bool, err error)) error {
	for step := 1; first < len(l.Segments); first, step = first+step, min(4*step, 256) {
		ends := make([]SegmentEnds, min(step, len(l.Segments)-first))
		var group errgroup.Group
		workers := min(runtime.GOMAXPROCS(0), 8, len(ends))
		for w := range workers {
			group.Go(func() (err error) {
				for i := w; i < len(ends) && err == nil; i += workers {
					ends[i], err = l.ends(ctx, first+i)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i := range ends {
			if more, err := visit(first+i, &ends[i]); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Log) ends(ctx context.Context, i int) (SegmentEnds, error) {
	f, err := l.OpenSegment(ctx, i)
	if err != nil {
		return SegmentEnds{}, err
	}
	defer f.Close()
	return l.EndsOf(f)
}

// EndsOf reads the ends of one of the log's segments. A tail that is still being
// written is not damage, and a file that is not Kafka's is an error.
func (l *Log) EndsOf(f *segfile.File) (SegmentEnds, error) {
	ends, err := f.Ends()
	if d := ends.Damage; err == nil && d != nil {
		if d.Length == f.Size {
			s := f.Scan(scan.Options{})
			defer s.Close()
			if s.Next() {
				err = l.refuseForeign(f, s.Item())
			}
		}
		if l.beingWritten(f, d) {
			ends.Damage = nil
		}
	}
	e := SegmentEnds{Ref: f.Ref, Ends: ends, Size: f.Size}
	if err != nil {
		return e, err
	}
	hole, err := f.HoleAfter(ends.Last, ends.Position)
	if hole != nil && !l.Live() {
		e.Hole = &batch.CorruptionError{Path: f.Path, Position: f.Size, Cause: hole}
	}
	return e, err
}

func (l *Log) beingWritten(f *segfile.File, d *batch.CorruptionError) bool {
	return f.Ceiling == 0 && d.Position+d.Length == f.Size && l.Live()
}

// End finds the log end offset: the next to be assigned.
func (l *Log) End(ctx context.Context) (a Answer, err error) {
	err = l.Retry(func() error {
		a = Answer{Found: true, Hit: segfile.Hit{Offset: l.Start, Timestamp: -1}}
		return l.EachEnds(ctx, max(len(l.Segments)-1, 0), func(_ int, e *SegmentEnds) (bool, error) {
			a.Offset, a.Segment, a.Position = e.End, e.Path, e.Size
			a.note(e.Damage, e.Hole)
			return false, nil
		})
	})
	return a, err
}

// Beginning finds the log start offset.
func (l *Log) Beginning(ctx context.Context) (Answer, error) {
	a := Answer{Found: true, Hit: segfile.Hit{Offset: l.Start, Timestamp: -1}}
	if len(l.Segments) == 0 {
		return a, nil
	}
	a.Segment = l.Segments[l.Holding(l.Start)].Path
	c := l.Read(ctx, Reading{From: l.Start})
	defer c.Close()
	for c.Next() {
		if it := c.Item(); it.Kind == scan.Intact {
			if a.Segment, a.Position = c.Path(), it.Position; l.Segments[0].Base == scan.UnknownBase {
				a.Offset = it.BaseOffset
			}
			break
		}
	}
	return a, c.Err()
}

// search runs a lookup in segment i, and reports whether it found a record.
func (l *Log) search(ctx context.Context, i int, noIndex bool, a *Answer, find func(*segfile.File, segfile.Search) (segfile.Hit, bool, error)) (bool, error) {
	f, err := l.OpenSegment(ctx, i)
	if err != nil {
		return false, err
	}
	defer f.Close()
	hit, found, err := find(f, segfile.Search{From: l.Start, NoIndex: noIndex, Damage: func(d *batch.CorruptionError) {
		known := slices.ContainsFunc(a.Damage, func(e *batch.CorruptionError) bool { return e.Path == d.Path && e.Position == d.Position })
		if len(a.Damage) < 100 && !known && !l.beingWritten(f, d) {
			a.Damage = append(a.Damage, d)
		}
	}})
	if found {
		a.Hit, a.Found, a.Segment = hit, true, f.Path
	}
	return found, err
}

// trusted reports whether a segment's largest timestamp can be taken from its ends.
func (e *SegmentEnds) trusted() bool {
	return e.Damage == nil && e.Indexed && (e.Sealed || e.Ceiling == 0)
}

// AtOrAfter finds the first record, at or after the log start, whose timestamp
// reaches target: a broker's answer to ListOffsets.
func (l *Log) AtOrAfter(ctx context.Context, target int64, noIndex bool) (a Answer, err error) {
	odd := false // a segment did not lead on to the next
	err = l.Retry(func() error {
		a = Answer{}
		first := l.Holding(l.Start)
		if !noIndex {
			first = l.skipOlder(ctx, first, target)
		}
		var hole *batch.CorruptionError // since the last batch that is too old
		err := l.EachEnds(ctx, first, func(i int, e *SegmentEnds) (_ bool, err error) {
			scanAll, found := noIndex || !e.trusted(), false
			if odd = odd || e.Damage != nil || e.Ceiling > 0 && e.End != e.Ceiling; scanAll || e.MaxTimestamp >= target {
				found, err = l.search(ctx, i, scanAll, &a, func(f *segfile.File, q segfile.Search) (segfile.Hit, bool, error) {
					return f.AtOrAfter(target, q)
				})
			}
			if !found && (e.Hole != nil || e.Batches > 0) {
				hole = e.Hole
			}
			return !found, err
		})
		if a.Position == 0 {
			a.note(hole)
		}
		return err
	})
	// Looking at every segment's name would cost as much again as the lookup.
	leading := a.Found && a.Segment == l.Segments[0].Path && l.Segments[0].Base > 0 // the one before it may bear a later name
	if err == nil && (odd || a.Position == 0 || leading) {
		var moved bool
		if moved, err = l.Place(ctx); moved {
			return l.AtOrAfter(ctx, target, noIndex)
		}
	}
	return a, err
}

// Largest finds the earliest record with the largest timestamp.
func (l *Log) Largest(ctx context.Context, noIndex bool) (a Answer, err error) {
	err = l.Retry(func() error {
		a = Answer{Hit: segfile.Hit{Timestamp: -1}}
		best, unread := int64(-1), -1 // the segment whose index alone tells of best
		err := l.EachEnds(ctx, l.Holding(l.Start), func(i int, e *SegmentEnds) (bool, error) {
			if a.note(e.Hole); !noIndex && e.trusted() && e.Base >= l.Start {
				if e.MaxTimestamp > best {
					best, unread = e.MaxTimestamp, i
				}
				return true, nil
			}
			found, err := l.search(ctx, i, true, &a, func(f *segfile.File, q segfile.Search) (segfile.Hit, bool, error) {
				return f.Largest(best+1, q)
			})
			if found {
				best, unread = a.Timestamp, -1
			}
			return true, err
		})
		if err == nil && unread >= 0 {
			_, err = l.search(ctx, unread, false, &a, func(f *segfile.File, q segfile.Search) (segfile.Hit, bool, error) {
				return f.AtOrAfter(best, q)
			})
		}
		return err
	})
	return a, err
}
