package vfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"logtool/pkg/internal/source"
)

type osFS struct{}

type osFile struct {
	*os.File
	size int64 // when it was opened
}

func (o osFS) OpenFile(path string, flag int) (File, error) {
	var dir source.Info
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
			return nil, source.NotRegular(path, info.Mode())
		}
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = source.NotRegular(path, info.Mode())
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return osFile{f, info.Size()}, nil
}

func (o osFS) Open(path string) (source.File, int64, error) {
	f, err := o.OpenFile(path, os.O_RDONLY)
	opened, _ := f.(osFile)
	return f, opened.size, err
}

func (o osFS) Real(path string) string {
	if !filepath.IsAbs(path) { // ".." leads from where the directory is, not from a link to it
		if here, err := os.Getwd(); err == nil {
			path = filepath.Join(o.Real(here), path)
		}
	}
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func (f osFile) Stat() (source.Info, error)         { return describe(f.File.Stat()) }
func (osFS) Stat(path string) (source.Info, error)  { return describe(os.Stat(path)) }
func (osFS) Lstat(path string) (source.Info, error) { return describe(os.Lstat(path)) }
func (osFS) Rename(from, to string) error           { return os.Rename(from, to) }
func (osFS) Link(from, to string) error             { return os.Link(from, to) }
func (osFS) Remove(path string) error               { return os.Remove(path) }

func (o osFS) Mkdir(path string) error {
	dir, err := o.Stat(filepath.Dir(filepath.Clean(path)))
	if err != nil {
		return err
	}
	return asOwner(dir, func() error { return os.Mkdir(path, dir.Mode.Perm()) })
}

func describe(fi fs.FileInfo, err error) (source.Info, error) {
	if err != nil {
		return source.Info{}, err
	}
	info := source.Info{Attr: Attr{Mode: fi.Mode(), ModTime: fi.ModTime()}, Size: fi.Size()}
	info.UID, info.GID, info.Device = identity(fi)
	return info, nil
}

func (o osFS) ReadDir(path string) ([]source.Entry, error) {
	return o.ReadDirTelling(path, func([]source.Entry) {})
}

func (osFS) ReadDirTelling(path string, tell func([]source.Entry)) ([]source.Entry, error) {
	if entries, ok := listDirect(path, tell); ok {
		return entries, nil
	}
	list, err := os.ReadDir(path)
	entries := make([]source.Entry, len(list))
	for i, e := range list {
		entries[i] = source.Entry{Name: e.Name(), Type: e.Type()}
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
