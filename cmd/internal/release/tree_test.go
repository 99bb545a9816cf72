package release

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var testdata, _ = filepath.Abs(filepath.Join("..", "..", "..", "testdata"))

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data))[:8] }

// tree is files by slash-separated path. A directory's path ends in a slash.
type tree map[string][]byte

func readTree(t *testing.T, dir string) tree {
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case e.IsDir():
			files[name+"/"] = nil
		default:
			files[name], err = os.ReadFile(filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

func (files tree) names() []string { return slices.Sorted(maps.Keys(files)) }

// kafkas leaves out what logtool keeps for itself.
func (files tree) kafkas() tree {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name string, _ []byte) bool {
		return strings.Contains(name, "/.logtool/") || strings.HasPrefix(name, "spare/")
	})
	return files
}

// unlike lists the paths at which two trees differ.
func (files tree) unlike(other tree) (names []string) {
	for name, data := range files {
		if theirs, ok := other[name]; !ok || !bytes.Equal(data, theirs) {
			names = append(names, name)
		}
	}
	for name := range other {
		if _, ok := files[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// changesFrom gives a digest for each file that is not as it was, or "gone".
func (files tree) changesFrom(before tree) map[string]string {
	changes := map[string]string{}
	for _, name := range files.unlike(before) {
		changes[name] = "gone"
		if data, ok := files[name]; ok {
			changes[name] = digest(data)
		}
	}
	return changes
}

// replace turns the working directory, which holds now, into files.
func (files tree) replace(t *testing.T, now tree) {
	for _, name := range files.unlike(now) {
		if _, ok := now[name]; ok {
			must(t, os.RemoveAll(name))
		}
		if data, ok := files[name]; ok {
			must(t, os.MkdirAll(path.Dir(name), 0o755))
			if !strings.HasSuffix(name, "/") {
				must(t, os.WriteFile(name, data, 0o644))
			}
		}
	}
}

// enter makes a temporary directory of files the working directory, so that
// every path that logtool prints is relative. It prefers memory, where
// thousands of syncs cost nothing.
func (files tree) enter(t *testing.T) {
	dir, err := os.MkdirTemp("/dev/shm", "logtool")
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	t.Chdir(dir)
	files.replace(t, nil)
}
