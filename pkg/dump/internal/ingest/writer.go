package ingest

import (
	"context"

	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

const (
	hugeBytes = 16 << 20
	// This much may wait to be written, so that neither side has to be woken for each parcel.
	queueParcels = 4
	queueBytes   = queueParcels * writeBytes
)

// parcel is whole batches on their way to the partition, and back with the outcome.
type parcel struct {
	batches []byte
	sync    bool
	err     error
}

// writer writes parcels in order while the next is filled. After a failure it writes no more.
type writer struct {
	to             *partition.Partition
	keepOffsets    bool
	queue, written chan parcel
	away           int // parcels that have not come back
	awayBytes      int
	spare          [][]byte
	failure        error
	result         Result // to be read after wait
}

// newWriter starts a writer, which runs until its queue is closed.
func newWriter(to *partition.Partition, keepOffsets bool) *writer {
	w := &writer{to: to, keepOffsets: keepOffsets, queue: make(chan parcel, queueParcels), written: make(chan parcel, queueParcels)}
	go func() {
		var err error
		for p := range w.queue {
			if err == nil {
				err = w.write(p.batches, p.sync)
			}
			p.err = err
			w.written <- p
		}
	}()
	return w
}

// start queues batches, and returns a buffer to fill and any failure so far.
func (w *writer) start(batches []byte, sync bool) (empty []byte, err error) {
	w.queue <- parcel{batches: batches, sync: sync}
	w.away, w.awayBytes = w.away+1, w.awayBytes+len(batches)
	// A huge buffer is waited for and filled again, so that no other grows as large.
	for len(w.written) > 0 || w.away == queueParcels || w.away > 1 && w.awayBytes > queueBytes || w.awayBytes > hugeBytes {
		w.collect()
	}
	last := len(w.spare) - 1
	if last < 0 {
		return make([]byte, 0, writeBytes+writeBytes/8), w.failure
	}
	empty, w.spare = w.spare[last], w.spare[:last]
	return empty, w.failure
}

// wait returns once all is written, with the first failure.
func (w *writer) wait() error {
	for w.away > 0 {
		w.collect()
	}
	return w.failure
}

func (w *writer) collect() {
	p := <-w.written
	w.away, w.awayBytes = w.away-1, w.awayBytes-len(p.batches)
	w.spare, w.failure = append(w.spare, p.batches[:0]), p.err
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
