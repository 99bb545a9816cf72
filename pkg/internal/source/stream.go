package source

import (
	"errors"
	"io"
	"io/fs"
	"math"
)

const (
	streamChunk = 1 << 20
	streamKeep  = 24 << 20
)

var errBehind = errors.New("judging this damage needs bytes that the stream has already passed; save it to a file and name that")

// Stream is a Tree of one file that can be read only once, such as a pipe. It
// keeps its last 24 MiB, so that a reader may look ahead and come back.
type Stream struct {
	name       string
	r          io.Reader
	keep       int64
	chunks     [][]byte // all but the last are full
	start, end int64
	err        error
}

// NewStream serves r under a name.
func NewStream(r io.Reader, name string) *Stream { return &Stream{name: name, r: r, keep: streamKeep} }

// Keep makes room to come back from so many bytes farther ahead.
func (s *Stream) Keep(more int64) { s.keep = max(s.keep, more+streamKeep) }

// Passed is how many bytes have come: the size, once a read has met the end.
func (s *Stream) Passed() int64 { return s.end }

// Open gives the size as the largest there can be.
func (s *Stream) Open(path string) (File, int64, error) {
	info, err := s.Stat(path)
	return streamFile{s}, info.Size, err
}

// Stat implements Tree.
func (s *Stream) Stat(path string) (Info, error) {
	if path != s.name {
		return Info{}, &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	return Info{Size: math.MaxInt64}, nil
}

// Lstat implements Tree.
func (s *Stream) Lstat(path string) (Info, error) { return s.Stat(path) }

// ReadDir implements Tree.
func (s *Stream) ReadDir(string) ([]Entry, error) { return nil, nil }

// Real implements Tree.
func (s *Stream) Real(path string) string { return path }

// Locked implements Tree.
func (s *Stream) Locked(string) bool { return false }

type streamFile struct{ *Stream }

func (streamFile) Close() error          { return nil }
func (f streamFile) Stat() (Info, error) { return Info{Size: f.end}, nil }

// ReadAt implements io.ReaderAt.
func (s *Stream) ReadAt(p []byte, pos int64) (n int, err error) {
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

func (s *Stream) more() {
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
