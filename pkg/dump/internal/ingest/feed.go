package ingest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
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

type chunk struct {
	data []byte
	err  error
}

// feed parses r until it ends or ctx does, and keeps a slow pipe written through.
func feed(ctx context.Context, r io.Reader, text bool, parse parser, e *encoder) error {
	chunks, free, quit := make(chan chunk, 2), make(chan []byte, 4), make(chan struct{})
	defer close(quit)
	for range cap(free) {
		free <- make([]byte, chunkBytes)
	}
	go readChunks(r, text, chunks, free, quit)

	tick, signal := time.NewTicker(linger), ctx.Done()
	defer tick.Stop()
	var deadline time.Time
	for {
		select {
		case c := <-chunks:
			e.now = time.Now().UnixMilli()
			if err := parse.parse(c.data); err != nil {
				return err
			}
			if free <- c.data[:cap(c.data)]; errors.Is(c.err, io.EOF) {
				return parse.end(true)
			} else if c.err != nil {
				return fmt.Errorf("reading the input: %w", c.err)
			}
			if signal == nil && !deadline.IsZero() {
				if tick.Reset(drainIdle); time.Now().After(deadline) {
					return fmt.Errorf("stopped before the end of the input: %w", ctx.Err())
				}
			}
		case <-signal:
			signal, deadline = nil, time.Now().Add(drainMost)
			tick.Reset(drainIdle)
		case <-tick.C:
			if !deadline.IsZero() && len(chunks) == 0 {
				return parse.end(false)
			}
			if err := e.writeThrough(); err != nil {
				return err
			}
		}
	}
}

func readChunks(r io.Reader, text bool, chunks chan<- chunk, free <-chan []byte, quit <-chan struct{}) {
	if text {
		// The transformer copies every byte, so it runs only where a mark can start.
		buffered := bufio.NewReaderSize(r, 16)
		r = buffered
		if first, err := buffered.Peek(1); err != nil {
			chunks <- chunk{(<-free)[:0], err}
			return
		} else if first[0] >= 0xef {
			r = transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))
		}
	}
	for err := error(nil); err == nil; {
		select {
		case buf := <-free:
			var n int
			n, err = r.Read(buf)
			select {
			case chunks <- chunk{buf[:n], err}:
			case <-quit:
				return
			}
		case <-quit:
			return
		}
	}
}
