package crashtest

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"logtool/cmd"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs/memfs"
)

var (
	long    = os.Getenv("LOGTOOL_LONG") != ""
	root, _ = filepath.Abs("/simulated")
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1) // partitions are then repaired in turn, so operations come in one order
	debug.SetGCPercent(1000)
	os.Exit(m.Run())
}

// abs turns a slash-separated path under the root into the one that a user gives.
func abs(path string) string { return filepath.Join(root, filepath.FromSlash(path)) }

// on does work with disk mounted.
func on(disk *memfs.FS, work func()) {
	defer disk.Mount()()
	work()
}

// result is what a command printed, and its exit code.
type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.code, r.stdout, r.stderr) }

// logtool runs a command line, in which a word with a slash is a path on disk.
func logtool(disk *memfs.FS, line, stdin string) (r result) {
	args := strings.Fields(line)
	for i, arg := range args {
		if strings.Contains(arg, "/") {
			args[i] = abs(arg)
		}
	}
	var stdout, stderr strings.Builder
	on(disk, func() { r.code = cmd.Run(args, strings.NewReader(stdin), &stdout, &stderr) })
	r.stdout, r.stderr = stdout.String(), stderr.String()
	return r
}

// tree is the files of a disk.
type tree map[string]memfs.Node

// kafkaFiles is what Kafka reads: all of the data disk but logtool's own files.
func kafkaFiles(disk *memfs.FS) tree {
	files := tree(disk.Tree())
	maps.DeleteFunc(files, func(path string, _ memfs.Node) bool {
		return !strings.HasPrefix(path, "data/") || strings.Contains(path, "/"+layout.StateDir) || strings.HasSuffix(path, "/"+layout.LockFile)
	})
	return files
}

// without leaves out the files whose paths end so.
func (t tree) without(suffixes ...string) tree {
	t = maps.Clone(t)
	for _, suffix := range suffixes {
		maps.DeleteFunc(t, func(path string, _ memfs.Node) bool { return strings.HasSuffix(path, suffix) })
	}
	return t
}

// equal compares names, bytes, owners and modes.
func (t tree) equal(want tree) error {
	var wrong []string
	for path, got := range t {
		switch w, ok := want[path]; {
		case !ok:
			wrong = append(wrong, path+" should not exist")
		case !bytes.Equal(got.Data, w.Data):
			wrong = append(wrong, fmt.Sprintf("%s differs (%d bytes, want %d)", path, len(got.Data), len(w.Data)))
		case got.Mode != w.Mode || got.UID != w.UID || got.GID != w.GID:
			wrong = append(wrong, fmt.Sprintf("%s is %v %d:%d, want %v %d:%d", path, got.Mode, got.UID, got.GID, w.Mode, w.UID, w.GID))
		}
	}
	for path := range want {
		if _, ok := t[path]; !ok {
			wrong = append(wrong, path+" is missing")
		}
	}
	return problems(wrong)
}

func problems(list []string) error {
	if len(list) == 0 {
		return nil
	}
	slices.Sort(list)
	return fmt.Errorf("%s", strings.Join(list, "; "))
}

// owned checks that all on the data disk is the broker's, with the modes that it uses.
func owned(disk *memfs.FS) error {
	var wrong []string
	for path, n := range disk.Tree() {
		want := fileAttr
		if n.Mode.IsDir() {
			want = dirAttr
		} else if strings.HasPrefix(path, events) { // which has no neighbours but its directory
			want.GID = dirAttr.GID
		}
		if strings.HasPrefix(path, "data/") && (n.Mode.Perm() != want.Mode || n.UID != want.UID || n.GID != want.GID) {
			wrong = append(wrong, fmt.Sprintf("%s is %v %d:%d, unlike its neighbours", path, n.Mode, n.UID, n.GID))
		}
	}
	return problems(wrong)
}

var hashSeed = maphash.MakeSeed()

// fingerprint is the same for disks that look the same.
func fingerprint(disk *memfs.FS) uint64 { return tree(disk.Tree()).fingerprint() }

func (t tree) fingerprint() (sum uint64) {
	type entry struct {
		path string
		data uint64
		uid  int
	}
	for path, n := range t {
		data := maphash.Bytes(hashSeed, n.Data)
		if bytes.HasPrefix(n.Data, []byte("logtool-undo")) && bytes.Contains(n.Data, []byte(`"time"`)) { // of the run
			data = uint64(bytes.Count(n.Data, []byte{0}))
		}
		sum += maphash.Comparable(hashSeed, entry{path, data, n.UID})
	}
	return sum
}

func all() bool  { return true }
func none() bool { return false }
