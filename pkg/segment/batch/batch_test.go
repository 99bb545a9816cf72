package batch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestKmsgReadsOurBatches(t *testing.T) {
	for _, codec := range codecs {
		b := Batch{Records: sample(), Header: Header{BaseOffset: 39, LastOffset: 305, LeaderEpoch: 7, Attributes: Attributes(codec) | Transactional, ProducerID: 9, ProducerEpoch: 2, BaseSequence: 11}}
		data := must(b.Encode([]byte("before")))[6:]
		var k kmsg.RecordBatch
		if err := k.ReadFrom(data); err != nil {
			t.Fatal(err)
		}
		want := kmsg.RecordBatch{
			FirstOffset: 39, PartitionLeaderEpoch: 7, Magic: 2, Attributes: int16(codec) | 16, LastOffsetDelta: 266, FirstTimestamp: 1767225600123,
			MaxTimestamp: 1767225700000, ProducerID: 9, ProducerEpoch: 2, FirstSequence: 11, NumRecords: 4, Records: k.Records,
		}
		if !bytes.Equal(data, sealed(want.AppendTo(nil))) {
			t.Errorf("%s: kmsg reads %+v", codec, k)
		}
		sameRecords(t, kmsgRecords(t, &k, must(unpackElsewhere(codec, k.Records))), sample())
	}
}

func TestWeReadKmsgBatches(t *testing.T) {
	var body []byte
	for _, r := range sample() {
		k := kmsg.Record{OffsetDelta: int32(r.Offset - 40), TimestampDelta64: r.Timestamp, Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			k.Headers = append(k.Headers, kmsg.Header{Key: string(h.Key), Value: h.Value})
		}
		k.Length = int32(len(k.AppendTo(nil)) - 1)
		body = k.AppendTo(body)
	}
	var d Decoder
	for _, codec := range codecs {
		data := framed(codec, 4, packElsewhere(t, codec, body))
		if err := errors.Join(new(Header).Verify(data), d.Check(data)); err != nil {
			t.Fatalf("%s: %v", codec, err)
		}
		sameRecords(t, must(d.Decode(data)).Records, sample())
	}
}

func TestLogAppendTimeGoesToEveryRecord(t *testing.T) {
	b := New(0, None, sample()...)
	b.Attributes, b.MaxTimestamp = LogAppendTime, 777
	got := must(new(Decoder).Decode(must(b.Encode(nil)))).Records
	if len(got) != 4 || slices.ContainsFunc(got, func(r Record) bool { return r.Timestamp != 777 }) {
		t.Errorf("got %v", got)
	}
}

func TestControlTypes(t *testing.T) {
	for key, want := range map[string]string{"\x00\x00\x00\x00": "ABORT", "\x00\x00\x00\x01": "COMMIT", "\x00\x00\x00\x06": "KRAFT_VOTERS", "\x00\x00\x00\x07": "UNKNOWN", "\x00": "UNKNOWN"} {
		b := New(5, None, Record{Key: []byte(key)})
		b.Attributes = Control
		var d Decoder
		if err := d.Check(must(b.Encode(nil))); (err == nil) != (len(key) == 4) || d.Record().ControlType().String() != want {
			t.Errorf("key %q: %s, %v; want %s", key, d.Record().ControlType(), err, want)
		}
	}
}

func TestEmptyBatchKeepsItsOffsets(t *testing.T) {
	for _, codec := range codecs {
		b := Batch{Header: Plain(codec)}
		b.BaseOffset, b.LastOffset = 10, 14
		if got, err := new(Decoder).Decode(must(b.Encode(nil))); err != nil || got.LastOffset != 14 || got.Records != nil {
			t.Errorf("%s: %v, %v", codec, got, err)
		}
	}
}

func TestChecksumCoversAllButOffsetAndEpoch(t *testing.T) {
	data := encoded(None, sample())
	for at := range data {
		data[at] ^= 1
		if err := new(Header).Verify(data); (err == nil) != (at < 8 || at >= 12 && at < 16) {
			t.Errorf("a flip at %d: %v", at, err)
		}
		if data[at] ^= 1; new(Header).Verify(data[:at]) == nil {
			t.Errorf("a cut at %d passes", at)
		}
	}
}

func TestCheckRefuses(t *testing.T) {
	record := func(fields string) []byte { return append(binary.AppendVarint(nil, int64(len(fields))), fields...) }
	plain := record("\x00\x00\x00\x01\x01\x00")
	late := encoded(None, sample())
	be.PutUint64(late[35:], 5)
	for _, c := range []struct {
		data []byte
		says string
	}{
		{framed(None, -1, nil), "count is -1"},
		{framed(None, math.MaxInt32, plain), "record 2 of 2147483647"},
		{framed(None, 0, plain), "7 bytes follow"},
		{framed(None, 2, slices.Concat(plain, plain)), "out of order"},
		{framed(None, 1, record("\x00\x00\xd0\x0f\x01\x01\x00")), "offset 1040"},
		{framed(None, 1, record("\x00\x00\x00\x01\x01\xfe\xff\xff\xff\x0f")), "fields"},
		{framed(None, 1, record("\x00\x00\x00\x01\x01\x02\x01\x01")), "fields"},             // a null header key
		{framed(None, 1, record("\x00\x00\x80\x80\x80\x80\x80\x00\x01\x01\x00")), "fields"}, // a varint of six bytes
		{framed(None, 1, record("\x00\x00\x00\x7e\x01\x00")), "fields"},
		{framed(5, 1, plain), "codec 5 is unknown"},
		{late, "above the batch's largest"},
	} {
		if err := new(Decoder).Check(c.data); err == nil || !strings.Contains(err.Error(), c.says) || errors.Is(err, ErrTooLarge) {
			t.Errorf("%x: %v; want %q", c.data[HeaderSize:], err, c.says)
		}
	}
}

func TestBuilderRefusesOffsetsThatDoNotFit(t *testing.T) {
	for _, offsets := range [][]int64{{}, {9}, {10, 10}, {10, 11 + math.MaxInt32}} {
		var b Builder
		b.Begin([]byte("kept"), Header{BaseOffset: 10})
		for _, offset := range offsets {
			b.Add(offset, &Record{})
		}
		if got, err := b.Finish(); err == nil || string(got) != "kept" {
			t.Errorf("%v: %q, %v", offsets, got, err)
		}
	}
}

func TestDecodingAllocatesNothingPerRecord(t *testing.T) {
	for _, codec := range codecs {
		data := must(new(New(0, codec, slices.Repeat(sample(), 1000)...)).Encode(nil))
		var d Decoder
		var err error
		// A decompressor may be made anew, whenever its pool has been emptied.
		if n := testing.AllocsPerRun(5, func() { err = d.Check(data) }); err != nil || n > 100 || codec == None && n > 0 {
			t.Errorf("%s: %v allocations for 4000 records, %v", codec, n, err)
		}
	}
}
