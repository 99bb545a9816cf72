package partition

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/clean"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

var errOvertaken = errors.New("the log was cut while it was being compacted")

// pass is one compaction. It reads and writes beside the writer, which only puts
// each result in place.
type pass struct {
	p       *Partition
	log     *segments // as it began
	refs    []segfile.Ref
	options clean.Options
	cleaner *clean.Cleaner
	horizon int64 // the earliest delete horizon still to come
}

// group is neighbouring segments that become one.
type group struct {
	first, end int // their numbers
	bytes      int64
	changed    bool
}

func (p *Partition) compactOnce(ctx context.Context) error {
	s := &pass{p: p, horizon: math.MaxInt64}
	if err := p.do(context.Background(), s.begin); err != nil {
		return err
	}
	defer p.compactor.passes.Done()
	err := s.run(ctx)
	if err != nil {
		if left := p.discardCleaned(); left != nil {
			p.compactor.err = errors.Join(err, left)
			return p.compactor.err
		}
	}
	switch {
	case err != nil && (ctx.Err() != nil || p.closed()):
		return cmp.Or(ctx.Err(), err)
	case err != nil && s.overtaken():
		return errOvertaken
	}
	p.compactor.err = err
	return err
}

// begin, which the writer runs, takes the log as it stands.
func (s *pass) begin() error {
	p, policy := s.p, s.p.config.Compaction
	s.log = p.segments.Load()
	s.options = clean.Options{Below: p.DurableWaterMark(), Now: time.Now(), DeleteRetention: policy.DeleteRetention, MinLag: policy.MinLag, Memory: policy.MemoryBytes}
	p.compactor.passes.Add(1)
	return nil
}

// overtaken reports whether the log has lost a segment at either end since the pass began.
func (s *pass) overtaken() bool {
	s.p.reshaping.RLock() // a truncation under way is waited for
	defer s.p.reshaping.RUnlock()
	return s.log.era.lowestCut() != noCut || s.p.segments.Load().bases[0] != s.log.bases[0]
}

func (s *pass) run(ctx context.Context) error {
	files, err := evidence.Around(s.p.place.Source, s.p.place.Dir)
	if err != nil {
		return err
	}
	files.Listing.Segments = s.log.bases
	s.refs = segfile.Refs(files)
	if s.options.Snapshot, err = evidence.NewestSnapshot(files.Listing, s.options.Below); err != nil {
		return err
	}
	if s.cleaner, err = clean.Start(ctx, s.refs, s.options); err != nil {
		return err
	}
	for _, ref := range s.refs[:s.cleaner.Len()] {
		if err := s.p.refuseHole(ctx, ref, 0); err != nil { // or the loss would pass for compaction
			return err
		}
	}
	var g group
	for i := range s.cleaner.Len() {
		result, err := s.cleaner.Clean(ctx, i, writerFunc(s.noteHorizon))
		if err != nil {
			return err
		}
		if !s.fits(g, i, result.Bytes) {
			if err := s.rewrite(ctx, g); err != nil {
				return err
			}
			g = group{first: i}
		}
		g.end, g.bytes, g.changed = i+1, g.bytes+result.Bytes, g.changed || result.Changed || i > g.first
	}
	if err := s.rewrite(ctx, g); err != nil {
		return err
	}
	return s.asWriter(func() error { return s.end(s.log.bases[s.cleaner.Len()]) })
}

// asWriter has the writer do some work, unless the pass is out of date.
func (s *pass) asWriter(work func() error) error {
	return s.p.do(context.Background(), func() error {
		if s.overtaken() {
			return errOvertaken
		}
		return work()
	})
}

type writerFunc func([]byte) error

func (f writerFunc) Write(data []byte) (int, error) { return len(data), f(data) }

// noteHorizon takes note of when a batch's tombstones or marker can go.
func (s *pass) noteHorizon(data []byte) error {
	var h batch.Header
	err := h.Parse(data)
	if h.Attributes.Has(batch.DeleteHorizon) && h.Count > 0 && h.BaseTimestamp > s.options.Now.UnixMilli() {
		s.horizon = min(s.horizon, h.BaseTimestamp)
	}
	return err
}

// fits reports whether what stays of segment i can join a group.
func (s *pass) fits(g group, i int, bytes int64) bool {
	const maxEntries = 800_000 // of a time index within a broker's segment.index.bytes
	c := &s.p.config
	limit := min(c.SegmentBytes, min(max(c.IndexIntervalBytes, batch.HeaderSize), c.SegmentBytes)*maxEntries)
	return i == g.first || bytes == 0 || (g.bytes == 0 || g.bytes+bytes <= limit) && s.refs[i].Ceiling-1-s.refs[g.first].Base <= math.MaxInt32
}

// rewrite puts what stays of a group in its place.
func (s *pass) rewrite(ctx context.Context, g group) error {
	if !g.changed {
		return nil
	}
	end, err := s.writeCleaned(ctx, g)
	if err != nil {
		return err
	}
	return s.asWriter(func() error { return s.swap(s.log.bases[g.first:g.end], end, s.log.bases[g.end]) })
}

// swap replaces the segments at bases, which another follows at ceiling, with the
// cleaned one, whose batches stop at end.
func (s *pass) swap(bases []int64, end, ceiling int64) error {
	p, gap := s.p, checkpoint.Decision{Kind: checkpoint.Gap, Range: checkpoint.Range{First: end, Last: ceiling - 1}}
	if end < ceiling {
		if err := p.note(gap.Kind, gap.Range); err != nil {
			return err
		}
	}
	// A transaction that a snapshot holds open must not outlast its marker.
	if snapshot := s.options.Snapshot; snapshot.Offset < ceiling && len(derive.InSnapshot(snapshot.Claims)) > 0 {
		if err := p.forgetSnapshots(-1); err != nil {
			return err
		}
	}
	if err := p.reshape(func() error {
		p.publish(func(log *segments) {
			log.bases = slices.DeleteFunc(slices.Clone(log.bases), func(base int64) bool { return bases[0] < base && base < ceiling })
			log.beginEra(noCut)
		})
		if err := p.commitSwap(bases[0]); err != nil {
			return err
		}
		return p.install(bases, end)
	}); err != nil {
		return err
	}
	return p.editLedger(func(lines []checkpoint.Decision) []checkpoint.Decision {
		lines = slices.DeleteFunc(lines, func(d checkpoint.Decision) bool {
			return d.Kind == checkpoint.Gap && bases[0] <= d.First && d.Last < ceiling
		})
		if end < ceiling {
			return append(lines, gap)
		}
		return lines
	})
}

// end notes how far the log is compacted, where a broker's cleaner looks for that.
func (s *pass) end(cleaned int64) error {
	p := s.p
	if p.compactor.horizon.stop(); s.horizon < math.MaxInt64 {
		p.compactAt(time.UnixMilli(s.horizon))
	}
	if s.cleaner.Len() == 0 {
		return nil
	}
	p.compactor.cleaned = max(p.compactor.cleaned, cleaned)
	return p.editLine(checkpoint.Cleaner, func(was int64) int64 { return max(was, cleaned) })
}
