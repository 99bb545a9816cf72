package dump

import (
	"cmp"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"logtool/pkg/segment/batch"
)

// Work is handed out in loads that stay in a processor's cache, once decompressed.
const (
	loadBytes        = 256 << 10
	assumedExpansion = 4
	workerBytes      = 4 << 20
)

// pipeline decodes and formats on several goroutines. The right to write passes
// from each load to the next, which keeps the order; a printer whose output
// outgrows its buffer waits for that right, which bounds the memory.
type pipeline struct {
	loads, free chan *load
	filling     *load
	turn        chan struct{} // closed when the last load sent is written
	workers     sync.WaitGroup
	failed      atomic.Bool

	// These belong to whoever has the turn.
	err   error
	large batch.Decoder
}

type load struct {
	entries    []entry
	data       []byte
	weight     int
	turn, done chan struct{}
}

func (r *run) startPipeline(sel selection) *pipeline {
	workers := min(runtime.GOMAXPROCS(0), 8)
	pipe := &pipeline{loads: make(chan *load, 2*workers), free: make(chan *load, 2*workers), turn: make(chan struct{})}
	close(pipe.turn)
	for range 2 * workers {
		pipe.free <- new(load)
	}
	for range workers {
		pipe.workers.Go(func() { pipe.work(r, sel) })
	}
	return pipe
}

func (pipe *pipeline) work(r *run, sel selection) {
	var current *load
	p := r.newPrinter(sel, func(o *output) error {
		if <-current.turn; pipe.err != nil {
			return pipe.err
		}
		return r.emit(o)
	})
	for current = range pipe.loads {
		var err error
		for i := 0; i < len(current.entries) && err == nil && !pipe.failed.Load(); i++ {
			err = pipe.print(p, current, &current.entries[i])
		}
		err = p.finish(err)
		if <-current.turn; err != nil && pipe.err == nil {
			pipe.err = err
			pipe.failed.Store(true)
		}
		close(current.done)
		pipe.free <- current
	}
}

// print leaves a batch that decompresses to much to one shared decoder, in its
// turn, so that memory does not grow with the number of workers.
func (pipe *pipeline) print(p *printer, l *load, e *entry) error {
	limit := cmp.Or(p.MaxBatchBytes, batch.DefaultMaxBytes)
	p.decoder.MaxBytes = min(limit, workerBytes)
	_, err := p.print(e)
	if errors.Is(err, batch.ErrTooLarge) && limit > workerBytes {
		<-l.turn
		if pipe.large.MaxBytes = limit; pipe.err != nil {
			return pipe.err
		}
		p.decoder, pipe.large = pipe.large, p.decoder
		_, err = p.print(e)
		p.decoder, pipe.large = pipe.large, p.decoder
	}
	return err
}

// add copies an entry into the current load.
func (pipe *pipeline) add(e *entry) (bool, error) {
	if pipe.filling == nil {
		l := <-pipe.free
		l.entries, l.data, l.weight, pipe.filling = l.entries[:0], l.data[:0], 0, l
	}
	l := pipe.filling
	l.entries = append(l.entries, *e)
	if l.weight += len(e.data) + batch.HeaderSize; e.Codec() != batch.None {
		l.weight += (assumedExpansion - 1) * len(e.data)
	}
	if len(e.data) > workerBytes { // too large to copy: lend it, and wait
		pipe.send()
		<-pipe.turn
		return !pipe.failed.Load(), nil
	}
	if e.data != nil {
		l.data = append(l.data, e.data...)
		l.entries[len(l.entries)-1].data = l.data[len(l.data)-len(e.data):]
	}
	if l.weight >= loadBytes {
		pipe.send()
	}
	return !pipe.failed.Load(), nil
}

func (pipe *pipeline) send() {
	if l := pipe.filling; l != nil {
		l.turn, l.done = pipe.turn, make(chan struct{})
		pipe.turn, pipe.filling = l.done, nil
		pipe.loads <- l
	}
}

// finish writes all that was added. An error in that comes before one in reading on.
func (pipe *pipeline) finish(err error) error {
	pipe.send()
	close(pipe.loads)
	pipe.workers.Wait()
	return cmp.Or(pipe.err, err)
}
