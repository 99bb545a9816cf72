package mend

import (
	"math"
	"math/bits"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// healAll corrects every flipped bit that has one answer.
func (p *draft) healAll() error {
	round := edits{}
	ranges := p.open()
	for i, d := range ranges {
		// A batch that may have come with its doubtful neighbours has no place to be healed to,
		// and without its damage they might pass for the log's.
		if n := doubtsBeside(ranges, i); n == 2 || n == 1 && d.Kind == scan.BadOffset {
			continue
		}
		flips, err := p.heal(d)
		if err != nil {
			return err
		}
		for _, f := range flips {
			p.correct(round, d.Segment, f)
		}
	}
	if err := p.apply(round); err != nil {
		return err
	}
	round = edits{} // a batch shows its epoch only once it is the log's
	for _, finding := range p.Findings {
		run, stray := finding.Fact.(check.EpochRun)
		if epoch, ok := p.healedEpoch(run); stray && ok {
			f := fieldFlip(epochFieldAt, 4, uint64(uint32(run.Epoch)), uint64(uint32(epoch)), "leader epoch")
			f.Position, f.Length = run.Position, run.Length
			p.correct(round, run.Segment, f)
		}
	}
	return p.apply(round)
}

// doubtsBeside counts the doubtful ranges that touch range i.
func doubtsBeside(ranges []*check.Damage, i int) (n int) {
	d := ranges[i]
	for _, other := range ranges[max(i-1, 0):min(i+2, len(ranges))] {
		if other.Kind == scan.Doubtful && other.Segment == d.Segment && (other.Position == d.End() || other.End() == d.Position) {
			n++
		}
	}
	return n
}

func (p *draft) correct(round edits, s *check.Segment, f flip) {
	whole := p.plan.Content(s.Holder, s.Size).Splice(plan.Edit{Length: f.Position}, plan.Edit{Position: f.Position + f.Length, Length: s.Size - f.Position - f.Length})
	round[s] = append(round[s], plan.Edit{
		Position: f.Position, Length: f.Length, With: whole.Splice(plan.Edit{Position: f.at, Length: 1, With: plan.Bytes([]byte{f.to})}),
	})
	odds := "its neighbours leave one answer"
	if f.guess {
		odds = "other damage would pass for this about once in " + humanize.Comma(1<<32/(8*f.Length))
	}
	p.did("heal", s.Holder, "flip bit %d at position %d, in a batch's %s; %s", bits.TrailingZeros8(f.mask), f.Position+f.at, f.field, odds)
}

func (p *draft) healedEpoch(run check.EpochRun) (int32, bool) {
	witness, known := check.EpochAt(p.Epochs.Claims, run.First)
	known = known && run.Below <= witness && witness <= run.Above
	epoch, ok := only(int64(uint32(run.Epoch)), 32,
		func(v int64) bool {
			return v >= int64(run.Below) && v <= int64(run.Above) && (!known || v == int64(witness))
		},
		func(v int64) bool { return v == int64(run.Below) || v == int64(run.Above) && v < math.MaxInt32 })
	return int32(epoch), ok && run.Batches == 1
}

// heal finds flips for the batches at the start of a range, as far as each has one.
func (p *draft) heal(d *check.Damage) (flips []flip, err error) {
	first, last, _ := d.Lost()
	switch d.Kind {
	case scan.BadOffset:
		return healOffset(d, first, last), nil
	case scan.BadRecords, scan.Zeros, scan.Doubtful, scan.Missing:
		return nil, nil
	}
	content := p.plan.Content(d.Segment.Holder, d.Segment.Size).Open()
	defer content.Close()
	decoder := batch.Decoder{MaxBytes: p.MaxBatchBytes}
	for position := d.Position; position < d.End(); {
		data, err := source.ReadRange(content, d.Segment.Holder, position, min(d.End()-position, maxHealBytes))
		if err != nil {
			return nil, err
		}
		f, ok := findFlip(data)
		if !ok || decoder.Check(data) != nil || decoder.Header().BaseOffset < first || decoder.Header().LastOffset > last {
			break
		}
		if last == math.MaxInt64 && d.Follows && decoder.Header().BaseOffset != first { // nothing after it bears out a gap
			break
		}
		f.Position, f.header, first = position, *decoder.Header(), decoder.Header().LastOffset+1
		flips, position = append(flips, f), position+f.Length
	}
	return flips, nil
}

func healOffset(d *check.Damage, first, last int64) []flip {
	stored := d.BaseOffset
	between := d.Follows && d.Leads && last < math.MaxInt64 // then any room to spare is a cleaner's gap, and favours no answer
	if d.Magic < 2 {                                        // an old message stores its last offset
		stored, first = d.LastOffset, first+d.Span()-1
	} else if last < math.MaxInt64 {
		last -= d.Span() - 1
	}
	if d.Segment.Base >= 0 {
		last = min(last, d.Segment.Base+math.MaxInt32)
	}
	offset, ok := only(stored, 64, func(v int64) bool { return first <= v && v <= last }, func(v int64) bool { return v == first && !between })
	if !ok || !d.Follows && (!d.Leads || offset != last) || !d.Leads && offset != first && offset != last { // beside other damage it must fit exactly
		return nil
	}
	f := fieldFlip(0, 8, uint64(stored), uint64(offset), "offset")
	f.Position, f.Length, f.header = d.Position, d.Length, d.Header
	f.header.BaseOffset, f.header.LastOffset = d.BaseOffset+offset-stored, d.LastOffset+offset-stored
	return []flip{f}
}
