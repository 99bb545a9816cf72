package scan

import "slices"

const (
	// Page is the unit in which disks misplace data.
	Page = 4096
	// Extent is the most that one misdirected write is taken to cover.
	Extent = 128 << 10
	// MaxRanges bounds the damaged ranges of one survey.
	MaxRanges = 50_000
	// edge batches at each end of a run are listed singly: more than a page holds.
	edge = 160
	// Past this many items, only two are.
	manyItems = 1 << 16
)

// Survey is a file as runs of batches whose checksums hold, and the damaged
// ranges between them. A run's batches lie back to back and their offsets rise.
// Whether a run belongs to the log is not judged here.
//
// A fault begins and ends where runs do, so the batches there are listed one by
// one. In the middle of a long run one item stands for many: it has the first
// one's header and the last one's last offset.
type Survey struct {
	Items   []Item
	Ranges  int   // how many of them are damage, or break the order
	aligned int64 // the last batch that starts where a page does
	run     int   // the first item of the last run

	small    int      // batches in a row that were offered to Defer
	deferred [2]place // two of those, edge batches apart
	until    int64
}

// place is where a batch starts, and its first offset.
type place struct{ position, offset int64 }

// Copying every item costs a log of small batches a tenth of its speed.
const smallBatch = 2048

// Defer takes a batch that has just the offset that the last one leads to, without
// listing it, if it lies deep in a run of small ones. Ask Deferred before the next Add.
func (s *Survey) Defer(it *Item) bool {
	if s.small++; it.Length > smallBatch || s.small <= 2*edge || it.Position%Page == 0 && it.Position-s.aligned == Page {
		return false
	}
	if s.until == 0 || s.small%edge == 0 {
		s.deferred[0] = s.deferred[1]
		if s.deferred[1].position, s.deferred[1].offset = it.Position, it.BaseOffset; s.until == 0 {
			s.deferred[0] = s.deferred[1]
		}
	}
	if s.until = it.End(); it.Position%Page == 0 {
		s.aligned = it.Position
	}
	return true
}

// Deferred gives the range of the batches that must be added after all.
func (s *Survey) Deferred() (from, to int64) {
	if from, to = s.deferred[0].position, s.until; to > 0 {
		last := &s.Items[len(s.Items)-1]
		last.Length, last.LastOffset = from-last.Position, s.deferred[0].offset-1
		s.small, s.until = 0, 0
	}
	return from, to
}

// Follows reports whether the item carries on the run that before ends.
func (it *Item) Follows(before *Item) bool {
	return it.Kind.Ordered() && before.Kind.Ordered() && before.End() == it.Position && it.BaseOffset > before.LastOffset
}

// Add takes in the scanner's next item.
func (s *Survey) Add(it *Item) {
	n := len(s.Items)
	if n > 0 && it.Follows(&s.Items[n-1]) {
		if it.Length > smallBatch || it.BaseOffset > s.Items[n-1].LastOffset+1 {
			s.small = 0
		}
		if it.Position%Page == 0 && n < manyItems { // a misplaced page may end here, and leave no damage
			if it.Position-s.aligned == Page {
				s.run = n
			}
			s.aligned = it.Position
		}
		if n-s.run >= 8*edge {
			s.fold(edge)
		}
	} else {
		if s.small = 0; n > manyItems {
			s.fold(2)
		}
		if s.run = len(s.Items); !it.Kind.Ordered() || n > 0 && s.Items[s.run-1].Kind.Ordered() {
			s.Ranges++
		}
	}
	s.Items = append(s.Items, *it)
}

// fold joins the middle of the last run, but for keep batches at each end. It
// leaves the gaps in the offsets, unless there are too many.
func (s *Survey) fold(keep int) {
	from, to := s.run+keep, len(s.Items)-keep
	if from >= to {
		return
	}
	last := from
	for i := from + 1; i < to; i++ {
		if it, into := &s.Items[i], &s.Items[last]; it.BaseOffset == into.LastOffset+1 || last-from >= keep {
			into.LastOffset, into.Length = it.LastOffset, into.Length+it.Length
		} else {
			last++
			s.Items[last] = *it
		}
	}
	s.Items = slices.Delete(s.Items, last+1, to)
}
