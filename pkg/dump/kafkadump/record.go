package kafkadump

import (
	"encoding/binary"
	"fmt"

	"logtool/pkg/dump/internal/decimal"
	"logtool/pkg/dump/internal/escape"
	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
)

// topics gives the decoders of internal topics their tables.
var topics = map[Decoder]schema.Topic{
	Offsets: schema.Offsets, Transactions: schema.Transactions, Metadata: schema.Metadata,
	Remote: schema.Remote, Share: schema.Share,
}

// lookAhead returns the error that reading the remaining records would end on.
func (p *printer) lookAhead() error {
	ahead := p.decoder
	for ahead.Next() { //nolint:revive // only the error matters
	}
	return ahead.Err()
}

// records prints a line for each record of the decoder's batch.
func (p *printer) records(h *header) error {
	// Kafka decompresses and parses a whole batch before it yields a record, so one
	// that is bad anywhere prints none.
	if h.Codec() != batch.None {
		if err := p.lookAhead(); err != nil {
			return err
		}
	}
	for left := p.decoder.Header().Count; p.decoder.Next(); left-- {
		if left == 1 { // bytes after the last record keep Kafka from printing it
			if err := p.lookAhead(); err != nil {
				return err
			}
		}
		if err := p.record(h, p.decoder.Record()); err != nil {
			return err
		}
		if err := p.endLine(); err != nil {
			return err
		}
	}
	return p.decoder.Err()
}

func (p *printer) record(h *header, r *batch.Record) (err error) {
	p.count(r.Offset)
	control := h.Attributes.Has(batch.Control)
	if !p.SkipRecordMetadata {
		p.recordMetadata(h, r)
		if control {
			p.buf, err = schema.AppendDumpControl(p.buf, r.Key, r.Value)
		}
	}
	if p.PrintDataLog && !control {
		err = p.contents(r)
	}
	if err != nil {
		return fmt.Errorf("offset %d: %w", r.Offset, err)
	}
	return nil
}

// columns are the numbers of a record's line.
type columns struct{ offset, timestamp, keySize, valueSize, sequence decimal.Counter }

func (p *printer) recordMetadata(h *header, r *batch.Record) {
	c := &p.columns
	b := c.offset.Append(append(p.buf, "| offset: "...), r.Offset)
	b = c.timestamp.Append(h.appendTimestampLabel(b), r.Timestamp)
	b = c.keySize.Append(append(b, " keySize: "...), size(r.Key))
	b = c.valueSize.Append(append(b, " valueSize: "...), size(r.Value))
	if h.Magic < 2 {
		p.buf = b
		var m batch.Header
		p.boolean(" isValid: ", m.Verify(p.decoder.Message()) == nil)
		p.number(" crc: ", int64(m.CRC))
		return
	}
	sequence := int32(-1)
	if h.BaseSequence >= 0 {
		sequence = addSequence(h.BaseSequence, int32(r.Offset-h.BaseOffset))
	}
	b = c.sequence.Append(append(b, " sequence: "...), int64(sequence))
	b = append(b, " headerKeys: ["...)
	for i := range r.Headers {
		if i > 0 {
			b = append(b, ',')
		}
		b = schema.AppendText(b, r.Headers[i].Key)
	}
	p.buf = append(b, ']')
}

func size(b []byte) int64 {
	if b == nil {
		return -1
	}
	return int64(len(b))
}

// contents prints a key and value, or on error neither.
func (p *printer) contents(r *batch.Record) (err error) {
	b := p.buf
	if p.SkipRecordMetadata && (r.Key != nil || r.Value != nil || p.Value >= Offsets) {
		b = append(b, '|')
	}
	if p.Value >= Offsets {
		b, err = schema.AppendDump(append(b, ' '), topics[p.Value], r.Offset, r.Key, r.Value)
	} else {
		if r.Key != nil {
			b, err = p.Key.append(append(b, " key: "...), r.Key)
		}
		if r.Value != nil && err == nil {
			b, err = p.Value.append(append(b, " payload: "...), r.Value)
		}
	}
	if err == nil {
		p.buf = b
	}
	return err
}

func (d Decoder) append(dst, b []byte) ([]byte, error) {
	switch {
	case d != Integer && d != Long:
		if text, ok := escape.QuickASCII(dst, b); ok {
			return text, nil
		}
		return schema.AppendText(dst, b), nil
	case d == Integer && len(b) >= 4:
		return appendNumber(dst, "", int64(int32(binary.BigEndian.Uint32(b)))), nil
	case d == Long && len(b) >= 8:
		return appendNumber(dst, "", int64(binary.BigEndian.Uint64(b))), nil
	}
	return dst, fmt.Errorf("%d bytes are too few for the number that the decoder expects", len(b))
}
