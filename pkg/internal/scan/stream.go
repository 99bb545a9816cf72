package scan

import (
	"errors"
	"io"

	"logtool/pkg/segment/batch"
)

// A stream keeps its last streamKeep bytes, so the scanner may look streamReach
// past a bad batch and still come back.
const (
	streamChunk = 1 << 20
	streamReach = 16 << 20
	streamKeep  = 24 << 20
)

var errBehind = errors.New("judging this damage needs bytes that the stream has already passed; save it to a file and name that")

// stream is an io.ReaderAt over the recent part of an io.Reader.
type stream struct {
	r          io.Reader
	keep       int64
	chunks     [][]byte // all but the last are full
	start, end int64
	err        error
}

func (s *stream) ReadAt(p []byte, pos int64) (n int, err error) {
	for n < len(p) {
		at := pos + int64(n)
		switch {
		case at < s.start:
			return n, errBehind
		case at < s.end:
			n += copy(p[n:], s.chunks[(at-s.start)/streamChunk][(at-s.start)%streamChunk:])
		case s.err != nil:
			return n, s.err
		default:
			s.more()
		}
	}
	return n, nil
}

func (s *stream) more() {
	if (s.end-s.start)/streamChunk == int64(len(s.chunks)) {
		var chunk []byte
		for s.end-s.start > s.keep {
			chunk, s.chunks, s.start = s.chunks[0][:0], s.chunks[1:], s.start+streamChunk
		}
		if chunk == nil {
			chunk = make([]byte, 0, streamChunk)
		}
		s.chunks = append(s.chunks, chunk)
	}
	last := &s.chunks[len(s.chunks)-1]
	n, err := s.r.Read((*last)[len(*last):streamChunk])
	*last, s.end, s.err = (*last)[:len(*last)+n], s.end+int64(n), err
}

// admitLarge decides whether to follow a length that leads out of a stream's
// reach, and makes room for the batch if so. A damaged length must be caught
// first, while the batches that it would skip are still there.
func (s *Scanner) admitLarge(pos int64, h *batch.Header) bool {
	if !plausible(h) {
		return false
	}
	var next batch.Header
	for at := pos + 1; s.find(&at, pos+streamReach, streamReach/4, &next); at += next.Size {
		if s.sumMatches(pos, at, h) || next.BaseOffset == h.LastOffset+1 {
			return false
		}
	}
	if h.Size <= s.limit(s.opts.MaxBytes) {
		s.stream.keep = max(s.stream.keep, h.Size+streamKeep)
	}
	return true
}
