package recover

import (
	"context"
	"fmt"
	"slices"

	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Truncation says where Truncate ends a log.
type Truncation struct {
	Writing
	// To is the first offset to remove.
	To int64
	// ToTime, if set, stands for the first offset whose timestamp reaches it.
	ToTime *int64
	// SplitBatch rewrites a batch that holds To, without its later records. That
	// is safe only where no other replica has the batch.
	SplitBatch    bool
	MaxBatchBytes int64
}

// Truncate removes an offset and all later ones from a partition, and brings
// every sidecar and checkpoint into line. At or past the log end it does nothing.
func Truncate(ctx context.Context, path string, t Truncation) (*Outcome, error) {
	j, err := narrowJob(ctx, path, Options{MaxBatchBytes: t.MaxBatchBytes})
	if err != nil {
		return nil, err
	}
	return j.write("truncate", t.Writing, func(p *part) error {
		if err := p.check(Quick); err != nil {
			return err
		}
		if t.ToTime != nil {
			var err error
			if t.To, err = p.offsetAt(*t.ToTime); err != nil {
				return err
			}
		}
		return p.truncate(t)
	})
}

// narrowJob is a job on one partition that mends nothing on the way.
func narrowJob(ctx context.Context, path string, options Options) (*job, error) {
	options.Depth = Quick
	j, err := newJob(ctx, []string{path}, options)
	if err != nil {
		return nil, err
	}
	if len(j.parts) != 1 || j.dirs[0].whole {
		return nil, fmt.Errorf("%s: is not one partition; name a partition's directory", path)
	}
	j.parts[0].narrow = true
	return j, nil
}

// offsetAt is the first offset whose timestamp reaches the given one, or the log end.
func (p *part) offsetAt(timestamp int64) (int64, error) {
	log, err := logview.Open(p.Partition, new(evidence.LogDir))
	if err != nil {
		return 0, err
	}
	log.Start, log.MaxBytes = max(log.Start, p.start()), p.job.MaxBatchBytes
	answer, err := log.AtOrAfter(p.job.ctx, timestamp, false)
	for _, d := range answer.Damage {
		p.warn("the lookup crossed damage, in which an earlier record of that time may lie: %v", d)
	}
	if !answer.Found {
		return p.end(), err
	}
	return answer.Offset, err
}

func (p *part) truncate(t Truncation) error {
	switch {
	case slices.ContainsFunc(p.segments, (*segment).swapped):
		return fmt.Errorf("%s: a broker stopped while it swapped a segment; run logtool recover first", p.Dir)
	case t.To < p.start():
		return fmt.Errorf("%s: offset %d lies below the log start, %d", p.Dir, t.To, p.start())
	case t.To >= p.end():
		return nil
	}
	i := p.holding(t.To)
	if p.File != "" && (!p.concerns(p.segments[i]) || i < len(p.segments)-1) {
		return fmt.Errorf("%s: offset %d does not lie in this file, or later segments follow it; name the directory", p.File, t.To)
	}
	for _, d := range p.damage {
		if d.code == unknownFormat && d.segment.Base >= p.segments[i].Base {
			return fmt.Errorf("%s: its format is unknown, so logtool does not change it; move it away first", d.segment.source)
		}
	}
	position, tail, err := p.findCut(p.segments[i], t)
	if err != nil || !p.mayDrop(t.Force) {
		return err
	}
	if p.cutLog(i, position, t.To, journal.Bytes(tail)); tail != nil {
		p.did("split", p.segments[i], "rewrite the batch at position %d without offset %d and later ones", position, t.To)
		p.warn("a batch was rewritten: any other replica that has it now differs")
	}
	return p.survey(nil) // for damage that stays in what is now the last segment
}

// findCut finds the end of the last batch that stays whole, and what stays of the next.
func (p *part) findCut(s *segment, t Truncation) (position int64, tail []byte, err error) {
	f, err := segfile.Open(p.job.ctx, s.Ref)
	if err != nil {
		return 0, nil, err
	}
	defer f.Close()
	f.MaxBytes = t.MaxBatchBytes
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
			return 0, nil, fmt.Errorf("%s: offset %d lies inside the batch of %s. Use --to %d to remove the whole batch, as a broker would, or --split-batch to rewrite it, which is safe only where no other replica has it",
				s.Path, t.To, offsets(it.BaseOffset, it.LastOffset), it.BaseOffset)
		default:
			data, err := scanner.Bytes()
			if err != nil {
				return 0, nil, err
			}
			tail, err := split(data, t)
			return it.Position, tail, segfile.DecodeError(s.Path, it, err)
		}
	}
	return position, nil, scanner.Err()
}

// split encodes the part of a batch that lies below t.To, as magic 2.
func split(data []byte, t Truncation) ([]byte, error) {
	decoder := batch.Decoder{MaxBytes: t.MaxBatchBytes}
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
