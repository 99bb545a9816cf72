package stream

import (
	"context"

	"logtool/pkg/partition/logview"
	"logtool/pkg/segment/scan"
)

// OfLog settles a query on a log. note is told of damage that looking up a time crosses.
func OfLog(ctx context.Context, q Query, log *logview.Log, note func(error)) (s *Stream, err error) {
	s = newStream(q, log.Start)
	s.Send = func(to Consumer) error { return s.sendLog(ctx, log, to) }
	settle := func(timestamp, bound *int64) {
		if timestamp == nil || err != nil {
			return
		}
		var answer logview.Answer
		answer, err = log.AtOrAfter(ctx, *timestamp, false)
		for _, damage := range answer.Damage {
			note(damage)
		}
		if err == nil && !answer.Found {
			answer, err = log.End(ctx)
		}
		*bound = answer.Offset
	}
	settle(q.FromTime, &s.from)
	if settle(q.ToTime, &s.to); err == nil && q.Tail != nil {
		err = s.narrowToTail(ctx, log)
	}
	return s, err
}

func (s *Stream) sendLog(ctx context.Context, log *logview.Log, to Consumer) error {
	how := logview.Reading{From: s.from}
	if s.Follow {
		how.Idle = to.Flush
	}
	if !s.ReadCommitted {
		aborts := log.AbortIndex(s.from)
		return s.read(log.Read(ctx, how), to, func(b *Batch) (more bool, err error) {
			b.Aborted, err = aborts.Aborted(&b.Header)
			return true, err
		})
	}
	scout, err := log.Scout(ctx, how)
	if err != nil {
		return err
	}
	defer scout.Close()
	return s.read(log.Read(ctx, how), to, func(b *Batch) (stable bool, err error) {
		stable, b.Aborted, err = scout.Decide(&b.Header)
		if d := scout.Damage; !stable && err == nil && d != nil { // it may have taken the marker that the dump waits for
			_, err = to.Take(&Batch{Item: scan.Item{Kind: scan.BadFraming, Position: d.Position, Length: d.Length, Cause: d.Cause}, Path: d.Path})
		}
		return stable, err
	})
}
