package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// OS is the operating system's file system.
var OS FS = osFS{}

type osFS struct{}

type osFile struct {
	*os.File
	size int64 // when it was opened
}

func (o osFS) OpenFile(path string, flag int) (File, error) {
	var dir Info
	if flag&os.O_CREATE != 0 {
		dir, _ = o.Stat(filepath.Dir(path)) // the open reports any failure
	}
	var f *os.File
	err := asOwner(dir, func() (err error) {
		f, err = os.OpenFile(path, openFlags(path, flag), 0o600)
		return err
	})
	if err != nil {
		if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() && !errors.Is(err, fs.ErrExist) {
			return nil, NotRegular(path, info.Mode())
		}
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = NotRegular(path, info.Mode())
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return osFile{f, info.Size()}, nil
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

func (f osFile) Stat() (Info, error)         { return describe(f.File.Stat()) }
func (osFS) Stat(path string) (Info, error)  { return describe(os.Stat(path)) }
func (osFS) Lstat(path string) (Info, error) { return describe(os.Lstat(path)) }
func (osFS) Rename(from, to string) error    { return os.Rename(from, to) }
func (osFS) Link(from, to string) error      { return os.Link(from, to) }
func (osFS) Remove(path string) error        { return os.Remove(path) }

func (o osFS) Mkdir(path string) error {
	dir, err := o.Stat(filepath.Dir(filepath.Clean(path)))
	if err != nil {
		return err
	}
	return asOwner(dir, func() error { return os.Mkdir(path, dir.Mode.Perm()) })
}

func describe(fi fs.FileInfo, err error) (Info, error) {
	if err != nil {
		return Info{}, err
	}
	info := Info{Attr: Attr{Mode: fi.Mode(), ModTime: fi.ModTime()}, Size: fi.Size()}
	info.UID, info.GID, info.Device = identity(fi)
	return info, nil
}

func (osFS) ReadDir(path string) ([]Entry, error) {
	list, err := os.ReadDir(path)
	entries := make([]Entry, len(list))
	for i, e := range list {
		entries[i] = Entry{e.Name(), e.Type()}
	}
	return entries, err
}

func (osFS) SetAttr(path string, attr Attr) error {
	if !attr.ModTime.IsZero() {
		if err := os.Chtimes(path, attr.ModTime, attr.ModTime); err != nil {
			return err
		}
	}
	// Some mounts have neither modes nor owners to give.
	for _, err := range []error{setOwner(path, attr), os.Chmod(path, attr.Mode&(fs.ModePerm|fs.ModeSetgid))} {
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}
