package partition

import (
	"context"
	"fmt"
	"sync"
	"time"

	"logtool/pkg/segment/batch"
)

type requestKind uint8

const (
	oneRecord   requestKind = iota // data is its key and value
	newBatches                     // data is batches that need offsets
	keptBatches                    // data is batches that bring their own
	syncLog
)

// request is a call on its way to the writer. It owns all that it points to,
// since a cancelled caller does not wait for it.
type request struct {
	kind     requestKind
	record   Record
	data     []byte
	builder  batch.Builder
	borrowed bool // data is the caller's

	first, end int64 // the offsets that the writer gave it
	err        error
	done       chan struct{}
}

const maxPooledBytes = 4 << 20

var requests = sync.Pool{New: func() any { return &request{done: make(chan struct{}, 1), data: []byte{}} }}

func newRequest(kind requestKind) *request {
	r := requests.Get().(*request)
	r.kind, r.data, r.err = kind, r.data[:0], nil
	return r
}

// call hands r to the writer, waits for it, and recycles it.
func (p *Partition) call(ctx context.Context, r *request) (first, end int64, err error) {
	if err := p.send(ctx, r); err != nil {
		return 0, 0, err
	}
	if cancelled := ctx.Done(); cancelled == nil {
		<-r.done
	} else {
		select {
		case <-r.done:
		case <-cancelled:
			return 0, 0, ctx.Err()
		}
	}
	first, end, err = r.first, r.end, r.err
	if !r.borrowed && cap(r.data) <= maxPooledBytes {
		requests.Put(r)
	}
	return first, end, err
}

func (p *Partition) send(ctx context.Context, r *request) error {
	p.senders.RLock()
	defer p.senders.RUnlock()
	if p.closed() {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.inbox <- r:
		return nil
	default:
	}
	select {
	case p.inbox <- r:
		return nil
	case <-p.closing:
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Append writes a record and returns its offset. A call that is cancelled once
// queued may still be written.
func (p *Partition) Append(ctx context.Context, record Record) (int64, error) {
	if err := checkSize([]Record{record}); err != nil {
		return 0, err
	}
	r := newRequest(oneRecord)
	own := func(b []byte) []byte {
		if b == nil {
			return nil
		}
		r.data = append(r.data, b...)
		return r.data[len(r.data)-len(b):]
	}
	r.record = Record{Timestamp: record.Timestamp, Key: own(record.Key), Value: own(record.Value), Headers: r.record.Headers[:0]}
	for _, h := range record.Headers {
		r.record.Headers = append(r.record.Headers, batch.RecordHeader{Key: own(h.Key), Value: own(h.Value)})
	}
	if record.Timestamp == 0 {
		r.record.Timestamp = time.Now().UnixMilli()
	}
	offset, _, err := p.call(ctx, r)
	return offset, err
}

// AppendBatch writes records as one Kafka batch, which readers and a crash see
// whole or not at all, and returns their offsets in order. A call that is
// cancelled once queued may still be written.
func (p *Partition) AppendBatch(ctx context.Context, records []Record) ([]int64, error) {
	if p.closed() {
		return nil, ErrClosed
	}
	if err := checkSize(records); err != nil || len(records) == 0 {
		return nil, err
	}
	r, now := newRequest(newBatches), time.Now().UnixMilli()
	r.builder.Begin(r.data, batch.Plain(p.config.Codec))
	for i := range records {
		record := &records[i]
		if record.Timestamp == 0 {
			record = &Record{Timestamp: now, Key: record.Key, Value: record.Value, Headers: record.Headers}
		}
		r.builder.Add(int64(i), record)
	}
	var err error
	if r.data, err = r.builder.Finish(); err != nil {
		return nil, err
	}
	first, _, err := p.call(ctx, r)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, len(records))
	for i := range offsets {
		offsets[i] = first + int64(i)
	}
	return offsets, nil
}

// checkSize refuses what a reader with the default limit could not read back.
func checkSize(records []Record) error {
	const overhead = 32 // at most, for a record's lengths and deltas
	size := batch.HeaderSize
	for i := range records {
		size += overhead + len(records[i].Key) + len(records[i].Value)
		for _, h := range records[i].Headers {
			size += overhead + len(h.Key) + len(h.Value)
		}
	}
	if size > batch.DefaultMaxBytes {
		return fmt.Errorf("a batch of about %d bytes is %w of %d", size, batch.ErrTooLarge, batch.DefaultMaxBytes)
	}
	return nil
}

// AppendRaw writes encoded batches, whose checksums it checks first, and returns
// the offsets that they cover, from first up to but not including end. They get
// new base offsets and the partition's leader epoch, unless keepOffsets is set:
// then offsets must rise, epochs must not fall, an epoch of −1 becomes the
// partition's, and magic 0 and 1 are taken too.
//
// It takes batches over until it returns, and for good if ctx ends the call.
// After an error HighWaterMark tells how many of them were written.
func (p *Partition) AppendRaw(ctx context.Context, batches []byte, keepOffsets bool) (first, end int64, err error) {
	var h batch.Header
	for at := int64(0); at < int64(len(batches)); at += h.Size {
		if err := h.Verify(batches[at:]); err != nil {
			return 0, 0, fmt.Errorf("the batch at position %d: %w", at, err)
		}
		if h.Magic < 2 && !keepOffsets {
			return 0, 0, fmt.Errorf("the batch at position %d has magic %d, whose offsets cannot be changed", at, h.Magic)
		}
	}
	r := &request{kind: newBatches, data: batches, done: make(chan struct{}, 1), borrowed: true}
	if keepOffsets {
		r.kind = keptBatches
	}
	return p.call(ctx, r)
}

// Sync returns once the kernel has synced all that was appended before it.
// After a failed sync the partition refuses writes.
func (p *Partition) Sync(ctx context.Context) error {
	_, _, err := p.call(ctx, newRequest(syncLog))
	return err
}
