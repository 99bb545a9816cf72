package scan

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"logtool/pkg/internal/crc32c"
	"logtool/pkg/segment/batch"
)

const (
	// A span is sized to list about spanItems batches, which then stay in the cache.
	spanItems    = 2048
	spanBytes    = 2 << 20
	minSpanBytes = 256 << 10
	// briefsPerItem take the room of one item.
	briefsPerItem = 4
	// cachedRate is the least, in bytes a second, that the page cache delivers.
	cachedRate = 3 << 30
	// coldLag is how far behind that rate reads must fall to be taken for a disk's.
	coldLag = 2 * time.Millisecond
	// minDepth spans are in hand, so that a worker which is held up does not soon stop the others.
	minDepth = 12
	// workerMaxBytes leaves the decoding of large batches to one goroutine.
	workerMaxBytes = 4 << 20
)

// ahead checksums a file on several goroutines, the scanner's among them. Each takes a
// span and lists the intact batches that start in it. That a batch stands at a position
// is a fact, whether or not the log's chain of batches leads there, so the scanner
// takes what it finds listed and reads everything else, all damage included, itself.
type ahead struct {
	spans   chan *span // in order
	free    chan *span
	quit    chan struct{}
	workers sync.WaitGroup
	own     *Scanner // for the spans that the scanner's goroutine lists
	current *span
	cursor  int         // the next of its items
	stretch int         // and of its stretches
	brief   atomic.Bool // the scanner takes briefs

	mu                 sync.Mutex // guards the handing out of spans
	next, size, stride int64
	lag                atomic.Int64 // of the last reads behind cachedRate, in nanoseconds
}

type span struct {
	start, end int64
	listing
	done chan struct{}
}

// listing is what a worker has found in a span.
type listing struct {
	items     []Item
	stretches []stretch
	briefs    []Brief // of all the stretches
	// Of the first counted items, those from deferFrom on lie deep in a run of small ones.
	counted, deferFrom int
}

func startAhead(r io.ReaderAt, size int64, opts Options) *ahead {
	depth := max(2*opts.Workers+1, minDepth)
	a := &ahead{spans: make(chan *span, depth), free: make(chan *span, depth), quit: make(chan struct{}), current: &span{}}
	for range depth - 1 {
		a.free <- &span{}
	}
	a.next, a.size, a.stride = opts.Start, size, minSpanBytes
	workerOpts := Options{Path: opts.Path, Deep: opts.Deep, MaxBytes: opts.MaxBytes}
	if opts.MaxBytes == 0 || opts.MaxBytes > workerMaxBytes {
		workerOpts.MaxBytes = workerMaxBytes
	}
	a.own = New(r, size, workerOpts)
	for range opts.Workers - 1 {
		a.workers.Go(func() {
			s := New(r, size, workerOpts)
			defer s.Close()
			for {
				select {
				case <-a.quit:
					return
				case sp := <-a.free:
					if !a.work(s, sp) {
						return
					}
				}
			}
		})
	}
	return a
}

// work lists the next span in sp, if one is left.
func (a *ahead) work(s *Scanner, sp *span) bool {
	if !a.claim(s, sp) {
		return false
	}
	sp.listing = s.list(sp.listing, sp.start, sp.end, a.brief.Load())
	sp.done <- struct{}{}
	return true
}

// await gives the next span. Rather than sleep until that is listed, it lists later ones.
func (a *ahead) await() *span {
	for len(a.spans) == 0 && a.help() {
	}
	next := <-a.spans
	for len(next.done) == 0 && a.help() {
	}
	<-next.done
	return next
}

func (a *ahead) help() bool {
	select {
	case sp := <-a.free:
		return a.work(a.own, sp)
	default:
		return false
	}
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
	if n := int64(len(sp.items) + len(sp.briefs)/briefsPerItem); n > 0 {
		a.stride = min(max((sp.end-sp.start)*spanItems/n, minSpanBytes), spanBytes)
	} else if sp.end > 0 {
		a.stride = min(2*a.stride, spanBytes)
	}
	*sp = span{a.next, min(a.next+a.stride, a.size), listing{items: sp.items[:0], stretches: sp.stretches[:0], briefs: sp.briefs[:0]}, make(chan struct{}, 1)}
	a.next = sp.end
	a.spans <- sp

	length, cold := sp.end-sp.start, a.lag.Load() > int64(coldLag)
	if cold {
		defer a.mu.Unlock()
	} else {
		a.mu.Unlock()
		length = min(length, fullRead)
	}
	s.err, s.stop = nil, sp.end
	began := time.Now()
	s.peek(sp.start, int(length))
	late := time.Since(began) - time.Duration(length)*time.Second/cachedRate
	if !cold { // a fresh buffer or a busy processor delays a read too, so it takes several
		late = min(late, coldLag/4)
	}
	a.lag.Store(int64(min(max(time.Duration(a.lag.Load())+late, 0), 2*coldLag)))
	return true
}

// list gives up at an error or much damage: the scanner will meet those itself. It works on a
// copy of the listing: spans lie side by side in memory, so each write to one would stall the other cores.
func (s *Scanner) list(l listing, pos, end int64, brief bool) listing {
	s.sums.wasted = 0
	for searches := 0; pos < end; {
		until := end
		if brief {
			if l.deferring() {
				pos = s.listAlike(&l, end)
			}
			until = min(end, pos+alikeBytes) // and then try again
		}
		if searches > 0 && !s.opts.Deep {
			l.items, pos = s.listSmall(l.items, pos, until)
		}
		if pos >= end {
			break
		}
		n := len(l.items)
		if l.items = slices.Grow(l.items, 1); n >= spanItems/8 && cap(l.items) < spanItems { // small batches: spare the steps between
			l.items = slices.Grow(l.items, spanItems)
		}
		it := &l.items[:n+1][n]
		if searches == 0 || !s.batchAt(pos, it) { // a span starts anywhere, so its first bytes are not believed
			if searches++; searches > 8 || !s.find(&pos, end, workerMaxBytes, &it.Header) || !s.batchAt(pos, it) {
				break
			}
		}
		if s.err != nil {
			break
		}
		l.items, pos = l.items[:n+1], it.End()
	}
	return l
}

// listSmall is batchAt, without its calls, for the small data batches of magic 2 that lie
// in the buffer from pos on. It stops at anything else.
func (s *Scanner) listSmall(items []Item, pos, end int64) ([]Item, int64) {
	if pos < s.start || pos-s.start > int64(len(s.buf)) {
		return items, pos
	}
	for data := s.buf[pos-s.start:]; pos < end && len(items) < cap(items); {
		it := &items[:len(items)+1][len(items)]
		if it.Parse(data) != nil || it.Magic != 2 || it.Size > min(int64(len(data)), 4*sumBlock) || it.Count < 0 ||
			it.Attributes.Has(batch.Control) || crc32c.Update(0, data[Unchecked:it.Size]) != it.CRC {
			break
		}
		it.Position, it.Length, it.Kind, it.Cause, it.Marker, it.OneBit = pos, it.Size, Intact, nil, -1, false
		items, data, pos = items[:len(items)+1], data[it.Size:], pos+it.Size
	}
	return items, pos
}

// take returns the listed batch at pos, if any. Positions must rise.
func (a *ahead) take(pos int64) *Item {
	if a == nil {
		return nil
	}
	for pos >= a.current.end {
		a.free <- a.current
		a.current, a.cursor, a.stretch = a.await(), 0, 0
	}
	for items := a.current.items; a.cursor < len(items) && items[a.cursor].Position <= pos; {
		if a.cursor++; items[a.cursor-1].Position == pos {
			return &items[a.cursor-1]
		}
	}
	a.brief.Store(false) // it may be among them
	return nil
}

func (a *ahead) stop() {
	if a != nil && a.quit != nil {
		close(a.quit)
		a.workers.Wait()
		a.own.Close()
		a.quit = nil
	}
}
