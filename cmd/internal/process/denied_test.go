//go:build linux || darwin

package process

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	nobody     = 65534
	smallFiles = "-f 128" // blocks: 64 or 128 KiB, by the shell
)

func (p *process) unprivileged() *process {
	if os.Geteuid() == 0 {
		p.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return p
}

func walk(t *testing.T, dir string, visit func(path string, info fs.FileInfo) error) {
	t.Helper()
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return visit(path, info)
	}))
}

func setModes(t *testing.T, dir string, dirs, files fs.FileMode) {
	walk(t, dir, func(path string, info fs.FileInfo) error {
		if info.IsDir() {
			return os.Chmod(path, dirs)
		}
		return os.Chmod(path, files)
	})
}

func TestFileSizeLimitLosesNothing(t *testing.T) {
	t.Parallel()
	dir := filled(t, 100)
	logtool(t, "append", dir).under(smallFiles).reading(&numbered{next: 100}).expect(2, firstLog, "file too large")
	if got := prefixLength(t, dir); got < 100 {
		t.Errorf("%d records are left of 100", got)
	}

	dir = damaged(t, 4000)
	before := digest(t, dir)
	logtool(t, "recover", "--salvage", dir).under(smallFiles).expect(2, dir, "file too large")
	before.check(t, dir)
	logtool(t, "recover", "--salvage", dir).expect(0)
}

func TestUserWhoCannotWriteCanStillRead(t *testing.T) {
	t.Parallel()
	dir := damaged(t, 4000)
	before := digest(t, dir)
	setModes(t, dir, 0o555, 0o444)
	defer setModes(t, dir, 0o755, 0o644)
	for line, code := range map[string]int{
		"verify": 1, "dump": 1, "stat": 0, "recover --salvage --dry-run": 1,
		"append": 2, "recover --salvage": 2, "truncate --to 0": 2, "trim --keep 1 --no-undo": 2,
	} {
		p := logtool(t, append(strings.Fields(line), dir)...).unprivileged().reading(strings.NewReader("more\n"))
		if code == 2 {
			p.expect(code, dir, "permission denied")
		} else {
			p.expect(code)
		}
		before.check(t, dir)
	}
	must(t, os.Chmod(filepath.Join(dir, firstLog), 0))
	logtool(t, "verify", dir).unprivileged().expect(2, firstLog, "permission denied")
}

func TestNewFilesTakeTheirNeighboursOwnerAndMode(t *testing.T) {
	t.Parallel()
	dir := damaged(t, 4000)
	must(t, os.RemoveAll(filepath.Join(dir, ".logtool")))
	setModes(t, dir, 0o770, 0o660)
	uid := os.Geteuid()
	if uid == 0 {
		uid = nobody
		walk(t, dir, func(path string, _ fs.FileInfo) error { return os.Chown(path, nobody, nobody) })
	}
	for _, line := range []string{"recover --salvage --topic-id AAAAAAAAAAAAAAAAAAAAAg", "append --segment-bytes 256KiB --leader-epoch 2", "truncate --to 10 --split-batch", "undo"} {
		logtool(t, append(strings.Fields(line), dir)...).reading(bytes.NewReader(lines(4000))).expect(0)
		walk(t, dir, func(path string, info fs.FileInfo) error {
			owner, mode := int(info.Sys().(*syscall.Stat_t).Uid), info.Mode().Perm()
			if owner != uid || mode&^0o110 != 0o660 {
				t.Errorf("after %s, %s has owner %d and mode %o", line, path, owner, mode)
			}
			return nil
		})
	}
}
