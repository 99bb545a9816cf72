package batch

import (
	"errors"
	"fmt"

	"github.com/pierrec/lz4/v4"
)

// DefaultMaxBytes is the largest batch, stored or decompressed, that a Decoder
// takes unless told otherwise.
const DefaultMaxBytes = 256 << 20

// maxHeaders bounds one record's headers, each of which takes 24 times its
// stored size in memory.
const maxHeaders = 1 << 20

// ErrTooLarge means that a batch is past a limit. That is not damage.
var ErrTooLarge = errors.New("past the limit")

// Decoder reads the records of one batch after another, reusing its memory.
// The zero value is ready for Reset. It is not safe for concurrent use.
type Decoder struct {
	// MaxBytes is the limit on a batch's size; 0 means DefaultMaxBytes.
	MaxBytes int64
	// Lenient reads through what Kafka's own reader does: a wrong lz4 content
	// checksum, and in magic 0 and 1 a wrapped message that is cut or fails its
	// checksum, and bytes after a value.
	Lenient bool

	header   Header
	record   Record
	rest     []byte // the records not yet read
	inflated []byte
	message  []byte // the one last read, in magic 0 and 1
	read     int32
	shift    int64 // from a wrapped message's own offset to the log's
	err      error
}

// Reset starts on the batch at the start of data, whose checksum is the
// caller's business. Its error is also kept for Err.
func (d *Decoder) Reset(data []byte) error {
	d.read, d.rest = 0, nil
	d.err = d.open(data)
	return d.err
}

func (d *Decoder) open(data []byte) error {
	h := &d.header
	if err := h.Parse(data); err != nil {
		return err
	}
	if h.Size > d.limit() {
		return fmt.Errorf("a batch of %d bytes is %w of %d", h.Size, ErrTooLarge, d.limit())
	}
	if h.Size > int64(len(data)) {
		return errCutShort
	}
	if h.Magic < 2 {
		return d.openMessage(data[:h.Size])
	}
	if h.Count < 0 {
		return fmt.Errorf("the record count is %d", h.Count)
	}
	d.rest = data[HeaderSize:h.Size]
	if h.Codec() == None || (h.Count == 0 && len(d.rest) == 0) {
		return nil
	}
	return d.inflate(d.rest)
}

func (d *Decoder) limit() int64 {
	if d.MaxBytes > 0 {
		return d.MaxBytes
	}
	return DefaultMaxBytes
}

func (d *Decoder) inflate(src []byte) (err error) {
	d.inflated, err = decompress(d.inflated[:0], src, &d.header, int(d.limit()))
	d.rest = d.inflated
	switch {
	case errors.Is(err, ErrTooLarge):
		return fmt.Errorf("decompressed, the batch is %w of %d bytes", ErrTooLarge, d.limit())
	case err != nil && (!d.Lenient || !errors.Is(err, lz4.ErrInvalidFrameChecksum)):
		return fmt.Errorf("the records do not decompress (%s): %w", d.header.Codec(), err)
	}
	return nil
}

// Header is the batch's header, complete for every magic after a good Reset.
func (d *Decoder) Header() *Header { return &d.header }

// Record is the record that Next read. It is lent until the next call.
func (d *Decoder) Record() *Record { return &d.record }

// Message is the stored form of the record that Next read from a batch of
// magic 0 or 1, which has a checksum of its own. It is lent like the record.
func (d *Decoder) Message() []byte { return d.message }

// Buffered is the size of the records not yet read, decompressed.
func (d *Decoder) Buffered() int { return len(d.rest) }

// Err is the first error since Reset.
func (d *Decoder) Err() error { return d.err }

// Next reads one more record. It returns false at the end or at an error.
func (d *Decoder) Next() bool {
	if d.err != nil {
		return false
	}
	if d.read == d.header.Count {
		if len(d.rest) > 0 {
			d.err = fmt.Errorf("%d bytes follow the last of %d records", len(d.rest), d.read)
		}
		return false
	}
	var err error
	if d.header.Magic == 2 {
		err = d.nextRecord()
	} else {
		err = d.nextMessage()
	}
	d.read++
	if err != nil {
		d.err = fmt.Errorf("record %d of %d: %w", d.read, d.header.Count, err)
		return false
	}
	if d.header.Attributes.Has(LogAppendTime) {
		d.record.Timestamp = d.header.MaxTimestamp
	}
	return true
}

var (
	errRecordLength = errors.New("its length runs past the end of the batch")
	errRecordFields = errors.New("its fields do not fill its length")
)

// nextRecord tries shortVarint on each field first, since a call costs more than the reading.
func (d *Decoder) nextRecord() error {
	length, at := shortVarint(d.rest, 0)
	if at == 0 {
		length, at = varint(d.rest, 0)
	}
	if at > len(d.rest) || length < 0 || length > int64(len(d.rest)-at) {
		return errRecordLength
	}
	b, r := d.rest[:at+int(length)], &d.record
	d.rest = d.rest[len(b):]

	delta, next := shortVarint(b, at+1) // past the unused attributes
	if next == 0 {
		delta, next = varlong(b, at+1)
	}
	r.Timestamp = d.header.BaseTimestamp + delta
	if delta, at = shortVarint(b, next); at == 0 {
		delta, at = varint(b, next)
	}
	r.Offset = d.header.BaseOffset + delta
	if length, next = shortVarint(b, at); next == 0 {
		length, next = varint(b, at)
	}
	r.Key, at = bytesAt(b, next, length)
	if length, next = shortVarint(b, at); next == 0 {
		length, next = varint(b, at)
	}
	r.Value, at = bytesAt(b, next, length)
	if r.Headers = r.Headers[:0]; at == len(b)-1 && b[at] == 0 {
		return nil
	}
	return d.readHeaders(b, at)
}

func (d *Decoder) readHeaders(b []byte, at int) error {
	r := &d.record
	headers, at := varint(b, at)
	if headers < 0 || headers > int64(len(b)-at)/2 {
		return errRecordFields
	}
	if headers > maxHeaders {
		return fmt.Errorf("%d headers are %w of %d", headers, ErrTooLarge, maxHeaders)
	}
	for range headers {
		var h RecordHeader
		h.Key, at = varbytes(b, at)
		h.Value, at = varbytes(b, at)
		if h.Key == nil {
			return errRecordFields
		}
		r.Headers = append(r.Headers, h)
	}
	if at != len(b) {
		return errRecordFields
	}
	return nil
}

// shortVarint reads a varint of one or two bytes, unless it is at the very end of b.
// For any other it returns the position 0.
func shortVarint(b []byte, at int) (int64, int) {
	if at+1 >= len(b) {
		return 0, 0
	}
	u := int64(b[at])
	if u >= 0x80 {
		at++
		if u += int64(b[at])<<7 - 0x80; u >= 1<<14 {
			return 0, 0
		}
	}
	return u>>1 ^ -(u & 1), at + 1
}

// varint reads a zigzag varint of 32 bits at a position and returns the position
// after it. A failure gives a position past the end, where every later read fails too.
func varint(b []byte, at int) (int64, int) { return zigzag(b, at, 32) }

func varlong(b []byte, at int) (int64, int) { return zigzag(b, at, 64) }

func zigzag(b []byte, at int, bits uint) (int64, int) {
	var u uint64
	for shift := uint(0); at < len(b); shift += 7 {
		c := b[at]
		at++
		if shift+7 > bits && c>>(bits-shift) != 0 {
			break
		}
		u |= uint64(c&0x7f) << shift
		if c < 0x80 {
			return int64(u>>1) ^ -int64(u&1), at
		}
	}
	return 0, len(b) + 1
}

func varbytes(b []byte, at int) ([]byte, int) {
	n, at := varint(b, at)
	return bytesAt(b, at, n)
}

// bytesAt takes n bytes at a position, or null for a negative n. It fails as varint does.
func bytesAt(b []byte, at int, n int64) ([]byte, int) {
	if n < 0 {
		return nil, at
	}
	if n > int64(len(b)-at) {
		return nil, len(b) + 1
	}
	end := at + int(n)
	return b[at:end:end], end
}

// Check reads every record of a batch and holds them against its header.
func (d *Decoder) Check(data []byte) error {
	if d.Reset(data) != nil {
		return d.err
	}
	h := &d.header
	last := h.BaseOffset - 1
	for d.Next() {
		r := &d.record
		switch {
		case r.Offset <= last || r.Offset > h.LastOffset:
			return fmt.Errorf("record %d has offset %d, out of order in a batch of offsets %d to %d", d.read, r.Offset, h.BaseOffset, h.LastOffset)
		case h.Magic == 2 && r.Timestamp > h.MaxTimestamp && h.MaxTimestamp != -1: // some producers leave it unset
			return fmt.Errorf("record %d has timestamp %d, above the batch's largest, %d", d.read, r.Timestamp, h.MaxTimestamp)
		case h.Attributes.Has(Control) && len(r.Key) < 4:
			return fmt.Errorf("control record %d has no type", d.read)
		}
		last = r.Offset
	}
	return d.err
}

// Decode returns the batch at the start of data, in memory of its own.
func (d *Decoder) Decode(data []byte) (Batch, error) {
	if d.Reset(data) != nil {
		return Batch{}, d.err
	}
	b := Batch{Header: d.header}
	for d.Next() {
		b.Records = append(b.Records, d.record.Clone())
	}
	return b, d.err
}

// Marker is the type of a control batch's first record; −1 for any other batch,
// and for one that does not decode.
func (d *Decoder) Marker(data []byte) ControlType {
	var h Header
	if h.Parse(data) != nil || !h.Attributes.Has(Control) || d.Reset(data) != nil || !d.Next() {
		return -1
	}
	return d.Record().ControlType()
}
