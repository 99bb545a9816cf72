package segment

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/derive"
	"logtool/pkg/segment/segfile"
)

// Create makes an empty, active segment in an existing directory. It fails if
// the log file exists. The files take the owner and mode of their neighbours.
func Create(dir string, baseOffset int64) (*Segment, error) {
	abs, err := vfs.Abs(dir)
	if err := cmp.Or(checkBase(baseOffset), mount.RefuseWrite(dir), err); err != nil {
		return nil, err
	}
	listing, err := layout.List(vfs.Host, dir)
	if err != nil {
		return nil, err
	}
	attr, err := listing.Neighbours()
	if err != nil {
		return nil, err
	}
	return create(dir, abs, baseOffset, attr)
}

func create(name, dir string, base int64, attr vfs.Attr) (*Segment, error) {
	path := layout.Path(dir, base, layout.Log)
	if found, err := source.Exists(vfs.Host, path); err != nil {
		return nil, err
	} else if found {
		return nil, &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	// Indexes that outlived an earlier log of this name must be gone for good
	// before the new one appears.
	err := vfs.Remove(layout.Path(dir, base, layout.TxnIndex))
	for _, suffix := range []string{layout.TimeIndex, layout.Index} {
		if err == nil {
			err = vfs.WriteFile(layout.Path(dir, base, suffix), bytes.NewReader(nil), attr)
		}
	}
	if err == nil {
		err = vfs.SyncDir(dir)
	}
	var log vfs.File
	if err == nil {
		log, err = vfs.Create(path, attr)
	}
	if err == nil {
		if err = errors.Join(log.Sync(), vfs.SyncDir(dir)); err == nil {
			return newWritable(name, dir, base, log, attr), nil
		}
		err = errors.Join(err, log.Close(), vfs.Remove(path))
	}
	return nil, errors.Join(err, vfs.Remove(layout.Path(dir, base, layout.TimeIndex)), vfs.Remove(layout.Path(dir, base, layout.Index)))
}

// attrOf is the owner and mode of a segment's log. One that is empty and still
// private was being created at a crash, and now takes those of its index.
func attrOf(dir string, base int64) (vfs.Attr, error) {
	path := layout.Path(dir, base, layout.Log)
	info, err := vfs.Host.Lstat(path)
	if err != nil || info.Size > 0 || info.Mode != 0o600 {
		return vfs.Attr{Mode: info.Mode, UID: info.UID, GID: info.GID}, err
	}
	attr, err := vfs.Like(dir, layout.Name(base, layout.Index), layout.Name(base, layout.Log))
	if err == nil {
		err = vfs.Host.SetAttr(path, attr)
	}
	return attr, err
}

func newWritable(name, dir string, base int64, log vfs.File, attr vfs.Attr) *Segment {
	s := &Segment{name: name, dir: dir, base: base}
	s.w = &writer{log: log, attr: attr, end: base, indexes: derive.NewIndexes(base), stored: map[string]int{}, synced: true}
	s.view.file = segfile.File{Ref: segfile.Ref{Source: vfs.Host, Path: s.path(layout.Log), Base: base}, Log: log}
	s.publish(false)
	return s
}
