package replay

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/time/rate"

	"logtool/pkg/dump/internal/produce"
	"logtool/pkg/segment/batch"
)

const (
	maxLoadBytes = 1 << 20
	pacesASecond = 10
)

// Run is what the partitions of one replay share. Its fields mean what those of
// dump.Replaying do.
type Run struct {
	Cluster                                   *produce.Cluster
	StateDir                                  string
	DryRun, Restart, SkipDamage, SkipRejected bool
	RecordRate, ByteRate                      int64
	Warn                                      func(error)

	load           load
	records, bytes *rate.Limiter
	aged           map[*produce.Topic]bool
}

// fits reports whether the load has room for one more record.
func (r *Run) fits(record *batch.Record, topic *produce.Topic) bool {
	size := r.load.size + weight(record)
	return size <= maxLoadBytes && (topic.MaxBytes == 0 || size <= topic.MaxBytes) &&
		(r.ByteRate == 0 || size <= r.ByteRate/pacesASecond) && (r.RecordRate == 0 || int64(len(r.load.records)) < r.RecordRate/pacesASecond)
}

// pace waits until the load may go.
func (r *Run) pace(ctx context.Context) error {
	if r.records == nil {
		r.records, r.bytes = limiter(r.RecordRate), limiter(r.ByteRate)
	}
	var bytes int64
	for i := range r.load.records {
		bytes += payload(&r.load.records[i])
	}
	if err := wait(ctx, r.records, int64(len(r.load.records))); err != nil {
		return err
	}
	return wait(ctx, r.bytes, bytes)
}

func limiter(perSecond int64) *rate.Limiter {
	if perSecond == 0 {
		return rate.NewLimiter(rate.Inf, math.MaxInt32)
	}
	return rate.NewLimiter(rate.Limit(perSecond), int(min(max(perSecond/pacesASecond, 1), math.MaxInt32)))
}

func wait(ctx context.Context, l *rate.Limiter, n int64) (err error) {
	for burst := int64(l.Burst()); n > 0 && err == nil; n -= burst {
		err = l.WaitN(ctx, int(min(n, burst)))
	}
	return err
}

// warnOfAge says, once for a topic, that its retention has already passed a record.
func (r *Run) warnOfAge(topic *produce.Topic) {
	if topic.Retention <= 0 || r.aged[topic] {
		return
	}
	oldest := time.Now().UnixMilli() - topic.Retention
	for i := range r.load.records {
		if timestamp := r.load.records[i].Timestamp; timestamp >= 0 && timestamp < oldest {
			if r.aged == nil {
				r.aged = map[*produce.Topic]bool{}
			}
			r.aged[topic] = true
			r.Warn(fmt.Errorf("records are older than topic %s's retention.ms of %d, so the cluster may delete them within minutes; retention.ms=-1 keeps them", topic.Name, topic.Retention))
			return
		}
	}
}
