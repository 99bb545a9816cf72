package ingest

import (
	"cmp"
	"fmt"
	"math"

	"logtool/pkg/segment/batch"
)

const (
	writeBytes  = 1 << 20
	brokerLimit = 1<<20 + 12 // a broker's default message.max.bytes
)

// encoder packs records into batches, and hands those to a writer.
type encoder struct {
	in      *Options
	writer  *writer
	now     int64
	line    int64 // of the input, from 1
	next    int64 // the lowest offset that the next record may have
	builder batch.Builder
	open    bool   // builder holds a batch
	base    int64  // of that batch
	filling []byte // whole batches
	sent    bool   // some have gone since the last tick
	warned  bool
	skipped int64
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
	if e.open && (e.builder.Size()+size+overhead > e.in.BatchBytes || r.Offset-e.base > math.MaxInt32) {
		if err := e.endBatch(); err != nil {
			return err
		}
	}
	if !e.open {
		h := batch.Plain(e.in.Codec)
		h.BaseOffset, h.LeaderEpoch = r.Offset, -1 // the partition's
		e.builder.Begin(e.filling, h)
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
	start := len(e.filling)
	e.open = false
	if e.filling, err = e.builder.Finish(); err != nil {
		return err
	}
	return e.added(len(e.filling) - start)
}

// added follows each batch that joins the parcel.
func (e *encoder) added(size int) error {
	if size > brokerLimit && !e.warned {
		e.warned = true
		e.in.Warn(fmt.Errorf("a batch of %d bytes is past a broker's default limit of %d: raise the topic's max.message.bytes", size, brokerLimit))
	}
	if len(e.filling) < writeBytes {
		return nil
	}
	return e.send(false)
}

func (e *encoder) send(sync bool) (err error) {
	e.sent = true
	e.filling, err = e.writer.start(e.filling, sync)
	return err
}

// writeThrough writes what is waiting. If the input is slow, it syncs too.
func (e *encoder) writeThrough() error {
	slow := !e.sent
	err := e.endBatch()
	if err == nil && len(e.filling) > 0 {
		err = e.send(slow)
	} else if err == nil {
		err = e.writer.wait()
	}
	e.sent = false
	return err
}

// finish writes the rest, and returns the first failure to write.
func (e *encoder) finish() error {
	err := e.endBatch()
	return cmp.Or(e.send(false), e.writer.wait(), err)
}
