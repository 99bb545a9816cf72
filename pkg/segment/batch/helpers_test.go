package batch

import (
	"bytes"
	"hash/crc32"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

var codecs = []Codec{None, Gzip, Snappy, LZ4, Zstd}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample has null and empty fields, headers, a gap and a falling timestamp.
func sample() []Record {
	return []Record{
		{Offset: 40, Timestamp: 1767225600123, Key: []byte("order-7"), Value: bytes.Repeat([]byte("qty "), 20)},
		{Offset: 41, Timestamp: 1767225600000},
		{Offset: 42, Timestamp: -1, Key: []byte{}, Value: []byte{}},
		{Offset: 300, Timestamp: 1767225700000, Value: []byte{0xff, 0}, Headers: []RecordHeader{
			{[]byte("trace"), []byte("a1")}, {[]byte("trace"), nil}, {[]byte{}, []byte{}},
		}},
	}
}

func encoded(codec Codec, records []Record) []byte {
	b := Batch{Header: Plain(codec), Records: records}
	b.BaseOffset = records[0].Offset
	return must(b.Encode(nil))
}

func sameRecords(t *testing.T, got, want []Record) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("records:\n got %.500v\nwant %.500v", got, want)
	}
}

func packed(codec Codec, data []byte) []byte {
	if codec == None {
		return data
	}
	return must(compress(nil, data, codec))
}

// sealed gives a batch of any magic the right length and checksum.
func sealed(data []byte) []byte {
	be.PutUint32(data[8:], uint32(len(data)-12))
	if data[16] == 2 {
		be.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	} else {
		be.PutUint32(data[12:], crc32.ChecksumIEEE(data[16:]))
	}
	return data
}

// framed has kmsg put a header at offset 40 before a body.
func framed(codec Codec, count int32, body []byte) []byte {
	b := kmsg.RecordBatch{FirstOffset: 40, Magic: 2, Attributes: int16(codec), LastOffsetDelta: 260, MaxTimestamp: -1, NumRecords: count, Records: body}
	return sealed(b.AppendTo(nil))
}

// message has kmsg encode a message of magic 0 or 1.
func message(magic int8, attributes Attributes, r Record) []byte {
	if magic == 0 {
		return sealed((&kmsg.MessageV0{Offset: r.Offset, Attributes: int8(attributes), Key: r.Key, Value: r.Value}).AppendTo(nil))
	}
	return sealed((&kmsg.MessageV1{Offset: r.Offset, Magic: 1, Attributes: int8(attributes), Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}).AppendTo(nil))
}

// kmsgRecords has kmsg read the uncompressed records of a batch.
func kmsgRecords(t *testing.T, b *kmsg.RecordBatch, body []byte) (records []Record) {
	t.Helper()
	for range b.NumRecords {
		var k kmsg.Record
		if err := k.ReadFrom(body); err != nil {
			t.Fatalf("kmsg, record %d: %v", len(records), err)
		}
		r := Record{Offset: b.FirstOffset + int64(k.OffsetDelta), Timestamp: b.FirstTimestamp + k.TimestampDelta64, Key: k.Key, Value: k.Value}
		if b.Attributes&8 != 0 {
			r.Timestamp = b.MaxTimestamp
		}
		for _, h := range k.Headers {
			r.Headers = append(r.Headers, RecordHeader{[]byte(h.Key), h.Value})
		}
		prefix := 1 + bytes.IndexByte(highBits(body[:5]), 0)
		records, body = append(records, r), body[prefix+int(k.Length):]
	}
	if len(body) > 0 {
		t.Fatalf("kmsg leaves %d bytes", len(body))
	}
	return records
}

func highBits(b []byte) (bits []byte) {
	for _, c := range b {
		bits = append(bits, c>>7)
	}
	return bits
}

// kmsgMessages has kmsg read a run of messages.
func kmsgMessages(t *testing.T, set []byte) (records []Record) {
	t.Helper()
	for len(set) > 0 {
		one := set[:12+be.Uint32(set[8:])]
		var v0 kmsg.MessageV0
		var v1 kmsg.MessageV1
		switch set = set[len(one):]; {
		case one[16] == 0 && v0.ReadFrom(one) == nil:
			records = append(records, Record{Offset: v0.Offset, Timestamp: -1, Key: v0.Key, Value: v0.Value})
		case one[16] == 1 && v1.ReadFrom(one) == nil:
			records = append(records, Record{Offset: v1.Offset, Timestamp: v1.Timestamp, Key: v1.Key, Value: v1.Value})
		default:
			t.Fatalf("kmsg cannot read %x", one)
		}
	}
	return records
}
