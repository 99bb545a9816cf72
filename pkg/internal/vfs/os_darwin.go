package vfs

// F_OFD_SETLK and F_OFD_GETLK: locks of the open file description survive
// another close of the same file.
const (
	setLock = 90
	getLock = 92
)

func (osFile) StartWriteback(_, _ int64) {}
