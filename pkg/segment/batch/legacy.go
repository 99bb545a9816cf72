package batch

import (
	"errors"
	"fmt"
)

var errNested = errors.New("a compressed message holds another compressed message")

// openMessage starts on a message of magic 0 or 1. A compressed one is walked
// once here, since only its last inner message tells the offsets of the rest.
func (d *Decoder) openMessage(data []byte) error {
	h := &d.header
	d.rest, d.shift = data, 0
	if h.Codec() == None {
		return nil
	}
	_, value, err := d.messageFields(data, h.Magic)
	if err != nil {
		return err
	}
	if err := d.inflate(value); err != nil {
		return err
	}
	var inner Header
	var first int64
	var count int32
	for rest := d.rest; len(rest) > 0; rest = rest[inner.Size:] {
		previous := inner
		err := inner.Verify(rest)
		if d.Lenient && (errors.Is(err, errCutShort) || errors.Is(err, errShortHeader)) {
			d.rest, inner = d.rest[:len(d.rest)-len(rest)], previous
			break
		}
		if err != nil && (!d.Lenient || !errors.Is(err, errChecksum)) {
			return fmt.Errorf("wrapped message %d: %w", count+1, err)
		}
		if inner.Codec() != None {
			return errNested
		}
		if inner.Magic != h.Magic {
			return fmt.Errorf("a message of magic %d wraps one of magic %d", h.Magic, inner.Magic)
		}
		if count++; count == 1 {
			first = inner.BaseOffset
		}
	}
	if count == 0 {
		return errors.New("a compressed message holds no messages")
	}
	if h.Magic == 1 {
		d.shift = h.LastOffset - inner.LastOffset
	}
	h.BaseOffset, h.Count = first+d.shift, count
	return nil
}

func (d *Decoder) nextMessage() (err error) {
	var m Header
	if err := m.Parse(d.rest); err != nil {
		return err
	}
	r := &d.record
	r.Offset, r.Timestamp, r.Headers = m.BaseOffset+d.shift, m.MaxTimestamp, r.Headers[:0]
	d.message, d.rest = d.rest[:m.Size], d.rest[m.Size:]
	r.Key, r.Value, err = d.messageFields(d.message, m.Magic)
	return err
}

func (d *Decoder) messageFields(message []byte, magic int8) (key, value []byte, err error) {
	rest := message[18+8*int(magic):]
	var fields [2][]byte
	for i := range fields {
		if len(rest) < 4 {
			return nil, nil, errRecordFields
		}
		n := int(int32(be.Uint32(rest)))
		if rest = rest[4:]; n > len(rest) {
			return nil, nil, errRecordFields
		}
		if n >= 0 {
			fields[i], rest = rest[:n:n], rest[n:]
		}
	}
	if len(rest) > 0 && !d.Lenient {
		return nil, nil, errRecordFields
	}
	return fields[0], fields[1], nil
}
