package recover_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
	"logtool/pkg/segment/index"
)

func TestBrokersDirectoriesRaiseNoAlarm(t *testing.T) {
	for _, name := range []string{"clean", "killed", "legacy"} {
		w := &world{T: t, logDir: fixture.Copy(t, name)}
		for _, depth := range []recover.Depth{recover.Quick, recover.Full, recover.Deep} {
			if report := w.verify(depth); !report.OK || alarms(report.Findings) != "" || report.Records == 0 {
				t.Errorf("%s, %s: %+v", name, depth, report)
			}
		}
		if o := w.recover(recover.Repair{Heal: true, Salvage: true}); o.Changed || !o.OK {
			t.Errorf("%s: %+v", name, o)
		}
		// Nor does any partition or log that is taken out of its place.
		for _, dir := range fixture.Glob(t, w.logDir, "*-[0-9]") {
			alone := filepath.Join(t.TempDir(), "copy")
			fixture.Must(t, os.Rename(dir, alone))
			for _, path := range append(fixture.Glob(t, alone, "*.log"), alone) {
				if report, err := recover.Verify(t.Context(), []string{path}, recover.Options{}); err != nil || alarms(report.Findings) != "" {
					t.Errorf("%s as %s: %+v, %v", dir, path, report, err)
				}
			}
		}
	}
}

func TestHealthyHoweverOdd(t *testing.T) {
	for name, change := range map[string]func(*world){
		"an empty offset index": func(w *world) { w.write(w.file(0, ".index"), "") },
		"a first entry of zeros": func(w *world) {
			w.edit(w.file(0, ".index"), func(x []byte) []byte { return append(make([]byte, 8), x...) })
		},
		"a follower's entries": func(w *world) {
			b, x := w.batches(0), index.Offsets{}
			x.Append(index.OffsetEntry{Offset: b[5].LastOffset, Position: b[2].Position})
			fixture.Write(w, w.file(0, ".index"), x.Data)
		},
		"a time entry with a first offset": func(w *world) {
			w.edit(w.file(0, ".timeindex"), func(data []byte) []byte {
				old, x, b := index.Times{Data: data}, index.Times{}, w.batches(0)
				for i := range old.Len() {
					e := old.At(i)
					e.Offset = b[slices.IndexFunc(b, func(b fixture.Located) bool { return b.LastOffset >= e.Offset })].BaseOffset
					x.Append(e)
				}
				return x.Data
			})
		},
		"CRLF": func(w *world) {
			for _, path := range []string{w.in("leader-epoch-checkpoint"), w.in("partition.metadata"), w.top("replication-offset-checkpoint")} {
				w.edit(path, func(text []byte) []byte { return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")) })
			}
		},
		"empty checkpoints": func(w *world) {
			w.write(w.top("recovery-point-offset-checkpoint"), "")
			w.write(w.top(".kafka_cleanshutdown"), "")
		},
		"an epoch with no batch": func(w *world) {
			w.edit(w.in("leader-epoch-checkpoint"), func(text []byte) []byte {
				text[2]++
				return fmt.Appendf(text, "9 %d\n", pick(w.batches(-1), -1).LastOffset+1)
			})
		},
		"other names": func(w *world) {
			w.write(w.in("notes.txt"), "hello")
			for _, dir := range []string{"orders-0/backup", "remote-log-index-cache", "old-0.1f-delete", "orders-0.2e-future", "lost-1.3d-stray"} {
				fixture.Must(w, os.Mkdir(w.top(dir), 0o755))
			}
		},
	} {
		w := newWorld(t, orders)
		change(w)
		if report, o := w.verify(recover.Deep), w.recover(plain); alarms(report.Findings) != "" || o.Changed {
			t.Errorf("%s: %+v, %+v", name, report.Findings, o.Actions)
		}
	}
}

func TestRebuiltIndexesEqualABrokers(t *testing.T) {
	w := &world{T: t, logDir: fixture.Copy(t, "clean")}
	before := w.tree()
	for _, path := range fixture.Glob(t, w.logDir, "*/*index") {
		w.remove(path)
	}
	if o := w.recover(plain); !o.OK || alarms(w.verify(recover.Deep).Findings) != "" || w.recover(recover.Repair{RebuildIndexes: true}).Changed {
		t.Errorf("%+v", o)
	}
	after, compared := w.tree(), 0
	for path, data := range before {
		// A live broker places entries otherwise after a restart, which these predate.
		if strings.HasSuffix(path, ".txnindex") || strings.HasPrefix(filepath.ToSlash(path), "orders-0/00000000000000000000") {
			if compared++; after[path] != data {
				t.Errorf("%s differs", path)
			}
		}
	}
	if compared < 5 {
		t.Errorf("compared only %d files", compared)
	}
}

// In a log of several segments, each bad batch lies in an error that names its
// file, and no untouched batch is called damaged.
func TestVerifyUnderRandomDamage(t *testing.T) {
	underRandomDamage(t, func(t *testing.T, w *world, made []madeBatch) {
		findings := w.verify(recover.Full).Findings
		for _, b := range made {
			reported := slices.ContainsFunc(findings, func(f recover.Finding) bool {
				return f.Severity == recover.Error && f.Code != recover.CodeDoubtfulBatches && f.Path == b.path && f.Position != nil && f.Length != nil &&
					*f.Position < b.position+int64(len(b.sound)) && b.position < *f.Position+*f.Length
			})
			if bad := !bytes.Equal(b.damaged[checkedFrom:], b.sound[checkedFrom:]); bad && !reported || reported && !b.hit() {
				t.Fatalf("the batch at %d of %s: hit %v, reported %v", b.position, b.path, b.hit(), reported)
			}
		}
	})
}

func TestQuickReadsWhatAStartWould(t *testing.T) {
	w := newWorld(t, orders)
	logs := fixture.Glob(t, w.dir, "*.log")
	var middles []int64
	for n := range logs {
		middles = append(middles, w.harm(n, 5, 70, 0xff).BaseOffset)
	}
	if got := alarms(w.verify(recover.Quick).Findings); got != "" {
		t.Errorf("under the marker it read the middle of a segment: %s", got)
	}
	w.remove(w.top(".kafka_cleanshutdown"))
	for n, point := range middles {
		setLine(w, "recovery-point", fmt.Sprint("orders 0 ", point))
		var damaged []string
		for _, f := range w.verify(recover.Quick).Findings {
			if f.Code == "damaged-range" {
				damaged = append(damaged, f.Path)
			}
		}
		if !slices.Equal(damaged, logs[n:]) {
			t.Errorf("from a recovery point in segment %d it finds damage in %v", n, damaged)
		}
	}
}

func TestDuplicatePartition(t *testing.T) {
	a, b := newWorld(t, orders), newWorld(t, txn)
	report, err := recover.Verify(t.Context(), []string{a.logDir, b.logDir, a.logDir + "/."}, recover.Options{})
	if fixture.Must(t, err); alarms(report.Findings) != "duplicate-partition" || report.Findings[1].Path != b.top("__consumer_offsets-0") || report.Partitions != 30 {
		t.Errorf("%+v", report)
	}
}

func TestOwnership(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	w := newWorld(t, orders)
	fixture.Must(t, os.Chown(w.file(0, ".index"), 1234, 1234))
	if got := alarms(w.verify(recover.Full).Findings); got != "ownership?" {
		t.Errorf("one file of another user: %s", got)
	}
	fixture.Must(t, filepath.WalkDir(w.logDir, func(path string, _ os.DirEntry, _ error) error { return os.Chown(path, 1234, 1234) }))
	fixture.Must(t, os.Chown(w.file(0, ".index"), 0, 0))
	if f := w.verify(recover.Full).Findings; alarms(f) != "ownership" || f[0].Fix != "chown 1234:1234 "+w.file(0, ".index") {
		t.Errorf("one file of root's: %+v", f)
	}
}

func TestOneBadPartitionDoesNotStopTheRest(t *testing.T) {
	w := newWorld(t, orders)
	fixture.Must(t, os.Mkdir(w.top("orders-1/00000000000000099999.log"), 0o755))
	w.remove(w.file(0, ".index"))
	o, err := recover.Recover(t.Context(), []string{w.logDir}, plain)
	if err == nil || !strings.Contains(err.Error(), "99999.log: is a directory") || o.OK || len(o.Actions) != 1 || len(fixture.Read(t, w.file(0, ".index"))) == 0 {
		t.Errorf("%+v, %v", o, err)
	}
}
