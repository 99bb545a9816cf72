package kafkadump

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
)

const (
	flushSize    = 128 << 10
	remarksLimit = 1 << 20
)

// output buffers both streams.
type output struct {
	lines
	stdout, stderr io.Writer
	failed         error // the first failed write to stdout
	remarks        [len(headings)]remarks
}

// A remarkKind is a list that Kafka's tool prints on stderr when it is done.
type remarkKind int

const (
	offsetMismatch remarkKind = iota
	timestampMismatch
	timestampOrder
	offsetNotFound
	offsetGap
)

var headings = [...]string{
	offsetMismatch:    "Mismatches in :",
	timestampMismatch: "Found timestamp mismatch in :",
	timestampOrder:    "Found out of order timestamp in :",
	offsetNotFound:    "The following indexed offsets are not found in :",
	offsetGap:         "Non-consecutive offsets in ",
}

// remarkLines has the text before each of a remark's two numbers.
var remarkLines = [len(headings)][2]string{
	offsetMismatch:    {"  Index offset: ", ", log offset: "},
	timestampMismatch: {"  Index timestamp: ", ", log timestamp: "},
	timestampOrder:    {"  Index timestamp: ", ", Previously indexed timestamp: "},
	offsetNotFound:    {"Indexed offset: ", ", found log offset: "},
	offsetGap:         {"  ", " is followed by "},
}

type remarks struct {
	path string // under the last heading
	text []byte
}

// endLine ends a line. Now and then it writes, and looks whether to go on.
func (o *output) endLine(ctx context.Context) error {
	if o.buf = append(o.buf, '\n'); len(o.buf) < flushSize {
		return o.failed
	}
	if err := o.flush(); err != nil {
		return err
	}
	return ctx.Err()
}

func (o *output) flush() error {
	err := o.write(o.buf)
	o.buf = o.buf[:0]
	return err
}

func (o *output) write(text []byte) error {
	if o.failed == nil && len(text) > 0 {
		if _, err := o.stdout.Write(text); err != nil {
			o.failed = gaveUp(err)
		}
	}
	return o.failed
}

// warn writes a line to stderr, in its place among those of stdout.
func (o *output) warn(line string) error {
	err := o.flush()
	_, _ = fmt.Fprintln(o.stderr, line) // there is nowhere to report a failure
	return err
}

// remark notes a finding in a file. Findings wait for the end of the run,
// unless there are so many that memory would grow with the log.
func (o *output) remark(kind remarkKind, path string, first, second int64) {
	r := &o.remarks[kind]
	if r.path != path {
		r.path = path
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		r.text = append(r.text, headings[kind]+path+"\n"...)
	}
	r.text = appendNumber(r.text, remarkLines[kind][0], first)
	r.text = append(appendNumber(r.text, remarkLines[kind][1], second), '\n')
	if len(r.text) > remarksLimit {
		_ = o.flushRemarks() // the next line fails too
	}
}

func (o *output) flushRemarks() error {
	err := o.flush()
	for i, r := range o.remarks {
		if err == nil && len(r.text) > 0 {
			_, _ = o.stderr.Write(r.text) // there is nowhere to report a failure
		}
		o.remarks[i] = remarks{text: r.text[:0]}
	}
	return err
}
