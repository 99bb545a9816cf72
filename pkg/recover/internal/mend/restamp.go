package mend

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"logtool/pkg/internal/source"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/scan"
)

// adoptedEpoch is the leader epoch of every adopted batch. No leader's is lower,
// and it is the same whichever copy of the metadata log is asked.
const adoptedEpoch = 0

// restamper opens sound logs as they read once adopted: with adoptedEpoch, and
// with producer ids raised by shift. Every batch keeps its size and position.
type restamper struct {
	source.Opener
	shift int64
}

func (r restamper) Open(path string) (source.File, int64, error) {
	f, size, err := r.Opener.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return &restamped{File: f, path: path, size: size, shift: r.shift}, size, nil
}

// restamped follows the batches as it is read, so reading in order costs least.
type restamped struct {
	source.File
	path        string
	size, shift int64

	mu      sync.Mutex
	frames  *scan.Frames
	end     int64  // of the batch that frames is at
	stamped []byte // that batch's new header, once it is made
	header  [batch.HeaderSize]byte
}

func (f *restamped) ReadAt(buf []byte, position int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, err := f.File.ReadAt(buf, position)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	if f.frames == nil || position < f.frames.Position {
		f.release()
		f.frames, f.end = scan.NewFrames(f.File, f.path, 0, f.size), 0
	}
	for at := position; at < position+int64(n); at = f.end {
		if err := f.seek(at, buf[at-position:n]); err != nil {
			f.release()
			return 0, err
		}
		if skip := at - f.frames.Position; skip < int64(len(f.stamped)) {
			copy(buf[at-position:n], f.stamped[skip:])
		}
	}
	return n, err
}

// seek moves on to the batch that holds a position, given the bytes that have been
// read from there on. Nothing locks the source, so it checks that batch once more.
func (f *restamped) seek(position int64, read []byte) error {
	if position < f.end {
		return nil
	}
	h := &f.frames.Header
	for f.end <= position && f.frames.Next() {
		f.end += h.Size
	}
	if f.end <= position || !f.frames.Valid() {
		return errors.Join(f.frames.ReadErr(), fmt.Errorf("%s: at position %d it no longer reads as it did when it was checked", f.path, f.frames.Position))
	}
	if f.stamped = nil; h.Magic < 2 {
		return nil
	}
	if position > f.frames.Position || copy(f.header[:], read) < len(f.header) {
		if n, err := f.File.ReadAt(f.header[:], f.frames.Position); n < len(f.header) {
			return fmt.Errorf("%s: position %d: %w", f.path, f.frames.Position, err)
		}
	}
	f.stamped = f.header[:]
	if batch.Assign(f.stamped, h.BaseOffset, adoptedEpoch); h.ProducerID >= 0 {
		batch.SetProducer(f.stamped, h.ProducerID+f.shift)
	}
	return nil
}

func (f *restamped) release() {
	if f.frames != nil {
		f.frames.Close()
	}
	f.frames = nil
}

func (f *restamped) Close() error {
	f.release()
	return f.File.Close()
}
