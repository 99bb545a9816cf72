package vfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestRootCreatesAsTheDirectorysOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	dir := t.TempDir()
	if err := errors.Join(os.Chmod(filepath.Dir(dir), 0o755), os.Chown(dir, 1001, 1002)); err != nil {
		t.Skip(err)
	}
	f, err := Host.OpenFile(filepath.Join(dir, "file"), os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(f.Close(), Host.Mkdir(filepath.Join(dir, "dir")), os.WriteFile(filepath.Join(dir, "later"), nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][2]int{"file": {1001, 1002}, "dir": {1001, 1002}, "later": {0, os.Getegid()}} {
		if info, err := Host.Stat(filepath.Join(dir, name)); err != nil || [2]int{info.UID, info.GID} != want {
			t.Errorf("%s belongs to %d:%d, want %v (%v)", name, info.UID, info.GID, want, err)
		}
	}
}
