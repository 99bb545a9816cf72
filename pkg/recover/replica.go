package recover

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/journal"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/logview"
	"logtool/pkg/internal/scan"
	"logtool/pkg/segment/batch"
)

// replica is where another copy's batches come from. Replicas hold the same
// batches in different files, so they are matched by offset alone.
type replica struct {
	name   string
	target *layout.Target // or else
	stream io.Reader
}

func openReplica(j *job, r *Repair) (source *replica, err error) {
	switch {
	case r.ReplicaStream != nil:
		source = &replica{name: "the piped replica", stream: r.ReplicaStream}
	case r.Replica != "":
		source = &replica{name: r.Replica}
		if source.target, err = layout.Resolve(r.Replica); err != nil {
			return nil, err
		}
	default:
		return nil, nil
	}
	if len(j.parts) > 1 && (source.stream != nil || !source.target.Whole && (source.target.Partitions[0].File != "" || source.target.Partitions[0].Topic == "")) {
		return nil, errors.New("this replica can fill one partition only: name that one, or give the replica's log directory")
	}
	return source, nil
}

// counterpart finds the replica of p; nil if the source has none.
func (r *replica) counterpart(p *part) (*logview.Log, error) {
	places := r.target.Partitions
	if r.target.Whole || len(p.job.parts) > 1 {
		places = slices.DeleteFunc(slices.Clone(places), func(other layout.Partition) bool { return other.Partition != p.Partition.Partition })
	}
	if len(places) == 0 {
		return nil, nil
	}
	place := places[0]
	if place.File == "" {
		if identity(place.Dir) == identity(p.Dir) {
			return nil, fmt.Errorf("%s: is the damaged partition itself, not a replica", place.Dir)
		}
		ours, _, err1 := readTopicID(p.Dir)
		theirs, _, err2 := readTopicID(place.Dir)
		epochs, broken, err3 := readEpochs(place.Dir)
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		if ours != "" && theirs != "" && ours != theirs {
			return nil, fmt.Errorf("%s: is a replica of another topic: its topic id is %s, and that of %s is %s", place.Dir, theirs, p.Dir, ours)
		}
		if broken == nil {
			p.replicaEpochs = epochs
		}
	}
	return logview.Open(place, logview.Starts{})
}

// fill copies the replica's batches into damaged ranges, and says why not where
// it cannot. A replica that has diverged is an error.
func (p *part) fill(source *replica, ranges []*damage) (failures []string, err error) {
	r := &replicaReader{name: source.name, decoder: batch.Decoder{MaxBytes: p.job.MaxBatchBytes}}
	var log *logview.Log
	if source.stream != nil {
		r.cursor, r.piped = logview.ReadStream(p.job.ctx, source.stream, source.name, 0, p.job.MaxBatchBytes), true
		defer r.cursor.Close()
	} else if log, err = source.counterpart(p); err != nil {
		return nil, err
	} else if log == nil {
		return []string{fmt.Sprintf("%s: %s holds no replica of it", p.Dir, source.name)}[:min(len(ranges), 1)], nil
	} else {
		r.name, log.MaxBytes = filepath.Join(log.Dir, log.File), p.job.MaxBatchBytes
	}
	round := edits{}
	for len(ranges) > 0 {
		// Ranges with no intact batch between them are one hole in the offsets.
		n := 1
		for n < len(ranges) && sameBatch(ranges[n].after, ranges[0].after) {
			n++
		}
		hole := ranges[:n]
		if ranges = ranges[n:]; log != nil {
			from, _, _ := hole[0].lost()
			if hole[0].before != nil {
				from = hole[0].before.LastOffset
			}
			r.cursor, r.current = log.Read(p.job.ctx, logview.Reading{From: from}), nil
		}
		why, err := p.fillHole(r, hole, round)
		if log != nil {
			r.cursor.Close()
		}
		if err != nil {
			return nil, err
		}
		if why != "" && hole[0].code != tornTail {
			failures = append(failures, fmt.Sprintf("%s: cannot fill position %d from %s: %s", hole[0].segment.source, hole[0].Position, r.name, why))
		}
	}
	p.apply(round)
	return failures, nil
}

func sameBatch(a, b *mark) bool { return a == b || a != nil && b != nil && *a == *b }

// replicaReader goes through a replica's intact batches.
type replicaReader struct {
	name    string
	cursor  *logview.Cursor
	piped   bool
	decoder batch.Decoder
	current *scan.Item
	damaged bool // damage lay just before current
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

const damagedToo = "it is damaged in the same place"

// match holds the replica's batch at the place of one of ours against that.
func (r *replicaReader) match(ours *mark) (why string, err error) {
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

func (p *part) fillHole(r *replicaReader, hole []*damage, round edits) (why string, err error) {
	before, after := hole[0].before, hole[0].after
	if before != nil {
		if why, err := r.match(before); why != "" || err != nil {
			return why, err
		}
	}
	fills := make([]fill, len(hole))
	for i, d := range hole {
		if fills[i], why, err = r.collect(d); why != "" || err != nil {
			return why, err
		}
	}
	if after != nil {
		if why, err := r.match(after); why != "" || err != nil {
			return why, err
		}
	}
	for i, d := range hole {
		first, last, bounded := d.lost()
		if f := fills[i]; bounded && f.offsets < last-first+1 && f.content.Size() < d.Length && (r.damaged || !p.settings().Compacted) {
			return "it has a gap or damage in the same place", nil
		} else if f.offsets == 0 && !bounded {
			return "it ends before the damage", nil
		}
	}
	for i, d := range hole {
		round[d.segment] = append(round[d.segment], journal.Edit{Position: d.Position, Length: d.Length, With: fills[i].content})
		p.did("fill", d.segment, "replace %s at position %d with %s from %s", plural(d.Length, "damaged byte"), d.Position, plural(fills[i].records, "record"), r.name)
	}
	return "", nil
}

type fill struct {
	content          journal.Content
	offsets, records int64
}

// collect takes the replica's batches for one range. At the end of the log, where
// no batch bounds it, it takes as many as began in the damaged bytes.
func (r *replicaReader) collect(d *damage) (f fill, why string, err error) {
	next, last, bounded := d.lost()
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
			return f, "", fmt.Errorf("%s: has diverged: one of its batches holds %s", r.name, offsets(it.BaseOffset, it.LastOffset))
		case !bounded && f.offsets == 0 && (d.Size > 0 && d.CRC != it.CRC && d.Size != it.Size || d.Size == 0 && d.before == nil):
			return f, "nothing shows that its batch is the one that was here", nil
		}
		data, err := r.cursor.Bytes()
		if err != nil {
			return f, "", err
		}
		if err := r.decoder.Check(data); err != nil && !errors.Is(err, batch.ErrTooLarge) {
			return f, damagedToo, nil
		}
		if r.piped {
			f.content.Append(journal.Bytes(slices.Clone(data)))
		} else {
			f.content.Append(journal.Range(r.cursor.Path(), it.Position, it.Length))
		}
		f.offsets, f.records, next = f.offsets+it.Span(), f.records+int64(it.Count), it.LastOffset+1
	}
	return f, "", nil
}
