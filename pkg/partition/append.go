package partition

import (
	"context"
	"errors"
	"fmt"
	"time"

	"logtool/pkg/segment/batch"
)

// Append writes a record and returns its offset. A call that is cancelled once
// queued may still be written.
func (p *Partition) Append(ctx context.Context, record Record) (int64, error) {
	size, err := p.admit([]Record{record})
	if err != nil {
		return 0, err
	}
	if record.Timestamp == 0 {
		record.Timestamp = time.Now().UnixMilli()
	}
	if p.takeTurn(ctx, size) {
		defer p.turn.Unlock()
		return p.writeRecord(&record)
	}
	r := p.newRequest(oneRecord)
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
	if _, err := p.admit(records); err != nil || len(records) == 0 {
		return nil, err
	}
	r, now := p.newRequest(newBatches), time.Now().UnixMilli()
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

// admit refuses what a reader with the default limit could not read back, and what
// compaction would drop. It returns about the size of their batch.
func (p *Partition) admit(records []Record) (size int, err error) {
	const overhead = 32 // at most, for a record's lengths and deltas
	size = batch.HeaderSize
	for i := range records {
		if records[i].Key == nil && p.config.Compaction != nil {
			return 0, errors.New("a record of a compacted log needs a key")
		}
		size += overhead + len(records[i].Key) + len(records[i].Value)
		for _, h := range records[i].Headers {
			size += overhead + len(h.Key) + len(h.Value)
		}
	}
	if size > batch.DefaultMaxBytes {
		return 0, fmt.Errorf("a batch of about %d bytes is %w of %d", size, batch.ErrTooLarge, batch.DefaultMaxBytes)
	}
	return size, nil
}

// AppendRaw writes encoded batches, once it has checked their checksums and held
// their records against their headers, and returns the offsets that they cover,
// from first up to but not including end. They get new base offsets and the
// partition's leader epoch, unless keepOffsets is set: then offsets must rise,
// epochs must not fall, an epoch of −1 becomes the partition's, magic 0 and 1 are
// taken too, and an empty log starts where the first batch does.
//
// It takes batches over until it returns, and for good if ctx ends the call.
// After an error HighWaterMark tells how many of them were written.
func (p *Partition) AppendRaw(ctx context.Context, batches []byte, keepOffsets bool) (first, end int64, err error) {
	var d batch.Decoder
	return p.appendEncoded(ctx, batches, keepOffsets, func(h *batch.Header, data []byte) error {
		if err := h.Verify(data); err != nil {
			return err
		}
		return d.Check(data)
	})
}

// AppendUnchecked is AppendRaw for batches that the caller has just encoded or
// checked. It reads only their headers.
func (p *Partition) AppendUnchecked(ctx context.Context, batches []byte, keepOffsets bool) (first, end int64, err error) {
	return p.appendEncoded(ctx, batches, keepOffsets, func(h *batch.Header, data []byte) error {
		if h.Parse(data) == nil && h.Size <= int64(len(data)) {
			return nil
		}
		return h.Verify(data) // which says what is wrong
	})
}

func (p *Partition) appendEncoded(ctx context.Context, batches []byte, keepOffsets bool, parse func(*batch.Header, []byte) error) (first, end int64, err error) {
	var h batch.Header
	for at := int64(0); at < int64(len(batches)); at += h.Size {
		if err := parse(&h, batches[at:]); err != nil {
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
