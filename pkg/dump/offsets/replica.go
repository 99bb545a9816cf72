package offsets

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/evidence"
)

// replica is one copy of a partition.
type replica struct {
	layout.Partition
	files *evidence.LogDir
}

// opened is a replica with what its ends tell.
type opened struct {
	*logview.Log
	topicID string
	epoch   int32 // of its last batch
	end     int64
	damaged bool // at its end
	// Its lines in the log directory's checkpoints, or 0.
	acknowledged, cleanedTo int64
}

func (r replica) open(ctx context.Context, maxBytes int64) (*opened, error) {
	log, err := logview.OpenPlaced(ctx, r.Partition, r.files)
	if err != nil {
		return nil, err
	}
	id, err := evidence.TopicID(r.Source, r.Dir)
	if err != nil {
		return nil, err
	}
	log.MaxBytes = maxBytes
	o := &opened{Log: log, topicID: id.Claims}
	o.acknowledged, _ = r.files.Line(checkpoint.HighWaterMark, r.Partition.Partition)
	o.cleanedTo, _ = r.files.Line(checkpoint.Cleaner, r.Partition.Partition)
	return o, log.Retry(func() error {
		o.epoch, o.end, o.damaged = -1, log.Start, false
		const last = 2 // segments, since the active one may be empty
		return log.EachEnds(ctx, max(len(log.Segments)-last, 0), func(_ int, e *logview.SegmentEnds) (bool, error) {
			if o.end, o.damaged = max(o.end, e.End), e.Damage != nil || e.Hole != nil; e.Batches > 0 {
				o.epoch = e.Last.LeaderEpoch
			}
			return true, nil
		})
	})
}

// openAll opens a partition's replicas, and puts the most complete first: the
// longest of those that the latest leader wrote to.
func (c *cluster) openAll(ctx context.Context, replicas []replica) (all []*opened, _ error) {
	for _, r := range replicas {
		o, err := r.open(ctx, c.MaxBatchBytes)
		if err != nil {
			return nil, err
		}
		all = append(all, o)
	}
	slices.SortStableFunc(all, func(a, b *opened) int { return cmp.Or(cmp.Compare(b.epoch, a.epoch), cmp.Compare(b.end, a.end)) })
	return all, nil
}

func differ(a, b string) bool { return a != "" && b != "" && a != b }

func (c *cluster) answerAll(ctx context.Context, numbers []int32) ([]*answer, error) {
	answers := make([]*answer, len(numbers))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for i, number := range numbers {
		group.Go(func() (err error) {
			answers[i], err = c.answer(ctx, c.logs[number])
			return err
		})
	}
	return answers, group.Wait()
}

// answer reads the most complete replica. If that leaves doubts it tries those
// that must tell the same story, since each is damaged and compacted in its own way.
func (c *cluster) answer(ctx context.Context, replicas []replica) (best *answer, _ error) {
	all, err := c.openAll(ctx, replicas)
	if err != nil {
		return nil, err
	}
	first := all[0]
	if i := slices.IndexFunc(all, func(o *opened) bool { return differ(o.topicID, first.topicID) }); i >= 0 {
		return nil, fmt.Errorf("%s and %s have different topic ids, so they are not replicas; name one of them", source.Spell(first.Dir), source.Spell(all[i].Dir))
	}
	for _, o := range all {
		if best != nil && (len(best.doubts) == 0 || o.epoch != first.epoch || o.end < first.end && c.At == nil) {
			break
		}
		h, err := replay(ctx, o, c.Options)
		if err != nil {
			return nil, err
		}
		if a := h.answer(); best == nil || (o.end == first.end || a.passed) && len(a.doubts) < len(best.doubts) {
			best = a
		}
	}
	for _, o := range all[1:] {
		if o.acknowledged > first.end && !best.passed {
			best.doubtAll("%s: its high-water mark is %d, but the most complete replica ends at %d; later commits are missing", source.Spell(o.Dir), o.acknowledged, first.end)
			break
		}
	}
	return best, nil
}
