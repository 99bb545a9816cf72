//go:build unix

package dumplog

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestSpecialFilesAreRefused(t *testing.T) {
	t.Chdir(testCase{}.directory(t))
	for _, name := range []string{"1.log", "0.index", "0.txnindex", "0.snapshot"} {
		check(t, syscall.Mkfifo(name, 0o600))
	}
	check(t, os.Symlink(os.DevNull, "2.log"))
	for _, name := range []string{"1.log", "2.log", "0.index", "0.timeindex", "0.txnindex", "0.snapshot"} {
		if status, _, stderr := dumpLog(t, "--files "+name); status != 2 || !strings.Contains(stderr, "not a regular file") {
			t.Errorf("%s: status %d and %q", name, status, stderr)
		}
	}
}
