package printer

import (
	"bytes"
	"cmp"
	"math"

	"logtool/pkg/dump/internal/sink"
	"logtool/pkg/dump/internal/stream"
)

// printer is a selector, a sink and the buffer between that and the output.
type printer struct {
	sink.Buffer
	out      *Output
	selector *stream.Selector
	sink     sink.Sink
	yield    func(*stream.Row) bool
	retract  func() bool
	start    struct{ length, drained int } // of the current batch's rows
	await    func() error                  // the right to write
	tail     *int64                        // if set, only so many rows are kept, until the end
	kept     [][]byte
	err      error
}

func (o *Output) newPrinter(s *stream.Stream) *printer {
	p := &printer{out: o, selector: s.Selector(o.Limit - o.Rows), sink: o.Format.New(o.Style), await: func() error { return nil }}
	p.Drain = func() { _ = p.Flush() } // it is kept in p.err
	p.yield = func(row *stream.Row) bool {
		p.sink(&p.Buffer, row)
		p.Spill()
		return p.err == nil
	}
	p.retract = func() bool {
		if p.Drained == p.start.drained {
			p.Text = p.Text[:p.start.length]
		}
		return p.Drained == p.start.drained
	}
	if s.Uncut {
		p.selector, p.tail, p.Drain, p.yield = s.Selector(math.MaxInt64), new(max(*s.Tail, 0)), nil, p.keep
	}
	return p
}

func (p *printer) Take(b *stream.Batch) (more bool, err error) {
	p.start.length, p.start.drained = len(p.Text), p.Drained
	if err = p.selector.Select(b, p.yield, p.retract); len(p.selector.Remarks) > 0 && p.tail == nil {
		p.Drain() // so that a remark stands where it belongs
	}
	return !p.selector.Full(), cmp.Or(p.err, err)
}

func (p *printer) Flush() error {
	s := p.selector
	if p.err == nil {
		p.err = p.await()
	}
	if p.err == nil {
		p.out.Undecoded += s.Undecoded
		p.err = p.out.write(p.Text, s.Rows, s.Remarks)
	}
	s.Undecoded = 0
	p.Text, p.Drained, s.Rows, s.Remarks = p.Text[:0], p.Drained+1, 0, s.Remarks[:0]
	return p.err
}

// keep adds a row to the most recent ones.
func (p *printer) keep(row *stream.Row) bool {
	p.sink(&p.Buffer, row)
	var reuse []byte
	if int64(len(p.kept)) > *p.tail {
		reuse, p.kept = p.kept[0][:0], p.kept[1:]
	}
	p.kept, p.Text, p.Drained = append(p.kept, append(reuse, p.Text...)), p.Text[:0], p.Drained+1
	return true
}

// finish writes what is left. An error in that comes before err.
func (p *printer) finish(err error) error {
	if p.tail != nil {
		last := p.kept[max(int64(len(p.kept))-*p.tail, 0):]
		p.selector.Rows = min(int64(len(last)), p.out.Limit-p.out.Rows)
		p.Text = bytes.Join(last[:p.selector.Rows], nil)
	}
	return cmp.Or(p.Flush(), err)
}
