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

// allocateBytes is the least that is worth allocating in one piece. Smaller pieces
// would scatter files that grow side by side.
const allocateBytes = 1 << 20

// WriteAt allocates the blocks of a large write first, where ext4 would account for
// them one by one, at a third of the write's cost. Other file systems may lose by
// that: Btrfs would no longer compress.
func (f osFile) WriteAt(data []byte, position int64) (int, error) {
	if len(data) >= allocateBytes {
		f.allocate(position, int64(len(data)))
	}
	return f.File.WriteAt(data, position)
}

// allocate changes neither the file's size nor its content.
func (f osFile) allocate(position, length int64) {
	var st unix.Statfs_t
	if fd := int(f.Fd()); unix.Fstatfs(fd, &st) == nil && st.Type == unix.EXT4_SUPER_MAGIC {
		_ = unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, position, length) // the write reports any failure
	}
}
