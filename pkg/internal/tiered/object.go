package tiered

import (
	"bytes"
	"io"
	"time"

	"logtool/pkg/internal/source"
)

type reader interface {
	io.ReaderAt
	io.Closer
}

// object is the bytes of one file. The zero value is none.
type object struct {
	size    int64
	modTime time.Time
	open    func() (reader, error)
}

type joined struct {
	io.ReaderAt
	io.Closer
}

type file struct {
	reader
	info source.Info
}

func (f file) Stat() (source.Info, error) { return f.info, nil }

func stored(t source.Tree, path string) (object, error) {
	info, err := t.Stat(path)
	return object{info.Size, info.ModTime, func() (reader, error) {
		f, _, err := t.Open(path)
		return f, err
	}}, err
}

func inMemory(data []byte) object {
	return object{size: int64(len(data)), open: func() (reader, error) { return joined{bytes.NewReader(data), io.NopCloser(nil)}, nil }}
}

func (o object) part(position, size int64) object {
	return object{size, o.modTime, func() (reader, error) {
		r, err := o.open()
		return joined{io.NewSectionReader(r, position, size), r}, err
	}}
}

// read gives up to length bytes; none if there is no object. path names it in an error.
func (o object) read(path string, position, length int64) ([]byte, error) {
	if o.open == nil {
		return nil, nil
	}
	r, err := o.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return source.ReadRange(r, path, position, min(length, o.size-position))
}
