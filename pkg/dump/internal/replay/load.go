package replay

import (
	"cmp"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"logtool/pkg/segment/batch"
)

// The most that a batch spends on a record, and on a header, beside their bytes.
const (
	recordOverhead = 36
	headerOverhead = 10
)

// load is copies of the records for the next batch.
type load struct {
	records []batch.Record
	digests []uint64 // of all up to each
	codec   batch.Codec
	size    int64 // at most, as a batch before compression

	data    []byte
	headers []batch.RecordHeader
}

func (l *load) reset() {
	*l = load{records: l.records[:0], digests: l.digests[:0], data: l.data[:0], headers: l.headers[:0], size: batch.HeaderSize}
}

func (l *load) add(r *batch.Record, codec batch.Codec, digest uint64) {
	first := len(l.headers)
	for _, h := range r.Headers {
		l.headers = append(l.headers, batch.RecordHeader{Key: l.keep(h.Key), Value: l.keep(h.Value)})
	}
	l.records = append(l.records, batch.Record{Offset: r.Offset, Timestamp: r.Timestamp, Key: l.keep(r.Key), Value: l.keep(r.Value), Headers: l.headers[first:]})
	l.digests, l.codec, l.size = append(l.digests, digest), cmp.Or(codec, l.codec), l.size+weight(r)
}

func (l *load) keep(b []byte) []byte {
	if len(b) == 0 {
		return b // null or empty, as it is
	}
	l.data = append(l.data, b...)
	return l.data[len(l.data)-len(b):]
}

// payload is the bytes of a record's key, value and headers.
func payload(r *batch.Record) int64 {
	n := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		n += len(h.Key) + len(h.Value)
	}
	return int64(n)
}

func weight(r *batch.Record) int64 {
	return payload(r) + recordOverhead + headerOverhead*int64(len(r.Headers))
}

// digest stands for a sequence of records. It is stored, so it must not change.
type digest struct {
	sum     uint64
	scratch []byte
}

func (d *digest) add(r *batch.Record) {
	s := binary.BigEndian.AppendUint64(d.scratch[:0], d.sum)
	s = binary.AppendVarint(binary.AppendVarint(s, r.Offset), r.Timestamp)
	s = appendField(appendField(s, r.Key), r.Value)
	for _, h := range r.Headers {
		s = appendField(appendField(s, h.Key), h.Value)
	}
	d.sum, d.scratch = xxhash.Sum64(s), s
}

func appendField(dst, field []byte) []byte {
	if field == nil {
		return append(dst, 0)
	}
	return binary.BigEndian.AppendUint64(append(dst, 1), xxhash.Sum64(field))
}
