package vfs

import "golang.org/x/sys/unix"

// Locks of the open file description survive another close of the same file.
const (
	setLock = unix.F_OFD_SETLK
	getLock = unix.F_OFD_GETLK
)

func (f osFile) StartWriteback(position, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), position, length, unix.SYNC_FILE_RANGE_WRITE) // Sync reports any failure
}
