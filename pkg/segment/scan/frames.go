package scan

import (
	"errors"
	"io"

	"logtool/pkg/segment/batch"
)

// Frames follows the length fields of a log blindly, as a broker does. It reads
// headers only, checks nothing unless asked, and stops at the first length that
// cannot be right. Close it.
type Frames struct {
	// Header and Position describe the batch that Next found. After Next has
	// returned false, Position is where it stopped.
	Header   batch.Header
	Position int64

	s      *Scanner
	next   int64
	broken error
}

// NewFrames walks r from the batch at start to the position end.
func NewFrames(r io.ReaderAt, path string, start, end int64) *Frames {
	return &Frames{s: New(r, end, Options{Path: path}), next: start}
}

// Next moves to the next batch that lies wholly before the end.
func (f *Frames) Next() bool {
	if f.Position = f.next; f.s.endsAt(f.next) {
		return false
	}
	f.broken = f.Header.Parse(f.s.peek(f.next, batch.HeaderSize))
	if f.broken == nil && f.Header.Size > f.s.size-f.next {
		f.broken = errors.New("the file ends inside the batch")
	}
	if f.broken != nil {
		return false
	}
	f.next += f.Header.Size
	return true
}

// Valid reports whether the batch's checksum holds. It streams any size.
func (f *Frames) Valid() bool { return f.s.sumMatches(f.Position, f.next, &f.Header) }

// Bytes reads the batch, and lends it until the next call. It refuses one past
// maxBytes; 0 means batch.DefaultMaxBytes.
func (f *Frames) Bytes(maxBytes int64) ([]byte, error) {
	return f.s.load(f.Position, f.Header.Size, maxBytes)
}

// Err is the failure to read, or the *batch.CorruptionError, that ended the walk.
func (f *Frames) Err() error {
	if f.s.err != nil || f.broken == nil {
		return f.s.err
	}
	return &batch.CorruptionError{Path: f.s.path, Position: f.Position, Length: f.s.size - f.Position, Cause: f.broken}
}

// ReadErr is Err without the corruption.
func (f *Frames) ReadErr() error { return f.s.err }

// Close releases the buffer. It does not close the reader.
func (f *Frames) Close() { f.s.Close() }
