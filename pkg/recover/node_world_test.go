package recover_test

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/schema"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

const (
	metaFile     = "meta.properties"
	quorumFile   = "__cluster_metadata-0/quorum-state"
	ourCluster   = "bG9ndG9vbC1maXh0dXJlcw"
	otherID      = "QUJDREVGR0hJSktMTU5PUA"
	asideOrders  = "orders-0.5d1c0e5b9a2d4c6e8f10a3b5c7d9e1f2"
	futureOrders = asideOrders + "-future"
)

// newNode copies a whole log directory. Its partition is orders-0.
func newNode(t *testing.T, name string) *world {
	logDir := fixture.Copy(t, name)
	return &world{T: t, logDir: logDir, dir: filepath.Join(logDir, "orders-0")}
}

// sh runs a script in the log directory.
func (w *world) sh(script string) {
	w.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		w.Skip(err)
	}
	cmd := exec.CommandContext(w.Context(), "sh", "-ec", script)
	cmd.Dir = w.logDir
	if output, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v: %s", script, err, output)
	}
}

func (w *world) meta() checkpoint.Meta {
	w.Helper()
	m, err := checkpoint.ParseMeta(fixture.Read(w, w.top(metaFile)))
	fixture.Must(w, err)
	return m
}

// secondDisk makes a log directory without partitions.
func (w *world) secondDisk(m checkpoint.Meta) string {
	dir := filepath.Join(filepath.Dir(w.logDir), "second")
	fixture.Must(w, os.Mkdir(dir, 0o755))
	fixture.Write(w, filepath.Join(dir, metaFile), checkpoint.FormatMeta(m))
	return dir
}

func (w *world) topicID() schema.UUID {
	id, err := checkpoint.ParseTopicID(fixture.Read(w, w.top("orders-1/partition.metadata")))
	fixture.Must(w, err)
	return uuidOf(w.T, id)
}

func uuidOf(t *testing.T, id string) schema.UUID {
	raw, err := base64.RawURLEncoding.DecodeString(id)
	fixture.Must(t, err)
	return schema.UUID(raw)
}

// logs adds a batch to the metadata log.
func (w *world) logs(records ...schema.Record) {
	w.edit(pick(fixture.Glob(w, w.top("__cluster_metadata-0"), "*.log"), -1), func(log []byte) []byte {
		last := pick(fixture.Split(w, log), -1)
		var encoded []batch.Record
		for i, r := range records {
			_, value, err := schema.Encode(r)
			fixture.Must(w, err)
			encoded = append(encoded, batch.Record{Offset: last.LastOffset + 1 + int64(i), Timestamp: last.MaxTimestamp, Value: value})
		}
		b := batch.New(last.LastOffset+1, batch.None, encoded...)
		b.LeaderEpoch = last.LeaderEpoch
		return append(log, fixture.Encode(w, b)...)
	})
}

// alarmed gives the errors and warnings of a quick check, of more disks too.
func (w *world) alarmed(more ...string) []recover.Finding {
	w.Helper()
	report, err := recover.Verify(w.Context(), append([]string{w.logDir}, more...), recover.Options{Depth: recover.Quick})
	fixture.Must(w, err)
	return slices.DeleteFunc(report.Findings, func(f recover.Finding) bool { return f.Severity == recover.Note })
}

// finds requires just these alarms, as "CODE PATH" with "?" for a warning and "!" for a stray.
func (w *world) finds(want string, more ...string) []recover.Finding {
	w.Helper()
	var got []string
	found := w.alarmed(more...)
	for _, f := range found {
		path, err := filepath.Rel(w.logDir, f.Path)
		fixture.Must(w, err)
		got = append(got, alarms([]recover.Finding{f})+map[bool]string{true: "!"}[f.Stray]+" "+filepath.ToSlash(path))
	}
	if slices.Sort(got); strings.Join(got, ", ") != want {
		w.Fatalf("got %q, want %q\n%+v", got, want, found)
	}
	return found
}
