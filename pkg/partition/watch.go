package partition

import (
	"context"
	"sync/atomic"
)

// mark is an offset that any number of goroutines can wait on, at a cost to the
// writer that does not grow with them.
type mark struct {
	offset  atomic.Int64
	changed atomic.Pointer[chan struct{}]
}

func (m *mark) get() int64 { return m.offset.Load() }

func (m *mark) set(offset int64) {
	m.offset.Store(offset)
	if c := m.changed.Swap(nil); c != nil {
		close(*c)
	}
}

// next returns a channel that the next set closes.
func (m *mark) next() <-chan struct{} {
	for {
		if c := m.changed.Load(); c != nil {
			return *c
		}
		m.changed.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

// WatchHighWaterMark yields the high-water mark now and whenever it has moved. A
// slow receiver skips to the latest value and never holds up the writer. The
// channel closes when ctx ends, or after the last value once the partition has
// shut down.
func (p *Partition) WatchHighWaterMark(ctx context.Context) <-chan int64 { return p.watch(ctx, &p.end) }

// WatchDurableWaterMark is WatchHighWaterMark for the durable watermark.
func (p *Partition) WatchDurableWaterMark(ctx context.Context) <-chan int64 {
	return p.watch(ctx, &p.durable)
}

func (p *Partition) watch(ctx context.Context, m *mark) <-chan int64 {
	out := make(chan int64, 1)
	go func() {
		defer close(out)
		for sent, stopped := int64(-1), false; ; {
			changed := m.next()
			if offset := m.get(); offset != sent {
				select {
				case <-out: // not taken, and stale now
				default:
				}
				out <- offset
				sent = offset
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
