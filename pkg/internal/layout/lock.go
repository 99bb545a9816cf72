package layout

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Lock keeps brokers and other writers out of directories. The zero value holds nothing.
type Lock struct {
	held    []io.Closer
	created []string
}

// LogDir takes a log directory's lock file, as a broker does.
func (l *Lock) LogDir(dir string) error {
	if err := l.take(dir, dir); err != nil {
		return err
	}
	path := filepath.Join(dir, LockFile)
	attr, err := vfs.Like(dir, append([]string{MetaProperties}, checkpoint.OffsetFiles...)...)
	if err != nil {
		return err
	}
	attr.Mode |= 0o600
	f, err := vfs.Create(path, attr)
	switch {
	case err == nil:
		if err = errors.Join(f.Close(), l.take(dir, path)); err == nil {
			l.created = append(l.created, path) // a clean stop leaves none
		}
		return err
	case errors.Is(err, fs.ErrExist):
		return l.take(dir, path)
	case errors.Is(err, syscall.ENOSPC):
		// No broker has the file, and none can make it. Freeing space must still work.
		if found, _ := source.Exists(vfs.Host, path); !found {
			return nil
		}
	}
	return fmt.Errorf("cannot lock %s: %w", dir, err)
}

// Partition locks one partition's directory.
func (l *Lock) Partition(dir string) error {
	if err := l.take(dir, dir); err != nil {
		return err
	}
	return errors.Join(RefuseLink(filepath.Join(dir, StateDir)), RefuseUploads(vfs.Host, dir))
}

func (l *Lock) take(dir, path string) error {
	if err := mount.RefuseWrite(dir); err != nil {
		return err
	}
	held, err := vfs.Host.Lock(path)
	if errors.Is(err, vfs.ErrLocked) {
		return fmt.Errorf("%s: the %w by a broker or another logtool; stop that first", dir, vfs.ErrLocked)
	}
	if err == nil {
		l.held = append(l.held, held)
	}
	return err
}

// Release gives up all that l holds.
func (l *Lock) Release() (err error) {
	for _, path := range l.created {
		_ = vfs.Remove(path) // a lock file that stays does no harm
	}
	for _, held := range slices.Backward(l.held) {
		err = errors.Join(err, held.Close())
	}
	*l = Lock{}
	return err
}

// Live reports whether a broker or a logtool is writing to the partition now.
func (p Partition) Live() bool {
	return p.LogDir != "" && LogDirLive(p.Source, p.LogDir) || p.Source.Locked(p.Dir)
}

// LogDirLive reports whether a broker or a logtool holds a log directory.
func LogDirLive(t source.Tree, dir string) bool { return t.Locked(filepath.Join(dir, LockFile)) }
