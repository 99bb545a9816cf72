package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"logtool/pkg/recover/internal/plan"
)

// Batch runs the changes to many partitions, and rewrites each checkpoint for
// all of them together. Every run keeps its own journal and the order of its steps: it
// only waits where it has lines to set. Runs may be added concurrently.
type Batch struct {
	Jobs int // runs that go on at once after their lines are set

	mu      sync.Mutex
	waiting []*Progress
	holds   atomic.Bool // a run that waits has a journal, which takes room
}

// ErrInterrupted marks a failure after the commit: the next run finishes the work.
var ErrInterrupted = errors.New("the change is half done and nothing is lost; run the command again to finish it")

// Apply begins to make a plan's changes.
func (b *Batch) Apply(ctx context.Context, p plan.Plan, options Options) *Progress {
	return b.begin(ctx, newRun(p, options))
}

// Undo begins to undo a run, as a run of its own that keeps nothing.
func (b *Batch) Undo(ctx context.Context, u *Undoing) *Progress { return b.begin(ctx, u.run) }

func (b *Batch) begin(ctx context.Context, r *run) *Progress {
	again := *r
	r.patient = b.holds.Load()
	p, err := r.commit(ctx)
	if errors.Is(err, syscall.ENOSPC) && !errors.Is(err, ErrInterrupted) && (r.patient || b.holds.Load()) {
		b.Finish()
		p, err = again.commit(ctx)
	}
	if err != nil {
		return &Progress{Err: err}
	}
	b.advance(p)
	return p
}

func (b *Batch) advance(p *Progress) {
	if p.advance() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.waiting = append(b.waiting, p)
		b.holds.CompareAndSwap(false, p.pending != "")
	}
}

// Finish ends the runs that wait.
func (b *Batch) Finish() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.waiting) > 0 {
		setLines(b.waiting)
		var group errgroup.Group
		group.SetLimit(max(b.Jobs, 1))
		for i, p := range b.waiting {
			group.Go(func() error {
				if !p.advance() {
					b.waiting[i] = nil
				}
				return nil
			})
		}
		_ = group.Wait() // errors are kept by run
		b.waiting = slices.DeleteFunc(b.waiting, func(p *Progress) bool { return p == nil })
	}
	b.holds.Store(false)
}
