package logview

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// heldAgainstLog is how many segments before a lookup's answer have their time
// indexes held against their logs. That is where an index that has lost its end
// would hide the true answer.
const heldAgainstLog = 4

// skipOlder passes the segments from first on whose time indexes end well before
// target, reading one entry of each, and returns the first to look at closely.
func (l *Log) skipOlder(ctx context.Context, first int, target int64) int {
	if len(l.Segments)-first <= heldAgainstLog {
		return first
	}
	seen := l.glance
	if l.placed { // a segment may not be where its name says
		seen = nil
	}
	var next, stop atomic.Int64
	next.Store(int64(first))
	stop.Store(int64(len(l.Segments) - 1))
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < stop.Load(); i = next.Add(1) - 1 {
				// Whatever is amiss, the close look will meet it again and say so.
				if largest, ok := seen.largest(l.Segments[i]); ok && largest < target && ctx.Err() == nil {
					continue
				}
				for was := stop.Load(); i < was && !stop.CompareAndSwap(was, i); {
					was = stop.Load()
				}
			}
		})
	}
	workers.Wait()
	return max(first, int(stop.Load())-heldAgainstLog)
}
