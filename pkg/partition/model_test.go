package partition_test

import (
	"errors"
	"flag"
	"math"
	"os"
	"reflect"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	repair "logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// model is a partition beside the plain list of what it must hold.
type model struct {
	test    *testing.T
	dir     string
	config  partition.Config
	p       *partition.Partition
	records []partition.Record
}

var (
	anyBytes  = rapid.OneOf(rapid.Just([]byte(nil)), rapid.Map(rapid.StringN(0, 200, -1), func(s string) []byte { return []byte(s) }))
	anyRecord = rapid.Custom(func(t *rapid.T) partition.Record {
		r := partition.Record{Timestamp: rapid.Int64Range(1, 60).Draw(t, "time"), Key: anyBytes.Draw(t, "key"), Value: anyBytes.Draw(t, "value")}
		if rapid.Bool().Draw(t, "header") {
			r.Headers = []batch.RecordHeader{{Key: []byte("h"), Value: anyBytes.Draw(t, "header value")}}
		}
		return r
	})
)

func must(t *rapid.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (m *model) appendBatch(t *rapid.T) {
	records := rapid.SliceOfN(anyRecord, 1, 6).Draw(t, "records")
	offsets, err := m.p.AppendBatch(m.test.Context(), records)
	must(t, err)
	for i, r := range records {
		if r.Offset = int64(len(m.records)); offsets[i] != r.Offset {
			t.Fatalf("offsets %v, want %d among them", offsets, r.Offset)
		}
		m.records = append(m.records, r)
	}
}

func (m *model) appendTogether(t *rapid.T) {
	records := rapid.SliceOfN(anyRecord, 1, 8).Draw(t, "records")
	errs := make([]error, len(records))
	var callers sync.WaitGroup
	for i := range records {
		callers.Go(func() { records[i].Offset, errs[i] = m.p.Append(m.test.Context(), records[i]) })
	}
	callers.Wait()
	must(t, errors.Join(errs...))
	slices.SortFunc(records, func(a, b partition.Record) int { return int(a.Offset - b.Offset) })
	m.records = append(m.records, records...)
}

// closed runs work between a shutdown and the next open, and verifies the files.
func (m *model) closed(t *rapid.T, work func()) {
	must(t, m.p.Shutdown(m.test.Context()))
	work()
	report, err := repair.Verify(m.test.Context(), []string{m.dir}, repair.Options{Depth: repair.Deep})
	if must(t, err); len(report.Findings) > 0 || report.Records != int64(len(m.records)) {
		t.Fatalf("verify: %+v", report)
	}
	m.p, err = partition.Open(m.dir, m.config)
	must(t, err)
}

func (m *model) truncate(t *rapid.T) {
	to := rapid.IntRange(0, len(m.records)).Draw(t, "to")
	m.closed(t, func() {
		_, err := repair.Truncate(m.test.Context(), m.dir, repair.Truncation{To: int64(to), SplitBatch: true, Writing: repair.Writing{NoUndo: true}})
		must(t, err)
		m.records = m.records[:to]
	})
}

func (m *model) lookUp(t *rapid.T) {
	target := rapid.Int64Range(0, 61).Draw(t, "target")
	view, err := partition.OpenView(m.dir)
	must(t, err)
	got, err := view.OffsetForTimestamp(m.test.Context(), target, false)
	must(t, err)
	if want := slices.IndexFunc(m.records, func(r partition.Record) bool { return r.Timestamp >= target }); got.Found != (want >= 0) || got.Found && got.Offset != int64(want) {
		t.Fatalf("at %d: %+v, want offset %d", target, got, want)
	}
	got, err = view.OffsetOfMaxTimestamp(m.test.Context(), false)
	if must(t, err); len(m.records) > 0 && got.Offset != slices.MaxFunc(m.records, func(a, b partition.Record) int { return int(a.Timestamp - b.Timestamp) }).Offset {
		t.Fatalf("largest: %+v", got)
	}
}

func (m *model) check(t *rapid.T) {
	from := rapid.IntRange(0, len(m.records)).Draw(t, "from")
	var got []partition.Record
	for r, err := range m.p.Records(m.test.Context(), int64(from), math.MaxInt64) {
		must(t, err)
		got = append(got, r)
	}
	if want := m.records[from:]; m.p.HighWaterMark() != int64(len(m.records)) || len(got) != len(want) || len(got) > 0 && !reflect.DeepEqual(got, want) {
		t.Fatalf("up to %d it holds\n%v, want\n%v", m.p.HighWaterMark(), got, want)
	}
}

func TestAgreesWithAModel(test *testing.T) {
	checks := map[bool]string{false: "20", true: "500"}[os.Getenv("LOGTOOL_LONG") != ""]
	fixture.Must(test, errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", checks), flag.Set("rapid.nofailfile", "true")))
	fixture.SkipSyncs(test)
	rapid.Check(test, func(t *rapid.T) {
		m := &model{test: test, dir: test.TempDir(), config: partition.Config{
			SegmentBytes: rapid.Int64Range(300, 8000).Draw(t, "segment"), IndexIntervalBytes: rapid.Int64Range(1, 600).Draw(t, "interval"),
			Codec: batch.Codec(rapid.IntRange(0, 4).Draw(t, "codec")),
		}}
		var err error
		m.p, err = partition.Open(m.dir, m.config)
		must(t, err)
		defer func() { _ = m.p.Shutdown(test.Context()) }() // a failed step may have closed it
		t.Repeat(map[string]func(*rapid.T){
			"": m.check, "batch": m.appendBatch, "another batch": m.appendBatch, "together": m.appendTogether, "truncate": m.truncate, "look up": m.lookUp,
			"sync":   func(t *rapid.T) { must(t, m.p.Sync(test.Context())) },
			"reopen": func(t *rapid.T) { m.closed(t, func() {}) },
		})
	})
}
