package partition_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

func view(t *testing.T, path string) *partition.View {
	t.Helper()
	v, err := partition.OpenView(path)
	fixture.Must(t, err)
	return v
}

func TestLookupsEqualABrokers(t *testing.T) {
	for _, name := range []string{"clean", "legacy"} {
		dir, lines := fixture.Copy(t, name), strings.Split(strings.TrimSpace(string(fixture.Expected(t, name+"/lookups.tsv"))), "\n")
		if len(lines) < 50 {
			t.Fatalf("only %d lookups", len(lines))
		}
		for _, line := range lines[1:] {
			for _, scan := range []bool{false, true} {
				fields := strings.Split(line, "\t")
				v := view(t, filepath.Join(dir, fields[0]))
				var at partition.Location
				var err error
				switch target, _ := strconv.ParseInt(fields[1], 10, 64); fields[1] {
				case "earliest":
					at, err = v.Start(t.Context())
				case "latest":
					at, err = v.End(t.Context())
				case "max":
					at, err = v.OffsetOfMaxTimestamp(t.Context(), scan)
				default:
					at, err = v.OffsetForTimestamp(t.Context(), target, scan)
				}
				if !at.Found {
					at.Offset, at.Timestamp = -1, -1
				}
				if got := fmt.Sprint(at.Offset, "\t", at.Timestamp); got != fields[2]+"\t"+fields[3] || err != nil || at.Damage != nil {
					t.Errorf("%s, scan %v: %s, %v", line, scan, got, err)
				}
			}
		}
	}
}

func TestLookupAmongManySegments(t *testing.T) {
	dir := t.TempDir()
	p := open(t, dir, partition.Config{SegmentBytes: 800, IndexIntervalBytes: 1})
	add(t, p, 120, 5)
	fixture.Must(t, p.Shutdown(t.Context()))
	indexes := fixture.Glob(t, dir, "*.timeindex")
	fixture.Must(t, errors.Join(os.Truncate(indexes[30], 12), os.Remove(indexes[50])))
	for offset := int64(0); offset < 600; offset += 3 {
		if at, err := view(t, dir).OffsetForTimestamp(t.Context(), fixture.Epoch+offset, false); err != nil || at.Offset != offset {
			t.Fatalf("%+v, %v; want offset %d", at, err, offset)
		}
	}
}

func TestCompare(t *testing.T) {
	changed := batch.New(10, batch.Gzip, fixture.Records(10, 10)...)
	changed.Records[3].Value = []byte("other")
	elected := batch.New(10, batch.None, fixture.Records(10, 10)...)
	elected.LeaderEpoch = 1
	first, second, third := fixture.Batch(t, 0, 10), fixture.Batch(t, 10, 10), fixture.Batch(t, 20, 10)
	replica := func(segmentBytes int64, batches ...[]byte) *partition.View {
		dir := t.TempDir()
		p := open(t, dir, partition.Config{SegmentBytes: segmentBytes})
		_, _, err := p.AppendRaw(t.Context(), slices.Concat(batches...), true)
		fixture.Must(t, err)
		fixture.Must(t, p.Shutdown(t.Context()))
		return view(t, dir)
	}
	whole := replica(0, first, second, third)
	for name, c := range map[string]struct {
		other      *partition.View
		compacted  bool
		difference int64
		only       []partition.Range
	}{
		"other segments": {replica(1, first, second, third), false, -1, nil},
		"other batches":  {replica(0, fixture.Batch(t, 0, 25), fixture.Batch(t, 25, 5)), false, -1, nil},
		"shorter":        {replica(0, first, fixture.Batch(t, 10, 4)), false, -1, []partition.Range{{14, 30, "after"}}},
		"starts later":   {replica(0, second, third), false, -1, []partition.Range{{0, 10, "before"}}},
		"gap":            {replica(0, first, third), false, 10, []partition.Range{{10, 20, "gap"}}},
		"compacted":      {replica(0, first, fixture.Batch(t, 15, 5), third), true, -1, []partition.Range{{10, 15, "gap"}}},
		"one record":     {replica(0, first, fixture.Encode(t, changed), third), true, 13, nil},
		"another leader": {replica(0, first, fixture.Encode(t, elected)), false, 10, []partition.Range{{20, 30, "after"}}},
	} {
		for _, swapped := range []bool{false, true} {
			sides := []*partition.View{whole, c.other}
			if swapped {
				slices.Reverse(sides)
			}
			got, err := partition.Compare(t.Context(), sides[0], sides[1], c.compacted)
			fixture.Must(t, err)
			difference := int64(-1)
			if got.FirstDifference != nil {
				difference = *got.FirstDifference
			}
			if swapped {
				got.A, got.B = got.B, got.A
			}
			if got.Same != (c.difference < 0) || difference != c.difference || len(got.B.Only) > 0 || !slices.Equal(got.A.Only, c.only) || (got.A.Batch == nil) != got.Same {
				t.Errorf("%s, swapped %v: differs at %d: %+v", name, swapped, difference, got)
			}
		}
	}
}

func TestSummary(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "pay-ments-3")
	p := open(t, dir, partition.Config{SegmentBytes: 1000, LeaderEpoch: new(int32(2))})
	_, _, err := p.AppendRaw(t.Context(), fixture.Encode(t, batch.New(0, batch.Gzip, fixture.Records(0, 90)...),
		fixture.Transactional(7, 90, 10), fixture.Marker(7, 100, batch.Commit), fixture.Transactional(7, 101, 4)), false)
	fixture.Must(t, err)
	fixture.Must(t, p.Shutdown(t.Context()))
	s, err := view(t, dir).Summary(t.Context(), true)
	fixture.Must(t, err)
	var bytes, charted int64
	for _, path := range fixture.Glob(t, dir, "*.log") {
		bytes += int64(len(fixture.Read(t, path)))
	}
	for _, period := range s.Timeline {
		charted += period.Records
	}
	got := fmt.Sprintln(s.Topic, s.Partition, s.StartOffset, s.EndOffset, s.LastEpoch, s.Bytes == bytes, s.MaxTimestamp-s.FirstTimestamp, s.Records, charted, s.Epochs, s.Producers)
	if want := "pay-ments 3 0 105 2 true 104 105 105 [{2 0 105}] [{7 0 true 15 104}]\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if len(s.OpenTransactions) != 1 || !strings.HasSuffix(s.OpenTransactions[0].Abort, "--topic pay-ments --partition 3 --start-offset 101") || s.Codecs[0].Ratio != 1 || s.Codecs[1].Ratio < 3 {
		t.Errorf("open transactions %v, codecs %v", s.OpenTransactions, s.Codecs)
	}
	shallow, err := view(t, dir).Summary(t.Context(), false)
	if s.Contents = nil; err != nil || !reflect.DeepEqual(shallow, s) {
		t.Errorf("from the ends alone: %+v, %v", shallow, err)
	}
}
