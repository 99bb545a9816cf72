package mend

import (
	"errors"
	"fmt"

	"logtool/pkg/internal/source"
	"logtool/pkg/partition/align"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
)

// replicaReader goes through a replica's intact batches.
type replicaReader struct {
	name string
	tree source.Tree
	*align.Reader
	spool     *source.Spool // if it is a stream
	sameTopic bool          // by the ids on both sides
	decoder   batch.Decoder
}

const (
	damagedToo = "it is damaged in the same place"
	endsBefore = "it ends before the damage"
)

// match holds the replica's batch at the place of one of ours against that.
func (r *replicaReader) match(ours *check.Mark) (why string, err error) {
	switch verdict, err := r.Hold(&ours.Header); {
	case err != nil || verdict == align.Same:
		return "", err
	case verdict == align.Damaged:
		return damagedToo, nil
	case verdict == align.Lacks:
		return fmt.Sprintf("it lacks the batch at offset %d, next to the damage, so nothing shows that it is the same log", ours.BaseOffset), nil
	}
	return "", fmt.Errorf("%s: has diverged, or is another partition's: its batch at offset %d is not the one here", r.name, ours.BaseOffset)
}

type fill struct {
	content          plan.Content
	offsets, records int64
}

// collect takes the replica's batches for one range. At the end of the log, where
// no batch bounds it, it takes as many as began in the damaged bytes.
func (r *replicaReader) collect(d *check.Damage) (f fill, why string, err error) {
	next, last, bounded := d.Lost()
	for next <= last && (bounded || f.content.Size() < d.Length) {
		it, err := r.Reach(next)
		switch {
		case err != nil:
			return f, "", err
		case r.Damaged() && (it == nil || it.BaseOffset > next):
			return f, damagedToo, nil
		case it == nil || it.LastOffset > last:
			return f, "", nil
		case it.BaseOffset < next:
			return f, "", fmt.Errorf("%s: has diverged: one of its batches holds %s", r.name, say.Offsets(it.BaseOffset, it.LastOffset))
		case !bounded && f.offsets == 0 && (d.Size > 0 && d.CRC != it.CRC && d.Size != it.Size || d.Size == 0 && d.Before == nil && !r.sameTopic):
			return f, "nothing shows that its batch is the one that was here", nil
		}
		data, err := r.Bytes()
		if err != nil {
			return f, "", err
		}
		if err := r.decoder.Check(data); err != nil && !errors.Is(err, batch.ErrTooLarge) {
			return f, damagedToo, nil
		}
		if r.spool == nil {
			f.content.Append(plan.Range(r.tree, r.Path(), it.Position, it.Length))
		} else if path, position, err := r.spool.Write(data); err != nil {
			return f, "", err
		} else {
			f.content.Append(plan.Range(r.spool, path, position, it.Length))
		}
		f.offsets, f.records, next = f.offsets+it.Span(), f.records+int64(it.Count), it.LastOffset+1
	}
	return f, "", nil
}
