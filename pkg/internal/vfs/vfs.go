// Package vfs is the one way to the disk. Every read and write of a partition
// goes through FS, and nothing is durable until File.Sync or FS.SyncDir says
// so, which lets tests fail or crash any single operation.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// ErrLocked means that another process holds a lock.
var ErrLocked = errors.New("lock is held")

// FS is a file system. Errors name the file. What root creates belongs from the
// start to the owner of its directory, where the system allows that.
type FS interface {
	// OpenFile opens a regular file and refuses anything else without
	// blocking. It never opens a symbolic link for writing.
	OpenFile(path string, flag int) (File, error)
	Stat(path string) (Info, error)
	Lstat(path string) (Info, error)
	// ReadDir lists a directory, sorted by name.
	ReadDir(path string) ([]Entry, error)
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
	// Locked reports whether somebody holds Lock(path), without taking it.
	Locked(path string) bool
}

// File is an open regular file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (Info, error)
	Truncate(size int64) error
	Sync() error
	// StartWriteback asks the kernel to begin writing a range out, so that a
	// later Sync is short. It promises nothing.
	StartWriteback(position, length int64)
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

var mounts sync.Map // root directory → FS

// Mount serves every path under root from fsys until unmount is called. Tests
// use it to put a simulated disk under the public API and the commands.
func Mount(root string, fsys FS) (unmount func()) {
	mounts.Store(root, fsys)
	return func() { mounts.Delete(root) }
}

// At returns the file system that holds path.
func At(path string) FS {
	found := OS
	for root, fsys := range mounts.Range {
		rest, ok := strings.CutPrefix(path, root.(string))
		if ok && (rest == "" || rest[0] == filepath.Separator) {
			found = fsys.(FS)
		}
	}
	return found
}
