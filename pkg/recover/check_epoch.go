package recover

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/derive"
)

// epochRun is a run of batches with one epoch, in the whole log.
type epochRun struct {
	derive.EpochRun
	segment      *segment
	below, above int32 // of a stray run: the epochs that it must lie between
}

// leaps reports whether damage explains a last batch's epoch better than elections
// that the checkpoint has not caught up with.
func leaps(stored, epoch int32) bool {
	return epoch-stored > 1000 || epoch-stored >= 8 && bits.OnesCount32(uint32(epoch^stored)) == 1
}

// epochRuns splits the log's runs into those that rise as they should and those
// that stray. The epoch lies outside the checksum, so neighbours must tell.
func (p *part) epochRuns(stored []checkpoint.Epoch) (sound, stray []epochRun) {
	var runs []epochRun
	for _, s := range p.segments {
		for _, run := range s.scanned.epochs {
			if run.Epoch != -1 {
				runs = extend(runs, epochRun{EpochRun: run, segment: s})
			}
		}
	}
	for i, run := range runs {
		run.below, run.above = 0, math.MaxInt32
		if n := len(sound); n > 0 {
			run.below = sound[n-1].Epoch
		}
		witness, known := epochAt(stored, run.First)
		switch {
		case i+1 < len(runs) && runs[i+1].Epoch >= run.below:
			run.above = runs[i+1].Epoch
		case i+1 == len(runs) && known && leaps(witness, run.Epoch):
			run.above = witness
		}
		if run.Epoch < run.below || run.Epoch > run.above && run.Batches == 1 && (!known || witness != run.Epoch) {
			stray = append(stray, run)
		} else {
			sound = extend(sound, run)
		}
	}
	return sound, stray
}

func extend(runs []epochRun, run epochRun) []epochRun {
	if n := len(runs) - 1; n >= 0 && runs[n].Epoch == run.Epoch {
		runs[n].Last, runs[n].Batches = run.Last, runs[n].Batches+run.Batches
		return runs
	}
	return append(runs, run)
}

func epochAt(entries []checkpoint.Epoch, offset int64) (epoch int32, known bool) {
	for _, e := range entries {
		if e.StartOffset <= offset {
			epoch, known = e.Epoch, true
		}
	}
	return epoch, known
}

// readEpochs gives the sound entries of a directory's checkpoint, and why a
// broker would refuse it.
func readEpochs(dir string) (entries []checkpoint.Epoch, broken, err error) {
	data, err := readOptional(filepath.Join(dir, checkpoint.EpochFile))
	entries, broken = checkpoint.ParseEpochs(data)
	return entries, broken, err
}

func (p *part) checkStrayEpochs() {
	_, stray := p.epochRuns(p.epochs)
	for _, run := range stray {
		f := p.add(badEpoch, Warning, run.segment.source, "leader epoch %d stands after epoch %d", run.Epoch, run.below).at(run.Position, run.Length)
		if f.FirstOffset, f.LastOffset = &run.First, &run.Last; run.above < math.MaxInt32 {
			f.Message = fmt.Sprintf("leader epoch %d stands between epochs %d and %d", run.Epoch, run.below, run.above)
		}
		if f.Fix = "no single bit explains it; copy the partition from a replica if there is one"; run.Batches == 1 {
			if _, ok := healedEpoch(run, p.epochs); ok {
				f.Fix = p.recoverCommand("--heal")
			}
		}
	}
}

func (p *part) checkEpochs() {
	stored, broken := p.epochs, p.epochsBroken
	sound, _ := p.epochRuns(stored)
	if len(p.segments) == 0 && broken == nil {
		return
	}
	path, want := filepath.Join(p.Dir, checkpoint.EpochFile), p.reconcile(stored, sound)
	var f *finding
	switch {
	case broken != nil:
		f = p.add(epochsWrong, Error, path, "unreadable: %v", broken)
	case slices.Equal(want, stored):
		return
	default:
		f = p.add(epochsWrong, Warning, path, "%s", differingEpochs(stored, want)).broker("may tell a replica to truncate to the wrong offset")
	}
	// Dropping entries past the end disowns nothing that tiered storage holds.
	f.pastEnd = broken == nil && len(want) < len(stored) && slices.Equal(want, stored[:len(want)]) && stored[len(want)].StartOffset >= p.end()
	if !f.pastEnd && p.settings().Tiered {
		if p.replicaEpochs == nil {
			f.Fix = "the topic is tiered, so the entries also cover remote data: " + p.recoverCommand("--from-replica", "REPLICA_DIR")
			return
		}
		want = p.reconcile(p.replicaEpochs, sound)
	}
	p.mends(f, "rebuild", "rebuild it from the log, keeping what the log cannot tell", journal.Change{Path: path, Content: journal.Bytes(checkpoint.FormatEpochs(want))})
}

// reconcile keeps the entries that the log does not contradict, and adds those
// that they lack. A sound checkpoint comes out as it went in.
func (p *part) reconcile(stored []checkpoint.Epoch, runs []epochRun) []checkpoint.Epoch {
	start, end := p.start(), p.end()
	if p.truncated {
		end--
	}
	// Deleting records moves the first entry at once, and the log start's own
	// checkpoint only later.
	if len(stored) > 0 && (p.skippedSome && stored[0].StartOffset <= end || slices.ContainsFunc(runs, func(run epochRun) bool {
		return run.Epoch == stored[0].Epoch && run.First < stored[0].StartOffset && stored[0].StartOffset <= run.Last+1
	})) {
		start = max(start, stored[0].StartOffset)
	}
	runs = slices.DeleteFunc(slices.Clone(runs), func(run epochRun) bool { return run.Last < start })
	entries := slices.DeleteFunc(slices.Clone(stored), func(e checkpoint.Epoch) bool {
		return e.StartOffset > end && p.endKnown() || slices.ContainsFunc(runs, func(run epochRun) bool {
			return run.Last >= e.StartOffset && run.Epoch < e.Epoch || max(run.First, start) < e.StartOffset && run.Epoch >= e.Epoch
		})
	})
	for _, run := range runs {
		if !slices.ContainsFunc(entries, func(e checkpoint.Epoch) bool { return e.Epoch == run.Epoch }) {
			entries = append(entries, checkpoint.Epoch{Epoch: run.Epoch, StartOffset: max(run.First, start)})
		}
	}
	slices.SortStableFunc(entries, func(a, b checkpoint.Epoch) int { return cmp.Compare(a.Epoch, b.Epoch) })
	var want []checkpoint.Epoch
	for _, e := range entries {
		if n := len(want); n > 0 && want[n-1].Epoch < e.Epoch && want[n-1].StartOffset <= e.StartOffset {
			want = append(want, e) // old brokers kept epochs that had no batch
		} else {
			want = checkpoint.AssignEpoch(want, e)
		}
	}
	return want
}

func differingEpochs(stored, want []checkpoint.Epoch) string {
	for _, e := range stored {
		if !slices.Contains(want, e) {
			return fmt.Sprintf("it starts epoch %d at offset %d, which the log does not bear out", e.Epoch, e.StartOffset)
		}
	}
	for _, e := range want {
		if !slices.Contains(stored, e) {
			return fmt.Sprintf("it lacks epoch %d, which starts at offset %d", e.Epoch, e.StartOffset)
		}
	}
	return "its entries are out of order"
}
