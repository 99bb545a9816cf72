package partition_test

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"math"
	"reflect"
	"slices"
	"sync"

	"logtool/pkg/internal/fixture"
	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

// outcomes tells for each record of a log how its transaction ended, if it has.
func outcomes(log []*entry) map[*entry]batch.ControlType {
	ended, next := map[*entry]batch.ControlType{}, map[int64]batch.ControlType{0: batch.Commit}
	for _, r := range slices.Backward(log) {
		if r.marker != notAMarker {
			next[r.producer] = r.marker
		} else if outcome, has := next[r.producer]; has {
			ended[r] = outcome
		}
	}
	return ended
}

// judge notes what has become of the records in one state of the log.
func (e *engine) judge(log []*entry) {
	ended, later := outcomes(log), map[string]bool{}
	for _, r := range slices.Backward(log) {
		outcome, has := ended[r]
		r.superseded = r.superseded || later[string(r.Key)]
		if r.aborted = r.aborted || has && outcome == batch.Abort; has && outcome == batch.Commit {
			r.committed, later[string(r.Key)] = true, true
		}
	}
}

// mayGo reports whether compaction may have taken a record.
func (e *engine) mayGo(r *entry) bool {
	return e.config.Compaction != nil && (r.superseded || r.aborted || r.Value == nil)
}

// holds checks a reading against the records that it should give.
func (e *engine) holds(what string, got iter.Seq2[partition.Record, error], want []*entry) (missing []*entry) {
	pass := func(to int64) {
		for ; len(want) > 0 && want[0].Offset < to; want = want[1:] {
			if missing = append(missing, want[0]); !e.mayGo(want[0]) {
				e.Fatalf("%s lacks offset %d", what, want[0].Offset)
			}
		}
	}
	for r, err := range got {
		fixture.Must(e, err)
		if pass(r.Offset); len(want) == 0 || !reflect.DeepEqual(r, want[0].Record) {
			e.Fatalf("%s has a record at offset %d that it should not: %v", what, r.Offset, r)
		}
		want = want[1:]
	}
	pass(math.MaxInt64)
	return missing
}

// check holds every way of reading against the slice.
func (e *engine) check() {
	ctx, p := e.Context(), e.p
	if p.StartOffset() != e.start || p.HighWaterMark() != e.end || p.DurableWaterMark() > e.end {
		e.Fatalf("the log is %d to %d, durable to %d; want %d to %d", p.StartOffset(), p.HighWaterMark(), p.DurableWaterMark(), e.start, e.end)
	}
	kept := slices.DeleteFunc(slices.Clone(e.log), func(r *entry) bool { return r.Offset < e.start })
	data := slices.DeleteFunc(slices.Clone(kept), func(r *entry) bool { return r.marker != notAMarker || r.gone })
	for _, r := range e.holds("Records", p.Records(ctx, e.start, math.MaxInt64), data) {
		r.gone = true
	}
	data = slices.DeleteFunc(data, func(r *entry) bool { return r.gone })
	e.holds("the view", cloned(view(e.T, e.dir).Records(ctx, 0, math.MaxInt64)), data)
	e.holds("ReadRaw", e.readRaw(), data)
	for _, r := range e.holds("ReadRecordAt", e.readEach(), data) {
		r.gone = true
	}

	ended := outcomes(e.log)
	var committed []*entry
	stable := e.end
	for _, r := range data {
		if outcome, has := ended[r]; !has && !r.gone {
			stable = r.Offset
			break
		} else if has && outcome == batch.Commit {
			committed = append(committed, r)
		}
	}
	e.holds("CommittedRecords", p.CommittedRecords(ctx, e.start, math.MaxInt64), committed)
	e.Logf("%d to %d, stable to %d", e.start, e.end, stable)
	e.checkTombstones(kept, ended)
	e.checkLookups(kept)
}

// checkTombstones requires that no key's older value has outlived its tombstone.
func (e *engine) checkTombstones(log []*entry, ended map[*entry]batch.ControlType) {
	for i, r := range log {
		if !r.gone || r.aborted || ended[r] != batch.Commit {
			continue
		}
		for _, older := range log[:i] {
			if older.marker == notAMarker && !older.gone && bytes.Equal(older.Key, r.Key) {
				if _, found, _ := e.p.ReadRecordAt(e.Context(), older.Offset); found {
					e.Fatalf("offset %d is still there, and %d, which superseded it, is gone", older.Offset, r.Offset)
				}
			}
		}
	}
}

func (e *engine) checkLookups(log []*entry) {
	ts := fixture.Epoch + e.serial + 60 - e.random.Int64N(200)
	m, found, err := e.p.OffsetForTimestamp(e.Context(), ts)
	fixture.Must(e, err)
	i := slices.IndexFunc(log, func(r *entry) bool {
		return r.Timestamp >= ts && (found && r.Offset == m.Offset || !e.mayGo(r) && (r.marker == notAMarker || e.config.Compaction == nil))
	})
	if found != (i >= 0) || found && (log[i].Offset != m.Offset || log[i].Timestamp != m.Timestamp) {
		e.Fatalf("at time %d: %+v, %v; want entry %d", ts, m, found, i)
	}
	log = slices.DeleteFunc(slices.Clone(log), func(r *entry) bool {
		return r.halfCut && (e.mayGo(r) || r.marker != notAMarker && e.config.Compaction != nil)
	})
	if len(log) == 0 {
		return
	}
	i = e.random.IntN(len(log))
	epoch, least, most := log[i].epoch, int64(0), e.end
	for _, r := range log[i:] {
		if r.epoch > epoch {
			most = r.Offset
			break
		}
		least = r.Offset + 1
	}
	if got, end := e.p.EndOfEpoch(epoch); got != epoch || end < least || end > most {
		e.Fatalf("epoch %d: found %d, which ends at %d; want from %d to %d", epoch, got, end, least, most)
	}
}

func (e *engine) readRaw() iter.Seq2[partition.Record, error] {
	return func(yield func(partition.Record, error) bool) {
		for next := e.start; next < e.end; {
			raw, err := e.p.ReadRaw(e.Context(), next, math.MaxInt64, 300)
			if fixture.Must(e, err); raw.Data == nil {
				return
			}
			for _, located := range fixture.Split(e, raw.Data) {
				b, err := new(batch.Decoder).Decode(located.Data)
				for _, r := range b.Records {
					if r.Offset >= e.start && !b.Attributes.Has(batch.Control) && !yield(r, err) {
						return
					}
				}
			}
			next = raw.LastOffset + 1
		}
	}
}

func (e *engine) readEach() iter.Seq2[partition.Record, error] {
	return func(yield func(partition.Record, error) bool) {
		for offset := e.start; offset < e.end; offset++ {
			if r, _, err := e.p.ReadRecordAt(e.Context(), offset); !errors.Is(err, partition.ErrGap) && !yield(r, err) {
				return
			}
		}
	}
}

func cloned(lent iter.Seq2[*partition.Record, error]) iter.Seq2[partition.Record, error] {
	return func(yield func(partition.Record, error) bool) {
		for r, err := range lent {
			if err != nil {
				r = new(partition.Record)
			}
			if !yield(r.Clone(), err) {
				return
			}
		}
	}
}

// startReaders runs every kind of reader beside the steps. When they are stopped,
// each must have had an unbroken stretch of some state of the log.
func (e *engine) startReaders() {
	ctx, cancel := context.WithCancel(e.Context())
	p, v := e.p, view(e.T, e.dir)
	kinds := map[string]func(from int64) iter.Seq2[partition.Record, error]{
		"Follow":          func(from int64) iter.Seq2[partition.Record, error] { return p.Follow(ctx, from) },
		"FollowCommitted": func(from int64) iter.Seq2[partition.Record, error] { return p.FollowCommitted(ctx, from) },
		"Records":         func(from int64) iter.Seq2[partition.Record, error] { return p.Records(ctx, from, math.MaxInt64) },
		"View": func(from int64) iter.Seq2[partition.Record, error] {
			return func(yield func(partition.Record, error) bool) { // it is told of no truncation
				e.cutting.RLock()
				defer e.cutting.RUnlock()
				cloned(v.Records(ctx, from, math.MaxInt64))(yield)
			}
		},
	}
	var readers sync.WaitGroup
	var judgements []func()
	for name, read := range kinds {
		var stretches [][]partition.Record
		judgements = append(judgements, func() { e.judgeReader(name, stretches) })
		readers.Go(func() {
			for range p.WatchHighWaterMark(ctx) {
				var stretch []partition.Record
				for r, err := range read(p.StartOffset() + int64(len(stretches)%8)) {
					if err == nil {
						stretch = append(stretch, r)
					} else if ctx.Err() == nil && !errors.Is(err, partition.ErrDeleted) && !errors.Is(err, partition.ErrTruncated) {
						e.Errorf("%s: %v", name, err)
					}
				}
				stretches = append(stretches, stretch)
			}
		})
	}
	readers.Go(func() {
		for durable := range p.WatchDurableWaterMark(ctx) {
			_, _, err1 := p.ReadRecordAt(ctx, durable-1)
			_, err2 := p.ReadRaw(ctx, p.StartOffset(), durable, 500)
			_, _, err3 := p.OffsetForTimestamp(ctx, fixture.Epoch+durable)
			p.EndOfEpoch(1)
			for _, err := range []error{err1, err2, err3} {
				_, inside := errors.AsType[*partition.InsideBatchError](err)
				if err != nil && ctx.Err() == nil && !inside && !errors.Is(err, partition.ErrDeleted) && !errors.Is(err, partition.ErrGap) {
					e.Errorf("at the durable watermark, %d: %v", durable, err)
				}
			}
		}
	})
	e.stopAll = sync.OnceFunc(func() {
		cancel()
		readers.Wait()
		for _, judge := range judgements {
			judge()
		}
	})
}

func (e *engine) judgeReader(name string, stretches [][]partition.Record) {
	committed := name == "FollowCommitted"
	for _, stretch := range stretches {
		var last *entry
		for _, got := range stretch {
			r := e.bySerial[serialOf(got)]
			if r == nil || !reflect.DeepEqual(got, r.Record) || committed && !r.committed {
				e.Errorf("%s gave %v", name, got)
				return
			}
			for passed := r.before; last != nil && passed != last; passed = passed.before {
				if passed == nil || passed.marker == notAMarker && !e.mayGo(passed) && (!committed || !passed.aborted) {
					e.Errorf("%s went from offset %d to %d", name, last.Offset, r.Offset)
					return
				}
			}
			last = r
		}
	}
}
