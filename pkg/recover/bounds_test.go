package recover_test

import (
	"testing"
	"time"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
)

// threeBatches is a log of offsets 0 to 29.
func threeBatches(t *testing.T) string {
	dir := t.TempDir()
	p, err := partition.Open(dir, partition.Config{})
	fixture.Must(t, err)
	for first := int64(0); first < 30; first += 10 {
		_, err := p.AppendBatch(t.Context(), fixture.Records(first, 10))
		fixture.Must(t, err)
	}
	fixture.Must(t, p.Shutdown(t.Context()))
	return dir
}

func TestTruncationsThatNeedABound(t *testing.T) {
	ctx, dir := t.Context(), threeBatches(t)
	view, err := partition.OpenView(dir)
	fixture.Must(t, err)
	endsAt := func(want int64) {
		t.Helper()
		if end, err := view.End(ctx); end.Offset != want || err != nil {
			t.Errorf("the log ends at %d, %v; want %d", end.Offset, err, want)
		}
	}
	if _, err := recover.TruncateToTime(ctx, dir, time.Time{}, recover.Writing{}); err == nil {
		t.Error("the zero time was taken")
	}
	endsAt(30)
	_, err = recover.TruncateToTime(ctx, dir, time.UnixMilli(fixture.Epoch+20), recover.Writing{})
	fixture.Must(t, err)
	endsAt(20)
	_, err = recover.TruncateTo(ctx, dir, 10, recover.Writing{})
	fixture.Must(t, err)
	endsAt(10)
}
