package mend

import (
	"errors"
	"fmt"

	"logtool/pkg/internal/source"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// replicaReader goes through a replica's intact batches.
type replicaReader struct {
	name      string
	tree      source.Tree
	cursor    *logview.Cursor
	spool     *source.Spool // if it is a stream
	sameTopic bool          // by the ids on both sides
	decoder   batch.Decoder
	current   *scan.Item
	damaged   bool // damage lay just before current
}

// seek moves to the first intact batch that ends at or after offset.
func (r *replicaReader) seek(offset int64) (*scan.Item, error) {
	for r.current == nil || r.current.LastOffset < offset {
		r.current, r.damaged = nil, false
		for r.current == nil {
			if !r.cursor.Next() {
				return nil, r.cursor.Err()
			}
			if it := r.cursor.Item(); it.Kind == scan.Intact {
				r.current = it
			} else {
				r.damaged = true
			}
		}
	}
	return r.current, nil
}

const (
	damagedToo = "it is damaged in the same place"
	endsBefore = "it ends before the damage"
)

// match holds the replica's batch at the place of one of ours against that.
func (r *replicaReader) match(ours *check.Mark) (why string, err error) {
	theirs, err := r.seek(ours.BaseOffset)
	switch {
	case err != nil:
		return "", err
	case theirs != nil && theirs.Header == ours.Header:
		return "", nil
	case r.damaged:
		return damagedToo, nil
	case theirs == nil || theirs.BaseOffset > ours.LastOffset:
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
		it, err := r.seek(next)
		switch {
		case err != nil:
			return f, "", err
		case r.damaged && (it == nil || it.BaseOffset > next):
			return f, damagedToo, nil
		case it == nil || it.LastOffset > last:
			return f, "", nil
		case it.BaseOffset < next:
			return f, "", fmt.Errorf("%s: has diverged: one of its batches holds %s", r.name, say.Offsets(it.BaseOffset, it.LastOffset))
		case !bounded && f.offsets == 0 && (d.Size > 0 && d.CRC != it.CRC && d.Size != it.Size || d.Size == 0 && d.Before == nil && !r.sameTopic):
			return f, "nothing shows that its batch is the one that was here", nil
		}
		data, err := r.cursor.Bytes()
		if err != nil {
			return f, "", err
		}
		if err := r.decoder.Check(data); err != nil && !errors.Is(err, batch.ErrTooLarge) {
			return f, damagedToo, nil
		}
		if r.spool == nil {
			f.content.Append(plan.Range(r.tree, r.cursor.Path(), it.Position, it.Length))
		} else if path, position, err := r.spool.Write(data); err != nil {
			return f, "", err
		} else {
			f.content.Append(plan.Range(r.spool, path, position, it.Length))
		}
		f.offsets, f.records, next = f.offsets+it.Span(), f.records+int64(it.Count), it.LastOffset+1
	}
	return f, "", nil
}
