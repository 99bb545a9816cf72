package crashtest

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover"
)

// bare is a command with no room for a journal. It is held to a run that had room.
type bare struct{ *command }

func (b bare) run(disk *memfs.FS, _ *int64) error {
	logtool(disk, b.line, "")
	return tidy(disk)
}

// tidy mends what a crash has left, and accepts a loss that the checkpoints still show.
func tidy(disk *memfs.FS) error {
	disk.SetFree("data", 1<<20)
	if r := logtool(disk, recoverAll+" --salvage --no-undo", ""); r.code != 0 {
		return errors.New(r.String())
	}
	return nil
}

func (b bare) finished(disk *memfs.FS) error {
	if err := tidy(disk); err != nil { // no journal shows that a killed run had not synced its last step
		return err
	}
	if r := logtool(disk, "verify "+logDir, ""); r.code != 0 {
		return errors.New(r.String())
	}
	logs := func(files tree) tree {
		files = maps.Clone(files)
		maps.DeleteFunc(files, func(path string, _ memfs.Node) bool { return !strings.HasSuffix(path, layout.Log) })
		return files
	}
	return logs(kafkaFiles(disk)).equal(logs(b.after))
}

// lastEpoch gives the last batch an epoch of its own, and takes away the snapshot
// whose block a cut of that batch would free.
func lastEpoch(b builder) {
	path := file(orders, 200, layout.Log)
	data := []byte(b.read(path))
	batches := fixture.Split(b, data)
	data[batches[len(batches)-1].Position+15] = 3
	b.write(path, string(data))
	b.write(orders+"/"+checkpoint.EpochFile, "0\n4\n0 0\n1 100\n2 200\n3 290\n")
	b.remove(file(orders, 300, layout.Snapshot))
}

// spareSnapshots lie past the end of the first torn partitions, and free the room for their ledgers.
func spareSnapshots(b builder) {
	for _, dir := range []string{logDir + "/torn-0", logDir + "/torn-1"} {
		b.write(file(dir, 101, layout.Snapshot), b.read(file(dir, 100, layout.Snapshot)))
	}
}

func TestCutsNeedNoFreeByte(t *testing.T) {
	var total counts
	for _, s := range []scenario{
		{name: "torn tail", line: recoverOrders, edits: edits(tear)},
		{name: "torn tails and lines", line: recoverAll, edits: edits(tornMany(2), spareSnapshots)},
		{name: "segments", line: "truncate " + orders + " --to 50", lossy: true},
		{name: "no block", line: "truncate " + orders + " --to 290", edits: edits(lastEpoch), lossy: true},
	} {
		t.Run(s.name, func(t *testing.T) {
			c := newCommand(t, build(t, s.edits...), s.line+" --no-undo", "", s.lossy)
			c.disk.SetFree("data", 0)
			disk := c.disk.Clone()
			if r := logtool(disk, c.line, ""); r.code != 0 {
				t.Fatal(r)
			}
			disk = disk.PowerCut(none)
			files := kafkaFiles(disk)
			for path, n := range files { // numbers that were set in place are padded
				if strings.HasSuffix(path, "-checkpoint") {
					n.Data = regexp.MustCompile(`\b0+(\d)`).ReplaceAll(n.Data, []byte("$1"))
					files[path] = n
				}
			}
			fixture.Must(t, errors.Join(files.equal(c.after), owned(disk)))
			crashEverywhere(t, &total, bare{c}, c.disk)
		})
	}
	t.Log(total)
}

func TestLossThatCannotBeRecordedStaysInSight(t *testing.T) {
	disk := build(t, tornMany(1), full)
	o := outcomeOf(t, logtool(disk, recoverAll+" --no-undo"+asJSON, ""))
	claimsLine := slices.ContainsFunc(o.Actions, func(a recover.Action) bool { return strings.HasSuffix(a.Path, checkpoint.HighWaterMark) })
	if !o.OK || claimsLine || !strings.Contains(strings.Join(o.Warnings, ""), "no room to record") {
		t.Errorf("%+v", o)
	}
	if r := logtool(disk, "verify "+logDir, ""); !strings.Contains(r.stdout, "missing-offsets") || strings.Contains(r.stdout, "torn-tail") {
		t.Error(r)
	}
}
