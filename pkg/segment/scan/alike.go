package scan

import "logtool/pkg/segment/batch"

// Taking a log of small batches one call at a time costs more than reading it. So
// those of which there is nothing to say are taken many at once.

// DeferAlike is Next and Defer, after a batch that was deferred, for the batches that
// the scanner has at hand and that are more of the same: intact, small, of the same
// format and epoch, in no transaction, and with offsets that follow on and stay below
// ceiling. None starts where a page does. They are lent until the scanner's next call.
func (s *Survey) DeferAlike(from *Scanner, ceiling int64) []Item {
	if s.until == 0 {
		return nil
	}
	run := from.alike(edge-1-s.small%edge, ceiling) // Defer notes every edge-th
	if len(run) > 0 {
		s.small, s.until = s.small+len(run), from.pos
	}
	return run
}

func (s *Scanner) alike(most int, ceiling int64) []Item {
	if s.ahead == nil || s.err != nil || s.since > 0 && s.pos-s.since < Page {
		return nil
	}
	run := s.ahead.current.items[s.ahead.cursor:]
	run = run[:min(len(run), most)]
	pos, before, expect, epoch, magic := s.pos, s.expect, s.expect, s.current.LeaderEpoch, s.current.Magic
	for i := range run {
		it := &run[i]
		if it.Position != pos || pos%Page == 0 || it.Kind != Intact || it.Length > smallBatch ||
			it.Magic != magic || it.LeaderEpoch != epoch || it.Attributes.Has(batch.Transactional|batch.Control) ||
			it.BaseOffset != expect || it.LastOffset < expect || it.LastOffset >= ceiling {
			run = run[:i]
			break
		}
		pos, before, expect = it.End(), expect, it.LastOffset+1
	}
	if n := len(run); n > 0 {
		s.ahead.cursor += n
		s.current, s.pos, s.expect, s.behind = &run[n-1], pos, expect, [2]int64{before, expect}
	}
	return run
}
