package mend

import (
	"context"
	"errors"
	"fmt"

	"logtool/pkg/internal/source"
	"logtool/pkg/partition/align"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// replicaReader goes through a replica's intact batches.
type replicaReader struct {
	*align.Reader
	ctx       context.Context
	name      string
	log       *logview.Log  // unless it is a stream
	spool     *source.Spool // if it is
	cursor    *logview.Cursor
	sameTopic bool // by the ids on both sides
	decoder   batch.Decoder
}

const (
	damagedToo = "it is damaged in the same place"
	endsBefore = "it ends before the damage"
)

var errDiverged = errors.New("has diverged")

// seek goes to an offset, if the replica can be read from any.
func (r *replicaReader) seek(offset int64) {
	if r.log != nil {
		r.close()
		r.cursor = r.log.Read(r.ctx, logview.Reading{From: offset})
		r.Reader = align.NewReader(r.cursor)
	}
}

func (r *replicaReader) close() {
	if r.cursor != nil {
		r.cursor.Close()
	}
}

func sameButEpoch(a, b batch.Header) bool {
	a.LeaderEpoch = b.LeaderEpoch
	return a == b
}

// match holds the replica's batch at the place of one of ours, if any, against that.
func (r *replicaReader) match(ours *check.Mark, oddEpoch map[batch.Header]bool) (why string, err error) {
	if ours == nil {
		return "", nil
	}
	switch verdict, err := r.Hold(&ours.Header); {
	case err != nil || verdict == align.Same:
		return "", err
	case verdict == align.Lacks:
		return fmt.Sprintf("it lacks the batch at offset %d, next to the damage, so nothing shows that it is the same log", ours.BaseOffset), nil
	case verdict == align.Damaged:
		why = damagedToo
	}
	switch it, err := r.Reach(ours.BaseOffset); {
	case it == nil || err != nil:
		return why, err
	case oddEpoch[ours.Header] && sameButEpoch(it.Header, ours.Header), r.sameTopic && cleanedApart(&it.Header, &ours.Header):
		return "", nil
	case why != "":
		return why, nil
	}
	return "", fmt.Errorf("%s: %w, or is another partition's: its batch at offset %d is not the one here", r.name, errDiverged, ours.BaseOffset)
}

// cleanedApart reports whether two batches are one, of which cleaners have left different records.
func cleanedApart(a, b *batch.Header) bool {
	return a.Magic == 2 && a.Count != b.Count && a.BaseOffset == b.BaseOffset && a.LastOffset == b.LastOffset &&
		a.LeaderEpoch == b.LeaderEpoch && a.ProducerID == b.ProducerID && a.BaseSequence == b.BaseSequence
}

// continues reports whether the replica's batch can stand first in a range that
// ends the log, where no batch of ours follows to bear it out.
func (r *replicaReader) continues(d *check.Damage, it *scan.Item, next int64) bool {
	switch {
	case d.Size > 0 && (d.CRC == it.CRC || d.Size == it.Size):
		return true
	case d.Size > 0 && d.Kind == scan.Torn && d.BaseOffset == it.BaseOffset && d.LeaderEpoch >= it.LeaderEpoch && !d.OneBit && d.Hole == nil:
		return false // another batch began here
	}
	return d.Before != nil || r.sameTopic && (it.BaseOffset == next || d.Code != check.OffsetGap)
}

// take gives the bytes of the batch last reached, unless its records are unsound.
func (r *replicaReader) take(it *scan.Item) (_ plan.Content, sound bool, err error) {
	data, err := r.Bytes()
	if err != nil {
		return plan.Content{}, false, err
	}
	if err := r.decoder.Check(data); err != nil && !errors.Is(err, batch.ErrTooLarge) {
		return plan.Content{}, false, nil
	}
	if r.log != nil {
		return plan.Range(r.log.Source, r.Path(), it.Position, it.Length), true, nil
	}
	path, position, err := r.spool.Write(data)
	return plan.Range(r.spool, path, position, it.Length), true, err
}

// segmentOf names a segment that would begin with the batch, at lowest at next,
// and reports whether one does in the replica.
func (r *replicaReader) segmentOf(it *scan.Item, next int64) (base int64, begins bool) {
	if !r.segmented() || it.Position > 0 {
		return it.BaseOffset, false
	}
	return min(max(r.log.Segments[r.log.Holding(it.BaseOffset)].Base, next), it.BaseOffset), true
}

func (r *replicaReader) segmented() bool { return r.log != nil && r.log.File == "" }
