package stream

import (
	"context"
	"math"

	"logtool/pkg/partition/logview"
)

// narrowToTail leaves the last rows, by counting ever wider ranges back from the end.
func (s *Stream) narrowToTail(ctx context.Context, log *logview.Log) error {
	end, err := log.End(ctx)
	if err != nil {
		return err
	}
	if !s.Follow && len(end.Damage) == 0 {
		s.to = min(s.to, end.Offset) // a writer may be adding to it
	}
	part := *s
	part.Follow, part.to = false, min(s.to, end.Offset)
	part.from = max(part.to, s.from)
	count := counter{part.Selector(math.MaxInt64)}
	for width := min(*s.Tail, 1<<40); count.Rows < *s.Tail && part.from > s.from; width *= 4 {
		if s.ByBatch() {
			count.Rows = 0 // a batch may lie in two ranges
		} else {
			part.to = part.from
		}
		part.from = max(part.from-width, s.from)
		if err := part.sendLog(ctx, log, count); err != nil {
			return err
		}
	}
	s.from, s.skip = part.from, max(count.Rows-*s.Tail, 0)
	return nil
}

// counter is a consumer that only counts rows.
type counter struct{ *Selector }

func (c counter) Take(b *Batch) (bool, error) {
	c.Remarks = c.Remarks[:0]
	return true, c.Select(b, nil, func() bool { return true })
}

func (counter) Flush() error { return nil }
