// Package pipeline decodes and formats batches on several goroutines, and has
// their text written in order. It knows of no format.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/segment/batch"
)

// Work is handed out in loads that stay in a processor's cache, once decompressed.
const (
	loadBytes        = 256 << 10
	assumedExpansion = 4
	batchWeight      = 256 // what a batch counts for beside its bytes
)

// A core that runs out of work sleeps, and waking it can take as long as a load.
// So there are enough workers for some to wait for their turn while others run.
const (
	workersPerCore = 4
	maxWorkers     = 12
)

// WorkerBytes is the largest batch, stored or decompressed, that a worker should take on.
const WorkerBytes = 4 << 20

// ErrDeclined is how a worker leaves a batch, of which it has printed nothing, to
// the printer without that bound.
var ErrDeclined = errors.New("the batch is too much for a worker")

// Printer gathers the text of batches, each described by a B. One goroutine uses it at a time.
type Printer[B any] interface {
	// Print is lent a batch, and its bytes if Take was given any.
	Print(b *B, data []byte) error
	// Flush writes what has gathered.
	Flush() error
}

// Pipeline shares batches among workers. The right to write passes from each load
// that succeeds to the next, which keeps the order; a worker whose output outgrows
// its buffer waits for that right, which bounds the memory.
type Pipeline[B any] struct {
	free    chan *load[B]
	filling *load[B]
	turn    chan struct{} // closed when the last load sent is written
	workers *errgroup.Group
	failure context.Context
	// So many workers are let go after a heavy load, since such loads need memory
	// and last long enough for few to keep the cores busy.
	spare int
	heavy bool // the last load sent
	// large takes the batches that are too much for a worker, so that memory does
	// not grow with their number. It belongs to whoever has the turn.
	large Printer[B]
}

// A load is some batches, and the worker that prints them.
type load[B any] struct {
	printer    Printer[B]
	batches    []entry[B]
	data       []byte
	weight     int
	turn, done chan struct{}
}

type entry[B any] struct {
	batch B
	data  []byte
}

// Start makes the workers. Each must call its await, and heed the error, before
// it writes or touches what it shares with the others. Call Finish.
func Start[B any](large Printer[B], newWorker func(await func() error) Printer[B]) *Pipeline[B] {
	cores := runtime.GOMAXPROCS(0)
	workers := min(workersPerCore*cores, maxWorkers)
	pipe := &Pipeline[B]{free: make(chan *load[B], workers), turn: make(chan struct{}), spare: workers - (cores + 2), large: large}
	pipe.workers, pipe.failure = errgroup.WithContext(context.Background())
	close(pipe.turn)
	for range workers {
		l := new(load[B])
		l.printer = newWorker(func() error { return pipe.await(l.turn) })
		pipe.free <- l
	}
	return pipe
}

// print prints and writes a load. Unless that fails, it passes the turn on and frees the load.
func (pipe *Pipeline[B]) print(l *load[B]) (err error) {
	for i := 0; i < len(l.batches) && err == nil; i++ {
		e := &l.batches[i]
		if err = l.printer.Print(&e.batch, e.data); errors.Is(err, ErrDeclined) {
			if err = l.printer.Flush(); err == nil {
				err = pipe.printLarge(&e.batch, e.data)
			}
		}
	}
	if err = cmp.Or(l.printer.Flush(), err); err == nil {
		close(l.done)
		pipe.free <- l
	}
	return err
}

func (pipe *Pipeline[B]) await(turn <-chan struct{}) error {
	select {
	case <-turn:
		return nil
	case <-pipe.failure.Done():
		return pipe.failure.Err()
	}
}

func (pipe *Pipeline[B]) printLarge(b *B, data []byte) error {
	err := pipe.large.Print(b, data)
	return cmp.Or(pipe.large.Flush(), err)
}

// Take copies a batch into the current load, unless it is too large to copy.
// After an error there is only Finish, which knows the cause.
func (pipe *Pipeline[B]) Take(b *B, data []byte, codec batch.Codec) error {
	if len(data) > WorkerBytes {
		if err := pipe.Flush(); err != nil {
			return err
		}
		return pipe.printLarge(b, data)
	}
	if err := pipe.open(); err != nil {
		return err
	}
	l := pipe.filling
	if data != nil {
		if cap(l.data)-len(l.data) < len(data) { // in few steps, and for a small log not far
			l.data = slices.Grow(l.data, min(3*len(l.data), loadBytes-len(l.data))+len(data))
		}
		l.data = append(l.data, data...)
		data = l.data[len(l.data)-len(data):]
	}
	l.batches = append(l.batches, entry[B]{*b, data})
	if l.weight += len(data) + batchWeight; codec != batch.None {
		l.weight += (assumedExpansion - 1) * len(data)
	}
	if l.weight >= loadBytes {
		pipe.send()
	}
	return pipe.failure.Err()
}

// open waits for a load to fill, unless there is one.
func (pipe *Pipeline[B]) open() error {
	for pipe.filling == nil {
		select {
		case l := <-pipe.free:
			if pipe.heavy && pipe.spare > 0 {
				pipe.spare--
				continue
			}
			l.batches, l.data, l.weight, pipe.filling = l.batches[:0], l.data[:0], 0, l
		case <-pipe.failure.Done():
			return pipe.failure.Err()
		}
	}
	return nil
}

func (pipe *Pipeline[B]) send() {
	if l := pipe.filling; l != nil {
		pipe.heavy = l.weight > 2*loadBytes
		l.turn, l.done = pipe.turn, make(chan struct{})
		pipe.turn, pipe.filling = l.done, nil
		pipe.workers.Go(func() error { return pipe.print(l) })
	}
}

// Flush waits until all that was taken is written.
func (pipe *Pipeline[B]) Flush() error {
	pipe.send()
	return pipe.await(pipe.turn)
}

// Finish writes all that was taken. An error in that comes before err, from reading on.
func (pipe *Pipeline[B]) Finish(err error) error {
	pipe.send()
	return cmp.Or(pipe.workers.Wait(), err)
}
