package crashtest

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
)

func TestTrimNeedsNoFreeByte(t *testing.T) {
	noIndexes := edits(written(file(orders, 0, layout.Index), ""), written(file(orders, 100, layout.Index), ""))
	for _, edits := range [][]func(builder){nil, noIndexes} {
		for _, flag := range []string{" --no-undo", elsewhere} {
			c := newCommand(t, build(t, append(edits, notTiered)...), "trim "+orders+" --before 200"+flag, "", true)
			disk := c.disk.Clone()
			disk.SetFree("data", 0)
			if r := logtool(disk, c.line, ""); r.code != 0 {
				t.Errorf("%s: %v", c.line, r)
			} else if err := c.finished(disk.PowerCut(none)); err != nil {
				t.Errorf("%s: %v", c.line, err)
			}
		}
	}
}

// With any amount of room a command either does all its work or changes nothing,
// and says how much it needs.
func TestTooLittleRoom(t *testing.T) {
	for _, s := range scenarios {
		for _, c := range s.commands(t) {
			if strings.HasPrefix(c.line, "trim") {
				continue
			}
			for free := int64(0); ; free += memfs.Block {
				disk := c.disk.Clone()
				disk.SetFree("data", free)
				r := logtool(disk, c.line+asJSON, "")
				if r.code == 0 {
					if err := kafkaFiles(disk).equal(c.after); err != nil {
						t.Errorf("%s, %s with %d bytes free: %v", s.name, c.line, free, err)
					}
					break
				}
				// In a log directory, one partition may fit and the next not.
				err := kafkaFiles(disk).equal(c.before)
				if strings.Fields(c.line)[1] == logDir {
					err = c.crashed(disk, 0)
				}
				if err != nil || r.code != 2 || !strings.Contains(r.stderr, "this needs") || !strings.Contains(r.stderr, syscall.ENOSPC.Error()) {
					t.Errorf("%s, %s with %d bytes free: %v: %s", s.name, c.line, free, err, r.stderr)
					break
				}
				if strings.Fields(c.line)[1] != logDir {
					followAdvice(t, disk, c.line, free, r.stderr)
				}
			}
		}
	}
}

// followAdvice tries each way out that a command has printed for want of room.
func followAdvice(t *testing.T, disk *memfs.FS, line string, free int64, advice string) {
	try := func(line, device string, free int64) {
		disk := disk.Clone()
		disk.SetFree(device, free)
		if r := logtool(disk, line, ""); r.code != 0 {
			t.Errorf("%s with %d bytes on %s: %v after %s", line, free, device, r, advice)
		}
	}
	number := func(before string) (n int64) {
		_, rest, _ := strings.Cut(advice, before)
		_, _ = fmt.Sscan(rest, &n) // 0 if there is no such advice
		return n
	}
	try(line, "data", free+number("Free "))
	line = strings.Replace(line, elsewhere, "", 1)
	if n := number("another disk with "); n > 0 {
		try(line+elsewhere, "spare", n)
	}
	if strings.Contains(advice, "--no-undo") {
		try(line+" --no-undo", "data", free)
	}
}
