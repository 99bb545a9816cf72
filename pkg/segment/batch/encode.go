package batch

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
)

// Builder encodes batches of magic 2 onto the end of a slice, a record at a
// time. The zero value is ready for Begin. It is not safe for concurrent use.
type Builder struct {
	header  Header
	buf     []byte
	start   int
	last    int64 // the last record's offset
	scratch []byte
	err     error
}

// Begin starts a batch at the end of dst. It takes from h the base offset, the
// leader epoch, the attributes and the producer's fields. The last offset is
// raised to the last record's. The timestamps come from the records, except for
// the largest in log-append time and the base under a delete horizon.
func (b *Builder) Begin(dst []byte, h Header) {
	h.Count = 0
	b.header, b.start, b.last, b.err = h, len(dst), h.BaseOffset-1, nil
	b.buf = append(dst, make([]byte, HeaderSize)...)
}

// Count is the number of records added since Begin.
func (b *Builder) Count() int { return int(b.header.Count) }

// Size is the size of the batch so far, before compression.
func (b *Builder) Size() int { return len(b.buf) - b.start }

// Add appends r under the given offset, which must be above the one before.
func (b *Builder) Add(offset int64, r *Record) {
	h := &b.header
	if offset <= b.last || offset-h.BaseOffset > math.MaxInt32 {
		b.err = fmt.Errorf("offset %d cannot follow %d in a batch that starts at %d", offset, b.last, h.BaseOffset)
		return
	}
	if h.Count == 0 && !h.Attributes.Has(DeleteHorizon) {
		h.BaseTimestamp = r.Timestamp
	}
	if !h.Attributes.Has(LogAppendTime) && (h.Count == 0 || r.Timestamp > h.MaxTimestamp) {
		h.MaxTimestamp = r.Timestamp
	}
	h.Count++
	b.last = offset

	timeDelta, offsetDelta := folded(r.Timestamp-h.BaseTimestamp), folded(offset-h.BaseOffset)
	size := 1 + varintSize(timeDelta) + varintSize(offsetDelta) + bytesSize(r.Key) + bytesSize(r.Value) + varintSize(folded(int64(len(r.Headers))))
	for i := range r.Headers {
		size += bytesSize(r.Headers[i].Key) + bytesSize(r.Headers[i].Value)
	}
	at := len(b.buf)
	if most := size + binary.MaxVarintLen64; most > cap(b.buf)-at {
		b.buf = slices.Grow(b.buf, most)
	}
	buf := b.buf[:cap(b.buf)]
	at = putVarint(buf, at, folded(int64(size)))
	buf[at] = 0 // no attributes
	at = putVarint(buf, putVarint(buf, at+1, timeDelta), offsetDelta)
	if at = putVarint(buf, at, foldedLength(r.Key)); len(r.Key) > 0 {
		at += copy(buf[at:], r.Key)
	}
	at = putVarint(buf, at, foldedLength(r.Value))
	at += copy(buf[at:], r.Value)
	at = putVarint(buf, at, folded(int64(len(r.Headers))))
	for i := range r.Headers {
		header := &r.Headers[i]
		at = putVarint(buf, at, folded(int64(len(header.Key))))
		at += copy(buf[at:], header.Key)
		at = putVarint(buf, at, foldedLength(header.Value))
		at += copy(buf[at:], header.Value)
	}
	b.buf = b.buf[:at]
}

// Finish compresses and checksums the batch, and returns Begin's slice with the
// batch at its end. After an error the slice is as it was.
func (b *Builder) Finish() ([]byte, error) {
	h := &b.header
	h.LastOffset = max(h.LastOffset, b.last)
	if b.err == nil && (h.LastOffset < h.BaseOffset || h.LastOffset-h.BaseOffset > math.MaxInt32) {
		b.err = fmt.Errorf("a batch cannot hold offsets %d to %d", h.BaseOffset, h.LastOffset)
	}
	if b.err == nil && b.Size() > math.MaxInt32/2 {
		b.err = fmt.Errorf("a batch of %d bytes is %w of 1 GiB", b.Size(), ErrTooLarge)
	}
	if body := b.start + HeaderSize; b.err == nil && h.Codec() != None {
		b.scratch, b.err = compress(b.scratch[:0], b.buf[body:], h.Codec())
		b.buf = append(b.buf[:body], b.scratch...)
	}
	if b.err != nil {
		return b.buf[:b.start], b.err
	}
	out := b.buf[b.start:]
	Assign(out, h.BaseOffset, h.LeaderEpoch)
	be.PutUint32(out[8:], uint32(len(out)-framingSize))
	out[magicAt] = 2
	be.PutUint16(out[21:], uint16(h.Attributes))
	be.PutUint32(out[23:], uint32(h.LastOffset-h.BaseOffset))
	be.PutUint64(out[27:], uint64(h.BaseTimestamp))
	be.PutUint64(out[35:], uint64(h.MaxTimestamp))
	be.PutUint64(out[43:], uint64(h.ProducerID))
	be.PutUint16(out[51:], uint16(h.ProducerEpoch))
	be.PutUint32(out[53:], uint32(h.BaseSequence))
	be.PutUint32(out[57:], uint32(h.Count))
	be.PutUint32(out[17:], crc32.Checksum(out[checkedFrom:], castagnoli))
	return b.buf, nil
}

// Encode appends the batch to dst as magic 2, by the rules of Builder.Begin.
func (b *Batch) Encode(dst []byte) ([]byte, error) {
	var builder Builder
	builder.Begin(dst, b.Header)
	for i := range b.Records {
		builder.Add(b.Records[i].Offset, &b.Records[i])
	}
	return builder.Finish()
}

// folded has the sign in its lowest bit, as a varint has it.
func folded(v int64) uint64 { return uint64(v<<1 ^ v>>63) }

// foldedLength is the length of a key or value, or −1 for null, folded.
func foldedLength(b []byte) uint64 {
	if b == nil {
		return 1
	}
	return uint64(len(b)) << 1
}

func varintSize(v uint64) int {
	n := 1
	for ; v >= 0x80; v >>= 7 {
		n++
	}
	return n
}

func bytesSize(b []byte) int { return varintSize(uint64(len(b))<<1) + len(b) }

// putVarint writes v at a position, and returns the next. It spares the slicing that
// binary.PutUvarint would need, which costs as much as the writing.
func putVarint(buf []byte, at int, v uint64) int {
	for ; v >= 0x80; v >>= 7 {
		buf[at] = byte(v) | 0x80
		at++
	}
	buf[at] = byte(v)
	return at + 1
}
