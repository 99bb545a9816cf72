package scan

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A span is sized to list about spanItems batches, which then stay in the cache.
	spanItems    = 4096
	spanBytes    = 2 << 20
	minSpanBytes = 256 << 10
	// cachedRate is the least, in bytes a second, that the page cache delivers.
	cachedRate = 3 << 30
	// workerMaxBytes leaves the decoding of large batches to one goroutine.
	workerMaxBytes = 4 << 20
)

// ahead checksums a file on several goroutines. Each takes a span and lists the
// intact batches that start in it. That a batch stands at a position is a fact,
// whether or not the log's chain of batches leads there, so the scanner takes
// what it finds listed and reads everything else, all damage included, itself.
type ahead struct {
	spans   chan *span // in order
	free    chan *span
	quit    chan struct{}
	workers sync.WaitGroup
	current *span
	cursor  int

	mu                 sync.Mutex // guards the handing out of spans
	next, size, stride int64
	coldUntil          atomic.Int64 // the position up to which spans are read in turn
}

type span struct {
	start, end int64
	items      []Item
	done       chan struct{}
}

func startAhead(r io.ReaderAt, size int64, opts Options) *ahead {
	depth := 2*opts.Workers + 1
	a := &ahead{spans: make(chan *span, depth), free: make(chan *span, depth), quit: make(chan struct{}), current: &span{}}
	for range depth - 1 {
		a.free <- &span{}
	}
	a.next, a.size, a.stride = opts.Start, size, minSpanBytes
	workerOpts := Options{Path: opts.Path, Deep: opts.Deep, MaxBytes: opts.MaxBytes}
	if opts.MaxBytes == 0 || opts.MaxBytes > workerMaxBytes {
		workerOpts.MaxBytes = workerMaxBytes
	}
	for range opts.Workers {
		a.workers.Go(func() {
			s := New(r, size, workerOpts)
			defer s.Close()
			for {
				select {
				case <-a.quit:
					return
				case sp := <-a.free:
					if !a.claim(s, sp) {
						return
					}
					s.list(sp)
					close(sp.done)
				}
			}
		})
	}
	return a
}

// claim makes sp the next span, and starts to read it.
//
// From the page cache, workers read side by side and in pieces that stay in the
// processor's cache. From a disk they read whole spans in turn, because the
// kernel's read-ahead works only for reads that come in order.
func (a *ahead) claim(s *Scanner, sp *span) bool {
	a.mu.Lock()
	if a.next >= a.size {
		a.mu.Unlock()
		return false
	}
	if n := int64(len(sp.items)); n > 0 {
		a.stride = min(max((sp.end-sp.start)*spanItems/n, minSpanBytes), spanBytes)
	} else if sp.end > 0 {
		a.stride = min(2*a.stride, spanBytes)
	}
	*sp = span{a.next, min(a.next+a.stride, a.size), sp.items[:0], make(chan struct{})}
	a.next = sp.end
	a.spans <- sp

	length := sp.end - sp.start
	if sp.start < a.coldUntil.Load() {
		defer a.mu.Unlock()
	} else {
		a.mu.Unlock()
		length = min(length, fullRead)
	}
	s.err, s.stop = nil, sp.end
	began := time.Now()
	if s.peek(sp.start, int(length)); time.Since(began) > time.Duration(length)*time.Second/cachedRate {
		a.coldUntil.Store(sp.end + 4*spanBytes)
	}
	return true
}

// list gives up at an error or much damage: the scanner will meet those itself.
func (s *Scanner) list(sp *span) {
	s.sums.wasted = 0
	items := sp.items // spans lie side by side in memory, so each write to one would stall the other cores
	defer func() { sp.items = items }()
	for pos, searches := sp.start, 0; pos < sp.end; {
		n := len(items)
		items = slices.Grow(items, 1)
		it := &items[:n+1][n]
		if searches == 0 || !s.batchAt(pos, it) { // a span starts anywhere, so its first bytes are not believed
			if searches++; searches > 8 || !s.find(&pos, sp.end, workerMaxBytes, &it.Header) || !s.batchAt(pos, it) {
				return
			}
		}
		if s.err != nil {
			return
		}
		items, pos = items[:n+1], it.End()
	}
}

// take returns the listed batch at pos, if any. Positions must rise.
func (a *ahead) take(pos int64) *Item {
	if a == nil {
		return nil
	}
	for pos >= a.current.end {
		a.free <- a.current
		a.current, a.cursor = <-a.spans, 0
		<-a.current.done
	}
	for items := a.current.items; a.cursor < len(items) && items[a.cursor].Position <= pos; {
		if a.cursor++; items[a.cursor-1].Position == pos {
			return &items[a.cursor-1]
		}
	}
	return nil
}

func (a *ahead) stop() {
	if a != nil && a.quit != nil {
		close(a.quit)
		a.workers.Wait()
		a.quit = nil
	}
}
