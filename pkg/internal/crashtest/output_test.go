package crashtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
	"logtool/pkg/recover"
)

const (
	copyDir = "spare/kafka"
	copyAll = recoverAll + " --output " + copyDir
)

// under is the files below dir, as if they lay in the log directory.
func under(disk *memfs.FS, dir string) tree {
	files := tree{}
	for path, node := range disk.Tree() {
		if rest, is := strings.CutPrefix(path, dir+"/"); is && !strings.Contains(rest, layout.StateDir) && rest != layout.LockFile {
			files[logDir+"/"+rest] = node
		}
	}
	return files
}

// failing gives the second block of a log a bad sector, and counts the bytes that
// the source's logs deliver. It fails the test if the source is changed or locked.
func failing(t *testing.T, disk *memfs.FS, log string) (delivered map[string]int64) {
	delivered = map[string]int64{}
	disk.Sectors = func(path string, position, length int64) error {
		if path == abs(log) && position <= 5000 && 5000 < position+length {
			return syscall.EIO
		} else if strings.HasPrefix(path, abs(logDir)) && strings.HasSuffix(path, layout.Log) {
			delivered[path] += length
		}
		return nil
	}
	disk.Hook = func(op memfs.Op) error {
		if strings.HasPrefix(op.Path, abs("data")) && (op.Kind.Changes() || op.Kind == memfs.Lock) {
			t.Errorf("the source saw %v", op)
		}
		return nil
	}
	return delivered
}

func ranTo(t *testing.T, disk *memfs.FS, line string, code int) (o recover.Outcome) {
	t.Helper()
	r := logtool(disk, line+asJSON, "")
	if r.code != code {
		t.Fatalf("%s: %v, want exit %d", line, r, code)
	}
	fixture.Must(t, json.Unmarshal([]byte(r.stdout), &o))
	return o
}

func TestOutputSkipsABadSector(t *testing.T) {
	disk, log := build(t, withReplica), file(orders, 100, layout.Log)
	healthy, delivered := under(disk, logDir), failing(t, disk, log)
	if o := ranTo(t, disk, copyAll+" --dry-run", 1); o.Changed || len(delivered)+len(under(disk, copyDir)) > 0 {
		t.Errorf("a dry run read %v, or wrote: %+v", delivered, o)
	}
	o := ranTo(t, disk, copyAll, 1)
	lost := len(healthy[log].Data) - 4096 // its second block is its last
	want := []recover.Unreadable{{Path: abs(log), Position: 4096, Length: int64(lost)}}
	if !slices.Equal(o.Unreadable, want) || o.Findings[0].Code != recover.CodeDamagedRange {
		t.Errorf("got %+v, want %+v and damage", o, want)
	}
	if o = ranTo(t, disk, copyAll+" --from-replica "+replica, 0); !slices.Equal(o.Unreadable, want) {
		t.Errorf("the second run tells of %+v", o.Unreadable)
	}
	if o = ranTo(t, disk, copyAll, 0); o.Changed {
		t.Errorf("the third run changed something: %+v", o)
	}
	fixture.Must(t, under(disk, copyDir).equal(healthy.without(marker)))
	for path, node := range healthy {
		if size := len(node.Data) - map[string]int{log: lost}[path]; strings.HasSuffix(path, layout.Log) && delivered[abs(path)] != int64(size) {
			t.Errorf("%s: %d bytes were read, want %d", path, delivered[abs(path)], size)
		}
	}
}

func TestOutputStopsAtOtherFaultsAndResumes(t *testing.T) {
	for _, cause := range []error{syscall.EACCES, syscall.ENOENT, errors.New("connection lost")} {
		disk := build(t)
		delivered := failing(t, disk, "")
		watch := disk.Hook
		disk.Hook = func(op memfs.Op) error {
			return map[memfs.Op]error{{Kind: memfs.Open, Path: abs(file(other, 0, layout.Log))}: cause}[op]
		}
		if r := logtool(disk, copyAll, ""); r.code != 2 || !strings.Contains(r.stderr, cause.Error()) {
			t.Errorf("%v: %v", cause, r)
		}
		disk.Hook = watch
		clear(delivered)
		if o := ranTo(t, disk, copyAll, 0); len(delivered) != 2 || o.Unreadable != nil {
			t.Errorf("the second run read %v, want only the logs of other-0: %+v", delivered, o)
		}
		fixture.Must(t, under(disk, copyDir).equal(under(disk, logDir)))
	}
}

func TestOutputResumesInsideALog(t *testing.T) {
	const mib, log = 1 << 20, orders + "/notes"
	data := strings.Repeat("0123456789abcdef", 3*mib/16)
	disk, dropped, from := build(t, written(log, data)), true, int64(-1)
	disk.Sectors = func(path string, position, length int64) error {
		switch {
		case path != abs(log):
		case position <= 5000 && 5000 < position+length:
			return syscall.EIO
		case position >= 2*mib && dropped:
			return errors.New("connection lost")
		case from < 0 && !dropped:
			from = position
		}
		return nil
	}
	if r := logtool(disk, copyAll, ""); r.code != 2 {
		t.Fatal(r)
	}
	dropped = false
	o := ranTo(t, disk, copyAll, 0)
	if want := data[:4096] + string(make([]byte, 4096)) + data[8192:]; from != 2*mib || string(under(disk, copyDir)[log].Data) != want ||
		!slices.Equal(o.Unreadable, []recover.Unreadable{{Path: abs(log), Position: 4096, Length: 4096}}) {
		t.Errorf("it went on from %d, and gave %+v", from, o)
	}
}

func TestOutputTellsOfAnUnreadableDirectory(t *testing.T) {
	disk := build(t)
	disk.Hook = func(op memfs.Op) error {
		return map[memfs.Op]error{{Kind: memfs.ReadDir, Path: abs(other)}: syscall.EIO}[op]
	}
	if o := ranTo(t, disk, copyAll, 1); len(o.Refusals) != 1 || !slices.Equal(o.Unreadable, []recover.Unreadable{{Path: abs(other)}}) {
		t.Errorf("got %+v", o)
	}
}

func TestOutputRefusals(t *testing.T) {
	disk := build(t, withReplica)
	ranTo(t, disk, copyAll, 0)
	before := tree(disk.Tree())
	for line, want := range map[string]string{
		recoverAll + " --output " + replica:                              "is not empty",
		recoverOrders + " --output " + copyDir:                           "no earlier copy of this source",
		recoverAll + " --output " + logDir + "/new-0":                    "must lie apart",
		recoverOrders + " --output " + copyDir + "/new":                  "named TOPIC-N",
		recoverOrders + " " + other + " --output spare/new":              "takes one partition",
		recoverOrders + " --output spare/new --salvage --truncate":       "choose one",
		"recover " + file(orders, 0, layout.Log) + " --output spare/new": "takes one partition",
	} {
		if r := logtool(disk, line, ""); r.code != 2 || !strings.Contains(r.stderr, want) {
			t.Errorf("%s: %v, want %q", line, r, want)
		}
	}
	fixture.Must(t, tree(disk.Tree()).equal(before))
}

// copying is a subject: a copy that has a torn tail to mend.
type copying struct{ source, mended tree }

func (copying) run(disk *memfs.FS, _ *int64) error {
	if r := logtool(disk, copyAll, ""); r.code != 0 {
		return fmt.Errorf("%v", r)
	}
	return nil
}

func (c copying) crashed(disk *memfs.FS, _ int64) error { return under(disk, logDir).equal(c.source) }
func (c copying) finished(disk *memfs.FS) error         { return under(disk, copyDir).equal(c.mended) }

func TestCrashOutput(t *testing.T) {
	var total counts
	disk := build(t, tear)
	crashEverywhere(t, &total, copying{under(disk, logDir), under(build(t), logDir).without(marker)}, disk)
	t.Log(total)
}
