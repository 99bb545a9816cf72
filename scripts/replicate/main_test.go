package main

import (
	"bytes"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/partition"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lead opens a partition under an epoch, appends batches of three records, deletes
// before an offset, and returns all its batches.
func lead(t *testing.T, dir string, epoch int32, batches int, start int64) (stored []byte) {
	p, err := partition.Open(dir, partition.Config{LeaderEpoch: &epoch, SegmentBytes: 500})
	must(t, err)
	for range batches {
		_, err := p.AppendBatch(t.Context(), []partition.Record{{Value: []byte(dir)}, {}, {}})
		must(t, err)
	}
	must(t, p.DeleteBefore(t.Context(), start))
	for next := p.StartOffset(); next < p.HighWaterMark(); {
		raw, err := p.ReadRaw(t.Context(), next, math.MaxInt64, fetchBytes)
		must(t, err)
		stored, next = append(stored, raw.Data...), raw.LastOffset+1
	}
	must(t, p.Shutdown(t.Context()))
	return stored
}

func TestFollowerComesToEqualItsLeader(t *testing.T) {
	a, b := filepath.Join(t.TempDir(), "orders-0"), filepath.Join(t.TempDir(), "orders-0")
	replicates := func(epoch int32, want string) {
		t.Helper()
		var said strings.Builder
		if must(t, run(t.Context(), &said, a, b)); !strings.Contains(said.String(), want) {
			t.Errorf("it said %q, want %q", &said, want)
		}
		if !bytes.Equal(lead(t, a, epoch, 0, 0), lead(t, b, epoch, 0, 0)) {
			t.Errorf("the batches differ after %q", &said)
		}
	}
	lead(t, a, 1, 10, 7)
	replicates(1, "ended at 0 and agreed up to 0; it now starts at 7 and is durable up to 30")
	lead(t, a, 1, 1, 0)
	lead(t, b, 2, 4, 0)
	lead(t, a, 3, 2, 0)
	lead(t, b, 4, 4, 0)
	replicates(3, "ended at 54 and agreed up to 30; it now starts at 7 and is durable up to 39")
	lead(t, a, 5, 10, 61)
	replicates(5, "ended at 39 and agreed up to 39; it now starts at 61 and is durable up to 69")
	if err := run(t.Context(), new(strings.Builder), a+"x", b); err == nil {
		t.Error("a leader that is not there was followed")
	}
}
