package replay

import (
	"context"
	"errors"
	"fmt"

	"logtool/pkg/dump/internal/produce"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
)

// ErrDamage stops a partition at the first record after damage.
var ErrDamage = errors.New("damage")

// Tally is what has become of the records that a Sender took.
type Tally struct {
	Sent, Bytes int64 // acknowledged in this run
	First, Last int64 // their offsets in the source, if there are any
	Earlier     int64 // acknowledged in earlier runs
	Rejected    int64 // and skipped, in any run
	Stop        *int64
}

// Sender sends the records of one source to one partition. Call Finish.
type Sender struct {
	Tally
	// Progress is called after each batch.
	Progress func()

	run    *Run
	to     *produce.Partition
	source string
	ledger *ledger
	mark   mark
	others []mark // of other replays into the partition
	digest digest
	taken  int64
	last   int64 // the offset taken last
	hurt   bool  // damage lies before the next record
}

// Sender starts on a partition. source names what is read, for messages.
func (r *Run) Sender(source string, to *produce.Partition) *Sender {
	r.load.reset()
	return &Sender{run: r, to: to, source: source, ledger: ledgerOf(r.StateDir, r.Cluster.ID, to), Progress: func() {}}
}

// Damage says that records may be missing before the next.
func (s *Sender) Damage() { s.hurt = true }

// Take sends a record, now or later, unless an earlier run has.
func (s *Sender) Take(ctx context.Context, row *stream.Row) error {
	r, run := row.Record, s.run
	if s.taken > 0 && r.Offset <= s.last {
		return fmt.Errorf("%s: offset %d comes after %d, so the files overlap or are named out of order", row.Batch.Path, r.Offset, s.last)
	}
	if s.digest.add(r); s.taken == 0 {
		if err := s.begin(r.Offset); err != nil {
			return err
		}
	}
	if s.taken, s.last = s.taken+1, r.Offset; s.taken <= s.mark.Records {
		s.hurt = false
		return s.passOver()
	}
	if s.hurt && !run.SkipDamage {
		s.Stop = new(r.Offset)
		return ErrDamage
	}
	if !run.fits(r, s.to.Topic) {
		if err := s.flush(ctx); err != nil {
			return err
		}
	}
	run.load.add(r, row.Batch.Codec(), s.digest.sum)
	return nil
}

// Finish sends what is left. It is given the error that ended the reading.
func (s *Sender) Finish(ctx context.Context, err error) error {
	if failed := s.flush(ctx); failed != nil {
		err = failed
	}
	switch {
	case err != nil:
	case s.taken < s.mark.Records:
		err = s.differs(&s.mark)
	case s.taken > 0 && !s.mark.Done:
		s.mark.Done = true
		err = s.save()
	}
	if errors.Is(err, ErrDamage) {
		err = nil
	}
	return errors.Join(err, s.ledger.close())
}

func (s *Sender) flush(ctx context.Context) error {
	l := &s.run.load
	if len(l.records) == 0 {
		return nil
	}
	defer l.reset()
	s.run.warnOfAge(s.to.Topic)
	s.warnOfOverlap(l.records[0].Offset, l.records[len(l.records)-1].Offset)
	if s.run.DryRun {
		s.count(l.records)
		return nil
	}
	if err := s.run.pace(ctx); err != nil {
		s.Stop = new(l.records[0].Offset)
		return err
	}
	return s.send(ctx, l.records, l.digests)
}

// send halves a rejected batch until one record is to blame, so that all before
// that one arrive, and none after it.
func (s *Sender) send(ctx context.Context, records []batch.Record, digests []uint64) error {
	n, offset := len(records), records[0].Offset
	err := ctx.Err()
	if err == nil {
		err = s.to.Send(ctx, records, s.run.load.codec)
	}
	switch rejected := errors.As(err, new(produce.Rejection)); {
	case err == nil:
		if s.mark.Records == s.mark.Rejected {
			s.mark.Start = s.to.End - int64(n)
		}
		s.mark.End = s.to.End
		s.count(records)
	case rejected && n > 1:
		if err := s.send(ctx, records[:n/2], digests[:n/2]); err != nil {
			return err
		}
		return s.send(ctx, records[n/2:], digests[n/2:])
	case rejected:
		err = fmt.Errorf("%s: the record at offset %d is rejected by %s: %w", s.source, offset, s.to, err)
		if !s.run.SkipRejected {
			s.Stop = &offset
			return errors.Join(err, errors.New("change the topic so that it takes the record, or add --skip-rejected"))
		}
		s.run.Warn(err)
		s.Rejected, s.mark.Rejected = s.Rejected+1, s.mark.Rejected+1
	case errors.Is(err, produce.ErrLost):
		s.mark.Lost = true
		return errors.Join(s.lost(), s.save())
	default:
		s.Stop = &offset
		return fmt.Errorf("%s: the records from offset %d on are not acknowledged by %s: %w", s.source, offset, s.to, err)
	}
	m := &s.mark
	m.Records, m.Last, m.Digest, m.Done = m.Records+int64(n), records[n-1].Offset, digests[n-1], false
	return s.save()
}

func (s *Sender) count(records []batch.Record) {
	if s.Sent == 0 {
		s.First = records[0].Offset
	}
	for i := range records {
		s.Bytes += payload(&records[i])
	}
	s.Sent, s.Last = s.Sent+int64(len(records)), records[len(records)-1].Offset
}

func (s *Sender) save() error {
	if s.run.DryRun || s.mark.Records == 0 {
		return nil
	}
	defer s.Progress()
	return s.ledger.save(&s.mark)
}
