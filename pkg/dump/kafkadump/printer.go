package kafkadump

import (
	"context"
	"slices"

	"logtool/pkg/dump/internal/pipeline"
	"logtool/pkg/segment/batch"
)

// A printer writes when it holds so much, which is more than a load usually gives.
const (
	spillBytes = 512 << 10
	spillRuns  = 8 << 10
)

// A buffer that outgrows this gets its full size in one step.
const smallBytes = 16 << 10

// A printer turns a log's batches into lines. Several work on one log, and each
// touches the dumper only in its turn.
type printer struct {
	Options
	lines
	ctx   context.Context
	path  string
	out   *dumper
	await func() error // the turn; nil for the printer that is only called in turn

	decoder batch.Decoder
	columns columns
	runs    []run // of the records in lines
}

// A run is records with consecutive offsets. Whether a gap comes before it may
// depend on what another printer has.
type run struct {
	first, next int64
	at          int // where its lines start
}

func (d *dumper) startPrinters(ctx context.Context) *pipeline.Pipeline[header] {
	newPrinter := func(await func() error) pipeline.Printer[header] {
		p := &printer{Options: d.Options, ctx: ctx, path: d.path, out: d, await: await, decoder: batch.Decoder{Lenient: true}}
		if await != nil {
			p.decoder.MaxBytes = pipeline.WorkerBytes
		}
		return p
	}
	return pipeline.Start(newPrinter(nil), newPrinter)
}

// Print prints a batch's line, and its records if it has the data.
func (p *printer) Print(h *header, data []byte) error {
	if data != nil && p.decoder.Reset(h.decodable(data)) != nil && p.await != nil {
		return pipeline.ErrDeclined // a worker's bound may be the cause
	}
	if len(p.buf) > smallBytes && cap(p.buf) < spillBytes {
		p.buf = slices.Grow(p.buf, spillBytes)
	}
	err := p.batchLine(h)
	if err == nil {
		err = p.endLine()
	}
	if err == nil && data != nil {
		err = p.records(h)
	}
	if err != nil {
		return errorAt(p.path, h.position, err)
	}
	return nil
}

// count adds the record whose line comes next to a run.
func (p *printer) count(offset int64) {
	if n := len(p.runs); n > 0 && p.runs[n-1].next == offset {
		p.runs[n-1].next++
	} else {
		p.runs = append(p.runs, run{offset, offset + 1, len(p.buf)})
	}
}

// endLine ends a line. Now and then it writes, and looks whether to go on.
func (p *printer) endLine() error {
	if p.buf = append(p.buf, '\n'); len(p.buf) < spillBytes && len(p.runs) < spillRuns {
		return nil
	}
	if err := p.Flush(); err != nil {
		return err
	}
	return p.ctx.Err()
}

// Flush writes the lines, and remarks on the gaps between their offsets.
func (p *printer) Flush() error {
	if p.await != nil {
		if err := p.await(); err != nil {
			return err
		}
	}
	d, passed := p.out, 0
	for _, r := range p.runs {
		if r.first != d.due { // a remark may be written at once, after the lines before it
			d.buf, passed = append(d.buf, p.buf[passed:r.at]...), r.at
			d.remark(offsetGap, p.path, d.due-1, r.first)
		}
		d.due = r.next
	}
	_ = d.flush() // write fails too
	err := d.write(p.buf[passed:])
	p.buf, p.runs = p.buf[:0], p.runs[:0]
	return err
}
