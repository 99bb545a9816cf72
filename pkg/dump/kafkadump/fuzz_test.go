package kafkadump

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"testing"
	"unicode/utf8"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/segment/batch"
)

// Any file prints as UTF-8 under any flags, and of a log, each sound batch at its start has a line.
func FuzzDumpLog(f *testing.F) {
	suffixes := []string{".log", ".index", ".timeindex", ".txnindex", ".snapshot"}
	log := fixture.Encode(f, batch.New(0, batch.None, batch.Record{Timestamp: 5, Key: []byte("k"), Value: []byte("12345678")}), fixture.Marker(1, 1, batch.Abort))
	second := byte(fixture.Split(f, log)[1].Position)
	for flags := range uint8(4) {
		f.Add(log, []byte{}, uint8(0), flags*0x23)
	}
	f.Add(log, []byte{0, 0, 0, 1, 0, 0, 0, second}, uint8(1), uint8(0))
	f.Add(log, make([]byte, 12), uint8(2), uint8(0))
	f.Add([]byte{}, make([]byte, 34), uint8(3), uint8(0))
	f.Add([]byte{}, []byte("\x00\x01\x48\x67\x4b\xc7\x00\x00\x00\x00"), uint8(4), uint8(0))
	f.Fuzz(func(t *testing.T, log, beside []byte, kind, flags uint8) {
		log = fuzzing.Sealed(log)
		suffix, files := suffixes[int(kind)%len(suffixes)], fuzzing.Files{"0.index": beside}
		files["0"+suffix] = beside
		files["0.log"] = log
		o := Options{DeepIteration: flags&1 != 0, PrintDataLog: flags&2 != 0, SkipRecordMetadata: flags&4 != 0, IndexSanityCheck: flags&8 != 0, Key: Decoder(flags >> 4 & 1), Value: Decoder(flags >> 5)}
		var out bytes.Buffer
		err := Dump(t.Context(), &out, io.Discard, []string{filepath.Join(fuzzing.Dir(t, files), "0"+suffix)}, o)
		if !utf8.Valid(out.Bytes()) {
			t.Fatalf("it prints %q", &out)
		} else if suffix != ".log" || o.DeepIteration || o.PrintDataLog {
			return
		}
		sound := 0
		for h := new(batch.Header); h.Verify(log) == nil && h.Codec() <= batch.Zstd; log = log[h.Size:] {
			sound++
		}
		lines := slices.Collect(bytes.Lines(out.Bytes()))[2:]
		if len(log) == 0 && (err != nil || len(lines) != sound) || len(lines) < sound || slices.ContainsFunc(lines[:sound], func(line []byte) bool { return !bytes.HasSuffix(line, []byte("isvalid: true\n")) }) {
			t.Fatalf("%d sound batches give %v and\n%s", sound, err, &out)
		}
	})
}
