package chain

import (
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
)

// Hole is offsets that the log had, and of which no byte is left.
type Hole struct {
	checkpoint.Range
	Witness string // the file that shows it
	Newest  int64  // the last timestamp in it that any file knows; 0 if none does
	// Tail means that the log ends with it, so its last offset is only a bound.
	Tail bool
	// Acknowledged means that a checkpoint has some of it as safe.
	Acknowledged bool
	Copy         string // a .deleted log that has some of it
}

func (h *Hole) Error() string {
	what := fmt.Sprintf("offsets %d to %d are", h.First, h.Last)
	if h.First == h.Last {
		what = fmt.Sprintf("offset %d is", h.First)
	}
	return fmt.Sprintf("%s gone, as %s shows", what, filepath.Base(h.Witness))
}

// Item is the hole as it stands at a position.
func (h *Hole) Item(position int64) scan.Item {
	return scan.Item{Position: position, Kind: scan.Missing, Cause: h, Marker: -1}
}

// Missing tells whether a gap is a loss; nil if compaction, retention or a salvage
// explains it as well.
func Missing(g evidence.Gap) *Hole {
	h := &Hole{Range: checkpoint.Range{First: max(g.First, g.LogStart), Last: g.Next - 1}, Newest: g.Newest, Tail: g.Next == 0, Copy: g.Deleted}
	if h.Tail {
		// The first that reaches farthest is the witness.
		for _, c := range []evidence.Claim{g.Acknowledged, g.Snapshot, g.Orphan, g.Indexed, g.Epoch} {
			if c.End > h.First && c.End-1 > h.Last {
				h.Last, h.Witness = c.End-1, c.Path
			}
		}
		h.Acknowledged = g.Acknowledged.End > h.First
	} else {
		h.Witness = witnessOf(g)
	}
	for _, r := range g.Accepted {
		if !h.Tail && r.First <= h.First {
			h.First = max(h.First, r.Last+1)
		}
	}
	if h.Witness == "" || h.First > h.Last {
		return nil
	}
	return h
}

// witnessOf names what shows that a gap between segments, or before the first, is a loss.
func witnessOf(g evidence.Gap) string {
	switch {
	case g.Orphan.Path != "":
		return g.Orphan.Path
	case g.Indexed.Path != "":
		return g.Indexed.Path
	case g.Before == "" || g.Cleaned():
		return ""
	case g.Deleted != "":
		return g.Deleted
	// A salvage leaves sound indexes, and takes less than a segment. It may also
	// leave one empty.
	case g.Unindexed:
		return g.After
	case g.Span == 0 || g.Salvaged():
		return ""
	case g.Snapshot.End == g.First:
		return g.Snapshot.Path
	case 2*(g.Next-g.First) >= g.Span:
		return g.After
	}
	return g.Unmarked() // a salvage would have written that marker
}
