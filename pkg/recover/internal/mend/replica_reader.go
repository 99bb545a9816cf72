package mend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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
	// peers, if set, are known to be the same log, and are read as one. The reader and
	// the log are then those of the batch last reached, and used has all so far.
	peers *align.Union
	used  []string
}

const (
	damagedToo = "it is damaged in the same place"
	endsBefore = "it ends before the damage"
)

var errDiverged = errors.New("has diverged")

// seek goes to an offset, if the replica can be read from any.
func (r *replicaReader) seek(offset int64) {
	if r.used = nil; r.peers != nil {
		r.peers.Seek(r.ctx, offset)
	} else if r.log != nil {
		r.close()
		r.cursor = r.log.Read(r.ctx, logview.Reading{From: offset})
		r.Reader = align.NewReader(r.cursor)
	}
}

func (r *replicaReader) close() {
	if r.peers != nil {
		r.peers.Close()
	} else if r.cursor != nil {
		r.cursor.Close()
	}
}

// Reach is [align.Reader.Reach], across the peers if there are any.
func (r *replicaReader) Reach(offset int64) (*scan.Item, error) {
	if r.peers == nil {
		return r.Reader.Reach(offset)
	}
	it, err := r.peers.Reach(offset)
	if it == nil {
		return nil, err
	}
	r.Reader, r.log = r.peers.From.Reader, r.peers.From.Log
	if rival := r.peers.Rival(); rival != nil {
		return nil, fmt.Errorf("%s: %w from %s at offset %d", rival.Log.Dir, errDiverged, r.log.Dir, it.BaseOffset)
	}
	return it, nil
}

// Damaged reports whether batches may be missing before the one last reached.
func (r *replicaReader) Damaged() bool {
	if r.peers == nil {
		return r.Reader.Damaged()
	}
	return !r.peers.Spanned()
}

// origin names where the batches since the last seek were taken from.
func (r *replicaReader) origin() string { return cmp.Or(strings.Join(r.used, " and "), r.name) }

// match holds the replica's batch at the place of one of ours, if any, against that.
func (r *replicaReader) match(ours *check.Mark, oddEpoch map[batch.Header]bool) (why string, err error) {
	if ours == nil {
		return "", nil
	} else if r.peers != nil { // they need not have it
		it, err := r.Reach(ours.BaseOffset)
		if it != nil && it.BaseOffset <= ours.LastOffset && !align.Alike(&it.Header, &ours.Header) {
			err = fmt.Errorf("%s: %w at offset %d", r.log.Dir, errDiverged, ours.BaseOffset)
		}
		return "", err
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
	case oddEpoch[ours.Header] && align.SameButEpoch(it.Header, ours.Header), r.sameTopic && align.CleanedApart(&it.Header, &ours.Header):
		return "", nil
	case why != "":
		return why, nil
	}
	return "", fmt.Errorf("%s: %w, or is another partition's: its batch at offset %d is not the one here", r.name, errDiverged, ours.BaseOffset)
}

// continues reports whether the replica's batch can stand first in a range that
// ends the log, where no batch of ours follows to bear it out.
func (r *replicaReader) continues(d *check.Damage, it *scan.Item, next int64) bool {
	switch {
	case r.peers != nil, d.Size > 0 && (d.CRC == it.CRC || d.Size == it.Size):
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
	if r.peers != nil && !slices.Contains(r.used, r.log.Dir) {
		r.used = append(r.used, r.log.Dir)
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
