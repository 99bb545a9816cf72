package segment

import (
	"sync"

	"logtool/pkg/internal/vfs"
)

const writebackBytes = 2 << 20

// writeback keeps the disk busy while a log grows, so that its next sync is short.
// Asking the kernel for that takes time, which an append does not wait for.
type writeback struct {
	end    int64      // of what has been asked for
	asking sync.Mutex // held while the kernel is being asked
}

// follow asks for what is new, in whole pages only: one that is being written out
// would stall the next append. If the last request is still under way, a later
// append asks.
func (w *writeback) follow(log vfs.File, size int64) {
	from, to := w.end, size&^(writebackBytes-1)
	if to <= from || !w.asking.TryLock() {
		return
	}
	w.end = to
	go func() {
		defer w.asking.Unlock()
		log.StartWriteback(from, to-from)
	}()
}

// wait returns once the log is no longer in use, and may be closed.
func (w *writeback) wait() {
	w.asking.Lock()
	defer w.asking.Unlock()
}
