//go:build linux || darwin

package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func openFlags(_ string, flag int) int {
	if flag != os.O_RDONLY {
		flag |= unix.O_NOFOLLOW
	}
	return flag | unix.O_NONBLOCK // opening a FIFO would wait for its other end
}

func identity(fi fs.FileInfo) (uid, gid int, device uint64) {
	st := fi.Sys().(*syscall.Stat_t)
	return int(st.Uid), int(st.Gid), uint64(st.Dev) //nolint:unconvert // Dev is narrower on macOS
}

func setOwner(path string, attr Attr) error {
	if os.Lchown(path, attr.UID, attr.GID) == nil {
		return nil
	}
	return os.Lchown(path, -1, attr.GID)
}

// ReadEnd does without an os.File, which costs half as much again.
func (osFS) ReadEnd(path string, buf []byte) (int64, bool) {
	fd, err := unix.Open(path, openFlags(path, os.O_RDONLY)|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	defer func() { _ = unix.Close(fd) }()
	size, err := unix.Seek(fd, 0, io.SeekEnd) // cheaper than a stat; a FIFO fails here, and a directory at the read
	if err != nil {
		return 0, false
	}
	n, _ := unix.Pread(fd, buf, max(size-int64(len(buf)), 0))
	return size, n == len(buf)
}

func (osFS) SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (osFS) Free(path string) (int64, error) {
	var st unix.Statfs_t
	if err := unix.Statfs(path, &st); err != nil {
		return 0, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	blocks := st.Bavail
	if os.Geteuid() == 0 {
		blocks = st.Bfree
	}
	return int64(blocks * uint64(st.Bsize)), nil
}

// Lock takes an fcntl lock on a file, the only kind that a broker sees. A
// directory cannot be opened for the writing that such a lock needs, so it
// gets flock(2), which needs no file and therefore works on a full disk.
func (osFS) Lock(path string) (io.Closer, error) {
	flag, isDir := os.O_RDWR, false
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		flag, isDir = os.O_RDONLY, true
	}
	f, err := os.OpenFile(path, openFlags(path, flag), 0)
	if err != nil {
		return nil, err
	}
	if !isDir {
		err = unix.FcntlFlock(f.Fd(), setLock, &unix.Flock_t{Type: unix.F_WRLCK})
	} else if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		// Only so that Locked can see the flock; it does no harm if it fails.
		_ = unix.FcntlFlock(f.Fd(), setLock, &unix.Flock_t{Type: unix.F_RDLCK})
	}
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		err = ErrLocked
	}
	if err != nil {
		return nil, errors.Join(&fs.PathError{Op: "lock", Path: path, Err: err}, f.Close())
	}
	return f, nil
}

func (osFS) Locked(path string) bool {
	f, err := os.OpenFile(path, openFlags(path, os.O_RDONLY), 0)
	if err != nil {
		return false
	}
	defer f.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(f.Fd(), getLock, &lock) == nil && lock.Type != unix.F_UNLCK
}
