package crashtest

import (
	"path/filepath"
	"strings"
	"testing"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/partition"
)

// The simulation proves something only if it can fail.
func TestMissingSyncIsCaught(t *testing.T) {
	disk, damaged := build(t), build(t, flip(orders, 200))
	appends := newWriting(t, disk, orders, 300, partition.Config{})
	salvage := newCommand(t, damaged, recoverOrders+" --salvage", "undo "+orders, false)
	for _, c := range []struct {
		name    string
		subject subject
		disk    *memfs.FS
		kind    memfs.Kind
		path    string // a pattern for the file's directory and name
		want    string
	}{
		{"appended log", appends, disk, memfs.Sync, "orders-0/*" + layout.Log, "differs"},
		{"rolled segment", appends, disk, memfs.SyncDir, "kafka/orders-0", "is missing"},
		{"staged files", salvage, damaged, memfs.Sync, "pending/[0-9]*", "differs"},
		{"kept bytes", salvage, damaged, memfs.Sync, "undo-*/[0-9]*", "have changed"},
		{"marker's removal", salvage, damaged, memfs.SyncDir, "data/kafka", layout.Marker},
		{"journal's commit", salvage, damaged, memfs.SyncDir, layout.StateDir + "/pending", "journal"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := newExplorer(c.subject)
			e.skip = func(op memfs.Op) bool {
				name := filepath.Join(filepath.Base(filepath.Dir(op.Path)), filepath.Base(op.Path))
				match, _ := filepath.Match(filepath.FromSlash(c.path), name)
				return match && op.Kind == c.kind
			}
			if e.explore(c.disk); !strings.Contains(strings.Join(e.failures, "\n"), c.want) {
				t.Errorf("without the sync, the failures are %q; want one with %q", e.failures, c.want)
			}
		})
	}
}

// So can the model of a broker: each of these states is worse than the sound one.
func TestBrokerModel(t *testing.T) {
	sound := startBroker(kafkaFiles(build(t)))
	for want, edits := range map[string][]func(builder){
		"would lose offsets 140 to 299": edits(flip(orders, 100), unclean),
		"would lose offsets 40 to 99":   edits(flip(orders, 0), func(b builder) { b.remove(file(orders, 0, layout.Index)) }),
		"would lose offsets 0 to 299":   edits(written(logDir+"/log-start-offset-checkpoint", "0\n1\norders 0 301\n")),
		"would not start":               edits(zeroed(orders + "/partition.metadata")),
		"torn tail is appended after":   edits(tear),
		"seeks skip records":            edits(wrongIndexes),
		"retention deletes":             edits(wrongIndexes),
		"aborted records":               edits(wrongIndexes),
		"99 to 200 do not follow on":    edits(func(b builder) { b.remove(file(orders, 100, layout.Log)) }),
	} {
		if err := startBroker(kafkaFiles(build(t, edits...))).noWorse(sound, sound, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
