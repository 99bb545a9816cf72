package check

import (
	"context"
	"io"
	"math"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/time/rate"

	"logtool/pkg/internal/layout"
)

// Meter paces the reading of logs, and reports its progress.
type Meter struct {
	limiter     *rate.Limiter
	progress    func(done, total int64)
	mu          sync.Mutex
	done, total int64
}

// NewMeter allows so many bytes a second, or any number for 0.
func NewMeter(perSecond int64, progress func(done, total int64), inventory layout.Inventory) *Meter {
	m := &Meter{progress: progress}
	if perSecond > 0 {
		m.limiter = rate.NewLimiter(rate.Limit(perSecond), int(min(perSecond/50+1, math.MaxInt32)))
	}
	for _, d := range inventory {
		for i := 0; progress != nil && i < len(d.Asked); i++ {
			m.count(d.Asked[i])
		}
	}
	return m
}

// count is only for show, so errors are left to the check.
func (m *Meter) count(p layout.Partition) {
	entries, _ := p.Source.ReadDir(p.Dir)
	for _, e := range entries {
		if e.Name == p.File || p.File == "" && strings.HasSuffix(e.Name, layout.Log) {
			info, _ := p.Source.Stat(filepath.Join(p.Dir, e.Name))
			m.total += info.Size
		}
	}
}

// metered reads one log, of which left bytes have yet to count as progress.
type metered struct {
	*Meter
	ctx  context.Context
	r    io.ReaderAt
	left int64
}

func (r *metered) ReadAt(p []byte, position int64) (int, error) {
	n, err := r.r.ReadAt(p, position)
	for due := n; r.limiter != nil && due > 0; due -= r.limiter.Burst() {
		if err := r.limiter.WaitN(r.ctx, min(due, r.limiter.Burst())); err != nil {
			return 0, err
		}
	}
	r.advance(int64(n))
	return n, err
}

func (r *metered) advance(n int64) {
	if r.progress != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		n = min(n, r.left)
		r.left, r.done = r.left-n, r.done+n
		r.progress(min(r.done, r.total), r.total)
	}
}
