package mend

import (
	"cmp"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/align"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
)

// Peers are a partition's other replicas, which a comparison has shown to be the
// same log, and what it has decided about this one.
type Peers struct {
	align.Union
	Epochs []checkpoint.Epoch // of the log that counts, if a checkpoint has them
	// Deposed, if set, is the offset from which this replica holds an older leader's tail.
	// Cut is where to end the log for that, so that it does not end in damage.
	Deposed *int64
	Cut     int64
	// Reach is where this replica can end, with all that the others have.
	Reach int64
	// KeepsEnd leaves the log's end alone, and KeepsGaps the gaps that are no damage.
	KeepsEnd, KeepsGaps bool
}

func (peers *Peers) reader(p *draft) *replicaReader {
	return &replicaReader{ctx: p.Ctx, name: "the other replicas", sameTopic: true, peers: &peers.Union, decoder: batch.Decoder{MaxBytes: p.MaxBatchBytes}}
}

// level makes the log what its peers, taken together, have.
func (p *draft) level(peers *Peers) (failures []string, err error) {
	if p.replicaEpochs = peers.Epochs; peers.Deposed != nil {
		err = p.dropDeposed(*peers.Deposed, peers.Cut)
	}
	if err != nil || len(peers.Members) == 0 {
		return nil, err
	}
	first := slices.MinFunc(peers.Members, func(a, b *align.Member) int { return cmp.Compare(a.Log.Segments[0].Base, b.Log.Segments[0].Base) }).Log
	empty := !slices.ContainsFunc(p.Segments, func(s *check.Segment) bool { return s.Size > 0 })
	switch {
	case peers.KeepsEnd:
	case len(p.Segments) == 0, empty && (p.End() < first.Segments[0].Base || peers.Deposed != nil && peers.Cut < p.End()):
		err = p.beginLike(first, peers)
	case peers.Reach > p.End():
		err = p.clearWay(peers)
	}
	if err != nil {
		return nil, err
	}
	return p.fillFrom(peers.reader(p), func(d *check.Damage) bool {
		return peers.KeepsEnd && d.After == nil || peers.KeepsGaps && d.Code == check.OffsetGap && d.After != nil
	})
}

// dropDeposed truncates as a follower does when it meets a later leader.
func (p *draft) dropDeposed(tail, offset int64) error {
	if offset >= p.End() || p.swapping() {
		return nil
	}
	i := p.Holding(offset)
	s := p.Segments[i]
	position, _, err := p.findCut(s, Truncation{To: offset})
	if err != nil {
		return err
	}
	p.did("resolve", p.Dir, "drop %s: an older leader wrote them, a later one went on without them, and nothing shows them as acknowledged", say.Offsets(tail, p.End()-1))
	p.levelled, s.Shifted = true, true // its indexes say nothing of what comes in their place
	return p.cutLog(i, position, offset, plan.Content{})
}

// clearWay readies the files beside the log for a longer one. What they say of the
// offsets to come may be of other records.
func (p *draft) clearWay(peers *Peers) error {
	changes := p.disown(p.End(), peers)
	if p.Epochs.Sound() {
		changes = append(changes, p.adoptEpochs(p.End(), peers)...)
	}
	return p.apply(nil, changes...)
}

// disown removes the producer snapshots of offsets that are to be filled.
func (p *draft) disown(end int64, peers *Peers) (changes []plan.Change) {
	for _, at := range p.Listing.Snapshots {
		if path := layout.Path(p.Dir, at, layout.Snapshot); end < at && (at <= peers.Reach || p.levelled) {
			changes = append(changes, plan.Change{Path: path, Remove: true})
			p.did("remove", path, "remove it: a broker works the producers out from the records that come")
		}
	}
	return changes
}

// adoptEpochs gives the checkpoint the log's epochs from an offset on.
func (p *draft) adoptEpochs(from int64, peers *Peers) []plan.Change {
	stored := p.Epochs.Claims
	epochs := slices.DeleteFunc(slices.Clone(stored), func(e checkpoint.Epoch) bool { return e.StartOffset >= from })
	for _, e := range peers.Epochs {
		if e.StartOffset >= from && (e.StartOffset < peers.Reach || slices.Contains(stored, e)) {
			epochs = checkpoint.AssignEpoch(epochs, e)
		}
	}
	if slices.Equal(epochs, stored) {
		return nil
	}
	p.did("write", p.Epochs.Path, "give it the other replicas' leader epochs")
	return []plan.Change{{Path: p.Epochs.Path, Content: plan.Bytes(checkpoint.FormatEpochs(epochs))}}
}

// beginLike starts a log that holds nothing where a peer's begins.
func (p *draft) beginLike(first *logview.Log, peers *Peers) error {
	base := first.Segments[0].Base
	changes := append(p.disown(base, peers), p.adoptEpochs(0, peers)...)
	for _, s := range p.Segments {
		if s.Base != base {
			changes = append(changes, p.removal(s.Base)...)
		}
	}
	if start, _ := p.Files.Line(checkpoint.LogStart); first.Start > max(base, start) {
		p.warn("its first segment also holds %s, which the other replicas have deleted. They stay hidden if another replica leads first", say.Offsets(base, first.Start-1))
	}
	// A transaction may have begun before the log does, which only a snapshot tells.
	for _, name := range []string{checkpoint.TopicIDFile, layout.Name(base, layout.Snapshot)} {
		if i := slices.IndexFunc(peers.Members, func(m *align.Member) bool { return m.Log.Listing.Has(name) }); i >= 0 && !p.Listing.Has(name) {
			copied, err := p.copyOf(peers.Members[i].Log, name)
			if changes = append(changes, copied); err != nil {
				return err
			}
		}
	}
	return p.begin(base, changes...)
}
