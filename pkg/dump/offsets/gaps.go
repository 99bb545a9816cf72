package offsets

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
)

// gaps follows what a log lacks, and on which side of the moment.
type gaps struct {
	path   string
	next   int64 // the offset after the last record
	passed bool  // that record is from after the moment

	// losses are the first few that may hide a record from before the moment.
	// Records below the offset lossy lie before the last of them all.
	losses []error
	lossy  int64
	// held is a loss after a late record. It counts if an early one follows.
	held error
	// accepted are the losses, not yet reached, that a repair has put on record.
	// They would look like the work of compaction.
	accepted  []checkpoint.Decision
	explained bool // a loss lies just behind

	// thinned means that compaction may have taken records from before the moment,
	// and thinnedAfter from after it. It took none from the time wholeFrom on, unless that is −1.
	thinned, thinnedAfter bool
	wholeFrom             int64
	// cleanedTo is how far this replica's own cleaner is known to have come. A gap
	// past that may have been copied from a leader, while older records stayed here.
	// Records below the offset copied lie before such a gap, and that before the moment.
	cleanedTo, copied int64
}

const maxLosses = 5

// begin notes what is lost before the first record.
func (g *gaps) begin(log *opened) error {
	g.path, g.next, g.cleanedTo = source.Spell(log.Dir), log.Start, log.cleanedTo
	hole, err := log.HoleBefore()
	if hole != nil {
		g.lose(log.Start, hole)
	} else if log.Start > 0 {
		g.lose(log.Start, fmt.Errorf("%s: the records before offset %d have been deleted", g.path, log.Start))
	}
	ledger, ledgerErr := evidence.Ledger(log.Source, log.Dir)
	g.accepted = slices.DeleteFunc(ledger.Claims, func(d checkpoint.Decision) bool { return d.Kind == checkpoint.Vouched })
	slices.SortFunc(g.accepted, func(a, b checkpoint.Decision) int { return cmp.Compare(a.First, b.First) })
	return errors.Join(err, ledgerErr)
}

// loseAccepted notes the accepted losses that begin at or below an offset.
func (g *gaps) loseAccepted(offset int64) {
	for ; len(g.accepted) > 0 && g.accepted[0].First <= offset; g.accepted = g.accepted[1:] {
		d := g.accepted[0]
		g.lose(d.First, fmt.Errorf("%s: a repair gave up offsets %d to %d", g.path, d.First, d.Last))
	}
}

// lose notes a loss that the records below an offset lie before.
func (g *gaps) lose(offset int64, cause error) {
	if g.explained = true; g.passed {
		g.held = cause
	} else if g.lossy = max(g.lossy, offset); len(g.losses) < maxLosses {
		g.losses = append(g.losses, cause)
	}
}

// reach moves on to a record.
func (g *gaps) reach(r *batch.Record, late bool) {
	if r.Offset > g.next && !g.explained {
		g.thinned, g.thinnedAfter, g.wholeFrom = g.thinned || !g.passed || !late, g.thinnedAfter || late, r.Timestamp
		if r.Offset > g.cleanedTo && (!g.passed || !late) {
			g.copied = r.Offset
		}
	}
	if g.passed = late; g.held != nil && !late {
		g.lose(r.Offset, g.held)
		g.held = nil
	}
	g.next, g.explained = r.Offset+1, false
}

// end moves on to the end of the last batch, which compaction may have emptied.
func (g *gaps) end(offset int64) {
	if g.loseAccepted(math.MaxInt64); offset > g.next && !g.explained {
		g.thinned, g.thinnedAfter, g.wholeFrom = g.thinned || !g.passed, true, -1
	}
}
