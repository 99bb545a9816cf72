package kafkadump

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

// topics gives the decoders of internal topics their tables.
var topics = map[Decoder]schema.Topic{
	Offsets: schema.Offsets, Transactions: schema.Transactions, Metadata: schema.Metadata,
	Remote: schema.Remote, Share: schema.Share,
}

// startRecords turns the decoder to a batch. Kafka decompresses and parses a
// whole batch before it yields a record, so one that is bad anywhere fails here.
func (d *dumper) startRecords(h *header, data []byte) error {
	if err := d.decoder.Reset(h.decodable(data)); err != nil {
		return err
	}
	if h.Codec() == batch.None {
		return nil
	}
	return d.lookAhead()
}

// lookAhead returns the error that reading the remaining records would end on.
func (d *dumper) lookAhead() error {
	ahead := d.decoder
	for ahead.Next() { //nolint:revive // only the error matters
	}
	return ahead.Err()
}

// records prints a line for each record of a batch.
func (d *dumper) records(ctx context.Context, h *header, data []byte) error {
	if err := d.startRecords(h, data); err != nil {
		return err
	}
	d.columns.timestamp = column{} // its label is the batch's
	for left := d.decoder.Header().Count; d.decoder.Next(); left-- {
		if left == 1 { // bytes after the last record keep Kafka from printing it
			if err := d.lookAhead(); err != nil {
				return err
			}
		}
		if err := d.record(h, d.decoder.Record()); err != nil {
			return err
		}
		if err := d.endLine(ctx); err != nil {
			return err
		}
	}
	return d.decoder.Err()
}

func (d *dumper) record(h *header, r *batch.Record) (err error) {
	if r.Offset != d.due {
		d.remark(offsetGap, d.path, d.due-1, r.Offset)
	}
	d.due = r.Offset + 1

	control := h.Attributes.Has(batch.Control)
	if !d.SkipRecordMetadata {
		d.recordMetadata(h, r)
		if control {
			d.buf, err = schema.AppendDumpControl(d.buf, r.Key, r.Value)
		}
	}
	if d.PrintDataLog && !control {
		err = d.contents(r)
	}
	if err != nil {
		return fmt.Errorf("offset %d: %w", r.Offset, err)
	}
	return nil
}

func (d *dumper) recordMetadata(h *header, r *batch.Record) {
	c, at := &d.columns, len(d.buf)
	b := slices.Grow(d.buf, 5*columnWidth)[:at+5*columnWidth]
	at = c.offset.put(b, at, "| offset: ", r.Offset)
	at = c.timestamp.put(b, at, h.timestampLabel(), r.Timestamp)
	at = c.keySize.put(b, at, " keySize: ", size(r.Key))
	at = c.valueSize.put(b, at, " valueSize: ", size(r.Value))
	if h.Magic < 2 {
		d.buf = b[:at]
		var m batch.Header
		d.boolean(" isValid: ", m.Verify(d.decoder.Message()) == nil)
		d.number(" crc: ", int64(m.CRC))
		return
	}
	sequence := int32(-1)
	if h.BaseSequence >= 0 {
		sequence = addSequence(h.BaseSequence, int32(r.Offset-h.BaseOffset))
	}
	at = c.sequence.put(b, at, " sequence: ", int64(sequence))
	b = append(b[:at], " headerKeys: ["...)
	for i := range r.Headers {
		if i > 0 {
			b = append(b, ',')
		}
		b = schema.AppendText(b, r.Headers[i].Key)
	}
	d.buf = append(b, ']')
}

func size(b []byte) int64 {
	if b == nil {
		return -1
	}
	return int64(len(b))
}

// contents prints a key and value, or on error neither.
func (d *dumper) contents(r *batch.Record) (err error) {
	b := d.buf
	if d.SkipRecordMetadata && (r.Key != nil || r.Value != nil || d.Value >= Offsets) {
		b = append(b, '|')
	}
	if d.Value >= Offsets {
		b, err = schema.AppendDump(append(b, ' '), topics[d.Value], r.Offset, r.Key, r.Value)
	} else {
		if r.Key != nil {
			b, err = d.Key.append(append(b, " key: "...), r.Key)
		}
		if r.Value != nil && err == nil {
			b, err = d.Value.append(append(b, " payload: "...), r.Value)
		}
	}
	if err == nil {
		d.buf = b
	}
	return err
}

func (d Decoder) append(dst, b []byte) ([]byte, error) {
	switch {
	case d != Integer && d != Long:
		return schema.AppendText(dst, b), nil
	case d == Integer && len(b) >= 4:
		return appendNumber(dst, "", int64(int32(binary.BigEndian.Uint32(b)))), nil
	case d == Long && len(b) >= 8:
		return appendNumber(dst, "", int64(binary.BigEndian.Uint64(b))), nil
	}
	return dst, fmt.Errorf("%d bytes are too few for the number that the decoder expects", len(b))
}
