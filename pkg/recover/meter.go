package recover

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

// meter paces the reading of logs, and reports its progress.
type meter struct {
	rate     int64
	progress func(done, total int64)

	mu          sync.Mutex
	done, total int64
	free        time.Time // when the rate next allows a read
}

// count adds up the logs. It is only for show, so errors are left to the check.
func (m *meter) count(parts []*part) {
	for _, p := range parts {
		entries, _ := vfs.Host.ReadDir(p.Dir)
		for _, e := range entries {
			if e.Name == p.File || p.File == "" && strings.HasSuffix(e.Name, layout.Log) {
				info, _ := vfs.Host.Stat(filepath.Join(p.Dir, e.Name))
				m.total += info.Size
			}
		}
	}
}

// metered reads one log, of which left bytes have yet to count as progress.
type metered struct {
	ctx   context.Context
	r     io.ReaderAt
	meter *meter
	left  int64
}

func (r *metered) ReadAt(p []byte, position int64) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.r.ReadAt(p, position)
	if m := r.meter; m.rate > 0 {
		m.mu.Lock()
		if floor := time.Now().Add(-20 * time.Millisecond); m.free.Before(floor) {
			m.free = floor
		}
		m.free = m.free.Add(time.Duration(n) * time.Second / time.Duration(m.rate))
		wait := time.Until(m.free)
		m.mu.Unlock()
		select {
		case <-time.After(wait):
		case <-r.ctx.Done():
		}
	}
	r.advance(int64(n))
	return n, err
}

func (r *metered) advance(n int64) {
	if m := r.meter; m.progress != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		n = min(n, r.left)
		r.left, m.done = r.left-n, m.done+n
		m.progress(min(m.done, m.total), m.total)
	}
}
