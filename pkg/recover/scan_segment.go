package recover

import (
	"fmt"
	"math"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// maxRanges bounds the damaged ranges of one segment, each of which is kept and reported.
const maxRanges = 50_000

// scanned is all that is kept of one reading of a segment.
type scanned struct {
	counts
	skipped      bool  // only its ends were read
	first, last  *mark // intact batches
	beforeLast   int64 // the offset after the last batch but one
	end          int64
	maxTimestamp int64
	newestData   int64 // the same without control batches, which a broker's clock stamps
	damage       []*damage
	epochs       derive.Epochs
	gaps         gaps
	overflowAt   *mark // the first batch beyond 31 bits
	indexedLast  int64 // the offset in the last entry of either index
	faults       []indexFault
	txnResult
}

type counts struct{ segments, batches, records, bytes int64 }

func (c *counts) add(other counts) {
	*c = counts{c.segments + other.segments, c.batches + other.batches, c.records + other.records, c.bytes + other.bytes}
}

// mark is an intact batch.
type mark struct {
	batch.Header
	position int64
}

// gaps sums up the offsets that are missing between batches.
type gaps struct {
	count, offsets int64
	first, last    int64 // of the first gap
	position       int64
}

func (g *gaps) add(first, last, position int64) {
	if g.count++; g.count == 1 {
		g.first, g.last, g.position = first, last, position
	}
	g.offsets += last - first + 1
}

// scan reads a whole segment and holds its indexes against it.
func (p *part) scan(s *segment, f *segfile.File, state txnState, workers int) (*scanned, error) {
	indexes, err := p.startIndexCheck(s, f)
	if err != nil {
		return nil, err
	}
	txns, err := p.startTxnCheck(s, state)
	if err != nil {
		return nil, err
	}
	scanner := f.Scan(scan.Options{Deep: p.depth == Deep, Workers: workers})
	defer scanner.Close()
	r, err := follow(scanner, s, indexes, txns)
	if err != nil {
		return nil, err
	}
	r.indexedLast = indexes.lastOffset()
	if s.Base != scan.UnknownBase {
		r.faults = append(indexes.faults(r), txns.faults(r)...)
	}
	return r, nil
}

// follow is the one loop over a segment's batches.
func follow(scanner *scan.Scanner, s *segment, indexes *indexCheck, txns *txnCheck) (*scanned, error) {
	r := &scanned{counts: counts{segments: 1}, end: max(s.Base, 0)}
	var last mark
	unplaced := 0 // damage from here on has no batch after it yet
	for scanner.Next() {
		it := scanner.Item()
		if it.Kind != scan.Intact {
			if len(r.damage) == maxRanges {
				return nil, fmt.Errorf("%s: position %d: the number of damaged ranges is %w of %d; dump --format raw still gives the intact batches", s.source, it.Position, batch.ErrTooLarge, maxRanges)
			}
			d := &damage{Item: *it, segment: s, open: txns.atDamage(), recordsBefore: r.records}
			if r.first != nil {
				d.before = new(last)
			}
			r.damage = append(r.damage, d)
			continue
		}
		last.Header, last.position = it.Header, it.Position
		if r.first == nil {
			r.first = new(last)
		}
		if it.BaseOffset != r.end {
			if txns.horizon = it.BaseOffset; unplaced == len(r.damage) && r.batches > 0 {
				r.gaps.add(r.end, it.BaseOffset-1, it.Position)
			}
		}
		for ; unplaced < len(r.damage); unplaced++ {
			r.damage[unplaced].after = new(last)
		}
		if r.overflowAt == nil && s.Base >= 0 && it.LastOffset-s.Base > math.MaxInt32 {
			r.overflowAt = new(last)
		}
		r.beforeLast, r.end = r.end, it.LastOffset+1
		r.batches, r.records, r.bytes = r.batches+1, r.records+int64(it.Count), r.bytes+it.Length
		r.epochs.Add(&it.Header, it.Position)
		indexes.add(it)
		if it.Attributes.Has(batch.Transactional) {
			txns.add(it)
		}
		if !it.Attributes.Has(batch.Control) {
			r.newestData = max(r.newestData, it.MaxTimestamp)
		}
	}
	if r.first != nil {
		r.last = &last
	}
	r.maxTimestamp, r.txnResult = indexes.derived.Largest.Timestamp, txns.result()
	return r, scanner.Err()
}

// checkSegments reports on each segment as a whole.
func (p *part) checkSegments() {
	var all gaps
	var gapIn *segment
	next := int64(-1) // the offset that should follow, if it is known
	for i, s := range p.segments {
		r := s.scanned
		p.reportIndexes(s)
		if r.first != nil && next >= 0 && r.first.BaseOffset > next && r.first.position == 0 && (r.first.Magic == 2 || !r.skipped) {
			all.add(next, r.first.BaseOffset-1, 0)
		}
		if all.count == 0 {
			all.first, all.last, all.position = r.gaps.first, r.gaps.last, r.gaps.position
		}
		if all.count, all.offsets = all.count+r.gaps.count, all.offsets+r.gaps.offsets; gapIn == nil && all.count > 0 {
			gapIn = s
		}
		if n := len(r.damage); n > 0 && r.damage[n-1].End() == s.content.Size() {
			next = -1
		} else if r.last != nil {
			next = r.end
		}
		if m := r.overflowAt; m != nil {
			p.add(offsetOverflow, Warning, s.source, "offset %d lies more than 2^31-1 above the file's name", m.LastOffset).
				at(m.position, s.content.Size()-m.position).FirstOffset = &m.BaseOffset
		}
		p.checkFuture(i)
	}
	if gapIn != nil {
		f := p.add(offsetGap, Note, gapIn.source, "%s in the partition, of %s in all; normal after compaction or a salvage", plural(all.count, "gap"), plural(all.offsets, "offset"))
		f.Position, f.FirstOffset, f.LastOffset = &all.position, &all.first, &all.last
	}
}
