package ingest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	chunkBytes = 256 << 10
	// linger bounds how long a record from a slow pipe waits to be written.
	linger = 200 * time.Millisecond
	// After a signal, input that is idle this long has all arrived.
	drainIdle = 50 * time.Millisecond
	drainMost = 500 * time.Millisecond
)

// parser turns the input, in pieces cut anywhere, into records.
type parser interface {
	parse(data []byte) error
	// end is called at the end of the input; whole is false if it was cut off.
	end(whole bool) error
}

// feeder parses each chunk on the goroutine that read it, while it is still in that
// core's cache. A read may never return, so another goroutine keeps the time.
type feeder struct {
	parser  parser
	encoder *encoder
	reading atomic.Pointer[time.Time] // since when a read is pending, or nil

	turn  chan struct{} // filled by whoever uses the parser and the encoder
	ended chan struct{}
	err   error
}

// feed parses r until it ends or ctx does, and keeps a slow pipe written through.
func feed(ctx context.Context, r io.Reader, text bool, parse parser, e *encoder) error {
	f := &feeder{parser: parse, encoder: e, turn: make(chan struct{}, 1), ended: make(chan struct{})}
	f.reading.Store(new(time.Now()))
	go f.read(r, text)

	tick, signal := time.NewTicker(linger), ctx.Done()
	defer tick.Stop()
	var deadline time.Time
	for {
		select {
		case <-f.ended:
			return f.err
		case <-signal:
			signal, deadline = nil, time.Now().Add(drainMost)
			tick.Reset(drainIdle)
		case <-tick.C:
			f.step(func() (last bool, err error) {
				switch since := f.reading.Load(); {
				case deadline.IsZero():
					return false, e.writeThrough()
				case since != nil && time.Since(*since) >= drainIdle:
					return true, parse.end(false)
				case time.Now().After(deadline):
					return true, fmt.Errorf("stopped before the end of the input: %w", ctx.Err())
				}
				return false, nil
			})
		}
	}
}

// step does some work in its turn, unless an earlier step failed or was the last.
func (f *feeder) step(work func() (last bool, err error)) (more bool) {
	select {
	case f.turn <- struct{}{}:
	case <-f.ended:
		return false
	}
	if last, err := work(); last || err != nil {
		f.err = err
		close(f.ended) // and the turn is never given back
		return false
	}
	<-f.turn
	return true
}

func (f *feeder) read(r io.Reader, text bool) {
	var err error
	if text {
		r, err = withoutMark(r)
	}
	buf := make([]byte, chunkBytes)
	for more := true; more; {
		var n int
		if err == nil {
			f.reading.Store(new(time.Now()))
			n, err = r.Read(buf)
		}
		f.reading.Store(nil)
		more = f.step(func() (bool, error) { return f.take(buf[:n], err) })
	}
}

// take parses what one read gave.
func (f *feeder) take(data []byte, readErr error) (last bool, err error) {
	f.encoder.now = time.Now().UnixMilli()
	switch err := f.parser.parse(data); {
	case err != nil || readErr == nil:
		return false, err
	case errors.Is(readErr, io.EOF):
		return true, f.parser.end(true)
	}
	return true, fmt.Errorf("reading the input: %w", readErr)
}

// withoutMark decodes text by its byte order mark. The transformer copies every
// byte, so it runs only where a mark can start.
func withoutMark(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(r, 16)
	first, err := buffered.Peek(1)
	if err != nil || first[0] < 0xef {
		return buffered, err
	}
	return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
}
