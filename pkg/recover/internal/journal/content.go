package journal

import (
	"io"
	"sort"
	"sync"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Content describes a file's bytes as pieces of existing files and of memory,
// so that a repaired log can be read, and judged, before anything is written.
type Content struct{ pieces []piece }

type piece struct {
	path     string // or else data
	data     []byte
	position int64 // in path
	length   int64
	end      int64 // in the content
}

// Edit puts other content in the place of a range.
type Edit struct {
	Position, Length int64
	With             Content
}

// Range is a part of an existing file.
func Range(path string, position, length int64) (c Content) {
	c.add(piece{path: path, position: position, length: length})
	return c
}

// Bytes is content held in memory.
func Bytes(data []byte) (c Content) {
	c.add(piece{data: data, length: int64(len(data))})
	return c
}

// Size is the content's length.
func (c Content) Size() int64 {
	if len(c.pieces) == 0 {
		return 0
	}
	return c.pieces[len(c.pieces)-1].end
}

// Append adds other content at the end.
func (c *Content) Append(other Content) { c.addRange(other, 0, other.Size()) }

func (c *Content) add(p piece) {
	if p.length == 0 {
		return
	}
	p.end = c.Size() + p.length
	if n := len(c.pieces) - 1; n >= 0 && p.path != "" && c.pieces[n].path == p.path && c.pieces[n].position+c.pieces[n].length == p.position {
		c.pieces[n].length, c.pieces[n].end = c.pieces[n].length+p.length, p.end
		return
	}
	c.pieces = append(c.pieces, p)
}

// slice is the part of one piece that starts at position and ends by to.
func (c Content) slice(position, to int64) piece {
	p := c.pieces[sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].end > position })]
	skip := position - (p.end - p.length)
	p.position, p.length = p.position+skip, min(p.end, to)-position
	if p.path == "" {
		p.data = p.data[skip : skip+p.length]
	}
	return p
}

func (c *Content) addRange(from Content, position, to int64) {
	for position < to {
		p := from.slice(position, to)
		c.add(p)
		position += p.length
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

// prefixOf reports whether c is just the beginning of the file at path.
func (c Content) prefixOf(path string) bool {
	return len(c.pieces) == 0 || len(c.pieces) == 1 && c.pieces[0].path == path && c.pieces[0].position == 0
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
		if p.path == "" {
			n += copy(buf[n:], p.data)
			continue
		}
		var f source.File
		if f, err = r.file(p.path); err == nil {
			var read int
			read, err = f.ReadAt(buf[n:n+int(p.length)], p.position)
			n += read
		}
	}
	return n, err
}

func (r *Reader) file(path string) (f source.File, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f = r.files[path]; f == nil {
		if f, _, err = vfs.Host.Open(path); err == nil {
			r.files[path] = f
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
