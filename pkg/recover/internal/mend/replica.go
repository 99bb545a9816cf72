package mend

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/align"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
)

// Replica is where another copy's batches come from. Replicas hold the same
// batches in different files, so they are matched by offset alone.
type Replica struct {
	Name   string
	Target *layout.Target // or else
	Stream io.Reader
	Spool  *source.Spool // for what is taken from the stream
	Many   bool          // it serves several partitions
}

// counterpart finds the replica of p; nil if the source has none.
func (r *Replica) counterpart(p *draft, reader *replicaReader) (*logview.Log, error) {
	places := r.Target.Partitions
	if r.Target.Whole || r.Many {
		places = slices.DeleteFunc(slices.Clone(places), func(other layout.Partition) bool { return other.Partition != p.Partition.Partition })
	}
	if len(places) == 0 {
		return nil, nil
	}
	place := places[0]
	if place.File == "" {
		if place.Source.Real(place.Dir) == p.Source.Real(p.Dir) {
			return nil, fmt.Errorf("%s: is the damaged partition itself, not a replica", place.Dir)
		}
		ours, err1 := evidence.TopicID(p.Source, p.Dir)
		theirs, err2 := evidence.TopicID(place.Source, place.Dir)
		epochs, err3 := evidence.Epochs(place.Source, place.Dir)
		if err := errors.Join(err1, err2, err3); err != nil {
			return nil, err
		}
		if ours.Claims != "" && theirs.Claims != "" && ours.Claims != theirs.Claims {
			return nil, fmt.Errorf("%s: is a replica of another topic: its topic id is %s, and that of %s is %s", place.Dir, theirs.Claims, p.Dir, ours.Claims)
		}
		if reader.sameTopic = ours.Claims != "" && ours.Claims == theirs.Claims; epochs.Sound() {
			p.replicaEpochs = epochs.Claims
		}
	}
	return logview.Open(place, new(evidence.LogDir))
}

// fill copies the replica's batches into damaged ranges, and says why not where
// it cannot. A replica that has diverged is an error.
func (p *draft) fill(from *Replica) (failures []string, err error) {
	r := &replicaReader{name: from.Name, decoder: batch.Decoder{MaxBytes: p.MaxBatchBytes}}
	var log *logview.Log
	var cursor *logview.Cursor
	ranges := p.open()
	if from.Stream != nil {
		cursor = logview.ReadStream(p.Ctx, from.Stream, from.Name, 0, p.MaxBatchBytes)
		r.Reader, r.spool = align.NewReader(cursor), from.Spool
		defer cursor.Close()
	} else if log, err = from.counterpart(p, r); err != nil {
		return nil, err
	} else if log == nil {
		return []string{fmt.Sprintf("%s: %s holds no replica of it", p.Dir, from.Name)}[:min(len(ranges), 1)], nil
	} else {
		r.tree, r.name, log.MaxBytes = log.Source, filepath.Join(log.Dir, log.File), p.MaxBatchBytes
	}
	round := edits{}
	for len(ranges) > 0 {
		// Ranges with no intact batch between them are one hole in the offsets.
		n := 1
		for n < len(ranges) && sameBatch(ranges[n].After, ranges[0].After) {
			n++
		}
		hole := joined(ranges[:n])
		if ranges = ranges[n:]; log != nil {
			from, _, _ := hole[0].Lost()
			if hole[0].Before != nil {
				from = hole[0].Before.LastOffset
			}
			cursor = log.Read(p.Ctx, logview.Reading{From: from})
			r.Reader = align.NewReader(cursor)
		}
		why, err := p.fillHole(r, hole, round)
		if log != nil {
			cursor.Close()
		}
		if err != nil {
			return nil, err
		}
		if why != "" && (hole[0].Code != check.TornTail || why != endsBefore) {
			failures = append(failures, fmt.Sprintf("%s: cannot fill position %d from %s: %s", hole[0].Segment.Holder, hole[0].Position, r.name, why))
		}
	}
	return failures, p.apply(round)
}

// joined makes one range of those in each segment, which lie back to back.
func joined(hole []*check.Damage) (out []*check.Damage) {
	for _, d := range hole {
		if n := len(out); n > 0 && out[n-1].Segment == d.Segment {
			out[n-1].Length += d.Length
		} else {
			out = append(out, new(*d))
		}
	}
	return out
}

func sameBatch(a, b *check.Mark) bool { return a == b || a != nil && b != nil && *a == *b }

func (p *draft) fillHole(r *replicaReader, hole []*check.Damage, round edits) (why string, err error) {
	before, after := hole[0].Before, hole[0].After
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
		first, last, bounded := d.Lost()
		if f := fills[i]; bounded && f.offsets < last-first+1 && f.content.Size() < d.Length && (r.Damaged() || !p.Settings().Compacted) {
			return "it has a gap or damage in the same place", nil
		} else if f.offsets == 0 && !bounded {
			return endsBefore, nil
		}
	}
	for i, d := range hole {
		round[d.Segment] = append(round[d.Segment], plan.Edit{Position: d.Position, Length: d.Length, With: fills[i].content})
		p.did("fill", d.Segment.Holder, "replace %s at position %d with %s from %s", say.Plural(d.Length, "damaged byte"), d.Position, say.Plural(fills[i].records, "record"), r.name)
	}
	return "", nil
}
