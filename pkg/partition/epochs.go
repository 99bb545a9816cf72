package partition

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

func (p *Partition) epochPath() string { return filepath.Join(p.place.Dir, checkpoint.EpochFile) }

func (p *Partition) readEpochs() error {
	stored, err := evidence.Epochs(p.place.Source, p.place.Dir)
	if p.epochs = stored.Claims; stored.Fault != nil {
		return fmt.Errorf("%s: %w; run logtool recover first", stored.Path, stored.Fault)
	}
	return err
}

// resumeEpochs brings the checkpoint into line with the end of the log, and
// chooses the epoch for new batches.
func (p *Partition) resumeEpochs(log *logview.Log) error {
	ctx, end := context.Background(), p.HighWaterMark()
	if err := log.Relist(); err != nil {
		return err
	}
	epochs := slices.DeleteFunc(slices.Clone(p.epochs), func(e checkpoint.Epoch) bool { return e.StartOffset > end })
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
	if slices.Equal(epochs, p.epochs) {
		return nil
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
	if err := p.storeEpochs(checkpoint.AssignEpoch(p.epochs, checkpoint.Epoch{Epoch: epoch, StartOffset: offset})); err != nil {
		return err
	}
	p.epoch = max(p.epoch, epoch)
	return nil
}

func (p *Partition) storeEpochs(epochs []checkpoint.Epoch) error {
	dir := p.place.Dir
	attr, err := vfs.Like(dir, checkpoint.EpochFile, layout.Name(p.segments.Load().active.BaseOffset(), layout.Log))
	if err != nil {
		return err
	}
	if _, err := layout.MakeStateDir(dir); err != nil {
		return err
	}
	if err := vfs.Replace(p.epochPath(), p.statePath("new-epochs"), bytes.NewReader(checkpoint.FormatEpochs(epochs)), attr); err != nil {
		return err
	}
	p.epochs = epochs
	return nil
}
