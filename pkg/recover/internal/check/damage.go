package check

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Damage is a damaged range, with its place in the whole log.
type Damage struct {
	scan.Item
	Segment       *Segment
	Code          string
	Before, After *Mark // the nearest intact batches, in any segment
	Open          []derive.Transaction
	RecordsBefore int64 // in its segment
}

// Lost gives the offsets that the range may have held. There is no last one if
// nothing bounds it, and first > last if it held none.
func (d *Damage) Lost() (first, last int64, bounded bool) {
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

// LostOffsets is lost for a report: what is not known is nil.
func (d *Damage) LostOffsets() (first, last *int64) {
	from, to, bounded := d.Lost()
	switch {
	case bounded && from > to:
		return nil, nil
	case d.Before == nil && d.Segment.Base == scan.UnknownBase:
	default:
		first = &from
	}
	switch {
	case bounded:
		last = &to
	case d.Kind.Whole():
		last = new(from + d.Span() - 1)
	case d.Size >= d.Length && d.BaseOffset >= from:
		last = &d.LastOffset
	}
	return first, last
}

// placeDamage gives each range its neighbours across segments, and its code.
func (p *Diagnosis) placeDamage() error {
	var before, after *Mark
	for _, s := range p.Segments {
		for _, d := range s.damage {
			if d.Segment = s; d.Before == nil {
				d.Before = before
			}
			if err := p.markForeign(&d); err != nil {
				return err
			}
			p.Damage = append(p.Damage, &d)
		}
		before = cmp.Or(s.last, before)
	}
	followed, rest := false, p.Damage // by anything that a cut would take with it
	for _, s := range slices.Backward(p.Segments) {
		for ; len(rest) > 0 && rest[len(rest)-1].Segment == s; rest = rest[:len(rest)-1] {
			d := rest[len(rest)-1]
			d.After = cmp.Or(d.After, after)
			switch {
			case d.Code == UnknownFormat:
			case d.Kind == scan.BadOffset:
				d.Code = BadOffset
			case d.Kind == scan.BadRecords:
				d.Code = BadRecords
			case d.After == nil && !followed && !s.Swapped() && d.Kind != scan.Foreign:
				d.Code = TornTail
			default:
				d.Code = DamagedRange
			}
			followed = followed || d.Code != TornTail
		}
		after = cmp.Or(s.first, after)
	}
	return nil
}

// markForeign tells a file that is not Kafka's at all.
func (p *Diagnosis) markForeign(d *Damage) error {
	if d.Kind.Whole() || d.Kind == scan.Foreign || d.Length < d.Segment.Size {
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
		f := p.add(d.Code, Error, d.Segment.Holder, d).at(d.Position, d.Length)
		if d.Code != UnknownFormat {
			f.First, f.Last = d.LostOffsets()
		}
		if d.Code == TornTail && p.Live {
			f.Severity = Note
		}
	}
	return nil
}

const recoverItsPartition = "run logtool recover on the partition that it came from"

func (d *Damage) words(p *Diagnosis, f *Finding) Words {
	w := Words{Message: d.Cause.Error()}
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
	return !slices.ContainsFunc(p.Damage, func(d *Damage) bool { return d.After == nil && d.Code != TornTail })
}

// TailRemains reports whether the log ends in damage.
func (p *Diagnosis) TailRemains() bool {
	return len(p.Damage) > 0 && p.Damage[len(p.Damage)-1].After == nil
}

// Exposed names a log whose damage has intact batches after it, and would be
// read by a start without the marker; "" if there is none.
func (p *Diagnosis) Exposed() string {
	for _, d := range p.Damage {
		if d.Code != TornTail && p.StartReads(d.Segment) && p.Topic != layout.MetadataTopic { // that one is always read
			return d.Segment.Holder
		}
	}
	return ""
}
