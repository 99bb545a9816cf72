package dump

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/segment/batch"
)

func TestAppendRawCopiesABrokersLogExactly(t *testing.T) {
	for _, name := range []string{"clean/zstd-0", "clean/txn-0", "clean/compacted-0", "legacy/magic0-lz4-0", "legacy/mixed-snappy-0"} {
		a, source := newAppendRun(t), appendRun{t: t, dir: filepath.Join(fixture.Root(), name)}
		fixture.Must(t, a.text(string(source.log()), Input{Format: Raw, KeepOffsets: true}))
		if want := len(appendedRecords(t, source.log())); !bytes.Equal(a.log(), source.log()) || a.result.Records != int64(want) {
			t.Errorf("%s: %d bytes and %d records, want %d and %d", name, len(a.log()), a.result.Records, len(source.log()), want)
		}
	}
}

func TestAppendRawChangesOnlyOffsetsAndEpochs(t *testing.T) {
	a, in := newAppendRun(t), Input{Format: Raw}
	in.Config.LeaderEpoch = new(int32(6))
	first, second := fixture.Batch(t, 70, 3), fixture.Encode(t, fixture.Transactional(8, 20, 2))
	fixture.Must(t, a.text(string(first)+string(second), in))
	batch.Assign(first, 0, 6)
	batch.Assign(second, 3, 6)
	if !bytes.Equal(a.log(), slices.Concat(first, second)) {
		t.Errorf("the log is %x", a.log())
	}
	a.warned("producer 8's transaction is left open, and read_committed consumers will stop at offset 3")
}

func TestAppendRawStopsAtABadBatch(t *testing.T) {
	at := func(offset int64, epoch int32) []byte {
		data := fixture.Batch(t, 0, 1)
		batch.Assign(data, offset, epoch)
		return data
	}
	good, flipped, miscounted := at(5, 3), at(6, 3), at(6, 3)
	flipped[70] ^= 1
	miscounted[60]++
	for words, bad := range map[string][]byte{
		"checksum":          flipped,
		"record 2 of 2":     fixRawChecksums(miscounted),
		"must rise":         at(5, 3),
		"must not fall":     at(6, 2),
		"no room":           at(math.MaxInt64, 3),
		"ends 30 bytes":     at(6, 3)[:30],
		"past the limit":    fixture.Batch(t, 6, 50),
		"dump --format raw": bytes.Repeat([]byte("text\n"), 20),
	} {
		a := newAppendRun(t)
		a.failed(a.text(string(good)+string(bad), Input{Format: Raw, KeepOffsets: true, MaxBatchBytes: 1000}), "of the input", words)
		if !bytes.Equal(a.log(), good) {
			t.Errorf("%s: the log has %d bytes, want %d", words, len(a.log()), len(good))
		}
	}
}

func TestAppendRawNeedsKeptOffsetsForOldFormats(t *testing.T) {
	a, source := newAppendRun(t), appendRun{t: t, dir: filepath.Join(fixture.Root(), "legacy/magic1-gzip-0")}
	a.failed(a.text(string(source.log()), Input{Format: Raw}), "--keep-offsets")
	a.holds()
}

func TestAppendRawTakesHugeBatchesAmongSmallOnes(t *testing.T) {
	huge := func(offset int64) []byte {
		return fixture.Encode(t, batch.New(offset, batch.None, batch.Record{Value: bytes.Repeat([]byte{byte(offset)}, 17<<20)}))
	}
	a, log := newAppendRun(t), slices.Concat(fixture.Batch(t, 0, 1), huge(1), huge(2), fixture.Batch(t, 3, 1))
	fixture.Must(t, a.from(t.Context(), bytes.NewReader(log), Input{Format: Raw}))
	if !bytes.Equal(a.log(), log) {
		t.Error("the log differs from the input")
	}
}

func fixRawChecksums(log []byte) []byte {
	var h batch.Header
	for rest := log; h.Parse(rest) == nil && h.Size <= int64(len(rest)); rest = rest[h.Size:] {
		from, table := h.Checksum()
		binary.BigEndian.PutUint32(rest[from-4:], crc32.Checksum(rest[from:h.Size], table))
	}
	return log
}
