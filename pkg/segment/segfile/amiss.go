package segfile

import (
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// What a reader takes as a cause to have the whole file resolved.

// follows takes note of an item, and reports whether it is what a sound log has next.
func (r *Reader) follows(it *scan.Item) bool {
	if !it.Kind.Ordered() || it.BaseOffset < r.next || it.LastOffset < it.BaseOffset || it.BaseOffset > r.next && r.file.overflows(it.LastOffset) {
		return false
	}
	// Only a follower of a compacted topic, or a repair, begins the active segment with a gap.
	if f := r.file; it.Position == 0 && it.BaseOffset > r.next && f.Ceiling == 0 && f.Base >= 0 && !f.Growing {
		return false
	}
	if it.LeaderEpoch != r.epoch && r.file.deposed(r.epoch, r.next-1) {
		return false
	}
	// Where batches begin with pages, a misplaced page leaves no damage.
	if it.Position%scan.Page == 0 && it.Position > 0 {
		if it.Position-r.aligned == scan.Page && it.Position <= alignedReach || it.BaseOffset > r.next && r.gaps == 0 {
			return false
		}
		r.aligned = it.Position
	}
	if it.BaseOffset > r.next {
		r.gaps++
	}
	if r.gaps > 0 { // only a gap gives a batch room to move
		if it.BaseOffset > r.next && (r.disowned(&r.last) || r.disowned(&it.Header)) {
			return false
		}
		if r.sequences == nil {
			r.sequences = new(chain.Sequences)
		}
		if lacking, _ := r.sequences.Add(it); lacking > 0 {
			return false
		}
	}
	if r.last.ProducerID = it.ProducerID; it.ProducerID >= 0 {
		r.last = it.Header
	}
	r.afterGap, r.next, r.epoch = it.BaseOffset > r.next, it.LastOffset+1, it.LeaderEpoch
	return r.file.Ceiling == 0 || r.next <= r.file.Ceiling
}

// endFits reports whether a file that has read as sound also ends as it should.
// Of a compacted one only the index can tell.
func (r *Reader) endFits() bool {
	switch f := r.file; {
	case f.Growing || f.Base < 0:
		return true
	case f.deposed(r.epoch, r.next-1):
		return false
	case f.Ceiling > 0:
		return r.next == f.Ceiling || (r.gaps != 1 || !r.afterGap) && !r.disowned(&r.last) && f.Offsets.Entries > 0 && f.vouched(f.Offsets.Entries-1)
	case f.Beside != nil && r.next < f.Beside.Acknowledged():
		return false
	default:
		return !r.afterGap && (f.Offsets.Entries == 0 || f.Offsets.Padded || f.vouched(f.Offsets.Entries-1))
	}
}

// disowned reports whether a snapshot is against a batch that lies beside a gap.
func (r *Reader) disowned(h *batch.Header) bool {
	if f := r.file; h.ProducerID < 0 || h.Attributes.Has(batch.Control) || f.Growing || f.Cut || f.Shifted {
		return false
	}
	if r.snapshots == nil {
		e := evidence.Segment{Base: r.file.Base, Ceiling: r.file.Ceiling}
		if r.file.testify(&e) != nil {
			return true
		}
		r.snapshots = new(chain.SnapshotsOf(e))
	}
	return h.Size == 0 && len(*r.snapshots) > 0 || r.snapshots.Against(h) // one that was skimmed over is not known
}

// deposed reports whether the checkpoint has a later leader at an offset than that of an epoch.
func (f *File) deposed(epoch int32, offset int64) bool {
	if f.Growing || epoch < 0 || f.Base < 0 || f.Source == nil {
		return false
	}
	epochs, err := f.epochs()
	return err != nil || slices.ContainsFunc(epochs.Claims, func(e checkpoint.Epoch) bool { return e.StartOffset <= offset && e.Epoch > epoch })
}

func (f *File) epochs() (evidence.Witness[[]checkpoint.Epoch], error) {
	if f.Beside != nil {
		return f.Beside.Epochs()
	}
	return evidence.Epochs(f.Source, filepath.Dir(f.Path))
}
