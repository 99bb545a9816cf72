package ingest

import (
	"bytes"
	"errors"
	"fmt"

	"logtool/pkg/segment/batch"
)

// Lines is a record a line.
var Lines = &Format{true, func(e *encoder) parser {
	return &lineParser{encoder: e, limit: e.in.MaxRecordBytes + int64(len(e.in.KeySeparator)) + 1, take: e.plainLine}
}}

// lineParser splits text into lines, ended by LF or CRLF.
type lineParser struct {
	*encoder
	take       func(line []byte) error
	unfinished func(whole bool) error // objects if take waits for more lines
	limit      int64
	partial    []byte
}

// lineError is a fault of the input at a line.
type lineError struct {
	number int64
	error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d of the input: %v", e.number, e.error) }
func (e *lineError) Unwrap() error { return e.error }

func (p *lineParser) parse(data []byte) error {
	for len(data) > 0 {
		end := bytes.IndexByte(data, '\n')
		piece := data
		if end >= 0 {
			piece = data[:end]
		}
		if int64(len(p.partial)+len(piece)) > p.limit {
			return &lineError{p.line + 1, fmt.Errorf("its length is %w for a record of %d bytes (--max-record-bytes)", batch.ErrTooLarge, p.in.MaxRecordBytes)}
		}
		if end < 0 || len(p.partial) > 0 {
			p.partial = append(growTwofold(p.partial, len(piece)), piece...)
			if piece = p.partial; end < 0 {
				return nil
			}
		}
		if err := p.next(piece); err != nil {
			return err
		}
		data, p.partial = data[end+1:], p.partial[:0]
	}
	return nil
}

// growTwofold spares a very long line the many copies of append's slower growth.
func growTwofold(b []byte, n int) []byte {
	if cap(b)-len(b) >= n {
		return b
	}
	return append(make([]byte, 0, 2*len(b)+n), b...)
}

func (p *lineParser) next(line []byte) error {
	p.line++
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return p.place(p.take(line))
}

// place gives an error the current line, unless it has one.
func (p *lineParser) place(err error) error {
	if err == nil {
		return nil
	}
	if placed := new(*lineError); errors.As(err, placed) {
		return err
	}
	return &lineError{p.line, err}
}

func (p *lineParser) end(whole bool) error {
	if len(p.partial) > 0 && !whole {
		p.in.Warn(fmt.Errorf("line %d had not ended, and was not written", p.line+1))
	} else if len(p.partial) > 0 {
		if p.line == 0 && bytes.IndexByte(p.partial[:len(p.partial)-1], '\r') >= 0 {
			p.in.Warn(errors.New(`the input has CR but no LF, so it is one line; tr '\r' '\n' makes it several`))
		}
		if err := p.next(p.partial); err != nil {
			return err
		}
	}
	if p.unfinished != nil {
		return p.unfinished(whole)
	}
	return nil
}

// plainLine takes a line as a value, or as a key and a value.
func (e *encoder) plainLine(line []byte) error {
	r := batch.Record{Value: line}
	if separator := e.in.KeySeparator; separator != nil {
		var found bool
		if r.Key, r.Value, found = bytes.Cut(line, separator); !found {
			return fmt.Errorf("it has no key separator, %q", separator)
		}
	}
	return e.add(&r, false)
}
