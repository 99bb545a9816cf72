package dump

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

func manyBatches(t *testing.T, first, n int64) (log []byte) {
	for offset := first; offset < first+n; offset++ {
		log = append(log, fixture.Batch(t, offset, 1)...)
	}
	return log
}

// fullDisk takes so many writes, and counts those that come after.
type fullDisk struct{ room int }

var errFull = errors.New("full")

func (d *fullDisk) Write(b []byte) (int, error) {
	if d.room--; d.room < 0 {
		return 0, errFull
	}
	return len(b), nil
}

func TestAFailedWriteEndsTheRun(t *testing.T) {
	path := logOf(t, manyBatches(t, 0, 30_000))
	for _, format := range []Format{JSON, Raw} {
		disk := &fullDisk{room: 2}
		if _, err := Write(t.Context(), disk, []string{path, path}, Options{Format: format}); !errors.Is(err, errFull) || disk.room != -1 {
			t.Errorf("%s: %v, after %d failed writes", format, err, -disk.room)
		}
	}
}

func TestAllBeforeABatchPastTheLimitIsPrintedAndNothingAfter(t *testing.T) {
	large := fixture.Encode(t, batch.New(10_000, batch.Gzip, batch.Record{Value: make([]byte, 8<<20)}))
	path := logOf(t, bytes.Join([][]byte{manyBatches(t, 0, 10_000), large, manyBatches(t, 10_001, 10_000)}, nil))
	for _, limit := range []int64{1 << 20, 6 << 20} { // within a worker's own, and past it
		var out bytes.Buffer
		result, err := Write(t.Context(), &out, []string{path}, Options{Format: Value, MaxBatchBytes: limit})
		if lines := bytes.Count(out.Bytes(), []byte("\n")); !errors.Is(err, batch.ErrTooLarge) || lines != 10_000 || result.Rows != 10_000 {
			t.Errorf("limit %d: %d lines, %+v, %v", limit, lines, result, err)
		}
	}
}

func TestWriteAllocatesNothingForEachBatch(t *testing.T) {
	const batches = 30_000
	path := logOf(t, manyBatches(t, 0, batches))
	for _, o := range []Options{{Format: JSON}, {Format: Table}, {Format: Value}, {Format: Raw}, {Format: JSON, Batches: true}, {Batches: true}, {Key: []byte("key-7")}} {
		if n := testing.AllocsPerRun(1, func() {
			_, err := Write(t.Context(), io.Discard, []string{path}, o)
			fixture.Must(t, err)
		}); n > batches/10 {
			t.Errorf("%+v: %v allocations", o, n)
		}
	}
}
