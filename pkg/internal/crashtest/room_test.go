package crashtest

import (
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
			}
		}
	}
}
