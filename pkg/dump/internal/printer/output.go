// Package printer runs streams through a format's sinks, on as many goroutines
// as help, and writes the rows and the remarks on them in order.
package printer

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"logtool/pkg/dump/internal/sink"
	"logtool/pkg/dump/internal/stream"
	"logtool/pkg/segment/batch"
)

// Output is where all the streams of one run go.
type Output struct {
	Format *sink.Format
	Style  sink.Style
	Limit  int64 // on Rows
	To     io.Writer
	Warn   func(error)

	Rows, Damaged, Undecoded int64
	Failed                   error // to write, which ends the whole run

	headed bool
	named  int // undecoded records
	noted  map[string]bool
}

// Print writes a stream's rows: all that were read, even if reading then fails.
func (o *Output) Print(s *stream.Stream) error {
	if s.Limit != nil || s.Tail != nil || s.Follow || s.ByBatch() {
		p := o.newPrinter(s)
		return p.finish(s.Send(p))
	}
	pipe := o.startParallel(s)
	return pipe.Finish(s.Send(pipe))
}

// PrintEntries writes the entries of a file, which have a heading of their own.
func (o *Output) PrintEntries(e *stream.Entries) error {
	w := bufio.NewWriter(o.To)
	o.Format.Entries(w, o.Style, e)
	if o.Failed, o.Rows, o.headed = w.Flush(), o.Rows+int64(len(e.Selected)), false; e.Damage != nil {
		o.Note(e.Damage)
	}
	return o.Failed
}

func (o *Output) write(text []byte, rows int64, remarks []error) error {
	if len(text) > 0 {
		if !o.headed && o.Format.Heading != nil {
			o.headed, text = true, append([]byte(o.Format.Heading(o.Style)), text...)
		}
		_, o.Failed = o.To.Write(text)
	}
	o.Rows += rows
	for _, remark := range remarks {
		o.Note(remark)
	}
	return o.Failed
}

// Note passes a remark on, once. Past a thousand it passes on only damage.
func (o *Output) Note(remark error) {
	if _, undecoded := errors.AsType[*stream.UndecodedError](remark); undecoded {
		if o.named++; o.named <= stream.NamedUndecoded {
			o.Warn(remark)
		}
		return
	}
	key, full := remark.Error(), len(o.noted) >= 1000
	damage, isDamage := errors.AsType[*batch.CorruptionError](remark)
	if isDamage {
		key = fmt.Sprint(damage.Path, damage.Position)
	}
	if o.noted[key] || full && !isDamage {
		return
	}
	if o.noted == nil {
		o.noted = map[string]bool{}
	}
	if !full {
		o.noted[key] = true
	}
	if isDamage {
		o.Damaged++
	}
	o.Warn(remark)
}
