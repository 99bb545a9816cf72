package check

import (
	"errors"
	"math"

	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Reading is all that is kept of one reading of a segment.
type Reading struct {
	Counts
	Size         int64
	Skipped      bool // only its ends were read
	End          int64
	MaxTimestamp int64

	ceiling     int64 // as it was then
	bound       int64 // where witnesses say the log ends, if its last batch disagrees
	first, last *Mark // intact batches
	newestData  int64 // MaxTimestamp without control batches, which a broker's clock stamps
	damage      []Damage
	epochs      derive.Epochs
	gaps        gaps
	overflowAt  *Mark // the first batch beyond 31 bits
	faults      []IndexFault
	txnResult
}

// Counts are of the intact batches that were read.
type Counts struct{ Segments, Batches, Records, Bytes int64 }

// Add adds other counts.
func (c *Counts) Add(other Counts) {
	*c = Counts{c.Segments + other.Segments, c.Batches + other.Batches, c.Records + other.Records, c.Bytes + other.Bytes}
}

// Mark is an intact batch.
type Mark struct {
	batch.Header
	position int64
}

// maxGaps is more than salvages leave in a segment.
const maxGaps = 64

// gaps sums up the offsets that are missing between batches.
type gaps struct {
	count, offsets int64
	first, last    int64 // of the first gap
	position       int64
	list           []Damage // the first few, for a replica to fill
}

func (g *gaps) add(first, last, position int64) {
	if g.count++; g.count == 1 {
		g.first, g.last, g.position = first, last, position
	}
	g.offsets += last - first + 1
}

// scan reads a whole segment and holds its indexes against it. It gives nil if
// some of what it took for the log has turned out not to be.
func (p *Diagnosis) scan(s *Segment, f *segfile.File, state txnState) (*Reading, error) {
	scanner := f.Skim(scan.Options{Deep: p.Deep, Workers: p.Workers}) // its workers read while the indexes load
	defer scanner.Close()
	indexes, err1 := p.startIndexCheck(s, f)
	txns, err2 := p.startTxnCheck(s, state)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	r := follow(scanner, s, indexes, txns)
	if stands, err := scanner.Stands(); !stands || err != nil {
		txns.takeBack()
		return nil, err
	}
	if r.bound = f.WitnessedEnd(); s.Base != scan.UnknownBase {
		r.faults = append(indexes.faults(r), txns.faults(r)...)
	}
	return r, nil
}

// countAlike takes in data batches that are only more of the one before, up to last.
func (r *Reading) countAlike(run []scan.Brief, last *scan.Item) {
	records, newest := r.Records, r.newestData
	for _, b := range run {
		records, newest = records+int64(b.Count), max(newest, b.MaxTimestamp)
	}
	n := int64(len(run))
	r.Batches, r.Records, r.Bytes = r.Batches+n, records, r.Bytes+last.End()-r.Size
	r.Size, r.End, r.newestData = last.End(), last.LastOffset+1, newest
	r.epochs.Extend(&last.Header, n)
}

// follow is the one loop over a segment's batches.
func follow(scanner *segfile.Reader, s *Segment, indexes *indexCheck, txns *txnCheck) *Reading {
	r := &Reading{Counts: Counts{Segments: 1}, End: max(s.Base, 0), ceiling: s.Ceiling}
	var last Mark
	unplaced := 0 // damage from here on has no batch after it yet
	for scanner.Next() {
		it := scanner.Item()
		if r.Size = it.End(); it.Kind != scan.Intact {
			d := Damage{Item: *it, Open: txns.atDamage(), RecordsBefore: r.Records}
			if r.first != nil {
				d.Before = new(last)
			}
			r.damage = append(r.damage, d)
			continue
		}
		if it.BaseOffset != r.End {
			if txns.horizon = it.BaseOffset; unplaced == len(r.damage) && r.Batches > 0 {
				if r.gaps.add(r.End, it.BaseOffset-1, it.Position); r.gaps.count <= maxGaps {
					r.gaps.list = append(r.gaps.list, Damage{Item: scan.Item{Position: it.Position}, Before: new(last), After: &Mark{it.Header, it.Position}})
				}
			}
		}
		last.Header, last.position = it.Header, it.Position
		if r.first == nil {
			r.first = new(last)
		}
		for ; unplaced < len(r.damage); unplaced++ {
			r.damage[unplaced].After = new(last)
		}
		if r.overflowAt == nil && s.Base >= 0 && it.LastOffset-s.Base > math.MaxInt32 {
			r.overflowAt = new(last)
		}
		r.End = it.LastOffset + 1
		r.Batches, r.Records, r.Bytes = r.Batches+1, r.Records+int64(it.Count), r.Bytes+it.Length
		r.epochs.Add(&it.Header, it.Position)
		indexes.add(it)
		if it.Attributes.Has(batch.Transactional) {
			txns.add(it)
		}
		if !it.Attributes.Has(batch.Control) {
			r.newestData = max(r.newestData, it.MaxTimestamp)
		}
		if run := scanner.Alike(); len(run) > 0 {
			it = scanner.Item()
			indexes.addAlike(run, r.Size)
			r.countAlike(run, it)
			last = Mark{it.Header, it.Position}
		}
	}
	if r.gaps.count > maxGaps {
		r.gaps.list = nil
	}
	if r.first != nil {
		r.last = &last
	}
	r.MaxTimestamp, r.txnResult = indexes.derived.Largest.Timestamp, txns.result(r)
	return r
}
