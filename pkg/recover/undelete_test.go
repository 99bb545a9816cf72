package recover_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover"
)

// bin renames segments as a broker does that deletes them.
func (w *world) bin(bases ...int64) {
	for _, base := range bases {
		for _, path := range fixture.Glob(w, w.dir, layout.Name(base, ".*")) {
			fixture.Must(w, os.Rename(path, path+".deleted"))
		}
	}
}

func TestUndeleteBringsBackOnlyWhatExpired(t *testing.T) {
	stale := func(w *world, base int64, records int) {
		fixture.Write(w, layout.Path(w.dir, base, ".log.deleted"), fixture.Batch(w, base, records))
	}
	for name, c := range map[string]struct {
		partition string
		harm      func(*world)
		stay      []int64
	}{
		"retention":               {"orders-0", func(w *world) { w.bin(0, 197, 390) }, nil},
		"truncated, then expired": {"orders-0", func(w *world) { w.bin(0, 197); stale(w, 300, 90) }, []int64{300}},
		"truncated in the log":    {"orders-0", func(w *world) { w.bin(0); stale(w, 197, 5); stale(w, 900, 5) }, []int64{197, 900}},
		"begun anew past a gap":   {"trimmed-0", func(w *world) { stale(w, 0, 50) }, []int64{0}},
		"reaching into the log":   {"trimmed-0", func(w *world) { stale(w, 90, 50) }, []int64{90}},
		"compacted, then expired": {"compacted-0", func(w *world) {
			w.bin(0)
			stale(w, 154, 1)
			fixture.Write(w, layout.Path(w.dir, 0, ".log.deleted"), fixture.Batch(w, 0, 10))
			fixture.Must(w, os.Chtimes(layout.Path(w.dir, 154, ".log.deleted"), time.Time{}, time.Unix(1, 0)))
			w.remove(layout.Path(w.dir, 0, ".index.deleted"))
			w.remove(layout.Path(w.dir, 0, ".timeindex.deleted"))
		}, []int64{154}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "clean/"+c.partition)
			logs := fixture.Glob(w, w.dir, "*.log")
			c.harm(w)
			before := w.tree()
			o := w.recover(recover.Repair{Undelete: true})
			var stay []int64
			left, _ := filepath.Glob(w.in("*.log.deleted"))
			for _, path := range left {
				base, _, _ := layout.Parse(filepath.Base(path))
				stay = append(stay, base)
			}
			if got := fixture.Glob(w, w.dir, "*.log"); !o.OK || !slices.Equal(got, logs) || !slices.Equal(stay, c.stay) {
				t.Errorf("the logs are %v and %v stay, want %v and %v: %+v", got, stay, logs, c.stay, o)
			}
			if o.Changed {
				w.undoes(before)
			}
		})
	}
}

func TestUndeleteOfDirectories(t *testing.T) {
	w := newWorld(t, "clean/orders-0")
	healthy, first, second := w.tree(), w.dir+".a-delete", w.dir+".b-delete"
	refuses := func(path, advice string) {
		t.Helper()
		before := w.tree()
		o, err := recover.Recover(t.Context(), []string{path}, recover.Repair{Undelete: true})
		if fixture.Must(t, err); o.OK || !strings.Contains(strings.Join(o.Refusals, "\n"), advice) {
			t.Errorf("got %+v, want a refusal with %q", o, advice)
		}
		fixture.SameTree(t, w.tree(), before)
	}
	fixture.Must(t, os.CopyFS(first, os.DirFS(w.dir)))
	refuses(first, "logtool diff")
	fixture.Must(t, os.CopyFS(second, os.DirFS(w.dir)))
	w.write(filepath.Join(second, "partition.metadata"), "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAAZA")
	refuses(w.logDir, "logtool adopt "+second+" "+w.dir)
	fixture.Must(t, os.RemoveAll(w.dir))
	refuses(w.dir, "logtool recover "+first+" --undelete")

	before := w.tree()
	for _, dry := range []bool{true, false} {
		fixture.SameTree(t, w.tree(), before)
		o, err := recover.Recover(t.Context(), []string{first}, recover.Repair{Undelete: true, Writing: recover.Writing{DryRun: dry}})
		if fixture.Must(t, err); o.OK == dry || o.Actions[0].Path != first || alarms(o.Findings) != "" || len(o.Warnings) > 0 {
			t.Errorf("got %+v", o)
		}
	}
	w.undoes(before)
	fixture.Must(t, os.RemoveAll(second))
	w.recover(recover.Repair{Undelete: true})
	fixture.SameTree(t, w.tree(), healthy)
}
