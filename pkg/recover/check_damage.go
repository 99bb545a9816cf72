package recover

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// damage is a damaged range, with its place in the whole log.
type damage struct {
	scan.Item
	segment       *segment
	code          string
	before, after *mark // the nearest intact batches, in any segment
	open          []derive.Transaction
	recordsBefore int64 // in its segment
}

// lost gives the offsets that the range may have held. There is no last one if
// nothing bounds it, and first > last if it held none.
func (d *damage) lost() (first, last int64, bounded bool) {
	s := d.segment
	first, last = max(s.Base, 0), math.MaxInt64
	if d.before != nil {
		first = max(first, d.before.LastOffset+1)
	}
	if d.after != nil {
		last = d.after.BaseOffset - 1
	}
	if ceiling := max(s.Ceiling, s.bound); ceiling > 0 {
		last = min(last, ceiling-1)
	}
	return first, last, last < math.MaxInt64
}

// lostOffsets is lost for a report: what is not known is nil.
func (d *damage) lostOffsets() (first, last *int64) {
	from, to, bounded := d.lost()
	switch {
	case bounded && from > to:
		return nil, nil
	case d.before == nil && d.segment.Base == scan.UnknownBase:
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

// placeDamage classifies the damage, and tells files that are not Kafka's at all.
func (p *part) placeDamage() error {
	amongKafka := segfile.HasSidecars(p.listing) || slices.ContainsFunc(p.segments, func(s *segment) bool { return s.scanned.first != nil })
	for _, s := range p.segments {
		if damage := s.scanned.damage; len(damage) == 1 {
			if err := damage[0].markForeign(amongKafka); err != nil {
				return err
			}
		}
	}
	p.classifyDamage()
	return nil
}

// classifyDamage gives each range its neighbours across segments, and its code.
func (p *part) classifyDamage() {
	p.damage = nil
	var before, after *mark
	for _, s := range p.segments {
		for _, d := range s.scanned.damage {
			if s.scanned.first == nil || d.Position < s.scanned.first.position {
				d.before = before
			}
			p.damage = append(p.damage, d)
		}
		if s.scanned.last != nil {
			before = s.scanned.last
		}
	}
	followed := p.followed // by anything that a cut would take with it
	for _, s := range slices.Backward(p.segments) {
		r := s.scanned
		for _, d := range slices.Backward(r.damage) {
			if r.last == nil || d.Position > r.last.position {
				d.after = after
			}
			switch {
			case d.code == unknownFormat:
			case d.Kind == scan.BadOffset:
				d.code = badOffset
			case d.Kind == scan.BadRecords:
				d.code = badRecords
			case d.after == nil && !followed && !s.swapped():
				d.code = tornTail
			default:
				d.code = damagedRange
			}
			followed = followed || d.code != tornTail
		}
		if r.first != nil {
			after = r.first
		}
	}
}

func (d *damage) markForeign(amongKafka bool) error {
	if d.Kind.Whole() || d.Length < d.segment.content.Size() {
		return nil
	}
	content := d.segment.content.Open()
	defer content.Close()
	why, err := segfile.Foreign(content, d.segment.Ref, &d.Item, amongKafka)
	if why != "" {
		d.code, d.Cause = unknownFormat, errors.New(why)
	}
	return err
}

// finding describes the range by itself.
func (d *damage) finding() *finding {
	f := newFinding(d.code, Error, d.segment.source, d.Cause.Error()).at(d.Position, d.Length)
	if d.code == unknownFormat {
		return f.fix("logtool never changes such a file; move it away, or use a newer logtool")
	}
	f.FileBytes = d.segment.content.Size()
	if f.FirstOffset, f.LastOffset = d.lostOffsets(); d.segment.bound > 0 && d.Kind == scan.BadOffset && d.after == nil {
		f.Message = fmt.Sprintf("the last batch claims offset %d, but the indexes, snapshots or checkpoints end the log at %d", d.BaseOffset, d.segment.bound)
	}
	return f
}

func (p *part) checkDamage() error {
	var undecided *finding
	for _, d := range p.damage {
		f := d.finding()
		switch d.code {
		case unknownFormat:
		case tornTail:
			if err := p.describeTail(d, f); err != nil {
				return err
			}
		default:
			f.Fix = p.recoverCommand("--from-replica", "REPLICA")
			if d.segment.swapped() {
				f.Broker = "puts this file in the place of the segments that it covers, unchecked"
			}
			if undecided == nil && p.inScope(f.Path) {
				undecided = f
			}
		}
		p.findings = append(p.findings, f)
	}
	if undecided == nil {
		return nil
	}
	choices, err := p.choices()
	if err != nil {
		return err
	}
	// Without a replica at hand, the next best is what to run.
	for _, f := range p.findings {
		if f.Fix == undecided.Fix && f != undecided {
			f.Fix = choices[1].Command
		}
	}
	undecided.Choices, undecided.Fix = choices, choices[1].Command
	return nil
}

func (p *part) describeTail(d *damage, f *finding) error {
	if p.live {
		f.Severity, f.Broker = Note, "is writing it now"
		return nil
	}
	if f.Fix = p.recoverCommand(); p.underMarker() && d.Kind == scan.Zeros {
		f.Broker = willNotStart
	} else if p.underMarker() {
		f.Broker = "appends after it, and loses those new records at its next recovery"
	}
	notes, healable, err := p.tailNotes(d)
	if f.Message += notes; healable {
		f.Fix = p.recoverCommand("--heal")
	}
	return err
}

// tailNotes says why a torn tail might be worth more than a cut.
func (p *part) tailNotes(d *damage) (notes string, healable bool, err error) {
	first, _, _ := d.lost()
	point, _ := p.line(checkpoint.RecoveryPoint)
	mark, _ := p.line(checkpoint.HighWaterMark)
	if acknowledged := max(point, mark); acknowledged > first {
		notes += fmt.Sprintf("; the checkpoints show %s as acknowledged", offsets(first, acknowledged-1))
	}
	healed, err := p.heal(d)
	if len(healed) > 0 {
		notes += "; one bit is flipped, and --heal would restore the batch"
	}
	return notes, len(healed) > 0, err
}
