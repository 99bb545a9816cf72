package clean

import (
	"context"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// pass is the cleaning of one segment.
type pass struct {
	*Cleaner
	Result
	ctx       context.Context
	sieve     batch.Sieve
	next      int64 // the number of the next record
	open      *derive.Transactions
	oldAborts index.Aborts
	err       error // from reading ahead for keys
}

// clean gives what stays of a batch: itself, a rewritten one, or nothing.
func (p *pass) clean(it *scan.Item, data []byte) ([]byte, error) {
	h, now := &it.Header, p.options.Now.UnixMilli()
	number, dated := p.next, h.Attributes.Has(batch.DeleteHorizon)
	p.next += int64(h.Count)
	expired := dated && h.BaseTimestamp <= now
	_, inTransaction := p.open.Of(h.ProducerID)
	p.open.Add(h, it.Marker)

	var keep func(*batch.Record) bool
	var waits bool // something stays only until a delete horizon
	switch {
	case h.Attributes.Has(batch.Control):
		waits = !inTransaction && (it.Marker == batch.Abort || it.Marker == batch.Commit)
		keep = func(*batch.Record) bool { return !waits || !expired }
		if inTransaction {
			p.keepAbort(h.LastOffset)
		}
	case p.aborted(h):
		keep = func(*batch.Record) bool { return false }
	default:
		keep = func(r *batch.Record) bool {
			if number++; r.Key == nil {
				p.Keyless++
				return false
			}
			stays := !p.superseded(number-1) && (r.Value != nil || !expired)
			waits = waits || stays && r.Value == nil
			return stays
		}
	}
	kept, err := p.sieve.Sift(data, keep)
	if err != nil {
		return nil, err
	}
	p.Removed += int64(int(h.Count) - kept)

	var horizon int64
	if waits && !dated {
		horizon = max(now+p.options.DeleteRetention.Milliseconds(), 1)
	}
	switch {
	case kept == 0 && !p.lastOfProducer(h) && h.LastOffset+1 != p.segments[len(p.segments)-1].Ceiling:
		p.Changed = true
		return nil, nil
	case kept == int(h.Count) && (horizon == 0 || h.Magic < 2):
		return data, nil
	}
	p.Changed = true
	return p.sieve.Rewrite(horizon)
}

// keepAbort keeps a marker's entry in the transaction index, if it has one.
func (p *pass) keepAbort(marker int64) {
	if i := p.oldAborts.Before(marker); i < p.oldAborts.Len() && p.oldAborts.At(i).LastOffset == marker {
		p.Aborts.Append(p.oldAborts.At(i))
	}
}

// superseded reports whether a later record has the key of the one with this
// number. After a failure none has.
func (p *pass) superseded(number int64) bool {
	if p.err == nil && !p.marks.covers(number) {
		p.err = p.mark(p.ctx, number)
	}
	return p.err == nil && p.marks.has(number)
}
