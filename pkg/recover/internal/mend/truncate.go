package mend

import (
	"fmt"
	"slices"

	"logtool/pkg/partition"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Truncation says where a log is to end.
type Truncation struct {
	To         int64
	ToTime     *int64
	SplitBatch bool
	Allowed    Risks
}

// Truncate plans to remove an offset and all later ones.
func Truncate(d *check.Diagnosis, t Truncation) (_ Result, err error) {
	p := newDraft(d, t.Allowed)
	if t.ToTime != nil {
		t.To, err = p.offsetAt(*t.ToTime)
	}
	if err == nil {
		err = p.truncate(t)
	}
	if err != nil {
		return Result{}, err
	}
	return p.finish()
}

// offsetAt is the first offset whose timestamp reaches the given one, or the log end.
func (p *draft) offsetAt(timestamp int64) (int64, error) {
	log, err := logview.Open(p.Partition, new(evidence.LogDir))
	if err != nil {
		return 0, err
	}
	log.Start, log.MaxBytes = max(log.Start, p.Start()), p.MaxBatchBytes
	answer, err := log.AtOrAfter(p.Ctx, timestamp, false)
	for _, d := range answer.Damage {
		p.warn("the lookup crossed damage, in which an earlier record of that time may lie: %v", d)
	}
	if !answer.Found {
		return p.End(), err
	}
	return answer.Offset, err
}

func (p *draft) truncate(t Truncation) error {
	switch err := p.refuseUnsettled(); {
	case err != nil:
		return err
	case t.To < p.Start():
		return fmt.Errorf("%s: offset %d lies below the log start, %d", p.Dir, t.To, p.Start())
	case t.To >= p.End():
		return nil
	}
	i := p.Holding(t.To)
	if p.File != "" && (!p.Concerns(p.Segments[i]) || i < len(p.Segments)-1) {
		return fmt.Errorf("%s: offset %d does not lie in this file, or later segments follow it; name the directory", p.File, t.To)
	}
	for _, d := range p.Damage {
		if d.Code == check.UnknownFormat && d.Segment.Base >= p.Segments[i].Base {
			return fmt.Errorf("%s: its format is unknown, so logtool does not change it; move it away first", d.Segment.Holder)
		}
	}
	position, tail, err := p.findCut(p.Segments[i], t)
	if err != nil || !p.mayDrop() {
		return err
	}
	if err = p.cutLog(i, position, t.To, plan.Bytes(tail)); tail != nil {
		p.did("split", p.first.Segments[i].Holder, "rewrite the batch at position %d without offset %d and later ones", position, t.To)
		p.warn("a batch was rewritten: any other replica that has it now differs")
	}
	return err
}

// findCut finds the end of the last batch that stays whole, and what stays of the next.
func (p *draft) findCut(s *check.Segment, t Truncation) (position int64, tail []byte, err error) {
	f, err := p.Open(s)
	if err != nil {
		return 0, nil, err
	}
	defer f.Close()
	place, err := f.Locate(t.To - 1)
	if err != nil {
		return 0, nil, err
	}
	scanner := f.ScanFrom(place, scan.Options{})
	defer scanner.Close()
	position = place.Position
	for next := max(s.Base, 0); next < t.To && scanner.Next(); {
		switch it := scanner.Item(); {
		case it.Kind != scan.Intact:
			if it.Kind.Whole() && next+it.Span() <= t.To {
				position = it.End()
			}
		case it.LastOffset < t.To:
			position, next = it.End(), it.LastOffset+1
		case it.BaseOffset >= t.To:
			return position, nil, nil
		case !t.SplitBatch:
			return 0, nil, fmt.Errorf("%s: %w. Use --to %d to remove the whole batch, as a broker would, or --split-batch to rewrite it, which is safe only where no other replica has it",
				s.Path, &partition.InsideBatchError{Offset: t.To, First: it.BaseOffset, Last: it.LastOffset}, it.BaseOffset)
		default:
			data, err := scanner.Bytes()
			if err != nil {
				return 0, nil, err
			}
			tail, err := p.split(data, t)
			return it.Position, tail, segfile.DecodeError(s.Path, it, err)
		}
	}
	return position, nil, scanner.Err()
}

// split encodes the part of a batch that lies below t.To, as magic 2.
func (p *draft) split(data []byte, t Truncation) ([]byte, error) {
	decoder := batch.Decoder{MaxBytes: p.MaxBatchBytes}
	b, err := decoder.Decode(data)
	if err != nil {
		return nil, err
	}
	b.Records, b.LastOffset = slices.DeleteFunc(b.Records, func(r batch.Record) bool { return r.Offset >= t.To }), t.To-1
	if len(b.Records) == 0 { // Kafka's batches without records are never compressed
		b.Attributes -= batch.Attributes(b.Codec())
	}
	return b.Encode(nil)
}
