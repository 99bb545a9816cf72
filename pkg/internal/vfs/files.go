package vfs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"logtool/pkg/internal/source"
)

// Create makes a new, empty file with the given owner and mode.
func Create(path string, attr Attr) (File, error) {
	f, err := Host.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := Host.SetAttr(path, attr); err != nil {
		return nil, errors.Join(err, f.Close(), Host.Remove(path))
	}
	return f, nil
}

// WriteFile puts a synced file with r's content in path's place. The caller
// syncs the directory.
func WriteFile(path string, r io.Reader, attr Attr) error {
	if err := Remove(path); err != nil {
		return err
	}
	f, err := Create(path, attr)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.NewOffsetWriter(f, 0), r); err == nil && !attr.ModTime.IsZero() {
		err = Host.SetAttr(path, attr)
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// Replace swaps r's content in for path, atomically and durably, by way of temp.
func Replace(path, temp string, r io.Reader, attr Attr) error {
	err := WriteFile(temp, r, attr)
	if err == nil {
		err = Move(temp, path)
	}
	if err != nil {
		return errors.Join(err, Remove(temp))
	}
	return SyncDir(filepath.Dir(path))
}

// Move renames a file. A partition may be a link to another disk than its log
// directory's; the file is then copied beside its destination first.
func Move(from, to string) error {
	err := Host.Rename(from, to)
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	temp := to + ".logtool"
	if err := Copy(from, temp); err != nil {
		return errors.Join(err, Remove(temp))
	}
	if err := Host.Rename(temp, to); err != nil {
		return err
	}
	if err := SyncDir(filepath.Dir(to)); err != nil { // or a power cut could take both
		return err
	}
	return Remove(from)
}

// Copy makes a synced copy with the same owner, mode and modification time.
func Copy(from, to string) error {
	f, size, err := Host.Open(from)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return WriteFile(to, io.NewSectionReader(f, 0, size), info.Attr)
}

// Cut shortens a file, durably.
func Cut(path string, size int64) error {
	return edit(path, func(f File) error { return f.Truncate(size) })
}

// Overwrite gives a file new content in the blocks that it has, durably. That needs
// no free space, but a crash may leave a mixture.
func Overwrite(path string, data []byte) error {
	return edit(path, func(f File) error {
		if _, err := f.WriteAt(data, 0); err != nil {
			return err
		}
		return f.Truncate(int64(len(data)))
	})
}

func edit(path string, change func(File) error) error {
	f, err := Host.OpenFile(path, os.O_RDWR)
	if err != nil {
		return err
	}
	if err = change(f); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// SyncFile makes a file durable that another process wrote.
func SyncFile(path string) error {
	flag := os.O_RDONLY
	if runtime.GOOS == "windows" { // which flushes only what is open for writing
		flag = os.O_RDWR
	}
	f, err := Host.OpenFile(path, flag)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// SyncDir makes a directory's entries durable.
func SyncDir(dir string) error { return Host.SyncDir(dir) }

// Remove removes a file if it is there.
func Remove(path string) error {
	if err := Host.Remove(path); !source.Missing(err) {
		return err
	}
	return nil
}

// RemoveDir removes a directory of files if it is there.
func RemoveDir(dir string) error {
	entries, err := Host.ReadDir(dir)
	if source.Missing(err) {
		return nil
	}
	for _, e := range entries {
		err = errors.Join(err, Remove(filepath.Join(dir, e.Name)))
	}
	if err != nil {
		return err
	}
	return Remove(dir)
}

// RemoveTree removes a directory and all under it, if it is there.
func RemoveTree(dir string) error {
	entries, _ := Host.ReadDir(dir) // RemoveDir reports what this leaves
	for _, e := range entries {
		if e.Type.IsDir() {
			if err := RemoveTree(filepath.Join(dir, e.Name)); err != nil {
				return err
			}
		}
	}
	return RemoveDir(dir)
}

// MkdirAll durably makes dir and its parents, each owned like the directory
// that holds it.
func MkdirAll(dir string) error { return MkdirAllLike(dir, "") }

// MkdirAllLike is MkdirAll with the owner and mode of another directory, if one is named.
func MkdirAllLike(dir, example string) error {
	info, err := Host.Stat(dir)
	if err == nil && !info.Mode.IsDir() {
		return fmt.Errorf("%s: is not a directory", dir)
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err == nil { // whoever made it may have died before the sync
		return syncIfAllowed(parent)
	} else if !source.Missing(err) || parent == dir {
		return err
	}
	if err := MkdirAllLike(parent, example); err != nil {
		return err
	}
	like, err := Host.Stat(cmp.Or(example, parent))
	if err != nil {
		return err
	}
	if err := Host.Mkdir(dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if like.Mode&fs.ModeSticky == 0 { // a shared place such as /tmp is no example
		if err := Host.SetAttr(dir, Attr{Mode: like.Mode, UID: like.UID, GID: like.GID}); err != nil {
			return err
		}
	}
	return Host.SyncDir(parent)
}

// syncIfAllowed syncs a directory that may lie outside what the process can change.
func syncIfAllowed(dir string) error {
	err := SyncDir(dir)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EROFS) {
		return nil
	}
	return err
}

// Like gives the owner and mode for a new file in dir: those of the first of
// the neighbours that exists, or else ones that follow the directory's.
func Like(dir string, neighbours ...string) (Attr, error) {
	for _, name := range neighbours {
		info, err := Host.Lstat(filepath.Join(dir, name))
		if err == nil && info.Mode.IsRegular() {
			return Attr{Mode: info.Mode, UID: info.UID, GID: info.GID}, nil
		} else if err != nil && !source.Missing(err) {
			return Attr{}, err
		}
	}
	info, err := Host.Stat(dir)
	return Attr{Mode: info.Mode & 0o664, UID: info.UID, GID: info.GID}, err
}
