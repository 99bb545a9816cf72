//go:build interop

package interop

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/scripts/internal/broker"
)

// faults are changes to files of testdata/clean, none of which loses a record. A
// change of nil removes the file.
var faults = []struct {
	code, path string
	change     func([]byte) []byte
}{
	{"torn-tail", "orders-0/00000000000000000775.log", func(data []byte) []byte { return append(data, data[:40]...) }},
	{"torn-tail", "orders-1/00000000000000000000.log", withZeros},
	{"index-missing", "gzip-0/00000000000000000000.index", nil},
	{"index-wrong", "orders-0/00000000000000000197.index", inverted(7)},
	{"index-padded", "lz4-0/00000000000000000000.timeindex", withZeros},
	{"txnindex-wrong", "txn-0/00000000000000000089.txnindex", nil},
	{"snapshot-wrong", "txn-0/00000000000000000404.snapshot", inverted(20)},
	{"epoch-checkpoint-wrong", "snappy-0/leader-epoch-checkpoint", zeroed},
	{"checkpoint-wrong", "replication-offset-checkpoint", zeroed},
	{"checkpoint-wrong", "log-start-offset-checkpoint", func(data []byte) []byte {
		return bytes.Replace(data, []byte("0\n1\n"), []byte("0\n2\nappendtime 0 99999\n"), 1)
	}},
	{"topic-id-wrong", "zstd-0/partition.metadata", zeroed},
}

func zeroed(data []byte) []byte { return make([]byte, len(data)) }

func inverted(at int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[at] ^= 0xff
		return data
	}
}

type finding struct{ Code, Severity, Path, Message string }

type report struct {
	Changed  bool
	Findings []finding
}

func TestOneRecoverMendsManyFaults(t *testing.T) {
	logDir := copyOf(t, filepath.Join(testdata, "clean"))
	models := fixtureModels(t, logDir)

	var want []finding
	for _, f := range faults {
		path := filepath.Join(logDir, f.path)
		if f.change == nil {
			check(t, os.Remove(path))
		} else {
			edit(t, path, f.change)
		}
		want = append(want, finding{Code: f.code, Path: path})
	}
	// A broker would put this half-written swap file in the segment's place.
	segment := filepath.Join(logDir, "compacted-0", "00000000000000000155.log")
	check(t, os.WriteFile(segment+".swap", inverted(100)(readFile(t, segment)), 0o644))
	snapshots := glob(t, logDir, "__cluster_metadata-0/*.checkpoint")
	edit(t, snapshots[len(snapshots)-1], inverted(300))
	want = append(want, finding{Code: "leftover", Path: segment + ".swap"},
		finding{Code: "metadata-snapshot-wrong", Path: snapshots[len(snapshots)-1]})

	found := parse[report](t, run(t, nil, "verify", "--json", logDir).exits(t, 1)).Findings
	for _, w := range want {
		if !slices.ContainsFunc(found, func(f finding) bool { return f.Code == w.Code && f.Path == w.Path }) {
			t.Errorf("verify misses %s in %s; it found %+v", w.Code, w.Path, found)
		}
	}
	if b, err := kafka.Start(t.Context(), broker.Config{LogDir: copyOf(t, logDir)}); err == nil {
		check(t, b.Close())
		t.Error("a broker starts without any repair")
	}

	logtool(t, "recover", logDir)
	if parse[report](t, logtool(t, "recover", "--json", logDir)).Changed {
		t.Error("a second recover changed something")
	}
	accepted(t, logDir, models)
}

// fixtureModels describes a copy of testdata/clean by what its own broker served.
func fixtureModels(t *testing.T, logDir string) []*model {
	t.Helper()
	starts := checkpointed(t, logDir, "log-start-offset-checkpoint")
	var models []*model
	for key, end := range checkpointed(t, logDir, "replication-offset-checkpoint") {
		if strings.HasPrefix(key.topic, "__") {
			continue
		}
		m := newModel(logDir, key.topic, key.index)
		m.start, m.end, m.records = starts[key], end, served(t, m.name())
		m.noLookups = m.start > 0 || m.topic == "txn"
		m.appendTime = m.topic == "appendtime"
		if m.topic == "txn" {
			for _, r := range m.records {
				m.aborted[r.Offset] = true
			}
			for _, r := range served(t, "txn-0.committed") {
				delete(m.aborted, r.Offset)
			}
		}
		models = append(models, m)
	}
	return models
}

type topicPartition struct {
	topic string
	index int32
}

func checkpointed(t *testing.T, logDir, name string) map[topicPartition]int64 {
	t.Helper()
	offsets := map[topicPartition]int64{}
	lines := slices.Collect(strings.Lines(string(readFile(t, filepath.Join(logDir, name)))))
	for _, line := range lines[2:] {
		var key topicPartition
		var offset int64
		_, err := fmt.Sscan(line, &key.topic, &key.index, &offset)
		check(t, err)
		offsets[key] = offset
	}
	return offsets
}

func served(t *testing.T, name string) []record {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(readFile(t, filepath.Join(testdata, "expected", "clean", name+".jsonl.gz"))))
	check(t, err)
	data, err := io.ReadAll(reader)
	check(t, err)
	return fromJSONLines(t, data)
}
