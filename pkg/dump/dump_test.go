package dump

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

type printedPair struct {
	Key, Value  *string
	KeyBase64   []byte `json:"key_base64"`
	ValueBase64 []byte `json:"value_base64"`
}

type printedRecord struct {
	printedPair
	Offset, Timestamp int64
	Headers           []printedPair
	Control           string
}

// consumed parses JSON Lines, and leaves out what no consumer sees.
func consumed(t *testing.T, text []byte) (records []printedRecord) {
	t.Helper()
	for line := range bytes.Lines(text) {
		var r printedRecord
		if fixture.Must(t, json.Unmarshal(line, &r)); len(r.Headers) == 0 {
			r.Headers = nil
		}
		if r.Control == "" {
			records = append(records, r)
		}
	}
	return records
}

func printed(t testing.TB, path string, o Options) []byte {
	t.Helper()
	var out bytes.Buffer
	o.Format = cmp.Or(o.Format, JSON)
	if result, err := Write(t.Context(), &out, []string{path}, o); err != nil || result.Damaged > 0 {
		t.Fatalf("%s: %+v, %v", path, result, err)
	}
	return out.Bytes()
}

func logOf(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "00000000000000000000.log")
	fixture.Write(t, path, data)
	return path
}

func TestRecordsEqualAConsumers(t *testing.T) {
	expected := fixture.Glob(t, fixture.Root(), "expected/*/*-[0-9].jsonl*")
	if len(expected) < 20 {
		t.Fatalf("only %d partitions", len(expected))
	}
	for _, path := range expected {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		name = filepath.Base(filepath.Dir(path)) + "/" + name
		got, want := consumed(t, printed(t, filepath.Join(fixture.Root(), name), Options{})), consumed(t, fixture.Expected(t, name+".jsonl"))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d records differ from Kafka's %d", name, len(got), len(want))
		}
	}
}

func TestReadCommittedFromAnyOffset(t *testing.T) {
	want := consumed(t, fixture.Expected(t, "clean/txn-0.committed.jsonl"))
	for from := int64(0); from <= want[len(want)-1].Offset; from += 7 {
		for want[0].Offset < from {
			want = want[1:]
		}
		if got := consumed(t, printed(t, filepath.Join(fixture.Root(), "clean/txn-0"), Options{ReadCommitted: true, From: &from})); !reflect.DeepEqual(got, want) {
			t.Fatalf("from %d: %d records, want %d", from, len(got), len(want))
		}
	}
}

func TestReadCommittedStopsAtAnOpenTransaction(t *testing.T) {
	path := logOf(t, slices.Concat(fixture.Batch(t, 0, 2), fixture.Encode(t, fixture.Transactional(7, 2, 1)), fixture.Batch(t, 3, 2)))
	for from, want := range map[int64]int{0: 2, 3: 0} {
		if got := consumed(t, printed(t, filepath.Dir(path), Options{ReadCommitted: true, From: &from})); len(got) != want {
			t.Errorf("from %d: %v", from, got)
		}
	}
}

func TestTailIsTheEndOfTheWhole(t *testing.T) {
	for _, name := range []string{"clean/compacted-0", "clean/txn-0", "clean/trimmed-0", "legacy/mixed-lz4-0"} {
		for _, o := range []Options{{}, {Grep: regexp.MustCompile("7")}, {Batches: true}, {ReadCommitted: true, To: new(int64(200))}} {
			path := filepath.Join(fixture.Root(), name)
			all := slices.Collect(bytes.Lines(printed(t, path, o)))
			for _, n := range []int{0, 1, 17, 100_000} {
				if o.Tail = new(int64(n)); !bytes.Equal(printed(t, path, o), bytes.Join(all[max(len(all)-n, 0):], nil)) {
					t.Errorf("%s: the last %d with %+v", name, n, o)
				}
			}
		}
	}
}

func TestLargeOutputKeepsItsOrder(t *testing.T) {
	var log []byte
	for offset := int64(0); offset < 30_000; offset += 100 {
		records := fixture.Records(offset, 100)
		if offset%10_000 == 5000 { // too large for a worker, and as text and as base64 larger than a buffer
			records[1].Value, records[2].Value = bytes.Repeat([]byte("é\""), 2<<20), bytes.Repeat([]byte{0xff}, 1<<20)
		}
		log = append(log, fixture.Encode(t, batch.New(offset, batch.Codec(offset/10_000), records...))...)
	}
	path := logOf(t, log)
	parallel := printed(t, path, Options{})
	if !bytes.Equal(parallel, printed(t, path, Options{Limit: new(int64(1 << 40))})) {
		t.Error("the workers print something else than one printer")
	}
	if r := consumed(t, parallel); len(r) != 30_000 || *r[15_001].Value != strings.Repeat("é\"", 2<<20) || len(r[25_002].ValueBase64) != 1<<20 {
		t.Errorf("%d records", len(r))
	}
}

func TestFollowWaitsForATailAndCrossesRolls(t *testing.T) {
	path := logOf(t, fixture.Batch(t, 0, 1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, w := io.Pipe()
	go func() {
		result, err := Write(ctx, w, []string{filepath.Dir(path)}, Options{Format: JSON, Follow: true})
		w.CloseWithError(fmt.Errorf("%d damaged: %w", result.Damaged, err))
	}()
	lines := bufio.NewReader(r)
	expect := func(offset int) {
		t.Helper()
		if line, err := lines.ReadString('\n'); !strings.HasPrefix(line, fmt.Sprintf(`{"offset":%d,`, offset)) {
			t.Fatalf("got %q, %v; want offset %d", line, err, offset)
		}
	}
	expect(0)
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	fixture.Must(t, err)
	more := append(fixture.Batch(t, 1, 1), fixture.Batch(t, 2, 1)...)
	for i, part := range [][]byte{more[:len(more)-20], more[len(more)-20:]} {
		_, err = f.Write(part)
		fixture.Must(t, err)
		expect(1 + i)
	}
	p, err := partition.Open(filepath.Dir(path), partition.Config{SegmentBytes: 1})
	fixture.Must(t, errors.Join(err, f.Close()))
	for range 3 {
		_, err := p.Append(ctx, partition.Record{})
		fixture.Must(t, err)
	}
	for offset := 3; offset < 6; offset++ {
		expect(offset)
	}
	fixture.Must(t, p.Shutdown(ctx))
	cancel()
	if _, err := lines.ReadByte(); !errors.Is(err, context.Canceled) || !strings.HasPrefix(err.Error(), "0 damaged") {
		t.Error(err)
	}
}

func BenchmarkWrite(b *testing.B) {
	var log []byte
	for offset := int64(0); len(log) < 64<<20; offset += 60 {
		log = append(log, fixture.Batch(b, offset, 60)...)
	}
	path := logOf(b, log)
	for _, format := range []Format{JSON, Table, Value, Raw} {
		b.Run(string(format), func(b *testing.B) {
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			for b.Loop() {
				_, err := Write(b.Context(), io.Discard, []string{path}, Options{Format: format})
				fixture.Must(b, err)
			}
		})
	}
}
