package mend

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/partition/align"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/scan"
)

// stretch is ranges with no intact batch between them, or one batch of an odd epoch.
type stretch struct {
	ranges []*check.Damage // one a segment
	from   int64           // the first offset to read in the replica
	needed bool            // some of it is damage
}

// beforeStart reports whether a range lies before the log's first segment.
func beforeStart(d *check.Damage) bool { return d.Hole != nil && d.Hole.First < d.Segment.Base }

// stretches lists all that a replica is asked for, by offset, since a stream goes one way.
func (f *filling) stretches() (all []stretch, err error) {
	ranges := f.open()
	if f.File == "" && !slices.ContainsFunc(f.Damage, func(d *check.Damage) bool { return d.Code == check.UnknownFormat }) {
		ranges = append(ranges, f.Gaps()...)
	}
	ranges = slices.DeleteFunc(ranges, f.leaves)
	slices.SortStableFunc(ranges, func(a, b *check.Damage) int {
		return cmp.Or(cmp.Compare(a.Segment.Base, b.Segment.Base), cmp.Compare(a.Position, b.Position))
	})
	for i, d := range ranges {
		if i == 0 || !sameBatch(d.After, ranges[i-1].After) {
			from, _, _ := d.Lost()
			if d.Before != nil {
				from = d.Before.LastOffset
			}
			all = append(all, stretch{from: from})
		}
		s := &all[len(all)-1]
		if n := len(s.ranges) - 1; n >= 0 && s.ranges[n].Segment == d.Segment && !beforeStart(s.ranges[n]) {
			if s.ranges[n].Length += d.Length; s.ranges[n].Code == check.OffsetGap {
				s.ranges[n] = new(*d)
			}
		} else {
			s.ranges = append(s.ranges, new(*d))
		}
		if f.replica.peers != nil && d.Code == check.TornTail {
			f.spare[s.ranges[len(s.ranges)-1]] += d.Length
		}
		s.needed = s.needed || d.Code != check.OffsetGap
	}
	odd, err1 := f.OddEpochs()
	for _, d := range odd {
		f.odd[d.Header], all = true, append(all, stretch{ranges: []*check.Damage{d}, from: d.BaseOffset})
	}
	slices.SortStableFunc(all, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	f.names, err = f.Files.Names()
	return all, errors.Join(err, err1)
}

func sameBatch(a, b *check.Mark) bool { return a == b || a != nil && b != nil && *a == *b }

func (f *filling) fillStretch(s stretch) (why string, err error) {
	r, first := f.replica, s.ranges[0]
	if r.seek(s.from); first.Code == check.BadEpoch {
		return "", f.takeEpoch(first)
	}
	if first.Barred() && first.BaseOffset < f.Segments[0].Base { // no other file would get them back
		return fmt.Sprintf("the batch that claims offset %d lies below the first file's name, and would be dropped. If that name is wrong, rename the file", first.BaseOffset), nil
	}
	if why, err = r.match(first.Before, f.odd); why != "" || err != nil {
		return why, err
	}
	fills := make([]fill, len(s.ranges))
	for i, d := range s.ranges {
		if fills[i], why, err = f.collect(d); why != "" || err != nil {
			return why, err
		}
	}
	if why, err = r.match(first.After, f.odd); why != "" || err != nil {
		return why, err
	}
	for i, d := range s.ranges {
		switch got := fills[i]; {
		case d.Code == check.OffsetGap:
		case got.Last < math.MaxInt64 && got.offsets < got.Last-got.First+1 && got.size < max(d.Length, 1)+hiddenBytes(d) && (r.Damaged() || !got.thinned && !f.Settings().Compacted):
			return "it has a gap or damage in the same place", nil
		case got.offsets == 0 && got.Last == math.MaxInt64:
			return endsBefore, nil
		}
	}
	for i, d := range s.ranges {
		f.put(d, fills[i])
	}
	return "", nil
}

// hiddenBytes is beyond any size for a range whose bytes do not measure its loss.
func hiddenBytes(d *check.Damage) int64 {
	if d.Length == 0 || d.End() == d.Segment.Size {
		return math.MaxInt64 / 2
	}
	return 0
}

// put plans a fill in a range's place, and any more of it as new segments.
func (f *filling) put(d *check.Damage, got fill) {
	f.filled = append(f.filled, got.Range)
	for i, piece := range got.pieces {
		records := say.Plural(piece.records, "record")
		switch path := layout.Path(f.Dir, piece.base, layout.Log); {
		case i > 0:
			f.created = append(f.created, plan.Change{Path: path, Content: piece.Content})
			f.did("fill", path, "make it with %s from %s", records, f.replica.origin())
			continue
		case d.Length > 0:
			f.did("fill", d.Segment.Holder, "replace %s at position %d with %s from %s", say.Plural(d.Length, "damaged byte"), d.Position, records, f.replica.origin())
		case piece.Size() > 0:
			f.did("fill", d.Segment.Holder, "add %s from %s at position %d", records, f.replica.origin(), d.Position)
		default:
			continue
		}
		f.round[d.Segment] = append(f.round[d.Segment], plan.Edit{Position: d.Position, Length: d.Length, With: piece.Content})
	}
}

// takeEpoch gives a batch the leader epoch that it has in the replica, unless the
// checkpoint bears ours out.
func (f *filling) takeEpoch(d *check.Damage) error {
	it, err := f.replica.Reach(d.BaseOffset)
	if it == nil || it.LeaderEpoch == d.LeaderEpoch || !align.SameButEpoch(it.Header, d.Header) {
		return err
	}
	if claimed, known := check.EpochAt(f.Epochs.Claims, d.BaseOffset); !known || claimed != d.LeaderEpoch {
		epoch := binary.BigEndian.AppendUint32(nil, uint32(it.LeaderEpoch))
		f.round[d.Segment] = append(f.round[d.Segment], plan.Edit{Position: d.Position + epochFieldAt, Length: int64(len(epoch)), With: plan.Bytes(epoch)})
		f.did("fill", d.Segment.Holder, "give the batch at offset %d leader epoch %d, as %s has it", d.BaseOffset, it.LeaderEpoch, f.replica.origin())
	}
	return nil
}

// fill is what a replica has for the offsets of one range.
type fill struct {
	checkpoint.Range
	pieces        []piece // the first goes in the range's place
	offsets, size int64
	thinned       bool // a cleaner has been through it
}

type piece struct {
	plan.Content
	base, records int64
}

// rollBytes is the size past which a fill goes on in a new segment.
const rollBytes = 1 << 30

// bounds gives the offsets that may stand in a range's place.
func bounds(d *check.Damage) checkpoint.Range {
	if beforeStart(d) {
		return d.Hole.Range
	}
	r := checkpoint.Range{First: max(d.Segment.Base, 0), Last: math.MaxInt64}
	if d.Segment.Ceiling > 0 {
		r.Last = d.Segment.Ceiling - 1
	}
	if d.Before != nil {
		r.First = max(r.First, d.Before.LastOffset+1)
	}
	if d.After != nil {
		r.Last = min(r.Last, d.After.BaseOffset-1)
	}
	return r
}

// collect takes the replica's batches for one range; at the log's end, all that follow.
func (f *filling) collect(d *check.Damage) (got fill, why string, err error) {
	r := f.replica
	got = fill{Range: bounds(d), pieces: []piece{{base: d.Segment.Base}}}
	tail, before := got.Last == math.MaxInt64, d.Position
	for next := got.First; next <= got.Last && (!tail || f.File == "" || got.size < d.Length); {
		it, err := r.Reach(next)
		// Of a gap, any part that a peer has is a gain.
		switch damaged := r.Damaged() && (it == nil || it.BaseOffset > next) && (r.peers == nil || tail || d.Code != check.OffsetGap); {
		case err != nil:
			return got, "", err
		case damaged && (!tail || got.size < d.Length-f.spare[d]):
			if r.peers != nil {
				return got, fmt.Sprintf("none of them has offset %d", next), nil
			}
			return got, damagedToo, nil
		case damaged || it == nil || it.LastOffset > got.Last || tail && f.superseded(it):
			return got, "", nil
		case it.BaseOffset < next && (got.size > 0 || !beforeStart(d)):
			return got, "", fmt.Errorf("%s: %w: one of its batches holds %s", r.name, errDiverged, say.Offsets(it.BaseOffset, it.LastOffset))
		case tail && got.size == 0 && !r.continues(d, it, next):
			return got, "nothing shows that its batch is the one that was here", nil
		}
		content, sound, err := r.take(it)
		if !sound || err != nil {
			return got, damagedToo, err
		}
		last := &got.pieces[len(got.pieces)-1]
		base, begins := r.segmentOf(it, next)
		begins = begins || !r.segmented() && slices.Contains(f.names, it.BaseOffset) || before+last.Size() >= rollBytes || it.LastOffset-last.base > math.MaxInt32
		if beforeStart(d) && got.size == 0 || begins && f.File == "" && base != last.base && !d.Segment.Swapped() && (beforeStart(d) || d.End() == d.Segment.Size && got.size >= d.Length) {
			got.pieces, before = append(got.pieces, piece{base: base}), 0
			last = &got.pieces[len(got.pieces)-1]
		}
		last.Append(content)
		got.thinned = got.thinned || it.Magic == 2 && int64(it.Count) < it.Span()
		last.records, got.offsets, got.size, next = last.records+int64(it.Count), got.offsets+it.Span(), got.size+it.Length, it.LastOffset+1
	}
	return got, "", nil
}

// superseded reports whether a later leader began before a batch that nobody
// acknowledged. Kafka would truncate it, so it must not spread.
func (f *filling) superseded(it *scan.Item) bool {
	epoch, known := check.EpochAt(f.Epochs.Claims, it.BaseOffset)
	return f.replica.peers == nil && known && f.Epochs.Sound() && it.Magic == 2 && it.LeaderEpoch < epoch && it.BaseOffset >= f.Files.Acknowledged()
}
