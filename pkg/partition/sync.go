package partition

import (
	"context"
	"fmt"
	"time"

	"logtool/pkg/segment"
)

// DurableWaterMark is the offset below which every record survives a power cut.
// It is never above the high-water mark, and only TruncateTo lowers it.
func (p *Partition) DurableWaterMark() int64 { return p.durable.get() }

// Sync returns once the kernel has synced all that was appended before it. Callers
// who wait together share one sync. After a failed sync the partition refuses writes.
func (p *Partition) Sync(ctx context.Context) error {
	_, _, err := p.call(ctx, p.newRequest(syncLog))
	return err
}

// sync makes the log durable, with all its index entries.
func (p *Partition) sync() error { return p.syncWith((*segment.Segment).Flush) }

func (p *Partition) syncWith(flush func(*segment.Segment) error) error {
	if p.broken != nil {
		return p.broken
	}
	err := flush(p.segments.Load().active)
	if err == nil {
		err = p.recordSynced()
	}
	if err != nil {
		p.broken = fmt.Errorf("a sync failed, and the partition takes no more writes: %w", err)
		return p.broken
	}
	p.unsynced = 0
	p.syncing.stop()
	p.durable.set(p.HighWaterMark())
	return nil
}

// syncDue reports whether the policy wants a sync once more bytes are written.
func (p *Partition) syncDue(more int64) bool {
	return p.config.SyncEveryAppend || p.config.SyncBytes > 0 && p.unsynced+more >= p.config.SyncBytes
}

// syncByPolicy syncs now or later. A failure is kept in p.broken.
func (p *Partition) syncByPolicy() {
	switch {
	case p.unsynced == 0 || p.broken != nil:
	case p.syncDue(0):
		_ = p.syncWith((*segment.Segment).Sync)
	case p.config.SyncInterval > 0 && !p.syncing.set:
		p.setAlarm(&p.syncing, p.config.SyncInterval, func() { _ = p.syncWith((*segment.Segment).Sync) })
	}
}

// alarm is work that the writer will do once, later. It is set only while there
// is something to wait for, so an idle partition costs no time.
type alarm struct {
	timer *time.Timer
	set   bool
}

func (p *Partition) setAlarm(a *alarm, after time.Duration, work func()) {
	a.stop()
	a.set, a.timer = true, time.AfterFunc(after, func() {
		_ = p.do(context.Background(), func() error { // a closed or broken partition has no more work
			a.stop()
			work()
			return nil
		})
	})
}

func (a *alarm) stop() {
	if a.set {
		a.timer.Stop()
		a.set = false
	}
}
