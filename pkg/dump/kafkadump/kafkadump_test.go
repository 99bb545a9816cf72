package kafkadump

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

// The output is held against Kafka's by the command's tests, which have its flags.

// writeLog writes batches of 50 records of 256 bytes, their offsets a step apart.
func writeLog(t testing.TB, batches int, step int64) (paths []string, size int64) {
	value := []byte(`{"note":"` + strings.Repeat("x", 245) + `"}`)
	var log []byte
	for i := range int64(batches) {
		b := batch.New(i*50*step, batch.None, make([]batch.Record, 50)...)
		for j := range b.Records {
			b.LastOffset = b.BaseOffset + int64(j)*step
			b.Records[j] = batch.Record{Offset: b.LastOffset, Timestamp: 1767225600000 + b.LastOffset/3, Key: []byte("order"), Value: value}
		}
		encoded, err := b.Encode(nil)
		fixture.Must(t, err)
		log = append(log, encoded...)
	}
	path := filepath.Join(t.TempDir(), "0.log")
	fixture.Write(t, path, log)
	return []string{path}, int64(len(log))
}

func TestRecordsDoNotAllocate(t *testing.T) {
	const batches = 1000
	paths, _ := writeLog(t, batches, 1)
	allocations := testing.AllocsPerRun(1, func() {
		fixture.Must(t, Dump(t.Context(), io.Discard, io.Discard, paths, Options{PrintDataLog: true}))
	})
	if allocations > batches/2 { // each worker's buffers take some, and so does each load
		t.Errorf("%v allocations for %d batches", allocations, batches)
	}
}

func TestEveryGapIsReported(t *testing.T) {
	const batches = 1000 // enough to be reported in parts
	paths, _ := writeLog(t, batches, 2)
	var stderr bytes.Buffer
	fixture.Must(t, Dump(t.Context(), io.Discard, &stderr, paths, Options{DeepIteration: true}))
	if gaps := strings.Count(stderr.String(), " is followed by "); gaps != batches*50-1 {
		t.Errorf("%d gaps, want %d", gaps, batches*50-1)
	}
}

func BenchmarkPrintDataLog(b *testing.B) {
	paths, size := writeLog(b, 4000, 1)
	b.SetBytes(size)
	for b.Loop() {
		fixture.Must(b, Dump(b.Context(), io.Discard, io.Discard, paths, Options{PrintDataLog: true}))
	}
}
