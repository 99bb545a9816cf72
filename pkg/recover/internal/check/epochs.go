package check

import (
	"fmt"
	"math"
	"math/bits"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/derive"
)

// EpochRun is a run of batches with one epoch, in the whole log.
type EpochRun struct {
	derive.EpochRun
	Segment      *Segment
	Below, Above int32 // of a stray run: the epochs that it must lie between
}

// leaps reports whether damage explains a last batch's epoch better than elections
// that the checkpoint has not caught up with.
func leaps(stored, epoch int32) bool {
	return epoch-stored > 1000 || epoch-stored >= 8 && bits.OnesCount32(uint32(epoch^stored)) == 1
}

// epochRuns splits the log's runs into those that rise as they should and those
// that stray. The epoch lies outside the checksum, so neighbours must tell.
func (p *Diagnosis) epochRuns(stored []checkpoint.Epoch) (sound, stray []EpochRun) {
	var runs []EpochRun
	for _, s := range p.Segments {
		for _, run := range s.epochs {
			// A follower that an unclean election has forked starts its checkpoint anew, at a lower epoch.
			if n := len(runs); n > 0 && len(stored) > 0 && runs[n-1].Epoch > run.Epoch && stored[0] == (checkpoint.Epoch{Epoch: run.Epoch, StartOffset: run.First}) {
				runs = nil
			}
			if run.Epoch != -1 {
				runs = extend(runs, EpochRun{EpochRun: run, Segment: s})
			}
		}
	}
	for i, run := range runs {
		run.Below, run.Above = 0, math.MaxInt32
		if n := len(sound); n > 0 {
			run.Below = sound[n-1].Epoch
		}
		witness, known := EpochAt(stored, run.First)
		switch {
		case i+1 < len(runs) && runs[i+1].Epoch >= run.Below:
			run.Above = runs[i+1].Epoch
		case i+1 == len(runs) && known && leaps(witness, run.Epoch):
			run.Above = witness
		}
		if run.Epoch < run.Below || run.Epoch > run.Above && run.Batches == 1 && (!known || witness != run.Epoch) {
			stray = append(stray, run)
		} else {
			sound = extend(sound, run)
		}
	}
	return sound, stray
}

func extend(runs []EpochRun, run EpochRun) []EpochRun {
	if n := len(runs) - 1; n >= 0 && runs[n].Epoch == run.Epoch {
		runs[n].Last, runs[n].Batches = run.Last, runs[n].Batches+run.Batches
		return runs
	}
	return append(runs, run)
}

// EpochAt is the epoch that a checkpoint gives an offset.
func EpochAt(entries []checkpoint.Epoch, offset int64) (epoch int32, known bool) {
	for _, e := range entries {
		if e.StartOffset <= offset {
			epoch, known = e.Epoch, true
		}
	}
	return epoch, known
}

func (run EpochRun) words(p *Diagnosis, _ *Finding) Words {
	w := Words{Message: fmt.Sprintf("leader epoch %d stands after epoch %d", run.Epoch, run.Below), Fix: "no single bit explains it; copy the partition from a replica if there is one"}
	if p.Once() {
		w.Fix = recoverItsPartition
	}
	if run.Above < math.MaxInt32 {
		w.Message = fmt.Sprintf("leader epoch %d stands between epochs %d and %d", run.Epoch, run.Below, run.Above)
	}
	return w
}

func (p *Diagnosis) checkStrayEpochs() error {
	_, stray := p.epochRuns(p.Epochs.Claims)
	for _, run := range stray {
		f := p.add(BadEpoch, Warning, run.Segment.Holder, run).at(run.Position, run.Length)
		f.First, f.Last = &run.First, &run.Last
	}
	return nil
}
