package mend

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/partition/align"
	"logtool/pkg/partition/logview"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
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

// find gives the directory or file that stands for p.
func (from *Replica) find(p *draft) (place layout.Partition, found bool) {
	if from.Target == nil {
		return place, false
	} else if !from.Target.Whole && !from.Many {
		return from.Target.Partitions[0], true
	}
	for _, place := range from.Target.Of(p.Topic) {
		if place.Number == p.Number {
			return place, true
		}
	}
	return place, false
}

// open finds the replica of p, and sees that it is one; nil if the source has none.
func (from *Replica) open(p *draft) (*replicaReader, error) {
	r := &replicaReader{ctx: p.Ctx, name: from.Name, decoder: batch.Decoder{MaxBytes: p.MaxBatchBytes}}
	if from.Stream != nil {
		r.cursor, r.spool = logview.ReadStream(p.Ctx, from.Stream, from.Name, 0, p.MaxBatchBytes), from.Spool
		r.Reader = align.NewReader(r.cursor)
		return r, nil
	}
	place, found := from.find(p)
	if !found {
		return nil, nil
	}
	var err error
	if place.File == "" {
		err = r.identify(p, place)
	}
	if err == nil {
		r.log, err = logview.OpenPlaced(p.Ctx, place, new(evidence.LogDir))
	}
	if err != nil {
		return nil, err
	}
	r.name, r.log.MaxBytes = filepath.Join(place.Dir, place.File), p.MaxBatchBytes
	return r, nil
}

// identify holds what a replica's directory says of itself against the partition.
func (r *replicaReader) identify(p *draft, place layout.Partition) error {
	if place.Source.Real(place.Dir) == p.Source.Real(p.Dir) {
		return fmt.Errorf("%s: is the damaged partition itself, not a replica", place.Dir)
	} else if place.Topic != "" && place.Topic == p.Topic && place.Number != p.Number {
		return fmt.Errorf("%s: is another partition's replica, not that of %s", place.Dir, p.Dir)
	}
	ours, err1 := p.OwnTopicID()
	theirs, err2 := evidence.TopicID(place.Source, place.Dir)
	epochs, err3 := evidence.Epochs(place.Source, place.Dir)
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	if oneBitApart(ours, theirs.Claims) {
		p.warn("its topic id, %s, is one flipped bit from the replica's, %s", ours, theirs.Claims)
	} else if ours != "" && theirs.Claims != "" && ours != theirs.Claims {
		return fmt.Errorf("%s: is a replica of another topic: its topic id is %s, and that of %s is %s", place.Dir, theirs.Claims, p.Dir, ours)
	}
	// Where nothing is left to go by, the name must do.
	if r.sameTopic = ours != "" && ours == theirs.Claims || len(p.Segments) == 0 && place.Partition == p.Partition.Partition; epochs.Sound() {
		p.replicaEpochs = epochs.Claims
	}
	return nil
}

// filling is one round of copying from a replica.
type filling struct {
	*draft
	replica *replicaReader
	round   edits
	created []plan.Change
	names   []int64               // at which the partition's other files have a segment begin
	odd     map[batch.Header]bool // batches whose epoch may be wrong
	filled  []checkpoint.Range
	spare   map[*check.Damage]int64  // bytes of a torn tail, which peers need not make up for
	leaves  func(*check.Damage) bool // as it is
}

// fill copies from a replica all that the log lacks, and says why not where it
// cannot. A replica that has diverged next to damage is an error.
func (p *draft) fill(from *Replica) (failures []string, err error) {
	r, err := from.open(p)
	if r == nil && err == nil && (len(p.open()) > 0 || p.Gone != nil) {
		failures = []string{fmt.Sprintf("%s: %s holds no replica of it", p.Dir, from.Name)}
	}
	if r == nil {
		return failures, err
	}
	if len(p.Segments) == 0 && r.log != nil && r.sameTopic {
		if err := p.furnish(r.log); err != nil {
			return nil, err
		}
	}
	return p.fillFrom(r, func(*check.Damage) bool { return false })
}

// fillAll tries replicas in turn. Why one could not help matters only if none could.
func (p *draft) fillAll(replicas []*Replica) (failures []string, _ error) {
	epochs := map[*Replica]int32{}
	for _, from := range replicas {
		if place, found := from.find(p); found {
			stored, _ := evidence.Epochs(place.Source, place.Dir) // identify reports a failure
			epochs[from], _ = check.EpochAt(stored.Claims, math.MaxInt64)
		}
	}
	// The latest leader's goes first, so that an older one's tail finds its place taken.
	for _, from := range slices.SortedStableFunc(slices.Values(replicas), func(a, b *Replica) int { return cmp.Compare(epochs[b], epochs[a]) }) {
		more, err := p.fill(from)
		if failures = append(failures, more...); err != nil {
			return nil, err
		} else if len(more) == 0 && len(p.open()) == 0 && p.Gone == nil {
			failures = nil
		}
	}
	return failures, nil
}

func (p *draft) fillFrom(r *replicaReader, leaves func(*check.Damage) bool) (failures []string, err error) {
	defer r.close()
	f := &filling{draft: p, replica: r, round: edits{}, odd: map[batch.Header]bool{}, spare: map[*check.Damage]int64{}, leaves: leaves}
	stretches, err := f.stretches()
	if err != nil {
		return nil, err
	}
	for _, s := range stretches {
		why, err := f.fillStretch(s)
		switch d := s.ranges[0]; {
		case errors.Is(err, errDiverged) && !s.needed:
			p.warn("nothing was taken for the place at offset %d: %v", s.from, err)
		case err != nil:
			return nil, err
		case why != "" && s.needed && (d.Code != check.TornTail || why != endsBefore):
			failures = append(failures, fmt.Sprintf("%s: cannot fill position %d from %s: %s", d.Segment.Holder, d.Position, r.name, why))
		}
	}
	if err := p.apply(f.round, f.created...); err != nil {
		return nil, err
	}
	return failures, p.vouch(func(d *check.Damage) bool { // the replica has settled them
		return slices.ContainsFunc(f.filled, func(r checkpoint.Range) bool { return r.First <= d.BaseOffset && d.LastOffset <= r.Last })
	})
}

// oneBitApart reports whether two ids are too alike to be those of two topics.
func oneBitApart(a, b string) bool {
	flipped := 0
	for i := range min(len(a), len(b)) {
		flipped += bits.OnesCount8(a[i] ^ b[i])
	}
	return len(a) == len(b) && flipped == 1
}
