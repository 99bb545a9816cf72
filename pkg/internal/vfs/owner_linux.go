package vfs

import (
	"io/fs"
	"os"
	"runtime"

	"logtool/pkg/internal/source"

	"golang.org/x/sys/unix"
)

// asOwner has root create something as the owner of the directory that will hold
// it. Given away only afterwards, it would stay root's if the process died in
// between, and a broker does not start with a file that it cannot open.
func asOwner(dir source.Info, create func() error) error {
	if dir.UID == 0 || os.Geteuid() != 0 || dir.Mode&fs.ModeSticky != 0 {
		return create()
	}
	if createAs(dir.UID, dir.GID, create) == nil {
		return nil
	}
	return create() // root may pass where the owner may not, and has blocks in reserve
}

// createAs changes the file-system identity of this thread alone, for one call.
// Those changes report no failure, and leave the identity as it was if refused.
func createAs(uid, gid int, create func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_, _ = unix.Setfsgid(gid), unix.Setfsuid(uid)
	defer func() { _, _ = unix.Setfsuid(os.Geteuid()), unix.Setfsgid(os.Getegid()) }()
	return create()
}
