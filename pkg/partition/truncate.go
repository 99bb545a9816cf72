package partition

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/segfile"
)

// TruncateTo removes offset and all later ones, durably, and does not keep them.
// The log then ends at offset, or where damage that reaches it begins. Below the log
// start it leaves an empty log that starts at offset. At or past the high-water mark
// it does nothing. An offset inside a batch is an *InsideBatchError.
//
// A crash may leave some of what was to go, so truncate again after one. A call that
// is cancelled once queued may still take effect.
func (p *Partition) TruncateTo(ctx context.Context, offset int64) error {
	if offset < 0 {
		return fmt.Errorf("%s: cannot truncate to offset %d", p.place.Dir, offset)
	}
	return p.do(ctx, func() error { return p.truncate(offset) })
}

func (p *Partition) truncate(offset int64) error {
	start := p.StartOffset()
	if offset >= p.HighWaterMark() {
		return nil
	} else if offset < start {
		return p.restartAt(offset)
	}
	first, atCut := p.batchFrom(offset)
	if first.BaseOffset < offset {
		return &InsideBatchError{offset, first.BaseOffset, first.LastOffset}
	} else if offset == start {
		return p.restartAt(offset)
	} else if atCut == nil {
		_, atCut = p.batchFrom(offset - 1)
	}
	oldest, atStart := p.batchFrom(start)
	for _, err := range []error{atCut, atStart} {
		if err != nil && !segfile.IsDamage(err) {
			return err
		}
	}
	// With nothing sound to keep, a cut could end the log below its start.
	switch {
	case atStart == nil && oldest.BaseOffset >= offset:
		return p.restartAt(offset)
	case sameDamage(atStart, atCut):
		return p.restartAt(start)
	}
	return p.reshape(func() error { return p.cutAt(offset, atCut == nil) })
}

func sameDamage(err1, err2 error) bool {
	a, _ := errors.AsType[*segment.CorruptionError](err1)
	b, _ := errors.AsType[*segment.CorruptionError](err2)
	return a != nil && b != nil && a.Path == b.Path && a.Position == b.Position
}

// batchFrom is the header of the batch that holds offset, or else of the next. If
// there is none, it begins at the largest offset.
func (p *Partition) batchFrom(offset int64) (found batch.Header, err error) {
	found.BaseOffset = math.MaxInt64
	for err == nil && found.Size == 0 && offset < p.HighWaterMark() {
		offset, err = p.scan(context.Background(), offset, 0, func(h *batch.Header, _ []byte) (bool, error) {
			found = *h
			return false, nil
		})
	}
	return found, err
}

// cutAt takes the witnesses of what is to go first, and then the batches from the
// last one back, so that at a crash the log is whole and nothing says otherwise.
// With exact the log ends at offset even if a gap lies before that.
func (p *Partition) cutAt(offset int64, exact bool) error {
	log := p.segments.Load()
	i := log.holding(offset)
	acknowledged := map[string]int64{}
	for _, name := range []string{checkpoint.RecoveryPoint, checkpoint.HighWaterMark} {
		if err := p.editLine(name, func(was int64) int64 {
			acknowledged[name] = was
			return min(was, log.bases[i]) // where the cut falls is not known yet
		}); err != nil {
			return err
		}
	}
	if err := p.disown(offset); err != nil {
		return err
	}
	if err := p.reopen(i); err != nil {
		return err
	}
	active := p.segments.Load().active
	if err := active.TruncateToRelative(offset - active.BaseOffset()); err != nil {
		return err
	}
	end := active.LastOffset() + 1
	if err := p.forgetGaps(end); err != nil {
		return err
	}
	if p.firstTime = nil; end < offset && exact {
		if err := p.roll(offset); err != nil {
			return err
		}
	} else if err := p.disown(end); err != nil {
		return err
	}
	for name, was := range acknowledged {
		if err := p.editLine(name, func(int64) int64 { return min(was, p.HighWaterMark()) }); err != nil {
			return err
		}
	}
	return p.recordSynced()
}

// disown ends the log at offset for readers, and for every file that speaks of it
// but the segments.
func (p *Partition) disown(offset int64) error {
	p.compactor.cleaned = min(p.compactor.cleaned, offset)
	p.publish(func(s *segments) { s.beginEra(offset) })
	p.durable.set(offset)
	p.end.set(offset)
	for _, name := range []string{checkpoint.RecoveryPoint, checkpoint.HighWaterMark, checkpoint.Cleaner} {
		if err := p.lowerLine(name, offset); err != nil {
			return err
		}
	}
	if err := p.forgetSnapshots(offset); err != nil {
		return err
	}
	return p.storeEpochs(slices.DeleteFunc(slices.Clone(p.segments.Load().epochs), func(e checkpoint.Epoch) bool { return e.StartOffset >= offset }))
}

// forgetSnapshots removes the producer snapshots above an offset. A broker must then
// read the log for what they told, which it does only without its marker.
func (p *Partition) forgetSnapshots(above int64) error {
	p.unclean = true
	listing, err := layout.List(vfs.Host, p.place.Dir)
	if err != nil {
		return err
	}
	if err := p.dropSnapshots(listing, func(at int64) bool { return at > above }); err != nil {
		return err
	}
	p.snapshot = newestSnapshot(listing)
	return nil
}

// forgetGaps takes the ledger's excuses from the offsets that may be issued again.
func (p *Partition) forgetGaps(from int64) error {
	return p.editLedger(func(lines []checkpoint.Decision) (kept []checkpoint.Decision) {
		for _, d := range lines {
			if d.Kind == checkpoint.Gap {
				d.Last = min(d.Last, from-1)
			}
			if d.First <= d.Last {
				kept = append(kept, d)
			}
		}
		return kept
	})
}

// reopen makes segment i the active one, and removes those after it.
func (p *Partition) reopen(i int) error {
	log := p.segments.Load()
	if i == len(log.bases)-1 {
		return nil
	}
	if err := log.active.Close(); err != nil {
		return err
	}
	for _, base := range slices.Backward(log.bases[i+1:]) {
		if err := p.removeFiles(base, layout.Index, layout.TimeIndex, layout.TxnIndex, layout.Log); err != nil {
			return err
		}
	}
	active, err := segment.OpenActive(p.place.Dir, log.bases[i], false)
	if err == nil {
		p.publish(func(s *segments) { s.bases, s.active = s.bases[:i+1], active })
	}
	return err
}
