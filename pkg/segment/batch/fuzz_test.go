package batch

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const fuzzLimit = 1 << 20

// What we decode, kmsg decodes alike; and what passes Check survives encoding.
func FuzzBatch(f *testing.F) {
	for _, codec := range codecs {
		f.Add(encoded(codec, sample()))
	}
	f.Add(framed(None, 0, nil))
	f.Add(framed(None, 1, []byte{0x16, 0, 0, 0x80, 0x80, 0x80, 0x80, 0x80, 0, 1, 1, 0}))
	d := Decoder{MaxBytes: fuzzLimit}
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) < HeaderSize {
			data = append(data[:len(data):len(data)], make([]byte, HeaderSize)...)
		}
		data = bytes.Clone(data)
		data[magicAt] = 2
		got, err := d.Decode(sealed(data))
		if err != nil {
			if d.Check(data) == nil {
				t.Fatalf("Check passes what Decode refuses: %v", err)
			}
			return
		}
		var k kmsg.RecordBatch
		if err := k.ReadFrom(data); err != nil {
			t.Fatal(err)
		}
		body := k.Records
		if got.Codec() != None && len(body) > 0 {
			body = d.inflated
		}
		sameRecords(t, got.Records, kmsgRecords(t, &k, body))
		if d.Check(data) != nil || len(got.Records) == 0 {
			return
		}
		again, err := got.Encode(nil)
		if err != nil {
			t.Fatal(err)
		}
		sameRecords(t, must(d.Decode(again)).Records, got.Records)
	})
}

// Messages that we decode, bare or in a wrapper, kmsg decodes alike.
func FuzzLegacy(f *testing.F) {
	for magic := range int8(2) {
		for _, codec := range codecs[:4] {
			one := message(magic, 0, Record{Offset: 1, Timestamp: 5, Key: []byte("k")})
			f.Add(append(message(magic, 0, Record{Value: []byte("v")}), one...), uint8(codec))
			f.Add(message(magic, Attributes(codec), Record{Offset: 1, Value: packed(codec, one)}), uint8(codec))
		}
	}
	d := Decoder{MaxBytes: fuzzLimit}
	f.Fuzz(func(t *testing.T, set []byte, choice uint8) {
		set = bytes.Clone(set)
		var h Header
		if h.Parse(set) != nil || h.Magic == 2 || h.Size > int64(len(set)) {
			return
		}
		magic, codec := h.Magic, codecs[choice%4]
		for rest := set; h.Parse(rest) == nil && h.Size <= int64(len(rest)); rest = rest[h.Size:] {
			sealed(rest[:h.Size])
		}
		data := set[:12+be.Uint32(set[8:])]
		if codec != None {
			data = message(magic, Attributes(codec), Record{Offset: 1000, Value: packed(codec, set)})
		}
		d.Lenient = true
		lenient, lenientErr := d.Decode(data)
		d.Lenient = false
		got, err := d.Decode(data)
		if err != nil {
			return
		}
		if lenientErr != nil {
			t.Fatalf("only the lenient reading fails: %v", lenientErr)
		}
		sameRecords(t, lenient.Records, got.Records)
		if got.Codec() == None {
			sameRecords(t, got.Records, kmsgMessages(t, data))
			return
		}
		want := kmsgMessages(t, d.inflated)
		shift := int64(magic) * (got.LastOffset - want[len(want)-1].Offset)
		for i := range want {
			if want[i].Offset += shift; got.Attributes.Has(LogAppendTime) {
				want[i].Timestamp = got.MaxTimestamp
			}
		}
		sameRecords(t, got.Records, want)
	})
}

// Our framing and the library's read each other, and ours keeps to its limit.
func FuzzSnappy(f *testing.F) {
	text := bytes.Repeat([]byte("abcabd"), 30)
	f.Add(compressSnappy(nil, text))
	f.Add(snappy.Encode(nil, text))
	f.Add([]byte(xerialHeader + "\x7f\xff\xff\xff"))
	f.Add([]byte("\xff\xff\xff\xff\x07"))
	f.Fuzz(func(t *testing.T, data []byte) {
		const limit = 4096
		if got, err := decompressSnappy(nil, data, limit); err == nil && len(got) > 0 {
			want, err := xerial.Decode(data)
			if len(data) < 8 { // which the library's framing refuses
				want, err = snappy.Decode(nil, data)
			}
			if err != nil || !bytes.Equal(got, want) || len(got) > limit {
				t.Fatalf("we read %q; the library %q, %v", got, want, err)
			}
		}
		if len(data) == 0 {
			return
		}
		stream := compressSnappy(nil, data)
		if got, err := xerial.Decode(stream); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("the library reads our stream as %q, %v", got, err)
		}
		if _, err := decompressSnappy(nil, stream[:len(stream)-1], len(data)); err == nil {
			t.Fatal("a cut stream passes")
		}
	})
}

// A stream that decodes has a known size: one byte less of limit refuses it, and
// so does one byte less of stream.
func FuzzCodecs(f *testing.F) {
	for _, codec := range codecs[1:] {
		f.Add(packed(codec, bytes.Repeat([]byte("abcabd"), 30)), uint8(codec-1))
	}
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		h := Plain(codecs[1+choice%4])
		got, err := decompress(nil, data, &h, 1<<16)
		if err != nil || len(got) < 2 {
			return
		}
		if _, err := decompress(nil, data, &h, len(got)-1); !errors.Is(err, ErrTooLarge) {
			t.Fatalf("%d bytes under a lower limit: %v", len(got), err)
		}
		if h.Codec() == LZ4 {
			data = firstLZ4Frame(data) // Kafka ignores what follows
		}
		if _, err := decompress(nil, data[:len(data)-1], &h, 1<<16); err == nil {
			t.Fatal("a cut stream passes")
		}
		if h.Codec() == Gzip {
			if want, err := io.ReadAll(must(gzip.NewReader(bytes.NewReader(data)))); err == nil && !bytes.Equal(got, want) {
				t.Fatalf("we read %q; the standard library %q", got, want)
			}
		}
	})
}
