package release

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// killing says which command of a stored run the release was killed in.
type killing int

const (
	never killing = iota
	inRun
	inUndo
)

// storedRun is a command that the release ran on orders-0 after an edit.
type storedRun struct {
	name, line string
	killed     killing
	edit       func(*world)
}

const (
	partition = "log/orders-0"
	salvage   = "recover " + partition + " --salvage"
	elsewhere = " --undo-dir spare"
)

func badByte(w *world)       { w.harm(1, 3, 70, 0xff) }
func badLastBatch(w *world)  { w.harm(1, -1, 70, 0xff) }
func zeroedSegment(w *world) { clear(w.edit(w.log(2))) }
func shortTail(w *world)     { w.resize(w.log(-1), -9) } // which the checkpoints had acknowledged

var storedRuns = []storedRun{
	{"salvage", salvage, inRun, badByte},
	{"torn-tail", "recover " + partition, inRun, shortTail},
	{"truncate", "truncate " + partition + " --to 600", inRun, untouched},
	{"trim", "trim " + partition + " --before 400" + elsewhere, inRun, untouched},
	{"swap", "recover " + partition, inRun, func(w *world) { w.compact(false) }},
	{"shared-checkpoint", "recover log", inRun, func(w *world) { w.write("log/replication-offset-checkpoint", "0\n5\norders 0 9\n") }},
	{"undo-of-salvage", salvage, inUndo, badByte},
	{"undo-of-truncate", "truncate " + partition + " --to 600", inUndo, untouched},
	{"gap-ending-a-segment", salvage, never, badLastBatch},
	{"gap-ending-a-segment-no-undo", salvage + " --no-undo", never, badLastBatch},
	{"gap-of-a-segment", salvage, never, zeroedSegment},
	{"gap-of-a-segment-no-undo", salvage + " --no-undo", never, zeroedSegment},
}

func (run storedRun) undoLine() string {
	if strings.Contains(run.line, elsewhere) {
		return "undo " + partition + elsewhere
	}
	return "undo " + strings.Fields(run.line)[1]
}

// succeed runs a command, and gives the files that it leaves.
func succeed(t *testing.T, line string) tree {
	t.Helper()
	if r := logtool(t, line); r.exit != 0 {
		t.Fatalf("%s: exit %d\n%s%s", line, r.exit, r.stdout, r.stderr)
	}
	return readTree(t, ".")
}

func (files tree) has(suffix string) bool {
	return slices.ContainsFunc(files.names(), func(name string) bool { return strings.HasSuffix(name, suffix) })
}

// sameBytes compares Kafka's files, but for those named and the lock that a killed run leaves.
func sameBytes(t *testing.T, when string, got, want tree, except ...string) {
	t.Helper()
	names := slices.DeleteFunc(got.kafkas().unlike(want.kafkas()), func(name string) bool {
		return name == "log/.lock" || slices.Contains(except, name)
	})
	if len(names) > 0 {
		t.Errorf("%s, these differ: %v", when, names)
	}
	if got.has("/journal") {
		t.Errorf("%s, a journal remains", when)
	}
}

var runRoot = regexp.MustCompile(`"run_root":"[^"]*"`)

// settle makes it as if nothing had moved since the release ran. Two things hold
// an absolute path: the name of the directory in spare/, and a journal's run_root.
func settle(t *testing.T) {
	here, err := os.Getwd()
	must(t, err)
	resolved, err := filepath.EvalSymlinks(filepath.Join(here, partition))
	must(t, err)
	root := filepath.Join(here, "spare", fmt.Sprintf("orders-0.%08x", crc32.ChecksumIEEE([]byte(resolved))))
	for _, old := range expand(t, "spare/*") {
		must(t, os.Rename(old, root))
	}
	for name, data := range readTree(t, ".") {
		if runRoot.Match(data) {
			_, body, _ := bytes.Cut(runRoot.ReplaceAllLiteral(data, fmt.Appendf(nil, `"run_root":%q`, root)), []byte("\n"))
			write(t, name, fmt.Sprintf("logtool-undo 1 %08x\n%s", crc32.ChecksumIEEE(body), body))
		}
	}
}

func TestStoredRuns(t *testing.T) {
	if *recorder != "" && *killable != "" {
		writeArchive(t)
	}
	archive := readArchive(t)
	for _, run := range storedRuns {
		t.Run(run.name, func(t *testing.T) {
			taken := archive[run.name]
			run.checkFinished(t, taken)
			journals := 0
			for moment, files := range taken {
				if strings.HasPrefix(moment, "killed-") {
					t.Run(moment, func(t *testing.T) { run.checkKilled(t, files, taken) })
				}
				if files.has("/journal") {
					journals++
				}
			}
			if run.killed != never && journals < 2 {
				t.Errorf("only %d journals are stored", journals)
			}
		})
	}
}

// What the release mended is healthy, gaps and all, and can be undone.
func (run storedRun) checkFinished(t *testing.T, taken moments) {
	taken["after"].enter(t)
	for _, line := range []string{"verify log/orders-0 log/orders-1 --strict", "verify log/orders-0 log/orders-1 --strict --quick", "verify " + partition + " --strict --deep"} {
		succeed(t, line)
	}
	if !strings.Contains(run.line, "--no-undo") {
		run.checkUndo(t, taken)
	}
}

func (run storedRun) checkUndo(t *testing.T, taken moments) {
	files := succeed(t, run.undoLine())
	sameBytes(t, "after undo", files, taken["before"], marker)
	if files.has("/record") {
		t.Error("after undo, a run is still kept")
	}
}

// The same command finishes what the release was killed in.
func (run storedRun) checkKilled(t *testing.T, files tree, taken moments) {
	files.enter(t)
	settle(t)
	if files.has("/.logtool/pending/journal") {
		if r := logtool(t, "verify log"); r.exit != 1 || !strings.Contains(r.stdout, `"code":"interrupted-repair"`) {
			t.Errorf("verify misses the journal: exit %d\n%s", r.exit, r.stdout)
		}
	}
	switch {
	case run.killed == inRun:
		// The stored directory lacks its metadata log, which a run on all of it would report.
		line := strings.Replace(run.line+" ", " log ", " log/orders-0 log/orders-1 ", 1)
		sameBytes(t, "once finished", succeed(t, line), taken["after"])
		run.checkUndo(t, taken)
	case files.has("/journal") || files.has("/record"):
		run.checkUndo(t, taken)
	default: // only the cleaning up was left
		if r := logtool(t, run.undoLine()); r.exit != 1 {
			t.Errorf("with nothing to undo: exit %d\n%s%s", r.exit, r.stdout, r.stderr)
		}
		sameBytes(t, "after undo", readTree(t, "."), taken["before"], marker)
	}
}
