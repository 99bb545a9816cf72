package mend

import (
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
)

// acceptTail gives up the offsets of a torn tail that the indexes show only once it is cut.
func (p *draft) acceptTail() error {
	for _, d := range p.open() {
		if d.Length == 0 && d.Hole != nil && d.Hole.Tail && p.mayDrop() {
			return p.apply(edits{d.Segment: {p.drop(d, plan.Content{})}})
		}
	}
	return nil
}

// salvage drops the damaged bytes.
func (p *draft) salvage(ranges []*check.Damage, told Endings) error {
	w := &witnesses{part: p, ranges: ranges}
	round, doubts := edits{}, newQuestions(told)
	for _, d := range ranges {
		if d.AtAnEnd() {
			continue
		}
		first, last, _ := d.Lost()
		if first <= last && !p.mayDrop() {
			return nil
		}
		markers, err := w.markers(d, doubts)
		if err != nil {
			return err
		}
		round[d.Segment] = append(round[d.Segment], p.drop(d, plan.Bytes(markers)))
		if d.Length > 0 {
			p.did("salvage", d.Segment.Holder, "drop %s at position %d", say.Plural(d.Length, "damaged byte"), d.Position)
		}
		if first > last {
			continue
		}
		p.warn("no replica refills a gap, so replicas now differ in silence; if another is healthy, prefer --from-replica")
		if p.Settings().Compacted {
			p.warn("the topic is compacted: if a tombstone was among the lost records, its key is back")
		}
		if d.Before != nil && d.After != nil && d.Before.LeaderEpoch != d.After.LeaderEpoch {
			p.warn("leader epoch %d may have begun in the lost range; the epoch checkpoint keeps what it knew", d.After.LeaderEpoch)
		}
	}
	if len(doubts.asked) == 0 {
		if err := p.cutTails(ranges, round); err != nil {
			return err
		}
		return p.acceptTail()
	}
	why, flags := doubts.words()
	p.refuse("nothing was changed: %s. The producer's log or __transaction_state tells how it stood at the end of the range. Say so with %s", why, flags)
	return nil
}
