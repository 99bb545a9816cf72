package mend

import (
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// narrow readies a salvage. Around each damaged range that the peers cannot fill
// whole it puts what they have of its two ends, so that less is given up, and no
// marker is made up that one of them holds.
func (p *draft) narrow(peers *Peers) error {
	r, round := peers.reader(p), edits{}
	defer r.close()
	for _, d := range p.open() {
		if d.Length == 0 || d.After == nil || d.Code == check.DoubtfulBatches {
			continue
		}
		front, back, err := r.ends(d, peers.KeepsGaps)
		if err != nil {
			return err
		} else if records := front.records + back.records; front.Size()+back.Size() > 0 {
			round[d.Segment] = append(round[d.Segment], plan.Edit{Position: d.Position, With: front.Content}, plan.Edit{Position: d.End(), With: back.Content})
			p.did("fill", d.Segment.Holder, "add %s from %s beside the damage at position %d", say.Plural(records, "record"), r.origin(), d.Position)
		}
	}
	return p.apply(round)
}

// ends takes the batches of a range up to the first that is lost, and after the last.
func (r *replicaReader) ends(d *check.Damage, compacted bool) (front, back piece, _ error) {
	within, to := bounds(d), &front
	r.seek(within.First)
	for next := within.First; next <= within.Last; {
		it, err := r.Reach(next)
		if it == nil || it.BaseOffset < next || it.LastOffset > within.Last {
			return front, piece{}, err
		}
		content, sound, err := r.take(it)
		if err != nil {
			return front, back, err
		} else if !sound || it.BaseOffset > next && (r.Damaged() || !compacted) {
			to, back = &back, piece{}
		}
		if to.Append(content); sound {
			to.records += int64(it.Count)
		}
		next = it.LastOffset + 1
	}
	return front, back, nil
}
