package vfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// OpenImage opens a block device or a regular file for reading, and gives its size.
func OpenImage(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if kind := info.Mode().Type(); kind != 0 && kind != fs.ModeDevice {
		return nil, 0, fmt.Errorf("%s: is neither a block device nor a disk image", path)
	}
	f, err := os.OpenFile(path, openFlags(path, os.O_RDONLY), 0)
	if err != nil {
		return nil, 0, err
	}
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil && size == 0 && info.Mode().Type() != 0 {
		err = fmt.Errorf("%s: the device does not tell its size; copy it to a file on another disk", path)
	}
	if err != nil {
		return nil, 0, errors.Join(err, f.Close())
	}
	return f, size, nil
}

// LiesOn reports whether writing to path, which need not exist yet, would write to
// a device or an image. Only Linux tells.
func LiesOn(path, image string) bool {
	for path = (osFS{}).Real(path); filepath.Dir(path) != path; path = filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
	}
	return liesOn(osFS{}.Real(path), image)
}
