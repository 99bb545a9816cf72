package recover

import (
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// maxHealBytes bounds the odds of a wrong guess: random damage passes for one
// flipped bit about once in 2^32 / (8 × bytes) tries, here once in 256.
const maxHealBytes = 2 << 20

// Positions in a header.
const (
	lengthAt     = 8
	epochFieldAt = 12
	magicAt      = 16
)

// flip is one bit that makes a batch intact.
type flip struct {
	Position, Length int64 // of the batch
	at               int64 // the byte, within the batch
	mask             byte
	to               byte
	field            string
	guess            bool // the checksum gave it, so it has odds
}

// healAll corrects every flipped bit that has one answer.
func (p *part) healAll() error {
	stray := slices.ContainsFunc(p.findings, func(f *finding) bool { return f.Code == badEpoch })
	if stray {
		if err := p.survey(nil); err != nil {
			return err
		}
	}
	ranges, err := p.open()
	if err != nil {
		return err
	}
	round := edits{}
	for _, d := range ranges {
		flips, err := p.heal(d)
		if err != nil {
			return err
		}
		for _, f := range flips {
			p.correct(round, d.segment, f)
		}
	}
	if stray {
		_, runs := p.epochRuns(p.epochs)
		for _, run := range runs {
			if epoch, ok := healedEpoch(run, p.epochs); ok && run.Batches == 1 && p.inScope(run.segment.source) {
				f := fieldFlip(epochFieldAt, 4, uint64(uint32(run.Epoch)), uint64(uint32(epoch)), "leader epoch")
				f.Position, f.Length = run.Position, run.Length
				p.correct(round, run.segment, f)
			}
		}
	}
	p.apply(round)
	return nil
}

func (p *part) correct(round edits, s *segment, f flip) {
	whole := s.content.Splice(journal.Edit{Length: f.Position}, journal.Edit{Position: f.Position + f.Length, Length: s.content.Size() - f.Position - f.Length})
	round[s] = append(round[s], journal.Edit{
		Position: f.Position, Length: f.Length, With: whole.Splice(journal.Edit{Position: f.at, Length: 1, With: journal.Bytes([]byte{f.to})}),
	})
	odds := "its neighbours leave one answer"
	if f.guess {
		odds = "other damage would pass for this about once in " + humanize.Comma(1<<32/(8*f.Length))
	}
	p.did("heal", s, "flip bit %d at position %d, in a batch's %s; %s", bits.TrailingZeros8(f.mask), f.Position+f.at, f.field, odds)
}

// fieldFlip is the flip that turns one big-endian value into another.
func fieldFlip(at, size int64, from, to uint64, field string) flip {
	n := bits.TrailingZeros64(from^to) / 8
	return flip{at: at + size - 1 - int64(n), mask: byte((from ^ to) >> (8 * n)), to: byte(to >> (8 * n)), field: field}
}

// only finds the one single-bit change to value that fits best: where several
// fit, the one that is exact.
func only(value int64, width int, fits, exact func(int64) bool) (int64, bool) {
	var all []int64
	for bit := range width {
		if v := value ^ 1<<bit; fits(v) {
			all = append(all, v)
		}
	}
	if len(all) > 1 {
		all = slices.DeleteFunc(all, func(v int64) bool { return !exact(v) })
	}
	if len(all) != 1 {
		return 0, false
	}
	return all[0], true
}

func healedEpoch(run epochRun, stored []checkpoint.Epoch) (int32, bool) {
	witness, known := epochAt(stored, run.First)
	known = known && run.below <= witness && witness <= run.above
	epoch, ok := only(int64(uint32(run.Epoch)), 32,
		func(v int64) bool {
			return v >= int64(run.below) && v <= int64(run.above) && (!known || v == int64(witness))
		},
		func(v int64) bool { return v == int64(run.below) || v == int64(run.above) && v < math.MaxInt32 })
	return int32(epoch), ok
}

// heal finds flips for the batches at the start of a range, as far as each has one.
func (p *part) heal(d *damage) (flips []flip, err error) {
	first, last, _ := d.lost()
	switch d.Kind {
	case scan.BadOffset:
		return healOffset(d, first, last), nil
	case scan.BadRecords, scan.Zeros:
		return nil, nil
	}
	content := d.segment.content.Open()
	defer content.Close()
	decoder := batch.Decoder{MaxBytes: p.job.MaxBatchBytes}
	for position := d.Position; position < d.End(); {
		data, err := source.ReadRange(content, d.segment.source, position, min(d.End()-position, maxHealBytes))
		if err != nil {
			return nil, err
		}
		f, ok := findFlip(data)
		if !ok || decoder.Check(data) != nil || decoder.Header().BaseOffset < first || decoder.Header().LastOffset > last {
			break
		}
		f.Position, first = position, decoder.Header().LastOffset+1
		flips, position = append(flips, f), position+f.Length
	}
	return flips, nil
}

func healOffset(d *damage, first, last int64) []flip {
	stored := d.BaseOffset
	if d.Magic < 2 { // an old message stores its last offset
		stored, first = d.LastOffset, first+d.Span()-1
	} else if last < math.MaxInt64 {
		last -= d.Span() - 1
	}
	if d.segment.Base >= 0 {
		last = min(last, d.segment.Base+math.MaxInt32)
	}
	offset, ok := only(stored, 64, func(v int64) bool { return first <= v && v <= last }, func(v int64) bool { return v == first })
	if !ok {
		return nil
	}
	f := fieldFlip(0, 8, uint64(stored), uint64(offset), "offset")
	f.Position, f.Length = d.Position, d.Length
	return []flip{f}
}

// findFlip corrects, in data, the one bit that makes its first batch's checksum hold.
func findFlip(data []byte) (flip, bool) {
	var h batch.Header
	try := func(at int64, mask byte, field string) (flip, bool) {
		data[at] ^= mask
		if h.Verify(data) == nil {
			return flip{Length: h.Size, at: at, mask: mask, to: data[at], field: field, guess: true}, true
		}
		data[at] ^= mask
		return flip{}, false
	}
	if len(data) <= magicAt {
		return flip{}, false
	}
	for _, at := range []int64{lengthAt, lengthAt + 1, lengthAt + 2, lengthAt + 3, magicAt} {
		for bit := range 8 {
			if f, ok := try(at, 1<<bit, "length or magic"); ok {
				return f, true
			}
		}
	}
	if h.Parse(data) != nil || h.Size > int64(len(data)) {
		return flip{}, false
	}
	// A checksum is linear: the difference between the stored and the computed
	// one depends only on how far from the end the flipped bit lies.
	from, table := h.Checksum()
	syndrome := crc32.Checksum(data[from:h.Size], table) ^ h.CRC
	if bits.OnesCount32(syndrome) == 1 {
		f := fieldFlip(int64(from-crc32.Size), crc32.Size, uint64(h.CRC), uint64(h.CRC^syndrome), "")
		return try(f.at, f.mask, "checksum")
	}
	poly := table[0x80]
	for k, effect := int64(0), poly; k < 8*(h.Size-int64(from)); k, effect = k+1, effect>>1^poly&-(effect&1) {
		if effect == syndrome {
			return try(h.Size-1-k/8, 0x80>>(k%8), "content")
		}
	}
	return flip{}, false
}
