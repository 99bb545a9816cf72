package check

import (
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/scan"
	"slices"
)

// Gaps lists, in order, the places with no damage where a replica may hold more:
// gaps in a log that shows no sign of compaction, and the log's end.
func (p *Diagnosis) Gaps() (list []*Damage) {
	add := func(d Damage, s *Segment) {
		d.Segment, d.Code = s, OffsetGap
		list = append(list, &d)
	}
	thinned, erased := p.Settings().Compacted, p.Listing.Erased()
	var before *Mark
	for i, s := range p.Segments {
		if s.first != nil && before != nil && s.first.BaseOffset > before.LastOffset+1 && s.first.Magic == 2 {
			for _, between := range p.Segments[p.Holding(before.LastOffset):i] {
				add(Damage{Item: scan.Item{Position: between.Size}, Before: before, After: s.first}, between)
			}
			add(Damage{Before: before, After: s.first}, s)
		}
		for _, d := range s.gaps.list {
			add(d, s)
		}
		if thinned = thinned || s.gaps.count > maxGaps || !erased && !s.Skipped && len(s.damage) == 0 && s.first != nil && s.Records < s.End-s.first.BaseOffset-s.gaps.offsets; s.last != nil {
			before = s.last
		}
	}
	if thinned {
		list = nil
	}
	if n := len(p.Segments); n > 0 {
		add(Damage{Item: scan.Item{Position: p.Segments[n-1].Size}, Before: before}, p.Segments[n-1])
	}
	return list
}

// maxSuspects bounds OddEpochs. A checkpoint that lags makes many batches odd.
const maxSuspects = 1000

// OddEpochs lists the batches whose leader epoch, which no checksum covers, strays
// from their neighbours' or is not the checkpoint's.
func (p *Diagnosis) OddEpochs() (list []*Damage, err error) {
	if !slices.ContainsFunc(p.Findings, func(f *Finding) bool { return f.Code == BadEpoch || f.Code == EpochsWrong }) {
		return nil, nil
	}
	_, stray := p.epochRuns(p.Epochs.Claims)
	odd := func(epoch int32, offset int64) bool {
		claimed, known := EpochAt(p.Epochs.Claims, offset)
		return known && claimed != epoch || slices.ContainsFunc(stray, func(run EpochRun) bool { return run.First <= offset && offset <= run.Last })
	}
	for _, s := range p.Segments {
		if !slices.ContainsFunc(s.epochs, func(run derive.EpochRun) bool { return odd(run.Epoch, run.First) || odd(run.Epoch, run.Last) }) {
			continue
		}
		f, err := p.Open(s)
		if err != nil {
			return nil, err
		}
		r := f.Scan(scan.Options{})
		for len(list) < maxSuspects && r.Next() {
			if it := r.Item(); it.Kind == scan.Intact && it.Magic == 2 && odd(it.LeaderEpoch, it.BaseOffset) {
				list = append(list, &Damage{Item: *it, Segment: s, Code: BadEpoch})
			}
		}
		r.Close()
		if f.Close(); r.Err() != nil {
			return nil, r.Err()
		}
	}
	return list, nil
}
