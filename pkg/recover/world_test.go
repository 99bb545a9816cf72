package recover_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
)

// world is a copy of a broker's log directory, and one partition to harm in it.
type world struct {
	*testing.T
	logDir, dir string
	gone        map[int64]bool // offsets that a repair may lose, and must
}

// newWorld copies the log directory that holds a partition.
func newWorld(t *testing.T, name string) *world {
	from, part, _ := strings.Cut(name, "/")
	logDir := filepath.Join(t.TempDir(), from)
	fixture.Must(t, os.CopyFS(logDir, os.DirFS(filepath.Join(fixture.Root(), from))))
	return &world{t, logDir, filepath.Join(logDir, part), map[int64]bool{}}
}

// pick takes the nth of a list; a negative n counts from the end.
func pick[T any](list []T, n int) T { return list[(n+len(list))%len(list)] }

func (w *world) file(n int, suffix string) string {
	return strings.TrimSuffix(pick(fixture.Glob(w, w.dir, "*.log"), n), ".log") + suffix
}

func (w *world) batches(n int) []fixture.Located {
	return fixture.Split(w, fixture.Read(w, w.file(n, ".log")))
}

func (w *world) edit(path string, change func([]byte) []byte) {
	fixture.Must(w, os.Chmod(path, 0o644))
	fixture.Write(w, path, change(fixture.Read(w, path)))
}

func (w *world) xor(path string, at int64, mask byte) {
	w.edit(path, func(data []byte) []byte {
		data[(at+int64(len(data)))%int64(len(data))] ^= mask
		return data
	})
}

// harm changes one byte of batch b of segment n.
func (w *world) harm(n, b int, at int64, mask byte) fixture.Located {
	target := pick(w.batches(n), b)
	w.xor(w.file(n, ".log"), target.Position+at, mask)
	return target
}

func (w *world) resize(path string, by int64) {
	fixture.Must(w, os.Truncate(path, int64(len(fixture.Read(w, path)))+by))
}

func (w *world) write(path, text string) { fixture.Write(w, path, []byte(text)) }
func (w *world) remove(path string)      { fixture.Must(w, os.Remove(path)) }
func (w *world) top(name string) string  { return filepath.Join(w.logDir, name) }
func (w *world) in(name string) string   { return filepath.Join(w.dir, name) }

func (w *world) loses(batches ...fixture.Located) {
	for _, b := range batches {
		for offset := b.BaseOffset; offset <= b.LastOffset; offset++ {
			w.gone[offset] = true
		}
	}
}

// alarms lists the codes of errors and warnings; a warning's ends in "?".
func alarms(findings []recover.Finding) string {
	codes := map[string]bool{}
	for _, f := range findings {
		if f.Severity != recover.Note {
			codes[f.Code+map[recover.Severity]string{recover.Warning: "?"}[f.Severity]] = true
		}
	}
	return strings.Join(slices.Sorted(maps.Keys(codes)), " ")
}

func (w *world) verify(depth recover.Depth) *recover.Report {
	w.Helper()
	report, err := recover.Verify(w.Context(), []string{w.logDir}, recover.Options{Depth: depth})
	fixture.Must(w, err)
	for _, f := range report.Findings {
		if f.Message == "" || f.Broker == "" || f.Fix == "" {
			w.Errorf("a finding does not say what, what a broker does and what to run: %+v", f)
		}
	}
	return report
}

func (w *world) recover(repair recover.Repair) *recover.Outcome {
	w.Helper()
	outcome, err := recover.Recover(w.Context(), []string{w.logDir}, repair)
	fixture.Must(w, err)
	return outcome
}

// tree is every file but the marker, which undo does not put back.
func (w *world) tree() map[string]string {
	tree := fixture.Tree(w, w.logDir)
	delete(tree, ".kafka_cleanshutdown")
	return tree
}

func (w *world) undoes(to map[string]string) {
	w.Helper()
	_, err := recover.Undo(w.Context(), w.logDir, "")
	fixture.Must(w, err)
	fixture.SameTree(w, w.tree(), to)
}
