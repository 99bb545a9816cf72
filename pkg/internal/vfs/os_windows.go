package vfs

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func openFlags(path string, flag int) int {
	if info, err := os.Lstat(path); flag != os.O_RDONLY && err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return os.O_WRONLY | os.O_CREATE | os.O_EXCL | windows.O_FILE_FLAG_OPEN_REPARSE_POINT // fails
	}
	return flag
}

func identity(fs.FileInfo) (uid, gid int, device uint64) { return 0, 0, 0 }
func setOwner(string, Attr) error                        { return nil }
func (osFile) StartWriteback(_, _ int64)                 {}

// SyncDir does nothing: Windows cannot sync a directory.
func (osFS) SyncDir(string) error { return nil }

func (osFS) Free(path string) (int64, error) {
	name, err := windows.UTF16PtrFromString(path)
	var free uint64
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	if err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	return int64(free), nil
}

// Lock locks a file as Java does, and a directory through an alternate data
// stream, which no listing shows.
func (osFS) Lock(path string) (io.Closer, error) { return lock(path, os.O_RDWR|os.O_CREATE) }

func (osFS) Locked(path string) bool {
	held, err := lock(path, os.O_RDONLY)
	if err == nil {
		_ = held.Close()
	}
	return errors.Is(err, ErrLocked)
}

func lock(path string, flag int) (io.Closer, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		// A colon after a path of one character, such as ".", would name a drive.
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		path += ":logtool.lock"
	}
	f, err := os.OpenFile(path, flag, 0o666)
	if err != nil {
		return nil, err
	}
	how := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if flag != os.O_RDONLY {
		how |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	err = windows.LockFileEx(windows.Handle(f.Fd()), how, 0, math.MaxUint32, math.MaxInt32, &windows.Overlapped{})
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		err = ErrLocked
	}
	if err != nil {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: path, Err: err}, f.Close())
	}
	return f, nil
}
