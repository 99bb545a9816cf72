package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"logtool/pkg/internal/source"
)

func TestReadDirListsWhatOSDoes(t *testing.T) {
	dir := t.TempDir()
	check := func(err error) {
		t.Helper()
		want, err1 := os.ReadDir(dir)
		got, err2 := Host.ReadDir(dir)
		same := func(a source.Entry, b fs.DirEntry) bool { return a.Name == b.Name() && a.Type == b.Type() }
		if err = errors.Join(err, err1, err2); err != nil || !slices.EqualFunc(got, want, same) {
			t.Fatalf("%d entries differ from the %d of os.ReadDir (%v)", len(got), len(want), err)
		}
	}
	check(nil)
	err := errors.Join(os.Mkdir(filepath.Join(dir, "..."), 0o755), os.Symlink("nowhere", filepath.Join(dir, "link")))
	for n := range 250 {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(n, strings.Repeat("\xff", n))), nil, 0o600))
	}
	check(err)
	check(unix.Mkfifo(filepath.Join(dir, "fifo"), 0o600))
	if _, err := Host.ReadDir(filepath.Join(dir, "link")); !source.Missing(err) {
		t.Errorf("listing a link to nowhere gives %v", err)
	}
}
