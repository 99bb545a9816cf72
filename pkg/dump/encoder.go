package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

const (
	writeBytes = 1 << 20
	hugeBytes  = 16 << 20
)

// encoder packs records into batches, and hands those to a goroutine that writes
// them, so that reading, encoding and writing overlap.
type encoder struct {
	in      *Input
	now     int64
	line    int64 // of the input, from 1
	next    int64 // the lowest offset that the next record may have
	builder batch.Builder
	open    bool  // builder holds a batch
	base    int64 // of that batch
	filling parcel
	sent    bool // a parcel has gone since the last tick
	warned  bool
	skipped int64

	parcels chan parcel
	free    chan []byte
	done    chan struct{}
	failed  atomic.Bool
	// The writing goroutine's, until done is closed.
	result Appended
	err    error
}

// parcel is whole batches.
type parcel struct {
	data []byte
	sync bool
}

var errWriteFailed = errors.New("a write failed") // finish has the cause

func startEncoder(p *partition.Partition, in *Input) *encoder {
	e := &encoder{in: in, next: p.HighWaterMark(), parcels: make(chan parcel, 1), free: make(chan []byte, 3), done: make(chan struct{})}
	for range cap(e.free) - 1 {
		e.free <- nil
	}
	go func() {
		defer close(e.done)
		for parcel := range e.parcels {
			if e.err == nil {
				e.err = e.write(p, parcel)
				e.failed.Store(e.err != nil)
			}
			e.free <- parcel.data[:0]
		}
	}()
	return e
}

func (e *encoder) write(p *partition.Partition, parcel parcel) error {
	start := p.HighWaterMark()
	_, _, err := p.AppendRaw(context.Background(), parcel.data, e.in.KeepOffsets)
	var h batch.Header
	var legacy batch.Decoder
	for data, end := parcel.data, p.HighWaterMark(); end > start && h.Parse(data) == nil && h.LastOffset < end; data = data[h.Size:] {
		if h.Magic < 2 && legacy.Reset(data) == nil {
			h = *legacy.Header()
		}
		if e.result.FirstOffset == nil {
			e.result.FirstOffset, e.result.LastOffset = new(h.BaseOffset), new(int64)
		}
		e.result.Records, *e.result.LastOffset = e.result.Records+int64(h.Count), h.LastOffset
	}
	if err == nil && parcel.sync {
		err = p.Sync(context.Background())
	}
	return err
}

// add encodes a record. Its offset counts only with KeepOffsets.
func (e *encoder) add(r *batch.Record, hasTimestamp bool) error {
	if !hasTimestamp {
		if r.Timestamp = e.now; e.in.Timestamp != nil {
			r.Timestamp = *e.in.Timestamp
		}
	}
	if len(r.Headers) == 0 {
		r.Headers = e.in.Headers
	}
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	switch {
	case int64(size) > e.in.MaxRecordBytes:
		return fmt.Errorf("a record of %d bytes is %w of %d (--max-record-bytes)", size, batch.ErrTooLarge, e.in.MaxRecordBytes)
	case !e.in.KeepOffsets:
		r.Offset = e.next
	case r.Offset < e.next || r.Offset >= math.MaxInt64-1:
		return fmt.Errorf("offsets must rise: it has %d, and the next free one is %d", r.Offset, e.next)
	}
	const overhead = 12 // a record's lengths and deltas, as they usually are
	if e.open && (e.builder.Size()+size+overhead > e.in.Config.BatchBytes || r.Offset-e.base > math.MaxInt32) {
		if err := e.endBatch(); err != nil {
			return err
		}
	}
	if !e.open {
		h := batch.Plain(e.in.Config.Codec)
		h.BaseOffset, h.LeaderEpoch = r.Offset, -1 // the partition's
		e.builder.Begin(e.filling.data, h)
		e.open, e.base = true, r.Offset
	}
	e.builder.Add(r.Offset, r)
	e.next = r.Offset + 1
	return nil
}

func (e *encoder) endBatch() (err error) {
	if !e.open {
		return nil
	}
	start := len(e.filling.data)
	e.open = false
	if e.filling.data, err = e.builder.Finish(); err != nil {
		return err
	}
	return e.added(len(e.filling.data) - start)
}

// added follows each batch that joins the parcel.
func (e *encoder) added(size int) error {
	if size > brokerLimit && !e.warned {
		e.warned = true
		e.in.Warn(fmt.Errorf("a batch of %d bytes is past a broker's default limit of %d: raise the topic's max.message.bytes", size, brokerLimit))
	}
	if len(e.filling.data) < writeBytes {
		return nil
	}
	return e.send()
}

func (e *encoder) send() error {
	e.parcels <- e.filling
	if len(e.filling.data) > hugeBytes {
		// Wait for its buffer and fill that again, so that no other grows as large.
		spare := [...][]byte{<-e.free, <-e.free}
		defer func() { e.free <- spare[0]; e.free <- spare[1] }()
	}
	e.filling, e.sent = parcel{data: <-e.free}, true
	if e.failed.Load() {
		return errWriteFailed
	}
	return nil
}

// writeThrough writes what is waiting. If the input is slow, it syncs too.
func (e *encoder) writeThrough() error {
	slow := !e.sent
	if err := e.endBatch(); err != nil {
		return err
	}
	var err error
	if e.filling.sync = slow; len(e.filling.data) > 0 {
		err = e.send()
	} else if e.failed.Load() {
		err = errWriteFailed
	}
	e.sent = false
	return err
}

// finish writes the rest, and returns the first failure to write.
func (e *encoder) finish() error {
	err := e.endBatch()
	e.parcels <- parcel{data: e.filling.data}
	close(e.parcels)
	<-e.done
	e.result.Skipped = e.skipped
	return cmp.Or(e.err, err)
}
