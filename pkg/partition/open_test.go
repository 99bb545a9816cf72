package partition

import (
	"slices"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/fixture/fuzzing"
	"logtool/pkg/internal/layout"
)

const proofFile = layout.StateDir + "/" + layout.SyncedFile

func opensUpTo(t *testing.T, files fuzzing.Files, end int64) {
	t.Helper()
	p, err := Open(fuzzing.Dir(t, files), Config{})
	if err != nil && end >= 0 || err == nil && p.HighWaterMark() != end {
		t.Errorf("got %v, want a log up to %d", err, end)
	}
	if err == nil {
		fixture.Must(t, p.Shutdown(t.Context()))
	}
}

// A segment's first batch, before a page that was lost, lies as a misplaced page does.
func TestAHoleAfterWhatWasSyncedCastsNoDoubtOnIt(t *testing.T) {
	synced := fixture.Batch(t, 420, 40)
	log := slices.Concat(synced, fixture.Batch(t, 460, 40))
	clear(log[4096:])
	for end, position := range map[int64]int{460: len(synced), -1: len(synced) + 100} {
		opensUpTo(t, fuzzing.Files{
			layout.Name(420, layout.Log): log, layout.Name(420, layout.Index): nil, layout.Name(420, layout.TimeIndex): nil,
			checkpoint.EpochFile: []byte("0\n1\n0 420\n"),
			proofFile:            proof{Version: proofVersion, Base: 420, Position: int64(position), Snapshot: -1}.encode(),
		}, end)
	}
}

// Compaction may leave just the gap that a flipped bit in the last offset would.
func TestASwapWithOneGapIsInstalled(t *testing.T) {
	kept := slices.Concat(fixture.Batch(t, 0, 1), fixture.Batch(t, 1, 1), fixture.Batch(t, 2, 1))
	for _, c := range []struct {
		next, end int64
		ledger    string
	}{{8, 8, ""}, {10, 10, "0\n1\ngap 8 9\n"}, {4, -1, ""}} {
		opensUpTo(t, fuzzing.Files{
			layout.Name(0, layout.Log+layout.Swap): slices.Concat(kept, fixture.Batch(t, 7, 1)), layout.Name(c.next, layout.Log): nil,
			proofFile: nil, layout.StateDir + "/lost": []byte(c.ledger),
		}, c.end)
	}
}
