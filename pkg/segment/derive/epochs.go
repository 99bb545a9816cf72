package derive

import "logtool/pkg/segment/batch"

// EpochRun is a stretch of batches with one leader epoch.
type EpochRun struct {
	Epoch       int32
	First, Last int64 // offsets
	Batches     int64
	Position    int64 // of the first batch
	Length      int64 // of the first batch
}

// Epochs lists a log's runs, in order. Batches of magic 0 and 1 have no epoch.
type Epochs []EpochRun

// Add takes in the batch at position, and reports whether it begins a run.
func (e *Epochs) Add(h *batch.Header, position int64) bool {
	if h.Magic < 2 {
		return false
	}
	if n := len(*e); n > 0 && (*e)[n-1].Epoch == h.LeaderEpoch {
		e.Extend(h, 1)
		return false
	}
	*e = append(*e, EpochRun{h.LeaderEpoch, h.BaseOffset, h.LastOffset, 1, position, h.Size})
	return true
}

// Extend takes in so many more batches of the last one's format and epoch, up to last.
func (e *Epochs) Extend(last *batch.Header, batches int64) {
	if last.Magic >= 2 {
		run := &(*e)[len(*e)-1]
		run.Last, run.Batches = last.LastOffset, run.Batches+batches
	}
}
