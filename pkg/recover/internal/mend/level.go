package mend

import (
	"cmp"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/align"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
)

// Peers are a partition's other replicas, which a comparison has shown to be the
// same log, and what it has decided about this one.
type Peers struct {
	align.Union
	Epochs []checkpoint.Epoch // of the log that counts
	// Deposed, if set, is the offset from which this replica holds an older leader's tail.
	Deposed *int64
	// Reach is where this replica can end, with all that the others have.
	Reach int64
	// KeepsEnd leaves the log's end alone, and KeepsGaps the gaps that are no damage.
	KeepsEnd, KeepsGaps bool
}

// level makes the log what its peers, taken together, have.
func (p *draft) level(peers *Peers) (failures []string, err error) {
	if p.replicaEpochs = peers.Epochs; peers.Deposed != nil {
		err = p.dropDeposed(*peers.Deposed)
	}
	if !peers.KeepsEnd && len(peers.Members) > 0 && (peers.Reach > p.End() || len(p.Segments) == 0) && err == nil {
		err = p.clearWay(peers)
	}
	if err != nil || len(peers.Members) == 0 {
		return nil, err
	}
	r := &replicaReader{ctx: p.Ctx, name: "the other replicas", sameTopic: true, peers: &peers.Union, decoder: batch.Decoder{MaxBytes: p.MaxBatchBytes}}
	return p.fillFrom(r, func(d *check.Damage) bool {
		return peers.KeepsEnd && d.After == nil || peers.KeepsGaps && d.Code == check.OffsetGap && d.After != nil
	})
}

// dropDeposed truncates as a follower does when it meets a later leader.
func (p *draft) dropDeposed(offset int64) error {
	if offset >= p.End() || p.swapping() {
		return nil
	}
	i := p.Holding(offset)
	s := p.Segments[i]
	position, _, err := p.findCut(s, Truncation{To: offset})
	if err != nil {
		return err
	}
	p.did("resolve", p.Dir, "drop %s: an older leader wrote them, a later one went on without them, and nothing shows them as acknowledged", say.Offsets(offset, p.End()-1))
	p.levelled, s.Shifted = true, true // its indexes say nothing of what comes in their place
	return p.cutLog(i, position, offset, plan.Content{})
}

// clearWay readies the files beside the log for a longer one. What they say of the
// offsets to come may be of other records.
func (p *draft) clearWay(peers *Peers) error {
	end := p.End()
	var changes []plan.Change
	for _, at := range p.Listing.Snapshots {
		if path := layout.Path(p.Dir, at, layout.Snapshot); end < at && at <= peers.Reach {
			changes = append(changes, plan.Change{Path: path, Remove: true})
			p.did("remove", path, "remove it: a broker works the producers out from the records that come")
		}
	}
	first := slices.MinFunc(peers.Members, func(a, b *align.Member) int { return cmp.Compare(a.Log.Segments[0].Base, b.Log.Segments[0].Base) }).Log
	if base := first.Segments[0].Base; len(p.Segments) == 0 || end < base && !slices.ContainsFunc(p.Segments, func(s *check.Segment) bool { return s.Size > 0 }) {
		for _, s := range p.Segments {
			changes = append(changes, p.removal(s.Base)...)
		}
		if start, _ := p.Files.Line(checkpoint.LogStart); first.Start > max(base, start) {
			p.warn("its first segment also holds %s, which the other replicas have deleted. They stay hidden if another replica leads first", say.Offsets(base, first.Start-1))
		}
		return p.furnishAt(base, peers, changes)
	}
	stored := p.Epochs.Claims
	epochs := slices.DeleteFunc(slices.Clone(stored), func(e checkpoint.Epoch) bool { return e.StartOffset >= end })
	for _, e := range peers.Epochs {
		if e.StartOffset >= end && (e.StartOffset < peers.Reach || slices.Contains(stored, e)) {
			epochs = checkpoint.AssignEpoch(epochs, e)
		}
	}
	if p.Epochs.Sound() && !slices.Equal(epochs, stored) {
		changes = append(changes, p.setEpochs(epochs))
	}
	return p.apply(nil, changes...)
}

func (p *draft) setEpochs(epochs []checkpoint.Epoch) plan.Change {
	p.did("write", p.Epochs.Path, "give it the other replicas' leader epochs")
	return plan.Change{Path: p.Epochs.Path, Content: plan.Bytes(checkpoint.FormatEpochs(epochs))}
}

// furnishAt starts a log that holds nothing where its peers' begin.
func (p *draft) furnishAt(base int64, peers *Peers, changes []plan.Change) error {
	epochs := slices.DeleteFunc(slices.Clone(peers.Epochs), func(e checkpoint.Epoch) bool { return e.StartOffset >= peers.Reach })
	if len(epochs) > 0 && !slices.Equal(epochs, p.Epochs.Claims) {
		changes = append(changes, p.setEpochs(epochs))
	}
	// A transaction may have begun before the log does, which only a snapshot tells.
	for _, m := range peers.Members {
		for _, name := range []string{checkpoint.TopicIDFile, layout.Name(base, layout.Snapshot)} {
			if m.Log.Listing.Has(name) && !p.Listing.Has(name) && !slices.ContainsFunc(changes, func(c plan.Change) bool { return filepath.Base(c.Path) == name }) {
				copied, err := p.copyOf(m.Log, name)
				if changes = append(changes, copied); err != nil {
					return err
				}
			}
		}
	}
	return p.begin(base, changes...)
}
