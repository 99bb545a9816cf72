package dump

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"logtool/pkg/internal/schema"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
	"logtool/pkg/segment/segfile"
)

// spillBytes is how much output gathers before it is written.
const spillBytes = 512 << 10

// output is rows and the remarks that go with them.
type output struct {
	text    []byte
	rows    int64
	remarks []error
}

// printer turns entries into rows. It is not safe for concurrent use.
type printer struct {
	*run
	output
	sel            selection
	emit           func(*output) error // nil to count only
	room           int64               // rows that may still be printed
	last           *lastRows           // of a stream, where --tail cannot look back
	decoder        batch.Decoder
	decoded        []byte
	undecoded      error // why decoded is empty
	remarked       int
	folded         []byte
	label          []byte // names the partition in each row
	offsets, times counter
	clock          clock
	segment        string // of the last batch row
	spills         int
	err            error
}

func (r *run) newPrinter(sel selection, emit func(*output) error) *printer {
	p := &printer{run: r, sel: sel, emit: emit, room: math.MaxInt64, decoder: batch.Decoder{MaxBytes: r.MaxBatchBytes}}
	if r.Limit != nil && emit != nil {
		p.room = *r.Limit - r.Rows
	}
	if r.many {
		p.label = r.labelOf(sel.place)
	}
	return p
}

// emit writes a printer's output.
func (r *run) emit(o *output) error {
	err := r.write(o.text)
	r.Rows += o.rows
	for _, remark := range o.remarks {
		r.note(remark)
	}
	return err
}

func (p *printer) flush() error {
	if p.err == nil && p.emit != nil {
		p.err = p.emit(&p.output)
		p.rows = 0
	}
	p.text, p.remarks, p.spills = p.text[:0], p.remarks[:0], p.spills+1
	return p.err
}

func (p *printer) spill() {
	if len(p.text) >= spillBytes && p.last == nil {
		_ = p.flush() // it is kept in p.err
	}
}

// finish writes what is left, even after an error in reading.
func (p *printer) finish(err error) error {
	if p.last != nil {
		rows := p.last.rows[:min(int64(len(p.last.rows)), p.room)]
		p.text, p.rows = bytes.Join(rows, nil), int64(len(rows))
	}
	return cmp.Or(p.flush(), err)
}

// print adds an entry's rows, and reports whether more are wanted.
func (p *printer) print(e *entry) (bool, error) {
	if e.Kind != scan.Intact {
		p.remarks = append(p.remarks, e.Corruption(e.path))
	}
	control := e.Attributes.Has(batch.Control)
	var err error
	switch {
	case e.Size == 0 || p.ProducerID != nil && e.ProducerID != *p.ProducerID:
	case p.ReadCommitted && (e.aborted || control && (p.Format != Raw || e.Marker == batch.Abort)):
	case p.Batches || p.Format == Raw:
		err = p.printWhole(e)
	case e.data != nil && (!control || p.Format != Value):
		err = p.printRecords(e)
	}
	if segfile.IsDamage(err) {
		p.remarks, err = append(p.remarks, err), nil
	}
	if p.spill(); len(p.remarks) > 0 && p.last == nil {
		_ = p.flush() // so that a remark stands where it belongs
	}
	return p.room > 0, cmp.Or(p.err, err)
}

// admit counts n rows, and reports whether they are to be written.
func (p *printer) admit(n int64) bool {
	if p.sel.skip >= n && p.sel.skip > 0 {
		p.sel.skip -= n
		return false
	}
	if p.rows += n; p.last == nil {
		p.room, p.sel.skip = p.room-(n-p.sel.skip), 0
	}
	return p.emit != nil
}

func (p *printer) endRow() {
	if p.last != nil {
		p.last.add(p.text)
		p.text = p.text[:0]
	}
	p.spill()
}

func (p *printer) printRecords(e *entry) error {
	d, damaged := &p.decoder, e.Kind != scan.Intact
	if damaged && e.Magic == 2 { // go by what is there, whatever the length says
		e.data = bytes.Clone(e.data)
		binary.BigEndian.PutUint32(e.data[8:], uint32(len(e.data)-12))
	}
	before, room, skip, spills := p.output, p.room, p.sel.skip, p.spills
	for _ = d.Reset(e.data); p.room > 0 && p.err == nil && d.Next(); {
		r := d.Record()
		if !damaged && (r.Offset < e.from || r.Offset >= e.to) || !p.selects(e, r) || !p.admit(1) {
			continue
		}
		switch p.Format {
		case JSON:
			p.recordJSON(e, r)
		case Value:
			p.text = append(append(p.text, r.Value...), '\n')
		default:
			p.recordRow(e, r)
		}
		p.endRow()
	}
	if d.Err() == nil || damaged && !errors.Is(d.Err(), batch.ErrTooLarge) {
		return nil
	}
	if spills == p.spills && !p.IncludeDamaged && p.last == nil { // take back the rows of a batch that does not parse
		p.text, p.rows, p.room, p.sel.skip = p.text[:len(before.text)], before.rows, room, skip
	}
	return segfile.DecodeError(e.path, &e.Item, d.Err())
}

// printWhole prints a batch as one row, or as stored, if any record of it is selected.
func (p *printer) printWhole(e *entry) error {
	if e.Kind != scan.Intact {
		if p.Batches && !p.filter.onRecords() && p.emit != nil && p.sel.skip == 0 && p.admit(1) {
			p.batchRow(e)
		}
		return nil
	}
	if e.LastOffset < e.from || e.BaseOffset >= e.to {
		return nil
	}
	n := int64(1)
	if countsRecords := p.Format == Raw && (p.Limit != nil || p.Tail != nil); countsRecords || p.filter.onRecords() {
		d := &p.decoder
		n = 0
		for _ = d.Reset(e.data); d.Next(); {
			if r := d.Record(); r.Offset >= e.from && r.Offset < e.to && p.selects(e, r) {
				n++
			}
		}
		if n == 0 || d.Err() != nil {
			return segfile.DecodeError(e.path, &e.Item, d.Err())
		}
		if !countsRecords {
			n = 1
		}
	}
	switch {
	case !p.admit(n):
	case p.Batches:
		p.batchRow(e)
	default:
		p.text = append(p.text, e.data...)
		p.endRow()
	}
	return nil
}

// selects decodes a record if it is one of Kafka's own, and applies the filters.
func (p *printer) selects(e *entry, r *batch.Record) bool {
	p.decoded, p.undecoded = p.decoded[:0], nil
	switch {
	case e.Attributes.Has(batch.Control) && p.Decode != "none":
		p.decoded, p.undecoded = schema.AppendControlJSON(p.decoded, r.Key, r.Value)
	case p.sel.topic != schema.None:
		p.decoded, p.undecoded = schema.AppendJSON(p.decoded, p.sel.topic, r.Key, r.Value)
	}
	if p.filter != nil && !p.filter.matches(r, p.decoded, &p.folded) {
		return false
	}
	if p.undecoded != nil && p.remarked < 10 {
		p.remarked++
		p.remarks = append(p.remarks, fmt.Errorf("%s: a record is printed raw: %w", e.path, p.undecoded))
	}
	return true
}

// lastRows keeps the most recent rows.
type lastRows struct {
	keep int64
	rows [][]byte
}

func (l *lastRows) add(row []byte) {
	var reuse []byte
	if l.keep == 0 {
		return
	} else if int64(len(l.rows)) == l.keep {
		reuse, l.rows = l.rows[0][:0], l.rows[1:]
	}
	l.rows = append(l.rows, append(reuse, row...))
}
