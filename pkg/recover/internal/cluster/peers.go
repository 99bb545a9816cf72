package cluster

import (
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/align"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
)

// Of finds the row of a directory; nil if it was not compared.
func (c *Comparison) Of(dir string) *Replica {
	if c != nil {
		if i := slices.IndexFunc(c.Replicas, func(r *Replica) bool { return r.Dir == dir }); i >= 0 {
			return c.Replicas[i]
		}
	}
	return nil
}

// quorum reports whether this is the metadata log, whose ends its voters settle.
func (c *Comparison) quorum() bool { return c.Topic == layout.MetadataTopic }

// cuts reports whether a replica's tail may go. A replica that was not seen could
// show it to be the log after all.
func (c *Comparison) cuts(r *Replica) bool {
	return r.Parts != nil && c.Fork == nil && len(c.Unseen) == 0 && !c.quorum()
}

// Peers gives a replica's repair what it needs of the others; nil if that is nothing.
// It opens them as they are now. The comparison goes by offsets, so it still holds
// after any of them has been levelled.
func (c *Comparison) Peers(d *check.Diagnosis) (*mend.Peers, error) {
	own := c.Of(d.Dir)
	if own == nil || c.otherTopic || own.Parts == nil && !c.Short(own) && len(own.Holes) == 0 && d.Gone == nil && !slices.ContainsFunc(d.Findings, func(f *check.Finding) bool {
		return f.Code == check.BadEpoch || f.Code == check.EpochsWrong || f.Severity == check.Error && f.First != nil
	}) {
		return nil, nil
	}
	peers := &mend.Peers{Union: c.union(nil), Reach: own.reach, KeepsGaps: c.compacted, KeepsEnd: c.quorum() || own.Parts != nil && !c.cuts(own)}
	end := c.End
	if c.witnessed {
		peers.Epochs = c.epochs
	}
	if c.cuts(own) {
		peers.Deposed, peers.Cut = own.Parts, *own.Parts
		if n := len(own.Holes) - 1; n >= 0 && own.Holes[n].Last+1 == peers.Cut {
			peers.Cut = own.Holes[n].First
		}
	} else if own.Parts != nil { // the log's batches have no place in a tail that stays
		end = min(end, *own.Parts)
	}
	for _, r := range c.Replicas {
		if r == own || r.segments == 0 {
			continue
		}
		log, err := d.OpenLog(r.Partition, r.logDir)
		if err != nil {
			return nil, err
		}
		beyond := checkpoint.Range{First: min(r.Kept(), end), Last: math.MaxInt64}
		peers.Members = append(peers.Members, &align.Member{Log: log, Unsound: append(slices.Clip(r.unsound), beyond)})
	}
	return peers, nil
}
