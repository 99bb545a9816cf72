package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/segment/batch"
)

// parseInPieces runs append's parser without a partition, and gives the batches
// that it would write.
func parseInPieces(t *testing.T, in Options, data []byte, piece int) ([]byte, error) {
	in.MaxRecordBytes, in.BatchBytes, in.Warn = cmp.Or(in.MaxRecordBytes, 64<<20), cmp.Or(in.BatchBytes, 16<<10), func(error) {}
	if len(data) > writeBytes/64 {
		t.Skip("it could start a write")
	}
	e := &encoder{in: &in, now: fixture.Epoch}
	parse := in.Format.newParser(e)
	var err error
	for ; len(data) > 0 && err == nil; data = data[min(piece, len(data)):] {
		err = parse.parse(data[:min(piece, len(data))])
	}
	if err == nil {
		err = parse.end(true)
	}
	fixture.Must(t, e.endBatch())
	return e.filling, err
}

// parseAnyhow checks that where the input is cut makes no difference.
func parseAnyhow(t *testing.T, in Options, data []byte, piece uint8) ([]byte, error) {
	log, err := parseInPieces(t, in, data, len(data))
	if other, otherErr := parseInPieces(t, in, data, int(piece)+1); !bytes.Equal(log, other) || (err == nil) != (otherErr == nil) {
		t.Fatalf("whole: %x, %v\nin pieces: %x, %v", log, err, other, otherErr)
	}
	return log, err
}

func appendedRecords(t *testing.T, log []byte) (records []batch.Record) {
	t.Helper()
	var d batch.Decoder
	for _, located := range fixture.Split(t, log) {
		fixture.Must(t, d.Check(located.Data))
		b, err := d.Decode(located.Data)
		fixture.Must(t, err)
		records = append(records, b.Records...)
	}
	return records
}

// Lines become the records that a plain split gives, up to the first bad one.
func FuzzAppendLines(f *testing.F) {
	f.Add("a\nb\r\n\nlast", "", uint8(0))
	f.Add("k\tv\r\n\t\nbad\nk\tv\n", "\t", uint8(2))
	f.Add("k::"+strings.Repeat("x", 31)+"\r\n"+strings.Repeat("x", 40), "::", uint8(7))
	f.Fuzz(func(t *testing.T, text, separator string, piece uint8) {
		in := Options{Format: Lines, MaxRecordBytes: 32}
		if in.BatchBytes = 128; separator != "" {
			in.KeySeparator = []byte(separator)
		}
		var want []batch.Record
		var bad string
		for line := range strings.Lines(text) {
			key, value, found := strings.Cut(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"), separator)
			if !found || len(key)+len(value) > 32 {
				bad = fmt.Sprintf("line %d ", len(want)+1)
				break
			}
			r := batch.Record{Offset: int64(len(want)), Timestamp: fixture.Epoch, Value: []byte(value)}
			if separator != "" {
				r.Key = []byte(key)
			}
			want = append(want, r)
		}
		log, err := parseAnyhow(t, in, []byte(text), piece)
		if got := appendedRecords(t, log); !reflect.DeepEqual(got, want) || (err == nil) != (bad == "") || !strings.HasPrefix(fmt.Sprint(err), bad) {
			t.Fatalf("got %v, %v\nwant %v, %q", got, err, want, bad)
		}
	})
}

// Strings mean what encoding/json says, and only valid JSON is taken.
func FuzzAppendJSON(f *testing.F) {
	for _, seed := range []string{
		`{"offset":41,"timestamp":5,"key":"k\u00e9\ud83d\ude00\ud83d","value":"a\n\"","headers":[{"key":"t","value":null}]}`,
		`{"ts":7,"key":null,"payload":"p","headers":["a","1","b",null]}`,
		`{"key_base64":"/w==","value":{"a":[1]},"headers":{"a":"1", "b":2}}`,
		"{\n  \"value\": \"x\"\n}\n\n{\"value\":null,\"control\":\"COMMIT\"}\n",
		`[{"value":1}]`,
	} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, piece uint8) {
		log, err := parseAnyhow(t, Options{Format: JSON}, []byte(text), piece)
		got := appendedRecords(t, log)
		if err == nil && len(got) == 1 && !strings.Contains(text, "\n") {
			var want struct{ Key, Value any }
			if !json.Valid([]byte(text)) {
				t.Fatal("it is not JSON")
			}
			if json.Unmarshal([]byte(text), &want) == nil && utf8.ValidString(text) {
				key, isKey := want.Key.(string)
				value, isValue := want.Value.(string)
				if isKey && key != string(got[0].Key) || isValue && value != string(got[0].Value) {
					t.Fatalf("got %q and %q, want %q", got[0].Key, got[0].Value, want)
				}
			}
		}
		key := strings.ToValidUTF8(text, "?")
		line, err := json.Marshal(map[string]any{"key": key, "value_base64": []byte(text), "timestamp": 5, "headers": map[string]string{key: key}})
		fixture.Must(t, err)
		log, err = parseAnyhow(t, Options{Format: JSON}, line, piece)
		fixture.Must(t, err)
		want := []batch.Record{{Timestamp: 5, Key: []byte(key), Value: []byte(text), Headers: []batch.RecordHeader{{Key: []byte(key), Value: []byte(key)}}}}
		if got := appendedRecords(t, log); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s gives %v", line, got)
		}
	})
}

// What is taken is a run of sound batches from the start of the input, in order.
func FuzzAppendRaw(f *testing.F) {
	f.Add(slices.Concat(fixture.Batch(f, 5, 1), fixture.Batch(f, 9, 2)), true, uint8(0))
	f.Add(fixture.Encode(f, fixture.Transactional(1, 0, 1), fixture.Marker(1, 1, batch.Abort)), false, uint8(60))
	f.Add(fixture.Encode(f, batch.New(3, batch.Snappy, fixture.Records(3, 2)...)), true, uint8(9))
	f.Add(append(make([]byte, 11), "\x0e\x00\x00\x00\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\xff"...), true, uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, keep bool, piece uint8) {
		data = fuzzing.Sealed(data)
		log, err := parseAnyhow(t, Options{Format: Raw, KeepOffsets: keep, MaxBatchBytes: 1 << 16}, data, piece)
		if !bytes.HasPrefix(data, log) || (err == nil) != (len(log) == len(data)) {
			t.Fatalf("took %d of %d bytes: %v", len(log), len(data), err)
		}
		last := int64(-1)
		for _, r := range appendedRecords(t, log) {
			if keep && r.Offset <= last {
				t.Fatalf("offset %d follows %d", r.Offset, last)
			}
			last = r.Offset
		}
	})
}
