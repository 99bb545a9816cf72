// Package vfs is the one way to write. Nothing is durable until File.Sync or
// FS.SyncDir says so, which lets tests fail or crash any single operation.
package vfs

import (
	"errors"
	"io"

	"logtool/pkg/internal/source"
)

// ErrLocked means that another process holds a lock.
var ErrLocked = errors.New("lock is held")

// FS is a file system. Errors name the file. What root creates belongs from the
// start to the owner of its directory, where the system allows that.
type FS interface {
	source.Tree
	// OpenFile opens a regular file and refuses anything else without
	// blocking. It never opens a symbolic link for writing.
	OpenFile(path string, flag int) (File, error)
	Mkdir(path string) error
	Rename(from, to string) error
	Link(from, to string) error
	Remove(path string) error
	// SetAttr gives a file an owner, a mode and, unless it is zero, a
	// modification time. An owner that the process may not give is left.
	SetAttr(path string, attr Attr) error
	// SyncDir makes the directory's entries durable.
	SyncDir(path string) error
	// Free is the number of bytes that can still be written beside path.
	Free(path string) (int64, error)
	// Lock locks an existing file as a broker does, or a directory.
	Lock(path string) (io.Closer, error)
}

// File is an open regular file.
type File interface {
	source.File
	io.WriterAt
	Truncate(size int64) error
	Sync() error
	// StartWriteback asks the kernel to begin writing a range out, so that a
	// later Sync is short. It promises nothing.
	StartWriteback(position, length int64)
}

// Attr is a file's owner, mode and modification time.
type Attr = source.Attr

// Host is the file system in which the paths of the public API lie. Tests put a
// simulated disk in its place.
var Host FS = osFS{}
