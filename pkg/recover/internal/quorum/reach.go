package quorum

import (
	"cmp"
	"context"
	"math"

	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// Reach is how far a log goes: the leader epoch of its last batch, and its end.
type Reach struct {
	Epoch int32
	End   int64
}

// compare orders logs as an election does.
func (r Reach) compare(o Reach) int {
	return cmp.Or(cmp.Compare(r.Epoch, o.Epoch), cmp.Compare(r.End, o.End))
}

// reading is what one pass over a log finds.
type reading struct {
	Reach
	topEpoch    int32 // in its batches and its checkpoint
	topProducer int64
	time        int64 // of its last batch
	damaged     bool  // before an intact batch
}

// read goes through a log, or if quick through what follows its newest producer snapshot.
func read(ctx context.Context, place layout.Partition, quick bool) (r reading, err error) {
	log, err := logview.Open(place, new(evidence.LogDir))
	if err != nil {
		return r, err
	}
	epochs, err1 := evidence.Epochs(place.Source, place.Dir)
	snapshot, err2 := evidence.NewestSnapshot(log.Listing, math.MaxInt64)
	if err := cmp.Or(err1, err2); err != nil {
		return r, err
	}
	for _, e := range epochs.Claims {
		r.topEpoch = max(r.topEpoch, e.Epoch)
	}
	for _, p := range snapshot.Claims {
		r.topProducer = max(r.topProducer, p.ID)
	}
	from := log.Start
	if quick {
		end, err := log.End(ctx)
		if err != nil {
			return r, err
		}
		from = max(from, min(snapshot.Offset, end.Offset)-1)
	}
	c, harmed, empty := log.Read(ctx, logview.Reading{From: from}), false, true
	defer c.Close()
	for c.Next() {
		if it := c.Item(); it.Kind != scan.Intact {
			harmed = true
		} else {
			r.Reach, r.time, r.damaged, empty = Reach{it.LeaderEpoch, it.LastOffset + 1}, it.MaxTimestamp, harmed, false
			r.topEpoch, r.topProducer = max(r.topEpoch, it.LeaderEpoch), max(r.topProducer, it.ProducerID)
		}
	}
	if n := len(log.Segments); n > 0 {
		r.End = max(r.End, log.Segments[n-1].Base)
	}
	for _, e := range epochs.Claims { // retention may have left no batch to tell
		if empty && e.StartOffset <= r.End && r.End > 0 {
			r.Epoch = e.Epoch
		}
	}
	return r, c.Err()
}
