package scan

import (
	"logtool/pkg/segment/batch"
)

// streamReach is how far past a bad batch the scanner may look in a stream, and
// still come back.
const streamReach = 16 << 20

// admitLarge decides whether to follow a length that leads out of a stream's
// reach, and makes room for the batch if so. A damaged length must be caught
// first, while the batches that it would skip are still there.
func (s *Scanner) admitLarge(pos int64, h *batch.Header) bool {
	if !plausible(h) {
		return false
	}
	var next batch.Header
	for at := pos + 1; s.find(&at, pos+streamReach, streamReach/4, &next); at += next.Size {
		if s.sumMatches(pos, at, h) || next.BaseOffset == h.LastOffset+1 {
			return false
		}
	}
	if h.Size <= s.limit(s.opts.MaxBytes) {
		s.stream.Keep(h.Size)
	}
	return true
}
