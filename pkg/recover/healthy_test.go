package recover_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"logtool/pkg/dump"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
	"logtool/pkg/segment/index"
)

// isHealthy requires that no depth raises an alarm, that a dump meets no damage and
// that no repair changes anything.
func (w *world) isHealthy() {
	w.Helper()
	for _, depth := range []recover.Depth{recover.Quick, recover.Full, recover.Deep} {
		for _, f := range w.verify(depth).Findings {
			if f.Severity != recover.Note || f.Code == "index-missing" {
				w.Errorf("%s: %s %s: %s", depth, f.Code, f.Path, f.Message)
			}
		}
	}
	if result, err := dump.Write(w.Context(), io.Discard, []string{w.logDir}, dump.Options{Format: dump.JSON}); err != nil || result.Damaged > 0 {
		w.Errorf("dump of %s: %+v, %v", w.logDir, result, err)
	}
	before := fixture.Tree(w, w.logDir)
	if o := w.recover(recover.Repair{Heal: true, Salvage: true}); o.Changed || !o.OK {
		w.Errorf("%s: %+v", w.logDir, o.Actions)
	}
	fixture.SameTree(w, fixture.Tree(w, w.logDir), before)
}

func TestWorkloadsRaiseNoAlarm(t *testing.T) {
	for _, name := range []string{"stopped.1", "stopped.2", "killed.1", "killed.2"} {
		(&world{T: t, logDir: fixture.Copy(t, "workloads/"+name)}).isHealthy()
	}
}

// Operators delete indexes, and with them what vouches for a cleaned segment's name.
func TestWorkloadsWithoutIndexesLackNothingElse(t *testing.T) {
	for _, name := range []string{"stopped.1", "stopped.2", "killed.1", "killed.2"} {
		w := &world{T: t, logDir: fixture.Copy(t, "workloads/"+name)}
		for _, path := range slices.Concat(fixture.Glob(t, w.logDir, "s*/*.index"), fixture.Glob(t, w.logDir, "s*/*.timeindex")) {
			w.remove(path)
		}
		for _, f := range w.verify(recover.Full).Findings {
			if f.Severity != recover.Note && f.Code != "index-missing" {
				t.Errorf("%s %s: %s", f.Code, f.Path, f.Message)
			}
		}
	}
}

func TestIndexesThatABrokerDoesNotMake(t *testing.T) {
	for name, c := range map[string]struct{ partition, lacks, alarms string }{
		"an emptied topic":      {"clean/empty-0", "*.index", ""},
		"emptied, then killed":  {"killed/empty-0", "*index", ""},
		"format 0":              {"legacy/magic0-none-0", "*.timeindex", ""},
		"format 0 needs .index": {"legacy/magic0-none-0", "*.index", "index-missing"},
		"format 1 needs both":   {"legacy/magic1-none-0", "*.timeindex", "index-missing"},
	} {
		t.Run(name, func(t *testing.T) {
			from, partition := filepath.Split(c.partition)
			w := &world{T: t, logDir: fixture.Copy(t, filepath.Clean(from))}
			w.dir = w.top(partition)
			for _, path := range fixture.Glob(t, w.dir, c.lacks) {
				w.remove(path)
			}
			if c.lacks == "*.timeindex" { // as in Graylog's journal
				w.logDir = filepath.Join(t.TempDir(), "journal")
				fixture.Must(t, os.CopyFS(filepath.Join(w.logDir, "messagejournal-0"), os.DirFS(w.dir)))
			}
			if got := alarms(w.verify(recover.Full).Findings); got != c.alarms {
				t.Errorf("got %q, want %q", got, c.alarms)
			} else if got == "" {
				w.isHealthy()
			}
		})
	}
}

// What followers and cleaners may write must not excuse an index that would have a
// broker serve aborted records.
func TestFollowersAbortsAreStillChecked(t *testing.T) {
	for name, harm := range map[string]func(*index.Abort){
		"a later first offset":  func(a *index.Abort) { a.FirstOffset++ },
		"a later stable offset": func(a *index.Abort) { a.LastStableOffset++ },
		"another producer":      func(a *index.Abort) { a.ProducerID++ },
	} {
		dir, ahead := fixture.Copy(t, "workloads/stopped.2"), 0
		w := &world{T: t, logDir: dir}
		for _, path := range fixture.Glob(t, dir, "s1942-*/*.txnindex") {
			sound := index.Aborts{Data: fixture.Read(t, path)}
			for i := range sound.Len() {
				a, x := sound.At(i), index.Aborts{Data: fixture.Read(t, path)[:i*index.AbortEntrySize]}
				if a.LastStableOffset <= a.LastOffset+1 {
					continue
				}
				harm(&a)
				x.Append(a)
				fixture.Write(t, path, x.Data[:len(sound.Data)])
				if ahead++; alarms(w.verify(recover.Full).Findings) != "txnindex-wrong" {
					t.Errorf("%s passes in %s: %+v", name, path, a)
				}
				fixture.Write(t, path, sound.Data)
			}
		}
		if ahead == 0 {
			t.Error("no entry lies past its marker")
		}
	}
}
