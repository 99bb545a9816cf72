// Package source is the one way to read. A Tree is handed down from the call
// that names it, so the same code checks a directory, a stream, a simulated disk
// or a repair that exists only as a plan.
package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// Tree is a read-only tree of files. Errors name the file.
type Tree interface {
	Opener
	Stat(path string) (Info, error)
	Lstat(path string) (Info, error)
	// ReadDir lists a directory, sorted by name.
	ReadDir(path string) ([]Entry, error)
	// Real is the same for all spellings of one path.
	Real(path string) string
	// Locked reports whether a writer holds the file or directory.
	Locked(path string) bool
}

// Opener opens a regular file and gives its size. It refuses anything else
// without blocking.
type Opener interface {
	Open(path string) (File, int64, error)
}

// File is an open regular file.
type File interface {
	io.ReaderAt
	io.Closer
	Stat() (Info, error)
}

// Attr is what a file takes over from the one it replaces or lies beside.
type Attr struct {
	Mode    fs.FileMode `json:"mode"`
	UID     int         `json:"uid"`
	GID     int         `json:"gid"`
	ModTime time.Time   `json:"mod_time,omitzero"`
}

// Info describes a file.
type Info struct {
	Attr
	Size   int64
	Device uint64
}

// Entry is a name in a directory, with the type bits of its mode.
type Entry struct {
	Name string
	Type fs.FileMode
}

// MaxSmallFile bounds the files that are read whole: indexes and checkpoints.
const MaxSmallFile = 256 << 20

// ReadFile reads a whole file of at most MaxSmallFile bytes.
func ReadFile(t Tree, path string) ([]byte, error) {
	f, size, err := t.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadRange(f, path, 0, size)
}

// ReadRange reads up to length bytes; fewer if the file has shrunk.
func ReadRange(f io.ReaderAt, path string, position, length int64) ([]byte, error) {
	if length > MaxSmallFile {
		return nil, fmt.Errorf("%s: %d bytes is past the limit of %d for a file of this kind", path, length, MaxSmallFile)
	}
	data := make([]byte, length)
	n, err := f.ReadAt(data, position)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return data[:n], nil
}

// ReadEnd fills buf with the last bytes of a file that was listed as a regular one, and
// gives its size. It is false on any failure, for a caller that has a slower way which says why.
func ReadEnd(t Tree, path string, buf []byte) (size int64, ok bool) {
	if direct, is := t.(interface {
		ReadEnd(string, []byte) (int64, bool)
	}); is {
		return direct.ReadEnd(path, buf)
	}
	f, size, err := t.Open(path)
	if err != nil {
		return 0, false
	}
	defer f.Close()
	n, _ := f.ReadAt(buf, max(size-int64(len(buf)), 0))
	return size, n == len(buf)
}

// ReadDirTelling is ReadDir. A tree that lists in parts also hands each to tell as it
// comes, in no order. Those are only hints: some may be left out.
func ReadDirTelling(t Tree, path string, tell func(part []Entry)) ([]Entry, error) {
	if parts, is := t.(interface {
		ReadDirTelling(string, func([]Entry)) ([]Entry, error)
	}); is {
		return parts.ReadDirTelling(path, tell)
	}
	return t.ReadDir(path)
}

// Missing reports whether err says that a file does not exist.
func Missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// Exists reports whether path names anything.
func Exists(t Tree, path string) (bool, error) {
	_, err := t.Lstat(path)
	if Missing(err) {
		return false, nil
	}
	return err == nil, err
}

// NotRegular is the refusal of something that stands in a file's place.
func NotRegular(path string, mode fs.FileMode) error {
	kind := "a special file"
	switch {
	case mode.IsDir():
		kind = "a directory"
	case mode&fs.ModeSymlink != 0:
		kind = "a symbolic link"
	case mode&fs.ModeNamedPipe != 0:
		kind = "a FIFO"
	case mode&fs.ModeDevice != 0:
		kind = "a device"
	}
	return fmt.Errorf("%s: is %s, not a regular file", path, kind)
}

// Cancellable makes reads fail once ctx is done.
func Cancellable(ctx context.Context, r io.ReaderAt) io.ReaderAt { return cancellable{ctx, r} }

type cancellable struct {
	ctx context.Context
	r   io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, pos int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.r.ReadAt(p, pos)
}
