package logview

import (
	"context"
	"fmt"
	"io"
	"time"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

const pollInterval = 100 * time.Millisecond

// Reading says how a Cursor reads.
type Reading struct {
	// From is the first offset wanted. The first batch may begin below it.
	From int64
	// Idle, if set, makes the cursor follow the log: at the end it is called
	// before each wait for more, and a tail that is not whole is not damage yet.
	Idle func() error
	Deep bool
	// Workers, above 1, checksum large segments ahead. Bytes then reads a batch again.
	Workers int
}

// Cursor yields a log's intact batches and damaged ranges, in order. Close it.
type Cursor struct {
	ctx     context.Context
	log     *Log
	how     Reading
	live    bool
	next    int64 // the offset after the last batch yielded
	started bool
	file    *segfile.File
	scanner *segfile.Reader
	resume  int64 // the position after the last item taken from the scanner
	expect  int64
	last    batch.Header // of the open segment, and the position after it
	lastEnd int64
	sought  bool // a hole after it has been

	// Damage before the first batch is held back until that shows whether it
	// lies before From.
	held   []scan.Item
	parked *scan.Item
	item   *scan.Item
	err    error
}

// Read starts a cursor, which has a listing of its own.
func (l *Log) Read(ctx context.Context, how Reading) *Cursor {
	own := *l
	return &Cursor{ctx: ctx, log: &own, how: how, next: how.From, live: l.Live()}
}

// ReadStream starts a cursor on one segment that can be read only once.
func ReadStream(ctx context.Context, r io.Reader, name string, from, maxBytes int64) *Cursor {
	f, _ := segfile.Open(ctx, segfile.Ref{Source: source.NewStream(r, name), Path: name, Base: scan.UnknownBase}) // a stream always opens
	f.MaxBytes = maxBytes
	return &Cursor{ctx: ctx, next: from, file: f, scanner: f.Scan(scan.Options{})}
}

// Item is what Next found, lent until the next call.
func (c *Cursor) Item() *scan.Item { return c.item }

// Path is the file that holds the item.
func (c *Cursor) Path() string { return c.file.Path }

// Offset is the offset after the last intact batch, or From.
func (c *Cursor) Offset() int64 { return c.next }

// Start is the log start as the cursor last saw it. It has risen if segments were
// deleted before the cursor came to them.
func (c *Cursor) Start() int64 { return c.log.Start }

// Bytes reads the batch, or what there is of a damaged one, and lends it until
// the next call.
func (c *Cursor) Bytes() ([]byte, error) { return c.scanner.Load(c.item) }

// Err is the error that ended the reading. Damage is not one.
func (c *Cursor) Err() error { return c.err }

// Close releases the open segment.
func (c *Cursor) Close() {
	if c.file != nil {
		c.scanner.Close()
		c.file.Close()
		c.file = nil
	}
}

// Next moves to the next item. It returns false at the end or at an error.
func (c *Cursor) Next() bool {
	for c.err == nil {
		switch {
		case c.started && len(c.held) > 0:
			c.item, c.held = &c.held[0], c.held[1:]
			return true
		case c.parked != nil:
			c.item, c.parked = c.parked, nil
			c.next = c.item.LastOffset + 1
			return true
		case c.file == nil:
			if !c.open(-1) {
				return false
			}
		case c.scanner.Next() && c.take(c.scanner.Item()):
			if c.item != nil {
				return true
			}
		case c.err != nil:
		case c.scanner.Err() != nil:
			c.err = c.scanner.Err()
		case !c.sought:
			c.seekHole()
		case len(c.held) > 0:
			c.started = true
		case !c.advance():
			return false
		}
	}
	return false
}

// take sets c.item if it is to be yielded now. It is false at a tail that is
// still being written.
func (c *Cursor) take(it *scan.Item) bool {
	c.item = nil
	if it.Kind != scan.Intact {
		if c.log != nil {
			growing := (c.live || c.how.Idle != nil) && c.file.Ceiling == 0 && it.End() == c.file.Size && !it.Kind.Whole()
			if c.err = c.log.refuseForeign(c.file, it); growing || c.err != nil {
				return false
			}
		} else if it.Position == 0 && it.Kind == scan.BadFraming && it.Size == 0 && c.scanner.Done() {
			c.err = fmt.Errorf("%s: is not a Kafka log: nothing in it is a batch", c.file.Path)
			return false
		}
		c.resume, c.held = it.End(), append(c.held, *it)
		c.started = c.started || c.next <= max(c.file.Base, 0)
		return true
	}
	c.resume, c.expect = it.End(), it.LastOffset+1
	c.last, c.lastEnd = it.Header, it.End()
	if it.BaseOffset <= c.next {
		c.held = c.held[:0]
	}
	switch {
	case it.LastOffset < c.next:
	case len(c.held) > 0:
		c.started, c.parked = true, it
	default:
		c.started, c.item, c.next = true, it, it.LastOffset+1
	}
	return true
}

// seekHole holds any hole after the segment that has been read.
func (c *Cursor) seekHole() {
	var hole *chain.Hole
	c.sought = true
	if hole, c.err = c.file.HoleAfter(c.last, c.lastEnd); hole != nil && hole.Last >= c.next {
		c.held = append(c.held, hole.Item(c.file.Size))
	}
}

// open opens the segment in which c.next belongs, or the first above after.
func (c *Cursor) open(after int64) bool {
	c.Close()
	l := c.log
	c.live = c.live || l.Live() // a writer may have come since
	l.live = c.live
	c.err = l.Retry(func() error {
		i := l.Holding(max(c.next, after))
		if i >= len(l.Segments) {
			return nil
		}
		f, err := l.OpenSegment(c.ctx, i)
		if err != nil {
			return err
		}
		f.Growing = f.Ceiling == 0 && (c.live || c.how.Idle != nil)
		place, err := f.Locate(c.next)
		if err != nil {
			f.Close()
			return err
		}
		c.file, c.scanner, c.resume, c.expect = f, f.ScanFrom(place, scan.Options{Deep: c.how.Deep, Workers: c.how.Workers}), place.Position, 0
		c.last, c.lastEnd, c.sought = batch.Header{}, 0, c.live || c.how.Idle != nil
		return nil
	})
	if c.file == nil && c.err == nil && c.how.Idle != nil {
		return c.wait()
	}
	return c.file != nil
}

// advance finds more to read at the end of what was opened.
func (c *Cursor) advance() bool {
	if c.file.Ceiling > 0 {
		return c.open(c.file.Ceiling)
	}
	for c.how.Idle != nil && c.wait() {
		// The listing is older than the size, so a roll hides no last batch.
		ceiling := int64(0)
		for _, ref := range c.log.Segments {
			if ref.Base > c.file.Base && ceiling == 0 {
				ceiling = ref.Base
			}
		}
		size, err := c.file.CurrentSize()
		if c.err = err; err != nil {
			return false
		}
		if size < c.resume { // truncated: go by offset
			return c.open(-1)
		}
		if size != c.file.Size || ceiling > 0 || c.resume < size && size-c.resume < 1<<20 {
			c.scanner.Close()
			c.file.Size, c.file.Ceiling = size, ceiling
			c.scanner = c.file.Scan(scan.Options{Start: c.resume, Expect: c.expect, Deep: c.how.Deep})
			return true
		}
	}
	return false
}

func (c *Cursor) wait() bool {
	if c.err = c.how.Idle(); c.err != nil {
		return false
	}
	select {
	case <-c.ctx.Done():
		c.err = c.ctx.Err()
	case <-time.After(pollInterval):
		c.live = true
		c.err = c.log.Relist()
	}
	return c.err == nil
}
