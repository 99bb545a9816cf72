package partition

import (
	"context"
	"sync/atomic"
)

// watchers wakes any number of goroutines at a cost that does not grow with them.
type watchers struct{ changed atomic.Pointer[chan struct{}] }

// next returns a channel that the next wake closes.
func (w *watchers) next() <-chan struct{} {
	for {
		if c := w.changed.Load(); c != nil {
			return *c
		}
		w.changed.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (w *watchers) wake() {
	if c := w.changed.Swap(nil); c != nil {
		close(*c)
	}
}

// WatchHighWaterMark yields the high-water mark now and whenever it has risen. A
// slow receiver skips to the latest value and never holds up the writer. The
// channel closes when ctx ends, or after the last value once the partition has
// shut down.
func (p *Partition) WatchHighWaterMark(ctx context.Context) <-chan int64 {
	out := make(chan int64, 1)
	go func() {
		defer close(out)
		for sent, stopped := int64(-1), false; ; {
			changed := p.watchers.next()
			if mark := p.HighWaterMark(); mark != sent {
				select {
				case <-out: // not taken, and stale now
				default:
				}
				out <- mark
				sent = mark
			}
			if stopped {
				return
			}
			select {
			case <-changed:
			case <-p.stopped:
				stopped = true
			case <-ctx.Done():
				return
			}
		}
	}()
	return out
}
