package recover_test

import (
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
)

func (w *world) losesFrom(original map[int64]string, gone func(offset int64) bool) {
	for offset := range original {
		w.gone[offset] = gone(offset)
	}
}

func TestTruncate(t *testing.T) {
	for _, name := range []string{orders, txn, "clean/compacted-0", "clean/zstd-0", "legacy/magic1-lz4-0"} {
		for _, where := range []func(*world) int64{
			func(w *world) int64 { return w.batches(0)[0].BaseOffset },
			func(w *world) int64 { return w.batches(0)[2].LastOffset },
			func(w *world) int64 { return w.batches(-1)[0].BaseOffset },
		} {
			w := newWorld(t, name)
			original, before, to := written(t, name), w.tree(), where(w)
			o, err := recover.Truncate(t.Context(), w.dir, recover.Truncation{To: to, SplitBatch: true})
			if fixture.Must(t, err); !o.OK || !o.Changed || len(o.Warnings) == 0 {
				t.Errorf("%s to %d: %+v", name, to, o)
			}
			if report := w.verify(recover.Deep); strings.TrimSuffix(alarms(report.Findings), "open-transaction?") != "" {
				t.Errorf("%s to %d: %+v", name, to, report.Findings)
			}
			w.losesFrom(original, func(offset int64) bool { return offset >= to })
			w.holds(original)
			if again, err := recover.Truncate(t.Context(), w.dir, recover.Truncation{To: to}); err != nil || again.Changed {
				t.Errorf("%s to %d again: %+v, %v", name, to, again, err)
			}
			w.undoes(before)
		}
	}
}

func TestTruncateRefuses(t *testing.T) {
	w := newWorld(t, "clean/trimmed-0")
	before := fixture.Tree(t, w.logDir)
	var inside int64
	for _, b := range w.batches(-1) {
		if b.Count > 1 {
			inside = b.LastOffset
		}
	}
	for to, want := range map[int64]string{inside: "--split-batch", w.batches(0)[0].BaseOffset: "below the log start"} {
		if _, err := recover.Truncate(t.Context(), w.dir, recover.Truncation{To: to}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("to %d: %v", to, err)
		}
	}
	fixture.SameTree(t, fixture.Tree(t, w.logDir), before)
}

func TestTrim(t *testing.T) {
	for name, c := range map[string]struct {
		bound func(*world) recover.Trimming
		first int // segment that stays
	}{
		"offset": {func(w *world) recover.Trimming { return recover.Trimming{Before: &w.batches(2)[1].BaseOffset} }, 2},
		"time": {func(w *world) recover.Trimming {
			return recover.Trimming{BeforeTime: new(pick(w.batches(1), -1).MaxTimestamp)}
		}, 1},
		"never active": {func(*world) recover.Trimming { return recover.Trimming{Keep: new(int64(0))} }, -1},
		"size": {func(w *world) recover.Trimming {
			return recover.Trimming{Keep: new(int64(len(fixture.Read(w, w.file(-1, ".log"))) + 1))}
		}, -2},
	} {
		w := newWorld(t, orders)
		original, before, trimming := written(t, orders), w.tree(), c.bound(w)
		start := w.batches(c.first)[0].BaseOffset
		if _, err := recover.Trim(t.Context(), w.dir, trimming); err == nil {
			t.Errorf("%s: it kept undo data on the full disk", name)
		}
		trimming.UndoDir = t.TempDir()
		if o, err := recover.Trim(t.Context(), w.dir, trimming); err != nil || !o.OK || alarms(w.verify(recover.Deep).Findings) != "" {
			t.Errorf("%s: %+v, %v", name, o, err)
		}
		w.losesFrom(original, func(offset int64) bool { return offset < start })
		w.holds(original)
		_, err := recover.Undo(t.Context(), w.dir, trimming.UndoDir)
		fixture.Must(t, err)
		fixture.SameTree(t, w.tree(), before)
	}
}

func TestTrimOfACompactedTopicNeedsForce(t *testing.T) {
	w := newWorld(t, "clean/compacted-0")
	w.remove(w.top("cleaner-offset-checkpoint")) // the metadata log must tell
	for _, force := range []bool{false, true} {
		o, err := recover.Trim(t.Context(), w.dir, recover.Trimming{Keep: new(int64(0)), Writing: recover.Writing{NoUndo: true, Force: force}})
		if err != nil || o.OK != force || o.Changed != force {
			t.Errorf("force %v: %+v, %v", force, o, err)
		}
	}
}

func TestUndoGoesBackRunByRun(t *testing.T) {
	w := newWorld(t, orders)
	var states []map[string]string
	for _, to := range []int64{w.batches(2)[1].BaseOffset, w.batches(2)[0].BaseOffset, w.batches(0)[3].BaseOffset} {
		states = append(states, w.tree())
		_, err := recover.Truncate(t.Context(), w.dir, recover.Truncation{To: to})
		fixture.Must(t, err)
	}
	if kept, err := recover.ListKept(t.Context(), w.logDir, ""); err != nil || len(kept.Runs) != 3 || kept.Runs[0].Bytes == 0 {
		t.Errorf("%+v, %v", kept, err)
	}
	w.xor(w.file(0, ".log"), 100, 1)
	if _, err := recover.Undo(t.Context(), w.dir, ""); err == nil || !strings.Contains(err.Error(), w.file(0, ".log")+": has changed") {
		t.Errorf("after a change: %v", err)
	}
	w.xor(w.file(0, ".log"), 100, 1)
	w.undoes(states[2])
	w.undoes(states[1])
	if freed, err := recover.DiscardKept(t.Context(), w.dir, ""); err != nil || len(freed.Runs) != 1 || len(fixture.Glob(t, w.dir, ".logtool")) > 0 {
		t.Errorf("%+v, %v", freed, err)
	}
	w.undoes(states[1])
}
