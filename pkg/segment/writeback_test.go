package segment

import (
	"slices"
	"testing"
	"testing/synctest"

	"logtool/pkg/internal/vfs"
)

// busyDisk answers a request for write-back only when it is told to.
type busyDisk struct {
	vfs.File
	answer chan struct{}
	asked  [][2]int64
}

func (d *busyDisk) StartWriteback(position, length int64) {
	<-d.answer
	d.asked = append(d.asked, [2]int64{position, length})
}

func TestWritebackHoldsUpNoAppendAndSkipsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const step = writebackBytes
		var w writeback
		disk := &busyDisk{answer: make(chan struct{})}
		for _, size := range []int64{step - 1, step + 1, 2*step + 1} {
			w.follow(disk, size)
		}
		close(disk.answer)
		w.wait()
		w.follow(disk, 3*step+1)
		w.wait()
		if want := [][2]int64{{0, step}, {step, 2 * step}}; !slices.Equal(disk.asked, want) {
			t.Errorf("it asked for %v, want %v", disk.asked, want)
		}
	})
}
