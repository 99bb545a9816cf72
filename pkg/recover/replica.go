package recover

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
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
		if source.target, err = layout.Resolve(vfs.Host, r.Replica); err != nil {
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
func (r *replica) counterpart(p *part, reader *replicaReader) (*logview.Log, error) {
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
		if reader.sameTopic = ours != "" && ours == theirs; broken == nil {
			p.replicaEpochs = epochs
		}
	}
	return logview.Open(place, new(evidence.LogDir))
}

// fill copies the replica's batches into damaged ranges, and says why not where
// it cannot. A replica that has diverged is an error.
func (p *part) fill(source *replica, ranges []*damage) (failures []string, err error) {
	r := &replicaReader{name: source.name, decoder: batch.Decoder{MaxBytes: p.job.MaxBatchBytes}}
	var log *logview.Log
	if source.stream != nil {
		r.cursor, r.piped = logview.ReadStream(p.job.ctx, source.stream, source.name, 0, p.job.MaxBatchBytes), true
		defer r.cursor.Close()
	} else if log, err = source.counterpart(p, r); err != nil {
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
		hole := joined(ranges[:n])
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
		if why != "" && (hole[0].code != tornTail || why != endsBefore) {
			failures = append(failures, fmt.Sprintf("%s: cannot fill position %d from %s: %s", hole[0].segment.source, hole[0].Position, r.name, why))
		}
	}
	p.apply(round)
	return failures, nil
}

// joined makes one range of those in each segment, which lie back to back.
func joined(hole []*damage) (out []*damage) {
	for _, d := range hole {
		if n := len(out); n > 0 && out[n-1].segment == d.segment {
			out[n-1].Length += d.Length
		} else {
			out = append(out, new(*d))
		}
	}
	return out
}

func sameBatch(a, b *mark) bool { return a == b || a != nil && b != nil && *a == *b }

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
			return endsBefore, nil
		}
	}
	for i, d := range hole {
		round[d.segment] = append(round[d.segment], journal.Edit{Position: d.Position, Length: d.Length, With: fills[i].content})
		p.did("fill", d.segment, "replace %s at position %d with %s from %s", plural(d.Length, "damaged byte"), d.Position, plural(fills[i].records, "record"), r.name)
	}
	return "", nil
}
