package printer

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
)

// Work is handed out in loads that stay in a processor's cache, once decompressed.
const (
	loadBytes        = 256 << 10
	assumedExpansion = 4
	workerBytes      = 4 << 20
)

// pipeline decodes and formats on several goroutines. The right to write passes
// from each load that succeeds to the next, which keeps the order; a printer whose
// output outgrows its buffer waits for that right, which bounds the memory.
type pipeline struct {
	loads, free chan *load
	filling     *load
	turn        chan struct{} // closed when the last load sent is written
	workers     *errgroup.Group
	failure     context.Context
	// large takes the batches that are too much for a worker, so that memory does
	// not grow with their number. It belongs to whoever has the turn.
	large *printer
}

type load struct {
	batches    []stream.Batch
	data       []byte
	weight     int
	turn, done chan struct{}
}

func (o *Output) startPipeline(s *stream.Stream) *pipeline {
	workers, limit := min(runtime.GOMAXPROCS(0), 8), cmp.Or(s.MaxBatchBytes, batch.DefaultMaxBytes)
	pipe := &pipeline{loads: make(chan *load, 2*workers), free: make(chan *load, 2*workers), turn: make(chan struct{}), large: o.newPrinter(s)}
	pipe.workers, pipe.failure = errgroup.WithContext(context.Background())
	close(pipe.turn)
	for range workers {
		pipe.free <- new(load)
		pipe.free <- new(load)
		p := o.newPrinter(s)
		p.selector.Bound(min(limit, workerBytes))
		pipe.workers.Go(func() error { return pipe.work(p, limit > workerBytes) })
	}
	return pipe
}

func (pipe *pipeline) work(p *printer, bounded bool) (err error) {
	var l *load
	p.await = func() error { return pipe.await(l.turn) }
	for l = range pipe.loads {
		for i := 0; i < len(l.batches) && err == nil; i++ {
			if _, err = p.Take(&l.batches[i]); bounded && errors.Is(err, batch.ErrTooLarge) {
				if err = p.Flush(); err == nil {
					err = pipe.printLarge(&l.batches[i])
				}
			}
		}
		if err = p.finish(err); err != nil {
			return err
		}
		close(l.done)
		pipe.free <- l
	}
	return nil
}

func (pipe *pipeline) await(turn <-chan struct{}) error {
	select {
	case <-turn:
		return nil
	case <-pipe.failure.Done():
		return pipe.failure.Err()
	}
}

func (pipe *pipeline) printLarge(b *stream.Batch) error {
	_, err := pipe.large.Take(b)
	return pipe.large.finish(err)
}

// Take copies a batch into the current load, unless it is too large to copy.
func (pipe *pipeline) Take(b *stream.Batch) (more bool, err error) {
	if len(b.Data) > workerBytes {
		if err := pipe.Flush(); err != nil {
			return false, err
		}
		return true, pipe.printLarge(b)
	}
	if pipe.filling == nil {
		select {
		case l := <-pipe.free:
			l.batches, l.data, l.weight, pipe.filling = l.batches[:0], l.data[:0], 0, l
		case <-pipe.failure.Done():
			return false, nil
		}
	}
	l := pipe.filling
	if l.batches, l.data = append(l.batches, *b), append(l.data, b.Data...); b.Data != nil {
		l.batches[len(l.batches)-1].Data = l.data[len(l.data)-len(b.Data):]
	}
	if l.weight += len(b.Data) + batch.HeaderSize; b.Codec() != batch.None {
		l.weight += (assumedExpansion - 1) * len(b.Data)
	}
	if l.weight >= loadBytes {
		pipe.send()
	}
	return pipe.failure.Err() == nil, nil
}

func (pipe *pipeline) send() {
	if l := pipe.filling; l != nil {
		l.turn, l.done = pipe.turn, make(chan struct{})
		pipe.turn, pipe.filling = l.done, nil
		pipe.loads <- l
	}
}

// Flush waits until all that was taken is written.
func (pipe *pipeline) Flush() error {
	pipe.send()
	return pipe.await(pipe.turn)
}

// finish writes all that was taken. An error in that comes before one in reading on.
func (pipe *pipeline) finish(err error) error {
	pipe.send()
	close(pipe.loads)
	return cmp.Or(pipe.workers.Wait(), err)
}
