package partition

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// EndOfEpoch tells where a leader epoch ends, as a leader tells a follower: found is
// the log's latest epoch that is not above the one asked for, and end is where the
// next begins, or the high-water mark. An epoch before the log's first is found as
// it is, and ends where that begins. In a log without epochs found is −1.
func (p *Partition) EndOfEpoch(epoch int32) (found int32, end int64) {
	p.reshaping.RLock()
	defer p.reshaping.RUnlock()
	end = p.HighWaterMark() // first, since an epoch is on record before its batches
	epochs := p.segments.Load().epochs
	switch later := slices.IndexFunc(epochs, func(e checkpoint.Epoch) bool { return e.Epoch > epoch }); later {
	case -1:
		return latest(epochs), end
	case 0:
		return epoch, epochs[0].StartOffset
	default:
		return epochs[later-1].Epoch, epochs[later].StartOffset
	}
}

func (p *Partition) readEpochs() ([]checkpoint.Epoch, error) {
	stored, err := evidence.Epochs(p.place.Source, p.place.Dir)
	if stored.Fault != nil {
		return nil, fmt.Errorf("%s: %w; run logtool recover first", stored.Path, stored.Fault)
	}
	return stored.Claims, err
}

// resumeEpochs brings the checkpoint into line with the end of the log, and
// chooses the epoch for new batches.
func (p *Partition) resumeEpochs(log *logview.Log) error {
	ctx, end := context.Background(), p.HighWaterMark()
	if err := log.Relist(); err != nil {
		return err
	}
	epochs := slices.DeleteFunc(slices.Clone(p.segments.Load().epochs), func(e checkpoint.Epoch) bool { return e.StartOffset > end })
	runs, err := epochRuns(ctx, log, max(end-1, 0))
	if n := len(runs); err == nil && n > 0 && runs[n-1].Epoch > latest(epochs) { // it is missing or behind
		from := log.Start
		if len(epochs) > 0 {
			from = epochs[len(epochs)-1].StartOffset
		}
		runs, err = epochRuns(ctx, log, from)
		for _, run := range runs {
			if run.Epoch > latest(epochs) {
				epochs = checkpoint.AssignEpoch(epochs, checkpoint.Epoch{Epoch: run.Epoch, StartOffset: run.First})
			}
		}
	}
	if err != nil {
		return err
	}
	p.epoch = max(latest(epochs), 0)
	if wanted := p.config.LeaderEpoch; wanted != nil {
		if *wanted < p.epoch {
			return fmt.Errorf("%s: leader epoch %d lies below the log's latest, %d", p.place.Dir, *wanted, p.epoch)
		}
		p.epoch = *wanted
	}
	return p.storeEpochs(epochs)
}

func epochRuns(ctx context.Context, log *logview.Log, from int64) (runs derive.Epochs, err error) {
	c := log.Read(ctx, logview.Reading{From: from})
	defer c.Close()
	for c.Next() {
		if it := c.Item(); it.Kind == scan.Intact {
			runs.Add(&it.Header, it.Position)
		}
	}
	return runs, c.Err()
}

func latest(epochs []checkpoint.Epoch) int32 {
	if len(epochs) == 0 {
		return -1
	}
	return epochs[len(epochs)-1].Epoch
}

// beginEpoch records an epoch before its first batch is written. What came
// before is synced first, so that no entry can end up past the log end.
func (p *Partition) beginEpoch(epoch int32, offset int64) error {
	if active := p.segments.Load().active; active.SizeBytes() > 0 {
		if err := p.sync(); err != nil {
			return err
		}
	}
	if err := p.storeEpochs(checkpoint.AssignEpoch(p.segments.Load().epochs, checkpoint.Epoch{Epoch: epoch, StartOffset: offset})); err != nil {
		return err
	}
	p.epoch = max(p.epoch, epoch)
	return nil
}

// startEpochsAt drops the epochs that end by the log start, as a broker does.
func (p *Partition) startEpochsAt(start int64) error {
	epochs := slices.Clone(p.segments.Load().epochs)
	for len(epochs) > 1 && epochs[1].StartOffset <= start {
		epochs = epochs[1:]
	}
	if len(epochs) > 0 {
		epochs[0].StartOffset = max(epochs[0].StartOffset, start)
	}
	return p.storeEpochs(epochs)
}

func (p *Partition) storeEpochs(epochs []checkpoint.Epoch) error {
	if slices.Equal(epochs, p.segments.Load().epochs) {
		return nil
	}
	if err := p.replace(filepath.Join(p.place.Dir, checkpoint.EpochFile), checkpoint.FormatEpochs(epochs)); err != nil {
		return err
	}
	p.publish(func(s *segments) { s.epochs = epochs })
	return nil
}
