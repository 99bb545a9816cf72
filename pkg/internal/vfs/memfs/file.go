package memfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

type file struct {
	m        *FS
	id       int
	path     string
	writable bool
	closed   bool
}

// Open implements vfs.FS.
func (m *FS) Open(path string) (source.File, int64, error) {
	f, err := m.OpenFile(path, os.O_RDONLY)
	if err != nil {
		return nil, 0, err
	}
	info, err := f.Stat()
	return f, info.Size, err
}

// OpenFile implements vfs.FS.
func (m *FS) OpenFile(path string, flag int) (vfs.File, error) {
	kind, f := Open, &file{m: m, path: path, writable: flag != os.O_RDONLY}
	if flag&os.O_CREATE != 0 {
		kind = Create
	}
	err := m.do(kind, path, func() error {
		s, id, err := m.find(path)
		switch f.id = id; {
		case err != nil:
		case id < 0 && kind == Create:
			f.id, err = m.create(s, 0o600)
		case id < 0:
			err = syscall.ENOENT
		case flag&os.O_EXCL != 0:
			err = syscall.EEXIST
		case m.inodes[id].attr.Mode.IsDir():
			err = syscall.EISDIR
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *file) do(kind Kind, work func(*inode) error) error {
	return f.m.do(kind, f.path, func() error {
		if f.closed {
			return fs.ErrClosed
		} else if !f.writable && (kind == Write || kind == Truncate) {
			return syscall.EBADF
		}
		return work(&f.m.inodes[f.id])
	})
}

func (f *file) ReadAt(p []byte, position int64) (n int, err error) {
	err = f.do(Read, func(node *inode) error {
		if position < 0 {
			return syscall.EINVAL
		} else if f.m.Sectors != nil {
			if err := f.m.Sectors(f.path, position, int64(len(p))); err != nil {
				return err
			}
		}
		n = copy(p, node.data[min(position, int64(len(node.data))):])
		return nil
	})
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(p []byte, position int64) (n int, err error) {
	write := func(node *inode) error {
		if err := f.resize(node, max(len(node.data), int(position)+len(p))); err != nil {
			return err
		}
		n = copy(node.data[position:], p)
		return nil
	}
	err = f.do(Write, write)
	if short, ok := errors.AsType[Short](err); ok {
		f.m.mu.Lock()
		defer f.m.mu.Unlock()
		p = p[:len(p)/2]
		err = errors.Join(&fs.PathError{Op: string(Write), Path: f.path, Err: short.Cause}, write(&f.m.inodes[f.id]))
	}
	return n, err
}

// resize gives the file a copy of its data, which no clone shares.
func (f *file) resize(node *inode, size int) error {
	if more := roundUp(size) - roundUp(len(node.data)); more > 0 && more > f.m.free(node.device) {
		return syscall.ENOSPC
	}
	data := make([]byte, size)
	copy(data, node.data)
	node.data, node.attr.ModTime = data, clock
	return nil
}

func (f *file) Truncate(size int64) error {
	return f.do(Truncate, func(node *inode) error { return f.resize(node, int(size)) })
}

func (f *file) Sync() error {
	return f.do(Sync, func(node *inode) error {
		node.syncedData, node.syncedAttr = node.data, node.attr
		return nil
	})
}

func (f *file) Stat() (info source.Info, err error) {
	err = f.do(Stat, func(*inode) error {
		info = f.m.info(f.id)
		return nil
	})
	return info, err
}

func (f *file) StartWriteback(_, _ int64) {}

func (f *file) Close() error {
	if !f.writable {
		return nil
	}
	return f.do(Close, func(*inode) error {
		f.closed = true
		return nil
	})
}
