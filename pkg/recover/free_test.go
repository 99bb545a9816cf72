package recover_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/recover"
)

func (w *world) frees(bytes int64) *recover.Outcome {
	w.Helper()
	o, err := recover.Trim(w.Context(), w.logDir, recover.Trimming{Free: &bytes, Writing: recover.Writing{NoUndo: true}})
	fixture.Must(w, err)
	return o
}

// spare lists the rolled segments of the topics that are neither compacted nor Kafka's,
// each with the newest time up to its end.
func (w *world) spare() (all []partition.SegmentSummary) {
	views, _, err := partition.OpenViews(w.logDir)
	fixture.Must(w, err)
	for _, v := range views {
		s, err := v.Summary(w.Context(), false)
		if fixture.Must(w, err); v.Topic == "compacted" || strings.HasPrefix(v.Topic, "__") {
			continue
		}
		var newest int64
		for _, seg := range s.Segments[:len(s.Segments)-1] {
			newest = max(newest, seg.MaxTimestamp)
			seg.MaxTimestamp = newest
			all = append(all, seg)
		}
	}
	return all
}

func TestFreeTakesTheOldestAndNoMore(t *testing.T) {
	for _, bytes := range []int64{1, 30_000, 90_000, 150_000} {
		w := newNode(t, "clean")
		before, o := w.spare(), w.frees(bytes)
		left := w.spare()
		gone := slices.DeleteFunc(before, func(s partition.SegmentSummary) bool {
			return slices.ContainsFunc(left, func(l partition.SegmentSummary) bool { return l.Path == s.Path })
		})
		byAge := func(a, b partition.SegmentSummary) int { return int(a.MaxTimestamp - b.MaxTimestamp) }
		var removed int64
		for _, s := range gone {
			removed += s.Bytes
		}
		last := slices.MaxFunc(gone, byAge)
		if !o.OK || len(o.Lost) != len(gone) || removed < bytes || removed-last.Bytes >= bytes || byAge(last, slices.MinFunc(left, byAge)) > 0 {
			t.Errorf("for %d bytes it removed %+v\n%+v", bytes, gone, o)
		}
		w.finds("")
	}
}

func TestFreePassesOverWhatNeedsForce(t *testing.T) {
	for settings, why := range map[string]string{"cleanup.policy=compact,delete": "compacted", "remote.storage.enable=true": "tiered"} {
		w := newNode(t, "clean")
		w.sets(settings)
		before := fixture.Tree(t, w.dir)
		if o := w.frees(1 << 30); o.OK || !o.Changed || len(o.Refusals) != 1 || !strings.Contains(o.Refusals[0], why) || !strings.Contains(o.Refusals[0], "orders-0") {
			t.Errorf("%+v", o)
		}
		fixture.SameTree(t, fixture.Tree(t, w.dir), before)
	}
}

// Taking the marker away would have the broker cut another partition at its damage.
func TestFreeDoesNotExposeDamage(t *testing.T) {
	w := newNode(t, "clean")
	w.dir = w.top("compacted-0")
	w.harm(-1, 0, 70, 1)
	before := fixture.Tree(t, w.logDir)
	if o := w.frees(1); o.OK || !strings.Contains(strings.Join(o.Refusals, ""), filepath.Base(w.dir)) {
		t.Errorf("%+v", o)
	}
	fixture.SameTree(t, fixture.Tree(t, w.logDir), before)
}
