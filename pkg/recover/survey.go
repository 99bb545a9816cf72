package recover

import (
	"io"
	"math/bits"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// survey reads the segments that have not been read as they stand. If run is
// set, reading an edited segment also stages it there.
func (p *part) survey(run *journal.Run) error {
	var state txnState
	known := false // whether state is that at the next segment's start
	for i, s := range p.segments {
		if !known {
			var err error
			if state, err = p.seed(s, i == 0); err != nil {
				return err
			}
		}
		if s.scanned == nil || !s.scanned.holdsFor(state) {
			if err := p.read(s, state, run); err != nil {
				return err
			}
		}
		state, known = s.scanned.after(state), !s.scanned.skipped
	}
	p.counts, p.final, p.skippedSome = counts{}, state, false
	for _, s := range p.segments {
		p.skippedSome = p.skippedSome || s.scanned.skipped
		if p.File == "" || p.concerns(s) {
			p.counts.add(s.scanned.counts)
		}
	}
	return p.placeDamage()
}

// concerns reports whether the one file that was asked for is the segment's.
func (p *part) concerns(s *segment) bool { return p.lone() || s.owns(p.File) }

// mustRead reports whether a segment is read in full even if its ends are sound.
func (p *part) mustRead(s *segment) bool {
	switch {
	case s.edited || s.swapped() || p.everything:
		return true
	case p.File != "":
		return p.concerns(s) && p.depth != Quick || p.lone()
	case p.narrow:
		return false
	}
	return p.depth != Quick || p.job.rebuildAll || !p.underMarker() && p.startReads(s)
}

func (p *part) read(s *segment, state txnState, run *journal.Run) (err error) {
	f := &segfile.File{Ref: s.Ref, Offsets: evidence.Table{Missing: true}, Times: evidence.Table{Missing: true}}
	if !s.swapped() {
		if f, err = segfile.Open(p.job.ctx, s.Ref); err != nil {
			return err
		}
		defer f.Close()
	}
	if !s.swapped() && !s.edited {
		s.content = journal.Range(s.source, 0, f.Size) // it may have grown
	} else {
		content := s.content.Open()
		defer content.Close()
		f.Log, f.Size, f.Path = content, s.content.Size(), s.source
	}
	workers := p.job.workers()
	if run != nil && (s.edited || s.swapped()) {
		var tee *journal.Tee
		if tee, err = run.Tee(p.job.ctx, journal.Change{Path: s.Path, Content: s.content}); err != nil {
			return err
		} else if tee != nil {
			defer closeInto(&err, tee)
			f.Log, workers = tee, 1
		}
	}
	meter := &metered{ctx: p.job.ctx, r: f.Log, meter: &p.job.meter}
	if !s.edited && s.scanned == nil {
		meter.left = f.Size
		defer meter.advance(f.Size)
	}
	f.Log, f.MaxBytes = meter, p.job.MaxBatchBytes
	if !p.mustRead(s) && s.scanned == nil {
		if s.scanned, err = p.readEnds(s, f); s.scanned != nil || err != nil {
			return err
		}
	}
	if s.scanned, err = p.scan(s, f, state, workers); err != nil {
		return err
	}
	if s.bound = p.witnessedEnd(s); s.bound > 0 {
		f.Ceiling = s.bound
		s.scanned, err = p.scan(s, f, state, workers)
	}
	return err
}

func closeInto(err *error, c io.Closer) {
	if closeErr := c.Close(); *err == nil {
		*err = closeErr
	}
}

// readEnds returns nil if the ends of the files leave any doubt.
func (p *part) readEnds(s *segment, f *segfile.File) (*scanned, error) {
	if !f.Offsets.Clean() || !f.Times.Clean() {
		return nil, nil
	}
	ends, err := f.Ends()
	if err != nil || ends.Damage != nil || !ends.Indexed || !ends.Sealed && p.mustBeSealed(s) {
		return nil, err
	}
	aborts, err := readAborts(s.Sidecar(layout.TxnIndex))
	if err != nil || !plausibleAborts(aborts, s.Base, ends.End) {
		return nil, err
	}
	r := &scanned{skipped: true, end: ends.End, maxTimestamp: ends.MaxTimestamp, counts: counts{1, ends.Batches, ends.Records, ends.Bytes}}
	if ends.Batches == 0 {
		return r, nil
	}
	frames := scan.NewFrames(f.Log, f.Path, 0, f.Size)
	defer frames.Close()
	if !frames.Next() || frames.Header.BaseOffset < s.Base || frames.Header.LastOffset >= ends.End {
		return nil, frames.ReadErr()
	}
	r.first, r.last = &mark{Header: frames.Header}, &mark{Header: ends.Last, position: f.Size - ends.Last.Size}
	r.epochs.Add(&r.last.Header, r.last.position)
	return r, nil
}

// mustBeSealed reports whether a broker would take a segment's indexes as final.
func (p *part) mustBeSealed(s *segment) bool { return s.Ceiling > 0 || p.underMarker() }

// witnessedEnd judges the log's last batch if a gap lies before it. It has only
// one neighbour, so other files must testify that it belongs right after that.
// The result is where the log then ends; 0 if the batch stands where it should.
func (p *part) witnessedEnd(s *segment) int64 {
	r := s.scanned
	if s.Ceiling > 0 || s.Base < 0 || s.edited || r.last == nil || r.last.BaseOffset <= r.beforeLast || r.last.position+r.last.Size < s.content.Size() {
		return 0
	}
	h := r.last.Header
	if n := len(r.damage); n > 0 && r.damage[n-1].End() == r.last.position {
		return 0
	}
	want := r.beforeLast + h.LastOffset - h.BaseOffset + 1
	if r.indexedLast == want-1 && h.BaseOffset >= want || slices.ContainsFunc(p.newest.producers, func(producer checkpoint.Producer) bool {
		return producer.ID == h.ProducerID && producer.LastOffset == want-1 && int64(producer.LastSequence) == int64(h.BaseSequence)+h.LastOffset-h.BaseOffset
	}) {
		return want
	}
	// These may merely lag, so they count only for what one flipped bit explains.
	point, _ := p.line(checkpoint.RecoveryPoint)
	mark, _ := p.line(checkpoint.HighWaterMark)
	newest := max(point, mark, p.newest.offset, r.indexedLast+1)
	if newest == want && (want != h.BaseOffset || p.underMarker()) && bits.OnesCount64(uint64(h.BaseOffset^r.beforeLast)) == 1 {
		return want
	}
	return 0
}

// seed finds the transactions that are open where a segment starts, when the
// segment before was not read.
func (p *part) seed(s *segment, first bool) (txnState, error) {
	state := txnState{floor: s.Base, horizon: s.Base}
	if !p.listing.Has(filepath.Base(s.Sidecar(layout.Snapshot))) {
		state.doubt = !first
		return state, nil
	}
	data, err := readOptional(s.Sidecar(layout.Snapshot))
	producers, parseErr := checkpoint.ParseSnapshot(data)
	state.open, state.doubt = derive.InSnapshot(producers), parseErr != nil && !first
	return state, err
}
