package crashtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
)

// tornMany adds partitions that have lost the end of their last batch, with lines
// past that. The first's log start is too.
func tornMany(n int) func(builder) {
	return func(b builder) {
		lines := fmt.Sprintf("0\n%d\norders 0 300\nother 0 200\n", n+2)
		for i := range n {
			dir := fmt.Sprint(logDir, "/torn-", i)
			b.partition(dir, 1)
			log := b.read(file(dir, 0, layout.Log))
			b.write(file(dir, 0, layout.Log), log[:len(log)-100])
			lines += fmt.Sprintf("torn %d 100\n", i)
		}
		b.write(logDir+"/"+checkpoint.RecoveryPoint, lines)
		b.write(logDir+"/"+checkpoint.HighWaterMark, lines)
		b.write(logDir+"/"+checkpoint.LogStart, "0\n2\norders 0 0\ntorn 0 100\n")
	}
}

// The run that lowers a log start comes to its other lines a round later.
func TestCheckpointsAreRewrittenTwiceAtMost(t *testing.T) {
	const n = 6
	c := newCommand(t, build(t, tornMany(n)), recoverAll, "", false)
	moments := kills(t, c)
	interrupted := moments[slices.IndexFunc(moments, func(m moment) bool { return journals(m.disk) == n })].disk
	for _, run := range []struct {
		disk *memfs.FS
		line string
	}{{c.disk, recoverAll}, {c.done, "undo " + logDir}, {interrupted, recoverAll}} {
		rewrites := 0
		run.disk.Hook = func(op memfs.Op) error {
			if op.Kind == memfs.Rename && strings.HasSuffix(op.Path, checkpoint.HighWaterMark) {
				rewrites++
			}
			return nil
		}
		if r := logtool(run.disk, run.line, ""); r.code != 0 || rewrites < 1 || rewrites > 2 {
			t.Errorf("%s: %d rewrites: %v", run.line, rewrites, r)
		}
	}
}

// Journals that wait must not take the room of the partitions that follow.
func TestWaitingJournalsMakeRoom(t *testing.T) {
	c := newCommand(t, build(t, tornMany(12)), recoverAll+" --no-undo", "", false)
	c.disk.SetFree("data", 16*memfs.Block)
	if r := logtool(c.disk, c.line, ""); r.code != 0 {
		t.Fatal(r)
	} else if err := c.finished(c.disk); err != nil {
		t.Error(err)
	}
}
