package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Tee reads content and writes each byte out as it first passes, so that the
// scan that checks a mended log also stages it. It is not safe for concurrent use.
type Tee struct {
	source  *Reader
	r       io.ReaderAt
	file    vfs.File
	path    string
	attr    vfs.Attr
	written int64
	err     error
}

// Tee starts to stage a log's new content, which Apply must then be given. It
// returns nil if the change is a cut, which needs no new file.
func (r *Run) Tee(ctx context.Context, c Change) (*Tee, error) {
	if exists, err := source.Exists(vfs.Host, c.Path); err != nil || exists && c.Content.prefixOf(c.Path) {
		return nil, err
	}
	if err := r.makeDirs(); err != nil {
		return nil, err
	}
	attr, err := r.attrFor(c)
	if err != nil {
		return nil, err
	}
	r.staged[c.Path] = r.nextName()
	return newTee(ctx, filepath.Join(r.pending, r.staged[c.Path]), c.Content, attr)
}

func newTee(ctx context.Context, path string, content Content, attr vfs.Attr) (*Tee, error) {
	f, err := vfs.Create(path, attr)
	if err != nil {
		return nil, err
	}
	r := content.Open()
	return &Tee{source: r, r: source.Cancellable(ctx, r), file: f, path: path, attr: attr}, nil
}

// ReadAt implements io.ReaderAt.
func (t *Tee) ReadAt(p []byte, position int64) (int, error) {
	n, err := t.r.ReadAt(p, position)
	if end := position + int64(n); t.err == nil && position <= t.written && t.written < end {
		const stride = 8 << 20
		if _, t.err = t.file.WriteAt(p[t.written-position:n], t.written); end/stride > t.written/stride {
			t.file.StartWriteback(0, end/stride*stride)
		}
		t.written = end
	}
	if t.err != nil {
		return 0, t.err
	}
	return n, err
}

// Close writes what was not read, and syncs.
func (t *Tee) Close() error {
	defer t.source.Close()
	size := t.source.content.Size()
	for buf := make([]byte, min(size-t.written, 256<<10)); t.written < size && t.err == nil; {
		if _, err := t.ReadAt(buf[:min(int64(len(buf)), size-t.written)], t.written); errors.Is(err, io.EOF) {
			t.err = fmt.Errorf("%s: a file that it is copied from has shrunk", t.path)
		} else {
			t.err = err
		}
	}
	return errors.Join(t.err, vfs.Finish(t.file, t.path, t.attr))
}
