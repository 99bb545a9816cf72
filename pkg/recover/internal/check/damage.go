package check

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Damage is a damaged range, with its place in the whole log. One with no bytes
// stands for offsets of which none are left.
type Damage struct {
	scan.Item
	Segment       *Segment
	Code          string
	Before, After *Mark       // the nearest intact batches, in any segment
	Open          bool        // a transaction is, where it begins
	RecordsBefore int64       // in its segment
	Hole          *chain.Hole // what the witnesses say of it, if it has no bytes or ends the log
	// Follows and Leads mean that it meets an intact batch, or the file's edge,
	// where no misplaced page can begin or end.
	Follows, Leads bool
}

// Lost gives the offsets that the range may have held. There is no last one if
// nothing bounds it, and first > last if it held none.
func (d *Damage) Lost() (first, last int64, bounded bool) {
	if d.Code == MissingOffsets && !d.Hole.Tail {
		return d.Hole.First, d.Hole.Last, true
	}
	s := d.Segment
	first, last = max(s.Base, 0), math.MaxInt64
	if d.Before != nil {
		first = max(first, d.Before.LastOffset+1)
	}
	if d.After != nil {
		last = d.After.BaseOffset - 1
	}
	if ceiling := max(s.Ceiling, s.bound); ceiling > 0 {
		last = min(last, ceiling-1)
	}
	return first, last, last < math.MaxInt64
}

// Barred reports whether the range is doubtful batches that its file's name, or the next one's, rules
// out. If the name is what is wrong, dropping them loses the offsets that they claim, beside those of Lost.
func (d *Damage) Barred() bool {
	return d.Kind == scan.Doubtful && !d.Segment.Allows(d.BaseOffset, d.LastOffset)
}

// LostOffsets is lost for a report: what is not known is nil.
func (d *Damage) LostOffsets() (first, last *int64) {
	from, to, bounded := d.Lost()
	switch {
	case d.Code == MissingOffsets:
		return &d.Hole.First, &d.Hole.Last
	case bounded && from > to:
		return nil, nil
	case d.Before == nil && d.Segment.Base == scan.UnknownBase:
	default:
		first = &from
	}
	switch {
	case bounded:
		last = &to
	case d.Kind == scan.Doubtful && d.Length > d.Size: // if their page is not the log's, it hides how many batches were there
	case d.Kind == scan.Doubtful:
		last = new(max(d.LastOffset, from+d.Span()-1))
	case d.Kind.Whole():
		last = new(from + d.Span() - 1)
	case d.Size >= d.Length && d.BaseOffset >= from && (d.Before == nil || d.Magic >= d.Before.Magic) && (d.Magic < 2 || int64(d.Count) == d.Span()): // or the damage has reached its header
		last = &d.LastOffset
	}
	if d.Hole != nil && last != nil && *last < d.Hole.Last && d.Code != TornTail {
		last = &d.Hole.Last
	}
	return first, last
}

// placeDamage gives each range its neighbours across segments, and its code.
func (p *Diagnosis) placeDamage() error {
	var before, after *Mark
	for _, s := range p.Segments {
		for _, d := range slices.Concat(s.holeBefore, s.damage, s.holeAfter) {
			d.Follows = d.Position == 0 || d.Before != nil && d.Before.position+d.Before.Size == d.Position && d.Position%scan.Page != 0
			d.Leads = d.End() == s.Size || d.After != nil && d.After.position == d.End() && d.End()%scan.Page != 0
			if d.Segment = s; d.Before == nil {
				d.Before = before
			}
			if err := p.markForeign(&d); err != nil {
				return err
			}
			if n := len(p.Damage) - 1; n >= 0 && d.Kind == scan.Doubtful && p.Damage[n].Kind == scan.Doubtful && p.Damage[n].Segment == s && p.Damage[n].End() == d.Position && d.BaseOffset > p.Damage[n].LastOffset {
				p.Damage[n].Length, p.Damage[n].LastOffset = p.Damage[n].Length+d.Length, d.LastOffset
			} else {
				p.Damage = append(p.Damage, &d)
			}
		}
		before = cmp.Or(s.last, before)
	}
	followed, rest := false, p.Damage // by anything that a cut would take with it
	for _, s := range slices.Backward(p.Segments) {
		for ; len(rest) > 0 && rest[len(rest)-1].Segment == s; rest = rest[:len(rest)-1] {
			d := rest[len(rest)-1]
			if d.After = cmp.Or(d.After, after); d.Code == "" {
				d.Code = d.code(followed)
			}
			if d.After == nil && d.Kind == scan.Torn && slices.ContainsFunc(s.damage, func(other Damage) bool {
				return other.Kind == scan.Foreign || other.Position < d.Position && other.End() > d.Position-scan.Page
			}) {
				d.Header = batch.Header{} // it may have come with a misplaced page, and bounds nothing
			}
			followed = followed || !d.AtAnEnd()
		}
		after = cmp.Or(s.first, after)
	}
	p.joinTail()
	return nil
}

func (d *Damage) code(followed bool) string {
	switch {
	case d.Kind == scan.BadOffset:
		return BadOffset
	case d.Kind == scan.BadRecords:
		return BadRecords
	case d.Kind == scan.Doubtful:
		return DoubtfulBatches
	case d.After == nil && !followed && !d.Segment.Swapped() && d.Kind != scan.Foreign:
		return TornTail
	}
	return DamagedRange
}

// AtAnEnd reports whether it can be given up with no intact batch, and leaves no gap.
func (d *Damage) AtAnEnd() bool {
	return d.Code == TornTail || d.Code == MissingOffsets && (d.Hole.Tail || d.Before == nil && d.Hole.First < d.Segment.Base)
}

// markForeign tells a file that is not Kafka's at all.
func (p *Diagnosis) markForeign(d *Damage) error {
	if d.Kind.Whole() || d.Kind == scan.Foreign || d.Kind == scan.Missing || d.Length < d.Segment.Size {
		return nil
	}
	if p.Once() {
		if d.Kind == scan.BadFraming && d.Size == 0 {
			d.Code, d.Cause = UnknownFormat, errors.New("nothing in it is Kafka's")
		}
		return nil
	}
	f, err := p.Open(d.Segment)
	if err != nil {
		return err
	}
	defer f.Close()
	amongKafka := segfile.HasSidecars(p.Listing) || slices.ContainsFunc(p.Segments, func(s *Segment) bool { return s.first != nil })
	why, err := segfile.Foreign(f.Log, f.Ref, &d.Item, amongKafka)
	if why != "" {
		d.Code, d.Cause = UnknownFormat, errors.New(why)
	}
	return err
}

func (p *Diagnosis) checkDamage() error {
	for _, d := range p.Damage {
		f := p.add(d.Code, Error, d.Segment.Holder, d)
		if d.Length > 0 {
			f.at(d.Position, d.Length)
		}
		if d.Code != UnknownFormat {
			f.First, f.Last = d.LostOffsets()
		}
		if f.First == nil && d.Barred() {
			f.First, f.Last = &d.BaseOffset, &d.LastOffset
		}
		if d.Code == TornTail && p.Live {
			f.Severity = Note
		}
	}
	return p.checkAccepted()
}

// Period gives the timestamps between which its records lay, as far as they are known.
func (d *Damage) Period() (from, to *int64) {
	if d.Before != nil && d.Before.MaxTimestamp >= 0 {
		from = &d.Before.MaxTimestamp
	}
	if d.After != nil && d.After.MaxTimestamp >= 0 {
		to = &d.After.MaxTimestamp
	} else if d.Hole != nil && d.Hole.Newest > 0 {
		to = &d.Hole.Newest
	}
	return from, to
}

const recoverItsPartition = "run logtool recover on the partition that it came from"

func (d *Damage) words(p *Diagnosis, f *Finding) Words {
	w := Words{Message: d.Cause.Error()}
	switch d.Code {
	case MissingOffsets:
		return d.holeWords()
	case DoubtfulBatches:
		w.Message = fmt.Sprintf("the checksums of the batches that claim %s hold, but %s", say.Offsets(d.BaseOffset, d.LastOffset), w.Message)
	}
	switch {
	case d.Code == UnknownFormat:
		w.Fix = "logtool never changes such a file; move it away, or use a newer logtool"
	case p.Once():
		w.Fix = recoverItsPartition
	case f.Severity == Note:
		w.Broker = "is writing it now"
	case d.Segment.Swapped():
		w.Broker = "puts this file in the place of the segments that it covers, unchecked"
	case d.Code == TornTail && p.UnderMarker() && d.Kind == scan.Zeros:
		w.Broker = willNotStart
	case d.Code == TornTail && p.UnderMarker():
		w.Broker = "appends after it, and loses those new records at its next recovery"
	}
	return w
}

// endKnown is false if what ends the log is neither intact nor a mere torn tail.
func (p *Diagnosis) endKnown() bool {
	return !slices.ContainsFunc(p.Damage, func(d *Damage) bool { return d.After == nil && d.Length > 0 && d.Code != TornTail })
}

// TailRemains reports whether the log ends in damage, or in a loss that is not on record.
func (p *Diagnosis) TailRemains() bool {
	return len(p.Damage) > 0 && p.Damage[len(p.Damage)-1].After == nil
}

// Exposed names a log whose damage has intact batches after it, and would be
// read by a start without the marker; "" if there is none.
func (p *Diagnosis) Exposed() string {
	if s := p.Misnamed(); len(s) > 0 {
		return s[0].Holder
	}
	for _, d := range p.Damage {
		if d.Code != TornTail && d.Length > 0 && p.StartReads(d.Segment) && p.Topic != layout.MetadataTopic { // that one is always read
			return d.Segment.Holder
		}
	}
	return ""
}
