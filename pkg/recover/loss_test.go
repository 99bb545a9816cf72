package recover_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
)

var segmentFiles = []string{".log", ".index", ".timeindex"}

// misdirect overwrites a page of segment n with a page of another log.
func (w *world) misdirect(n int, page int64, from string, fromPage int64) {
	for _, b := range w.batches(n) {
		if b.Position < (page+1)*4096 && b.Position+b.Size > page*4096 {
			w.loses(b)
		}
	}
	w.edit(w.file(n, ".log"), func(data []byte) []byte {
		copy(data[page*4096:], fixture.Read(w, from)[fromPage*4096:][:4096])
		return data
	})
}

func (w *world) eachOf(n int, do func(path, suffix string)) {
	stem := w.file(n, "")
	for _, suffix := range segmentFiles {
		do(stem+suffix, suffix)
	}
}

func (w *world) loseSegment(n int) {
	w.loses(w.batches(n)...)
	w.eachOf(n, func(path, _ string) { w.remove(path) })
}

// The segments of orders-0 start at 0, 197, 390, 586 and 775, and it ends at 887.
var losses = []struct {
	name, code string
	plain      bool // a recover with no flag settles it
	harm       func(*world)
}{
	{"a page from later in the file", recover.CodeDamagedRange, false, func(w *world) { w.misdirect(1, 1, w.file(1, ".log"), 4) }},
	{"a page of another partition", recover.CodeDamagedRange, false, func(w *world) { w.misdirect(0, 1, w.top("orders-1/00000000000000000000.log"), 2) }},
	{"a renamed segment", recover.CodeSegmentMisnamed, true, func(w *world) {
		w.eachOf(2, func(path, suffix string) { fixture.Must(w, os.Rename(path, w.in("00000000000000000500"+suffix))) })
	}},
	{"swapped segments", recover.CodeSegmentMisnamed, true, func(w *world) {
		a, b := fixture.Read(w, w.file(1, ".log")), fixture.Read(w, w.file(3, ".log"))
		fixture.Write(w, w.file(1, ".log"), b)
		fixture.Write(w, w.file(3, ".log"), a)
	}},
	{"a lost segment", recover.CodeMissingOffsets, false, func(w *world) { w.loseSegment(2) }},
	{"two lost segments", recover.CodeMissingOffsets, false, func(w *world) { w.loseSegment(2); w.loseSegment(2) }},
	{"an emptied segment", recover.CodeMissingOffsets, false, func(w *world) { w.loses(w.batches(2)...); w.write(w.file(2, ".log"), "") }},
	{"the first log", recover.CodeMissingOffsets, true, func(w *world) { w.loses(w.batches(0)...); w.remove(w.file(0, ".log")) }},
	{"the last segment", recover.CodeMissingOffsets, true, func(w *world) { w.loseSegment(-1) }},
	{"an acknowledged tail", recover.CodeMissingOffsets, true, func(w *world) {
		rest := w.batches(-1)[5:]
		w.loses(rest...)
		fixture.Must(w, os.Truncate(w.file(-1, ".log"), rest[0].Position+70))
	}},
	{"the only copy is .deleted", recover.CodeMissingOffsets, true, func(w *world) {
		w.eachOf(2, func(path, _ string) { fixture.Must(w, os.Rename(path, path+".deleted")) })
	}},
	{"every segment", recover.CodeMissingOffsets, true, func(w *world) {
		for range 5 {
			w.loseSegment(0)
		}
	}},
	{"the partition", recover.CodeMissingPartition, false, func(w *world) {
		for n := range 5 {
			w.loses(w.batches(n)...)
		}
		fixture.Must(w, os.RemoveAll(w.dir))
	}},
}

func (w *world) logFiles() map[string]string {
	tree := w.tree()
	maps.DeleteFunc(tree, func(path, _ string) bool { return filepath.Ext(path) != ".log" })
	return tree
}

// spans reports whether the offsets that are gone are just those from first to last.
func (w *world) spans(first, last *int64) bool {
	gone := slices.Sorted(maps.Keys(w.gone))
	return first != nil && last != nil && *first == gone[0] && *last == pick(gone, -1)
}

func TestLosses(t *testing.T) {
	for _, c := range losses {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, orders)
			original, sound := written(t, orders), w.logFiles()
			c.harm(w)
			damaged := w.tree()
			if f := w.verify(recover.Full).Findings[0]; f.Code != c.code || f.Severity != recover.Error || len(w.gone) > 0 && !w.spans(f.FirstOffset, f.LastOffset) {
				t.Errorf("verify finds %+v", f)
			} else if strings.HasPrefix(c.code, "missing") && f.Witness == "" {
				t.Errorf("no witness in %+v", f)
			}

			if o := w.recover(replica); !o.OK || len(o.Lost) > 0 || alarms(w.verify(recover.Deep).Findings) != "" {
				t.Errorf("from a replica: %+v", o)
			}
			fixture.SameTree(t, w.logFiles(), sound)
			w.undoes(damaged)

			o := w.recover(plain)
			if o.OK != c.plain {
				t.Errorf("with no flag: %+v", o)
			} else if !c.plain {
				fixture.SameTree(t, w.tree(), damaged) // each witness stays
				o = w.recover(recover.Repair{Heal: true, Salvage: true})
			}
			if !o.OK || len(w.gone) == 0 && len(o.Lost) > 0 || len(w.gone) > 0 && (len(o.Lost) == 0 || !w.spans(o.Lost[0].FirstOffset, pick(o.Lost, -1).LastOffset)) {
				t.Errorf("the repair: %+v", o)
			}
			if w.gone[886] != (len(o.Acknowledged) == 1) || w.gone[886] && !w.spans(o.Acknowledged[0].FirstOffset, o.Acknowledged[0].LastOffset) {
				t.Errorf("as acknowledged: %+v", o.Acknowledged)
			}
			if found := w.verify(recover.Deep).Findings; alarms(found) != "" {
				t.Errorf("an accepted loss is an alarm: %+v", found)
			}
			w.holds(original)

			if o := w.recover(replica); !o.OK {
				t.Errorf("from a replica, later: %+v", o)
			} else if !w.gone[0] || w.gone[886] { // a log that starts later is sound
				clear(w.gone)
				w.holds(original)
			}
		})
	}
}

func TestLostMetadataLog(t *testing.T) {
	w := newWorld(t, kraft)
	sound := w.logFiles()
	fixture.Must(t, os.RemoveAll(w.dir))
	f := w.verify(recover.Full).Findings[0]
	if f.Code != recover.CodeMissingPartition || f.Path != w.dir || len(f.Choices) != 1 || f.Choices[0].Flag != "--from-replica" {
		t.Errorf("%+v", f)
	}
	if o := w.recover(recover.Repair{Salvage: true, Writing: recover.Writing{Allow: recover.InternalLoss}}); o.OK || o.Changed {
		t.Errorf("salvaged: %+v", o)
	}
	if o := w.recover(replica); !o.OK || alarms(w.verify(recover.Deep).Findings) != "" || len(fixture.Glob(t, w.dir, "quorum-state")) != 1 {
		t.Errorf("%+v", o)
	}
	fixture.SameTree(t, w.logFiles(), sound)
}

func TestNoAdviceDropsMetadata(t *testing.T) {
	w := newWorld(t, kraft)
	w.harm(-1, 1, 70, 0xff)
	o := w.recover(recover.Repair{Salvage: true, Writing: recover.Writing{Allow: recover.InternalLoss}})
	text, err := json.Marshal(o)
	if fixture.Must(t, err); o.OK || o.Changed || regexp.MustCompile(`--(salvage|truncate|force|allow)`).Match(text) {
		t.Errorf("%s", text)
	}
}

func TestAnotherPartitionIsNoReplica(t *testing.T) {
	w := newWorld(t, orders)
	fixture.Must(t, os.RemoveAll(w.dir))
	if o, err := recover.Recover(t.Context(), []string{w.dir}, recover.Repair{Replica: w.top("orders-1")}); err == nil || o.Changed {
		t.Errorf("%+v", o)
	}
}

// With the marker, mending either of two partitions alone would expose the other.
func TestAdviceForTwoPartitionsWorksInTurn(t *testing.T) {
	w := newWorld(t, orders)
	w.harm(-1, 1, 70, 0xff)
	(&world{w.T, w.logDir, w.top("orders-1"), nil}).harm(-1, 1, 70, 0xff)
	found := w.verify(recover.Full).Findings
	for i, dir := range []string{w.dir, w.top("orders-1")} {
		if want := "logtool recover " + dir + " --salvage --allow stale-marker"; found[i].Fix != want {
			t.Fatalf("the advice is %s", found[i].Fix)
		}
		o, err := recover.Recover(t.Context(), []string{dir}, recover.Repair{Salvage: true, Writing: recover.Writing{Allow: recover.StaleMarker}})
		_, gone := os.Stat(w.top(".kafka_cleanshutdown"))
		if fixture.Must(t, err); !o.OK || (gone != nil) != (i == 1) {
			t.Errorf("%+v; the marker: %v", o, gone)
		}
	}
}

// A survey lists only the ends of a long run, and must still know its edges.
func TestAMisplacedPageInALongLogCostsOnlyItself(t *testing.T) {
	var log []byte
	for offset := range int64(6000) {
		log = append(log, fixture.Batch(t, offset, 1)...)
	}
	w, pages := lone(t, log), int64(len(log)/4096)
	for _, c := range [][2]int64{{pages / 2, pages - 2}, {pages - 2, 3}, {1, pages / 2}, {pages / 3, pages/3 + 1}} {
		damaged, want := bytes.Clone(log), []byte(nil)
		copy(damaged[c[0]*4096:], log[c[1]*4096:][:4096])
		for _, b := range fixture.Split(t, log) {
			if data := log[b.Position:][:b.Size]; bytes.Equal(data, damaged[b.Position:][:b.Size]) {
				want = append(want, data...)
			}
		}
		fixture.Write(t, w.file(0, ".log"), damaged)
		if o := w.recover(salvage); !o.OK || !bytes.Equal(fixture.Read(t, w.file(0, ".log")), want) {
			t.Errorf("page %d over %d: %+v", c[1], c[0], o)
		}
		_, err := recover.Undo(t.Context(), w.dir, "")
		fixture.Must(t, err)
	}
}

func TestAFlippedLastOffsetAfterDamageIsNotTheLogs(t *testing.T) {
	w := newWorld(t, orders)
	original := written(t, orders)
	w.loses(w.batches(-1)[len(w.batches(-1))-2:]...)
	w.harm(-1, -1, 5, 1)
	w.harm(-1, -2, 70, 0xff)
	if o := w.recover(salvage); !o.OK {
		t.Errorf("%+v", o)
	}
	w.holds(original)
}
