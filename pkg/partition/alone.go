package partition

import (
	"cmp"
	"context"
)

// takeTurn makes the caller the writer, for an append of that size, if no other is
// waiting or has been lately, and the sync policy does not make it wait itself. The
// caller then unlocks p.turn.
func (p *Partition) takeTurn(ctx context.Context, size int) bool {
	if p.config.SyncEveryAppend || p.queued.Load() > 0 || p.crowded.Load() > 0 || ctx.Err() != nil || !p.turn.TryLock() {
		return false
	}
	if p.closed() || p.broken != nil || p.syncDue(int64(size)) {
		p.turn.Unlock()
		return false
	}
	return true
}

// serveAlone writes a request's batches on its caller's goroutine, if it can take the turn.
func (p *Partition) serveAlone(ctx context.Context, r *request) bool {
	if !r.appends() || !p.takeTurn(ctx, len(r.data)) {
		return false
	}
	defer p.turn.Unlock()
	p.serve([]*request{r})
	return true
}

// writeRecord writes a batch of one record for a caller who has the turn, and so
// needs no request to own a copy.
func (p *Partition) writeRecord(record *Record) (offset int64, err error) {
	s, offset := scratches.Get().(*scratch), p.HighWaterMark()
	s.builder.Begin(s.buffer[:0], p.header(offset, p.epoch))
	s.builder.Add(offset, record)
	if s.buffer, err = s.builder.Finish(); err == nil {
		err = p.write(s.buffer)
	}
	s.release()
	p.syncByPolicy()
	if err := cmp.Or(err, p.broken); err != nil {
		return 0, err
	}
	return offset, nil
}
