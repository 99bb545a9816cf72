package partition

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/segfile"
)

// checkLog refuses a log on which new records would hide what is wrong with it. It
// gives any other loss from the end, whose witnesses the writer is about to remove.
func (p *Partition) checkLog(log *logview.Log, logDir *evidence.LogDir) (*chain.Hole, error) {
	ctx, dir := context.Background(), p.place.Dir
	files := evidence.OfPartition(p.place.Partition, log.Listing, logDir)
	refs, err := segfile.Arrange(ctx, files, log.Segments)
	if i := slices.IndexFunc(refs, segfile.Ref.Misnamed); i >= 0 {
		return nil, fmt.Errorf("%s: its name does not fit its offsets; run logtool recover first", refs[i].Path)
	}
	var lost *chain.Hole
	var ends segfile.Ends
	if err == nil && len(refs) == 0 {
		lost, err = segfile.HoleBefore(files, -1)
	} else if err == nil {
		lost, ends, err = segfile.HoleAtEnd(ctx, refs[len(refs)-1])
	}
	if ends.Doubted && (files.Closed() || lost != nil && lost.Acknowledged) { // OpenActive does not hear those witnesses
		return nil, fmt.Errorf("%w, and is not just a torn tail; run logtool recover", ends.Damage)
	}
	if lost != nil && lost.Acknowledged && ends.Rest == 0 { // a cut is reported
		return nil, fmt.Errorf("%s: %w, and they were acknowledged; run logtool recover first", dir, lost)
	}
	return lost, err
}

// note adds to the partition's ledger, so that a gap is known to be no new loss.
func (p *Partition) note(kind string, offsets checkpoint.Range) error {
	return p.editLedger(func(lines []checkpoint.Decision) []checkpoint.Decision {
		return append(lines, checkpoint.Decision{Kind: kind, Range: offsets})
	})
}

// editLedger rewrites the ledger if edit changes it. An empty one is removed.
func (p *Partition) editLedger(edit func([]checkpoint.Decision) []checkpoint.Decision) error {
	ledger, err := evidence.Ledger(p.place.Source, p.place.Dir)
	if err != nil {
		return err
	}
	switch lines := edit(slices.Clone(ledger.Claims)); {
	case slices.Equal(lines, ledger.Claims):
		return nil
	case len(lines) == 0:
		return cmp.Or(vfs.Remove(ledger.Path), vfs.SyncDir(p.statePath("")))
	default:
		return p.replace(ledger.Path, checkpoint.FormatLedger(lines))
	}
}

// replace puts one of the partition's small files in place, atomically and durably.
func (p *Partition) replace(path string, data []byte) error {
	attr, err := vfs.Like(p.place.Dir, checkpoint.EpochFile, layout.Name(p.segments.Load().active.BaseOffset(), layout.Log))
	if err == nil {
		_, err = layout.MakeStateDir(p.place.Dir)
	}
	if err != nil {
		return err
	}
	return vfs.Replace(path, p.statePath(scratchFile), bytes.NewReader(data), attr)
}

// scratchFile, in the state directory, is a small file's next content.
const scratchFile = "new"
