package segfile

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sync/atomic"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/chain"
	"logtool/pkg/segment/evidence"
	"logtool/pkg/segment/index"
	"logtool/pkg/segment/scan"
)

// verdict keeps a file's chain for as long as the file is the same. A nil one
// keeps nothing.
type verdict struct{ last atomic.Pointer[judged] }

type judged struct {
	size, ceiling int64
	chain         *chain.Chain // nil if it has too many ranges
}

func (v *verdict) holds(f *File) bool {
	if v == nil {
		return false
	}
	j := v.last.Load()
	return j != nil && j.size == f.Size && j.ceiling == f.Ceiling
}

func (v *verdict) of(f *File) *chain.Chain {
	if !v.holds(f) {
		return nil
	}
	return v.last.Load().chain
}

func (v *verdict) keep(f *File, c *chain.Chain) {
	if v != nil {
		v.last.Store(&judged{f.Size, f.Ceiling, c})
	}
}

// WitnessedEnd is where the other files end the log, if a reader has found that
// its last batch disagrees; else 0.
func (f *File) WitnessedEnd() int64 {
	if c := f.verdict.of(f); c != nil {
		return c.End
	}
	return 0
}

func (f *File) stream() bool {
	_, is := f.Source.(*source.Stream)
	return is
}

func (f *File) overflows(offset int64) bool { return f.Base >= 0 && offset-f.Base > math.MaxInt32 }

func tooManyRanges(path string, position int64) error {
	return fmt.Errorf("%s: position %d: the number of damaged ranges is %w of %d; dump --format raw still gives the intact batches", path, position, batch.ErrTooLarge, scan.MaxRanges)
}

// scanner finds batches and damage from opts.Start, with what f knows.
func (f *File) scanner(opts scan.Options) *scan.Scanner {
	opts.Path, opts.Base, opts.MaxBytes = f.Path, f.Base, f.MaxBytes
	opts.Stream, _ = f.Source.(*source.Stream)
	opts.Indexed = func() []int64 {
		data, _ := f.Offsets.Load() // judge reports the failure
		x := index.Offsets{Data: data}
		positions := make([]int64, x.Len())
		for i := range positions {
			positions[i] = x.At(i).Position
		}
		slices.Sort(positions)
		return positions
	}
	return scan.New(f.Log, f.Size, opts)
}

// resolve surveys and judges the whole file. It gives nil for one that can be
// read only once, or has too many damaged ranges.
func (f *File) resolve(workers int) (*chain.Chain, error) {
	if f.stream() || f.verdict.holds(f) {
		return f.verdict.of(f), nil
	}
	var survey scan.Survey
	s := f.scanner(scan.Options{Workers: workers})
	defer s.Close()
	for s.Next() {
		if survey.Add(s.Item()); survey.Ranges > scan.MaxRanges {
			f.verdict.keep(f, nil)
			return nil, nil
		}
	}
	if s.Err() != nil {
		return nil, s.Err()
	}
	return f.judge(&survey)
}

// judge gathers the evidence on a survey of the whole file, and resolves it.
func (f *File) judge(survey *scan.Survey) (*chain.Chain, error) {
	offsets, err1 := f.Offsets.Load()
	times, err2 := f.Times.Load()
	e := evidence.Segment{Base: f.Base, Ceiling: f.Ceiling, Offsets: index.Offsets{Base: f.Base, Data: offsets}, Times: index.Times{Base: f.Base, Data: times}}
	e.Preallocated, e.Edited, e.Cut = f.Shifted || f.Offsets.Padded || f.Times.Padded, f.Shifted, f.Shifted || f.Cut
	if err := errors.Join(err1, err2, f.testify(&e), f.addAborts(&e)); err != nil {
		return nil, err
	}
	c := chain.Resolve(survey, e)
	f.verdict.keep(f, &c)
	return &c, nil
}

func (f *File) addAborts(e *evidence.Segment) error {
	if f.Base < 0 || f.Source == nil {
		return nil
	}
	aborts, err := evidence.Aborts(f.Source, f.Sidecar(layout.TxnIndex))
	e.Aborts = aborts.Claims
	return err
}

// testify adds what the rest of the partition claims of the file.
func (f *File) testify(e *evidence.Segment) (err error) {
	beside := f.Beside
	if f.Base < 0 || beside == nil && f.Source == nil {
		return nil
	}
	if beside == nil {
		if beside, err = evidence.Around(f.Source, filepath.Dir(f.Path)); err != nil {
			return err
		}
	}
	return beside.Testify(e)
}

// resolveStretch settles the queue, it and what follows by their own evidence.
func (r *Reader) resolveStretch(it *scan.Item) {
	next := r.given
	if it != nil {
		r.push(it)
	}
	var survey scan.Survey
	keep := func(h *held) {
		if survey.Add(&h.Item); r.file.stream() && h.Size > 0 && h.Length <= stretchBytes {
			data, _ := r.scanner.Load(h.Position, min(h.Length, h.Size)) // Bytes meets any failure again
			h.data = bytes.Clone(data)
		}
	}
	for i := range r.queue {
		keep(&r.queue[i])
	}
	for since := int64(math.MaxInt64); r.scanner.Next(); {
		it, n := r.scanner.Item(), len(r.queue)
		if n == 0 || !it.Follows(&r.queue[n-1].Item) {
			since = math.MaxInt64
		} else if it.BaseOffset == r.queue[n-1].LastOffset+1 {
			since = min(since, it.Position)
		}
		if keep(r.push(it)); it.Kind.Ordered() && (it.End()-since >= calm || it.End()-r.position >= stretchBytes && n > 2) {
			break
		}
	}
	if r.err = r.scanner.Err(); r.err != nil {
		return
	}
	damage := chain.Resolve(&survey, evidence.Segment{Base: r.file.Base, Ceiling: r.file.Ceiling, Floor: next}).Damage
	settled := r.queue[:0]
	for _, h := range r.queue {
		switch {
		case len(damage) == 0 || h.Position < damage[0].Position:
			settled, next = append(settled, h), h.LastOffset+1
			continue
		case h.Position == damage[0].Position:
			settled = append(settled, held{damage[0], h.data})
		}
		if h.End() == damage[0].End() {
			damage = damage[1:]
		}
	}
	r.queue, r.ripe, r.next, r.afterGap, r.ended = settled, len(settled), next, false, r.scanner.Done()
}
