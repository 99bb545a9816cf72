package scan

import (
	"fmt"
	"math"

	"logtool/pkg/segment/batch"
)

// judgeOffsets marks a batch whose offsets cannot be right. The base offset
// lies outside the checksum, so the neighbours are the only evidence.
func (s *Scanner) judgeOffsets(it *Item) {
	if it.BaseOffset != s.expect || s.opts.Ceiling > 0 && it.LastOffset >= s.opts.Ceiling {
		if err := s.misplaced(it); err != nil {
			it.Kind, it.Cause = BadOffset, err
			return
		}
	}
	s.expect = it.LastOffset + 1
	s.behind = [2]int64{s.behind[1], s.expect}
	s.overflowed = s.opts.Base >= 0 && it.LastOffset-s.opts.Base > math.MaxInt32
}

func (s *Scanner) misplaced(it *Item) error {
	first, last := it.BaseOffset, it.LastOffset
	switch {
	case first < s.opts.Base:
		return fmt.Errorf("offset %d lies below the file's name", first)
	case first < s.expect || last < first:
		return fmt.Errorf("offsets go back from %d to %d", s.expect-1, first)
	case s.opts.Ceiling > 0 && last >= s.opts.Ceiling:
		return fmt.Errorf("offset %d runs into the next segment, which starts at %d", last, s.opts.Ceiling)
	}

	// A gap: healthy, unless the batches after it carry on from before it.
	var next batch.Header
	if ahead := s.ahead.peek(it.End()); ahead != nil {
		next = ahead.Header
	} else if next.Parse(s.peek(it.End(), batch.HeaderSize)) != nil {
		next = batch.Header{}
	}
	if next.Magic == 2 && next.BaseOffset > last && plausible(&next) && next.BaseOffset-last <= math.MaxInt32 {
		return nil
	}
	var second, third Item
	if !s.following(it.End(), &second) {
		if s.opts.Base >= 0 && last-s.opts.Base > math.MaxInt32 && s.opts.Ceiling == 0 && !s.overflowed {
			return fmt.Errorf("offset %d lies more than 2^31-1 above the file's name", last)
		}
		return nil
	}
	fitsBefore := s.expect + it.Span()
	if second.BaseOffset > last || second.BaseOffset < fitsBefore {
		return nil
	}
	// Either this one is too high or the next too low. The one after tells.
	if second.BaseOffset != fitsBefore {
		after := s.opts.Ceiling
		if s.following(second.End(), &third) {
			after = third.BaseOffset
		}
		if after > last+second.Span() {
			return nil
		}
	}
	return fmt.Errorf("offset %d stands between %d and %d", first, s.expect-1, second.BaseOffset)
}

// following finds the batch at pos, or the first after the damage there.
func (s *Scanner) following(pos int64, it *Item) bool {
	if s.endsAt(pos) {
		return false
	}
	return s.batchAt(pos, it) || s.damageAt(pos, it) && s.batchAt(it.End(), it)
}
