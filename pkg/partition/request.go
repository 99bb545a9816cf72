package partition

import (
	"context"

	"logtool/pkg/segment/batch"
)

type requestKind uint8

const (
	oneRecord   requestKind = iota // data is its key and value
	newBatches                     // data is batches that need offsets
	keptBatches                    // data is batches that bring their own
	syncLog
	task // anything else that only the writer may do
)

// request is a call on its way to the writer. It owns all that it points to,
// since a cancelled caller does not wait for it.
type request struct {
	kind     requestKind
	record   Record
	data     []byte
	builder  batch.Builder
	borrowed bool // data is the caller's
	task     func() error

	first, end int64 // the offsets that the writer gave it
	err        error
	done       chan struct{}
}

func (r *request) appends() bool { return r.kind < syncLog }

const maxPooledBytes = 4 << 20

func (p *Partition) newRequest(kind requestKind) *request {
	r, _ := p.requests.Get().(*request)
	if r == nil {
		r = &request{done: make(chan struct{}, 1), data: []byte{}}
	}
	r.kind, r.data, r.err = kind, r.data[:0], nil
	return r
}

// call hands r to the writer, waits for it, and recycles it.
func (p *Partition) call(ctx context.Context, r *request) (first, end int64, err error) {
	if !p.serveAlone(ctx, r) {
		if err := p.await(ctx, r); err != nil {
			return 0, 0, err
		}
	}
	first, end, err = r.first, r.end, r.err
	if !r.borrowed && cap(r.data) <= maxPooledBytes {
		p.requests.Put(r)
	}
	return first, end, err
}

// do has the writer do some work, in its turn among the appends.
func (p *Partition) do(ctx context.Context, work func() error) error {
	r := &request{kind: task, task: work, done: make(chan struct{}, 1)}
	if err := p.await(ctx, r); err != nil {
		return err
	}
	return r.err
}

func (p *Partition) await(ctx context.Context, r *request) error {
	p.queued.Add(1)
	if err := p.send(ctx, r); err != nil {
		p.queued.Add(-1)
		return err
	}
	if ctx.Done() == nil {
		<-r.done
		return nil
	}
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *Partition) send(ctx context.Context, r *request) error {
	p.senders.RLock()
	defer p.senders.RUnlock()
	if p.closed() {
		return ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case p.inbox <- r:
		return nil
	default:
	}
	select {
	case p.inbox <- r:
		return nil
	case <-p.life.Done():
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}
