package partition

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"logtool/pkg/segment/batch"
)

// groupBytes bounds what waiting requests put into one write.
const groupBytes = 1 << 20

// crowdMemory is how many requests must come alone before callers write for
// themselves again. Many callers do better to queue, and share their writes.
const crowdMemory = 16

// scratch is the memory in which a group is encoded. Partitions share it, so that
// an idle one holds none.
type scratch struct {
	builder batch.Builder
	buffer  []byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) release() {
	if cap(s.buffer) <= maxPooledBytes {
		scratches.Put(s)
	}
}

// run serves the inbox until it is closed.
func (p *Partition) run() {
	var group []*request
	for r := range p.inbox {
		p.turn.Lock()
		group = p.gather(append(group[:0], r))
		p.serve(group)
		p.turn.Unlock()
		if p.queued.Add(-int32(len(group))); len(group) > 1 {
			p.crowded.Store(crowdMemory)
		} else if p.crowded.Load() > 0 {
			p.crowded.Add(-1)
		}
		for _, r := range group {
			r.done <- struct{}{}
		}
		if clear(group); p.config.SyncEveryAppend && len(group) > 1 {
			runtime.Gosched() // those callers may be back in time for the next sync
		}
	}
	p.stop()
}

// header is that of a batch that the writer encodes.
func (p *Partition) header(offset int64, epoch int32) batch.Header {
	h := batch.Plain(p.config.Codec)
	h.BaseOffset, h.LeaderEpoch = offset, epoch
	return h
}

// gather adds the requests that are waiting. A task ends a group.
func (p *Partition) gather(group []*request) []*request {
	for size := len(group[0].data); size < groupBytes && len(group) < inboxSize && len(p.inbox) > 0 && group[len(group)-1].kind != task; {
		r := <-p.inbox
		group, size = append(group, r), size+len(r.data)
	}
	return group
}

// serve writes a group in one go, and syncs once if any of it or the policy asks.
func (p *Partition) serve(group []*request) {
	err := p.broken
	if err == nil {
		s := scratches.Get().(*scratch)
		err = p.write(p.encode(s, group))
		s.release()
	}
	if slices.ContainsFunc(group, func(r *request) bool { return r.kind == syncLog }) {
		_ = p.sync() // a failure is kept in p.broken
	} else {
		p.syncByPolicy()
	}
	end := p.HighWaterMark()
	for _, r := range group {
		switch {
		case r.err != nil:
		case p.broken != nil:
			r.err = cmp.Or(err, p.broken)
		case r.kind == task:
			r.err = r.task()
		case r.appends() && r.end > end:
			r.err = err
		}
	}
}

// encode gives the requests their offsets, and returns their batches.
func (p *Partition) encode(s *scratch, group []*request) []byte {
	at := place{p.HighWaterMark(), p.epoch, latest(p.segments.Load().epochs)}
	if r := group[0]; len(group) == 1 && r.kind != oneRecord {
		if r.err = at.assign(r); r.err != nil {
			return nil
		}
		return r.data
	}
	out := s.buffer[:0]
	for len(group) > 0 {
		n := 1
		if r := group[0]; r.kind == oneRecord {
			out, n = p.encodeRecords(&s.builder, out, group, &at)
		} else if r.err = at.assign(r); r.err == nil {
			out = append(out, r.data...)
		}
		group = group[n:]
	}
	s.buffer = out
	return out
}

// encodeRecords makes one batch of the first n requests.
func (p *Partition) encodeRecords(builder *batch.Builder, out []byte, group []*request, at *place) (_ []byte, n int) {
	builder.Begin(out, p.header(at.offset, at.epoch))
	for _, r := range group {
		if r.kind != oneRecord || n > 0 && builder.Size()+len(r.data) > p.config.BatchBytes {
			break
		}
		r.first, r.end = at.offset+int64(n), at.offset+int64(n)+1
		builder.Add(r.first, &r.record)
		n++
	}
	out, err := builder.Finish()
	if err == nil {
		at.offset, at.written = at.offset+int64(n), at.epoch
	}
	for _, r := range group[:n] {
		r.err = err
	}
	return out, n
}

// place is where the next batch goes.
type place struct {
	offset  int64
	epoch   int32 // for a batch that brings none
	written int32 // the log's latest epoch
}

// assign numbers a request's batches, or checks the numbers that they bring.
func (at *place) assign(r *request) error {
	next := *at
	r.first = at.offset
	var h batch.Header
	for data := r.data; h.Parse(data) == nil; data = data[h.Size:] {
		base, epoch := next.offset, next.epoch
		if r.kind == keptBatches {
			var err error
			if base, err = firstOffset(&h, data); err != nil {
				return err
			}
			if h.BaseOffset = base; h.LeaderEpoch >= 0 {
				epoch = h.LeaderEpoch
			}
		}
		switch {
		case base < next.offset:
			return fmt.Errorf("offset %d lies below the log end, %d", base, next.offset)
		case h.Magic == 2 && epoch < next.written:
			return fmt.Errorf("the batch at offset %d has leader epoch %d, below the log's latest, %d", base, epoch, next.written)
		case h.Magic == 2:
			batch.Assign(data, base, epoch)
			next.epoch, next.written = max(next.epoch, epoch), epoch
		}
		if len(data) == len(r.data) {
			r.first = base
		}
		next.offset = base + h.LastOffset - h.BaseOffset + 1
	}
	*at, r.end = next, next.offset
	return nil
}

// stop ends the writer once the inbox is drained.
func (p *Partition) stop() {
	p.compactor.passes.Wait()
	p.turn.Lock()
	defer p.turn.Unlock()
	for _, a := range []*alarm{&p.syncing, &p.expiring, &p.compactor.ripening, &p.compactor.horizon} {
		a.stop()
	}
	err := cmp.Or(p.broken, p.segments.Load().active.Close())
	if err == nil {
		p.durable.set(p.HighWaterMark())
		err = p.endProof()
	}
	p.stopErr = errors.Join(err, p.retainErr, p.compactor.err, p.release(err == nil && p.cut == nil && !p.unclean))
	close(p.stopped)
}
