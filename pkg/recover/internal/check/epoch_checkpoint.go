package check

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"logtool/pkg/internal/checkpoint"
)

// WrongEpochs is a leader-epoch checkpoint that a broker would refuse, or that
// disagrees with the batches.
type WrongEpochs struct {
	Want   []checkpoint.Epoch
	Tiered bool // its entries also cover remote data, of which the log cannot tell
}

func (e WrongEpochs) words(p *Diagnosis, _ *Finding) (w Words) {
	if e.Tiered {
		w.Fix = "the topic is tiered, so the entries also cover remote data: " + p.RecoverCommand("--from-replica", "REPLICA_DIR")
	}
	if p.Epochs.Fault != nil {
		w.Message = "unreadable: " + p.Epochs.Fault.Error()
	} else {
		w.Message, w.Broker = differingEpochs(p.Epochs.Claims, e.Want), "may tell a replica to truncate to the wrong offset"
	}
	return w
}

func (p *Diagnosis) checkEpochs() error {
	stored, severity := p.Epochs.Claims, Error
	want := p.Reconcile(stored)
	if p.Epochs.Fault == nil {
		if severity = Warning; len(p.Segments) == 0 || slices.Equal(want, stored) {
			return nil
		}
	}
	// Dropping entries past the end disowns nothing that tiered storage holds.
	pastEnd := severity == Warning && len(want) < len(stored) && slices.Equal(want, stored[:len(want)]) && stored[len(want)].StartOffset >= p.End()
	p.add(EpochsWrong, severity, p.Epochs.Path, WrongEpochs{want, !pastEnd && p.Settings().Tiered}).PastEnd = pastEnd
	return nil
}

// Reconcile keeps the entries that the log does not contradict, and adds those
// that they lack. A sound checkpoint comes out as it went in.
func (p *Diagnosis) Reconcile(stored []checkpoint.Epoch) []checkpoint.Epoch {
	runs, _ := p.epochRuns(p.Epochs.Claims)
	start, end := p.Start(), p.End()
	if p.Truncated {
		end--
	}
	// Deleting records moves the first entry at once, and the log start's own
	// checkpoint only later, or after a crash never.
	if len(stored) > 0 && stored[0].StartOffset <= p.End() {
		start = max(start, stored[0].StartOffset)
	}
	runs = slices.DeleteFunc(slices.Clone(runs), func(run EpochRun) bool { return run.Last < start })
	entries := slices.DeleteFunc(slices.Clone(stored), func(e checkpoint.Epoch) bool {
		return e.StartOffset > end && p.endKnown() || slices.ContainsFunc(runs, func(run EpochRun) bool {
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

// deletedBelow is the highest log start that the partition is known to have had.
func (p *Diagnosis) deletedBelow() int64 {
	start, _ := p.Files.Line(checkpoint.LogStart)
	if len(p.Epochs.Claims) > 0 && p.Epochs.Sound() {
		start = max(start, p.Epochs.Claims[0].StartOffset)
	}
	return start
}

// truncatedIn reports whether a new leader began after one offset and by another,
// so that what a follower once held there may have been replaced.
func (p *Diagnosis) truncatedIn(after, by int64) bool {
	epochs := p.Epochs.Claims
	i := sort.Search(len(epochs), func(i int) bool { return epochs[i].StartOffset > after })
	return i < len(epochs) && epochs[i].StartOffset <= by
}
