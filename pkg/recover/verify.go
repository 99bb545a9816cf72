package recover

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// Report is the result of a check. The counts are of the intact batches read in
// logs, control records included.
type Report struct {
	OK         bool      `json:"ok"` // all was read, and no finding is an error
	Depth      Depth     `json:"depth"`
	Partitions int       `json:"partitions"`
	Segments   int64     `json:"segments"`
	Batches    int64     `json:"batches"`
	Records    int64     `json:"records"`
	Bytes      int64     `json:"bytes"`
	Findings   []Finding `json:"findings"` // worst first
}

// Verify checks files, partitions and log directories. It changes nothing, and
// works beside a running broker.
func Verify(ctx context.Context, paths []string, options Options) (*Report, error) {
	j, err := newJob(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	if err := j.start(false); err != nil {
		return nil, err
	}
	j.each(j.parts, func(p *part) error {
		defer p.release()
		return p.checkSettled()
	})
	findings, err := j.findings()
	return j.report(findings, errors.Join(j.err(), err))
}

// VerifyStream checks one segment that can be read only once. name stands for
// its path.
func VerifyStream(ctx context.Context, r io.Reader, name string, options Options) (*Report, error) {
	if options.Depth == Quick {
		options.Depth = Full
	}
	j, err := newJob(ctx, nil, options)
	if err != nil {
		return nil, err
	}
	s := &segment{Ref: segfile.Ref{Source: vfs.Host, Path: name, Base: scan.UnknownBase}, source: name}
	p := &part{job: j, dir: j.logDir(""), segments: []*segment{s}, depth: j.Depth}
	indexes, err1 := p.startIndexCheck(s, &segfile.File{})
	txns, err2 := p.startTxnCheck(s, txnState{})
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	stream := source.NewStream(r, name)
	scanner := scan.New(stream, math.MaxInt64, scan.Options{Stream: stream, Path: name, Base: s.Base, Deep: j.Depth == Deep, MaxBytes: j.MaxBatchBytes})
	defer scanner.Close()
	if s.scanned, err = follow(scanner, s, indexes, txns); err != nil {
		return nil, err
	}
	p.counts, j.parts = s.scanned.counts, []*part{p}
	p.judgeStream()
	return j.report(p.findings, nil)
}

// judgeStream reports what can be told without reading the bytes again.
func (p *part) judgeStream() {
	s := p.segments[0]
	size := s.scanned.bytes
	for _, d := range s.scanned.damage {
		size += d.Length
	}
	s.content = journal.Range(s.Path, 0, size)
	p.classifyDamage()
	for _, d := range p.damage {
		if d.Length == size && d.Kind == scan.BadFraming && d.Size == 0 {
			d.code, d.Cause = unknownFormat, errors.New("nothing in it is Kafka's")
		}
		if f := d.finding(); d.code == unknownFormat {
			p.findings = append(p.findings, f)
		} else {
			p.findings = append(p.findings, f.fix("run logtool recover on the partition that it came from"))
		}
	}
	p.checkSegments()
	p.checkStrayEpochs()
}

func (j *job) report(findings []*finding, err error) (*Report, error) {
	var total counts
	for _, p := range j.parts {
		total.add(p.counts)
	}
	r := &Report{Depth: j.Depth, Partitions: len(j.parts), Segments: total.segments, Batches: total.batches, Records: total.records, Bytes: total.bytes}
	r.Findings = worstFirst(findings)
	r.OK = err == nil && !hasError(r.Findings)
	return r, err
}

// findings gathers those of every partition and log directory.
func (j *job) findings() (all []*finding, err error) {
	for _, p := range j.parts {
		if p.err == nil {
			all = append(all, p.findings...)
		}
	}
	for _, d := range j.dirs {
		found, dirErr := d.findings()
		all, err = append(all, found...), errors.Join(err, dirErr)
	}
	return slices.DeleteFunc(append(all, j.duplicates()...), func(f *finding) bool { return f.Code == "" }), err
}

// release lets go of all but the findings, so that thousands of partitions fit.
func (p *part) release() {
	p.segments, p.damage, p.listing, p.leftovers, p.newest = nil, nil, nil, nil, producerSnapshot{}
	for _, f := range p.findings {
		f.repair = nil
	}
}
