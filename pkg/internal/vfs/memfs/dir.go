package memfs

import (
	"cmp"
	"hash/crc32"
	"io"
	"path/filepath"
	"slices"
	"syscall"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

func (m *FS) info(id int) source.Info {
	n := m.inodes[id]
	return source.Info{Attr: n.attr, Size: int64(len(n.data)), Device: uint64(crc32.ChecksumIEEE([]byte(n.device)))}
}

// Stat implements vfs.FS.
func (m *FS) Stat(path string) (info source.Info, err error) {
	err = m.at(Stat, path, func(_ slot, id int) error {
		info = m.info(id)
		return nil
	})
	return info, err
}

// Lstat implements vfs.FS. There are no symbolic links.
func (m *FS) Lstat(path string) (source.Info, error) { return m.Stat(path) }

// Real implements vfs.FS.
func (m *FS) Real(path string) string { return filepath.Clean(path) }

// ReadDir implements vfs.FS.
func (m *FS) ReadDir(path string) (entries []source.Entry, err error) {
	err = m.at(ReadDir, path, func(_ slot, dir int) error {
		if !m.inodes[dir].attr.Mode.IsDir() {
			return syscall.ENOTDIR
		}
		entries = m.entries(dir)
		return nil
	})
	return entries, err
}

func (m *FS) entries(dir int) (entries []source.Entry) {
	for s, id := range m.names {
		if s.dir == dir {
			entries = append(entries, source.Entry{Name: s.name, Type: m.inodes[id].attr.Mode.Type()})
		}
	}
	slices.SortFunc(entries, func(a, b source.Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// Mkdir implements vfs.FS.
func (m *FS) Mkdir(path string) error {
	return m.do(Mkdir, path, func() error {
		s, id, err := m.find(path)
		if err != nil || id >= 0 {
			return cmp.Or[error](err, syscall.EEXIST)
		}
		_, err = m.create(s, m.inodes[s.dir].attr.Mode)
		return err
	})
}

// Rename implements vfs.FS.
func (m *FS) Rename(from, to string) error { return m.name(Rename, from, to) }

// Link implements vfs.FS.
func (m *FS) Link(from, to string) error { return m.name(Link, from, to) }

func (m *FS) name(kind Kind, from, to string) error {
	return m.do(kind, to, func() error {
		source, id, err1 := m.existing(from)
		target, old, err2 := m.find(to)
		switch err := cmp.Or(err1, err2); {
		case err != nil:
			return err
		case m.inodes[id].device != m.inodes[target.dir].device:
			return syscall.EXDEV
		case old >= 0 && (kind == Link || m.inodes[old].attr.Mode.IsDir()):
			return syscall.EEXIST
		case kind == Link:
			m.change(change{add: target, inode: id})
		case old != id: // two links to one file both stay, as POSIX has it
			m.change(change{remove: source, add: target, inode: id})
		}
		return nil
	})
}

// Remove implements vfs.FS.
func (m *FS) Remove(path string) error {
	return m.at(Remove, path, func(s slot, id int) error {
		if len(m.entries(id)) > 0 {
			return syscall.ENOTEMPTY
		}
		m.change(change{remove: s, inode: id})
		return nil
	})
}

// SetAttr implements vfs.FS. A file's are durable with its next sync, and a
// directory's with its entry.
func (m *FS) SetAttr(path string, attr vfs.Attr) error {
	return m.at(SetAttr, path, func(_ slot, id int) error {
		n := &m.inodes[id]
		attr.Mode = n.attr.Mode.Type() | attr.Mode.Perm()
		if attr.ModTime.IsZero() {
			attr.ModTime = n.attr.ModTime
		}
		if n.attr = attr; attr.Mode.IsDir() {
			n.syncedAttr = attr
		}
		return nil
	})
}

// SyncDir implements vfs.FS. It does nothing for the directory's own entry.
func (m *FS) SyncDir(path string) error {
	return m.at(SyncDir, path, func(_ slot, dir int) error {
		for i, c := range m.pending {
			if c.add.name != "" && c.add.dir == dir || c.remove.name != "" && c.remove.dir == dir {
				m.pending[i].synced = true
			}
		}
		return nil
	})
}

// Free implements vfs.FS.
func (m *FS) Free(path string) (free int64, err error) {
	err = m.at(Free, path, func(_ slot, id int) error {
		free = m.free(m.inodes[id].device)
		return nil
	})
	return free, err
}

type lock struct {
	m  *FS
	id int
}

func (l lock) Close() error {
	l.m.mu.Lock()
	defer l.m.mu.Unlock()
	delete(l.m.locks, l.id)
	return nil
}

// Lock implements vfs.FS.
func (m *FS) Lock(path string) (held io.Closer, err error) {
	err = m.at(Lock, path, func(_ slot, id int) error {
		if m.locks[id] {
			return vfs.ErrLocked
		}
		m.locks[id], held = true, lock{m, id}
		return nil
	})
	return held, err
}

// Locked implements vfs.FS.
func (m *FS) Locked(path string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, id, _ := m.find(path)
	return m.locks[id]
}
