package partition

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"logtool/pkg/segment/batch"
)

// groupBytes bounds what waiting requests put into one write.
const groupBytes = 1 << 20

// run is the goroutine that owns the log.
func (p *Partition) run() {
	var tick <-chan time.Time
	if age := p.config.RetentionAge; age > 0 {
		ticker := time.NewTicker(min(max(age/2, 10*time.Millisecond), time.Minute))
		defer ticker.Stop()
		tick = ticker.C
	}
	p.retain()
	var group []*request
	for {
		var r *request
		if tick == nil {
			r = <-p.inbox
		} else {
			select {
			case r = <-p.inbox:
			case <-tick:
				p.retain()
				continue
			}
		}
		if r == nil {
			p.stop()
			return
		}
		group = p.gather(append(group[:0], r))
		p.serve(group)
	}
}

// gather adds the requests that are waiting.
func (p *Partition) gather(group []*request) []*request {
	for size := len(group[0].data); size < groupBytes && len(group) < inboxSize && len(p.inbox) > 0; {
		r := <-p.inbox
		group, size = append(group, r), size+len(r.data)
	}
	return group
}

// serve writes a group in one go, syncs once if any of it asks, and answers.
func (p *Partition) serve(group []*request) {
	err := p.broken
	if err == nil {
		err = p.write(p.encode(group))
		p.watchers.wake()
	}
	end, synced := p.HighWaterMark(), false
	for _, r := range group {
		switch {
		case r.kind == syncLog:
			if !synced {
				synced, _ = true, p.sync()
			}
			r.err = p.broken
		case r.err == nil && err != nil && (r.end > end || p.broken != nil):
			r.err = err
		}
		r.done <- struct{}{}
	}
	if cap(p.buffer) > maxPooledBytes {
		p.buffer, p.builder = nil, batch.Builder{}
	}
}

// encode gives the requests their offsets, and returns their batches.
func (p *Partition) encode(group []*request) []byte {
	at := place{p.HighWaterMark(), p.epoch, latest(p.epochs)}
	if r := group[0]; len(group) == 1 && r.kind != oneRecord {
		if r.err = at.assign(r); r.err != nil {
			return nil
		}
		return r.data
	}
	out := p.buffer[:0]
	for len(group) > 0 {
		n := 1
		if r := group[0]; r.kind == oneRecord {
			out, n = p.encodeRecords(out, group, &at)
		} else if r.err = at.assign(r); r.err == nil {
			out = append(out, r.data...)
		}
		group = group[n:]
	}
	p.buffer = out
	return out
}

// encodeRecords makes one batch of the first n requests.
func (p *Partition) encodeRecords(out []byte, group []*request, at *place) (_ []byte, n int) {
	h := batch.Plain(p.config.Codec)
	h.BaseOffset, h.LeaderEpoch = at.offset, at.epoch
	p.builder.Begin(out, h)
	for _, r := range group {
		if r.kind != oneRecord || n > 0 && p.builder.Size()+len(r.data) > p.config.BatchBytes {
			break
		}
		r.first, r.end = at.offset+int64(n), at.offset+int64(n)+1
		p.builder.Add(r.first, &r.record)
		n++
	}
	out, err := p.builder.Finish()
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
			if base = h.BaseOffset; h.Magic < 2 && h.Codec() != batch.None {
				var d batch.Decoder
				if err := d.Reset(data); err != nil {
					return err
				}
				base, h.BaseOffset = d.Header().BaseOffset, d.Header().BaseOffset
			}
			if h.LeaderEpoch >= 0 {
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

func (p *Partition) sync() error {
	if p.broken != nil {
		return p.broken
	}
	err := p.segments.Load().active.Flush()
	if err == nil {
		err = p.recordSynced()
	}
	if err != nil {
		p.broken = fmt.Errorf("a sync failed, and the partition takes no more writes: %w", err)
	}
	return p.broken
}

// stop ends the writer once the inbox is drained.
func (p *Partition) stop() {
	err := cmp.Or(p.broken, p.segments.Load().active.Close())
	if err == nil {
		err = p.endProof()
	}
	p.stopErr = errors.Join(err, p.retainErr, p.release(err == nil && p.cut == nil))
	close(p.stopped)
}
