package ingest

import (
	"context"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

const hugeBytes = 16 << 20

// writer writes one buffer while the next is filled. After a failure it writes no more.
type writer struct {
	to          *partition.Partition
	keepOffsets bool
	running     errgroup.Group
	spare       []byte
	result      Result // to be read after running.Wait
}

// start begins to write batches once the last are written, and returns a buffer to fill.
func (w *writer) start(batches []byte, sync bool) (empty []byte, err error) {
	if err := w.running.Wait(); err != nil {
		return batches[:0], err
	}
	w.running.Go(func() error { return w.write(batches, sync) })
	if len(batches) > hugeBytes { // fill that again, so that no other grows as large
		return batches[:0], w.running.Wait()
	}
	empty, w.spare = w.spare[:0], batches
	return empty, nil
}

func (w *writer) write(batches []byte, sync bool) error {
	p, start := w.to, w.to.HighWaterMark()
	_, _, err := p.AppendUnchecked(context.Background(), batches, w.keepOffsets)
	var h batch.Header
	var legacy batch.Decoder
	for data, end := batches, p.HighWaterMark(); end > start && h.Parse(data) == nil && h.LastOffset < end; data = data[h.Size:] {
		if h.Magic < 2 && legacy.Reset(data) == nil {
			h = *legacy.Header()
		}
		if w.result.FirstOffset == nil {
			w.result.FirstOffset, w.result.LastOffset = new(h.BaseOffset), new(int64)
		}
		w.result.Records, *w.result.LastOffset = w.result.Records+int64(h.Count), h.LastOffset
	}
	if err == nil && sync {
		err = p.Sync(context.Background())
	}
	return err
}
