package plan

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"sync"

	"logtool/pkg/internal/source"
)

// Content describes a file's bytes as pieces of existing files and of memory,
// so that a repaired log can be read, and judged, before anything is written.
type Content struct{ pieces []Piece }

// Piece is a range of a file, or bytes in memory.
type Piece struct {
	Source   source.Opener
	Path     string // or else Data
	Data     []byte
	Position int64 // in Path
	Length   int64
	End      int64 // in the content
}

// Edit puts other content in the place of a range.
type Edit struct {
	Position, Length int64
	With             Content
}

// Range is a part of an existing file.
func Range(t source.Opener, path string, position, length int64) (c Content) {
	c.add(Piece{Source: t, Path: path, Position: position, Length: length})
	return c
}

// Bytes is content held in memory.
func Bytes(data []byte) (c Content) {
	c.add(Piece{Data: data, Length: int64(len(data))})
	return c
}

// Size is the content's length.
func (c Content) Size() int64 {
	if len(c.pieces) == 0 {
		return 0
	}
	return c.pieces[len(c.pieces)-1].End
}

// Append adds other content at the end.
func (c *Content) Append(other Content) { c.addRange(other, 0, other.Size()) }

func (c *Content) add(p Piece) {
	if p.Length == 0 {
		return
	}
	p.End = c.Size() + p.Length
	if n := len(c.pieces) - 1; n >= 0 && p.Path != "" && c.pieces[n].Path == p.Path && c.pieces[n].Position+c.pieces[n].Length == p.Position {
		c.pieces[n].Length, c.pieces[n].End = c.pieces[n].Length+p.Length, p.End
		return
	}
	c.pieces = append(c.pieces, p)
}

// slice is the part of one piece that starts at position and ends by to.
func (c Content) slice(position, to int64) Piece {
	p := c.pieces[sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].End > position })]
	skip := position - (p.End - p.Length)
	p.Position, p.Length = p.Position+skip, min(p.End, to)-position
	if p.Path == "" {
		p.Data = p.Data[skip : skip+p.Length]
	}
	return p
}

func (c *Content) addRange(from Content, position, to int64) {
	for position < to {
		p := from.slice(position, to)
		c.add(p)
		position += p.Length
	}
}

// Splice applies edits, which are in order and do not overlap.
func (c Content) Splice(edits ...Edit) (out Content) {
	var at int64
	for _, e := range edits {
		out.addRange(c, at, e.Position)
		out.Append(e.With)
		at = e.Position + e.Length
	}
	out.addRange(c, at, c.Size())
	return out
}

// Pieces lists what the content is made of. The list must not be changed.
func (c Content) Pieces() []Piece { return c.pieces }

// PrefixOf reports whether c is just the beginning of the file at path.
func (c Content) PrefixOf(path string) bool {
	return len(c.pieces) == 0 || len(c.pieces) == 1 && c.pieces[0].Path == path && c.pieces[0].Position == 0
}

// Reader reads content, concurrently if need be. Close it.
type Reader struct {
	content Content
	mu      sync.Mutex
	files   map[string]source.File
}

// Open returns a reader, which opens files as it comes to them.
func (c Content) Open() *Reader { return &Reader{content: c, files: map[string]source.File{}} }

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(buf []byte, position int64) (n int, err error) {
	for n < len(buf) && err == nil {
		at := position + int64(n)
		if at >= r.content.Size() {
			return n, io.EOF
		}
		p := r.content.slice(at, position+int64(len(buf)))
		if p.Path == "" {
			n += copy(buf[n:], p.Data)
			continue
		}
		var f source.File
		if f, err = r.file(p); err == nil {
			var read int
			read, err = f.ReadAt(buf[n:n+int(p.Length)], p.Position)
			if n += read; errors.Is(err, io.EOF) && read < int(p.Length) {
				err = fmt.Errorf("%s: it has shrunk since it was checked", p.Path)
			}
		}
	}
	return n, err
}

func (r *Reader) file(p Piece) (f source.File, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f = r.files[p.Path]; f == nil {
		if f, _, err = p.Source.Open(p.Path); err == nil {
			r.files[p.Path] = f
		}
	}
	return f, err
}

// Close releases the files. They were only read, so nothing can be lost.
func (r *Reader) Close() {
	for _, f := range r.files {
		_ = f.Close()
	}
}
