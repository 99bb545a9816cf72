// Package memfs is a simulated disk for tests. It knows what has been synced, so
// it can show what a power cut would leave, and it can fail any operation.
//
// Each directory directly under the root is a device of its own: nothing is
// renamed or linked from one to another, and each has its own free space.
// As on Linux, a new file starts with its directory's owner and mode 0600.
package memfs

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"logtool/pkg/internal/vfs"
)

// Block is the unit in which data reaches the disk and takes up room.
const Block = 4096

// FS is a vfs.FS in memory.
type FS struct {
	// Hook, if set, is called before every operation. It may call Clone and
	// PowerCut. An error that it returns fails the operation, but for ErrSkip.
	Hook func(Op) error
	// Sectors, if set, is told of the range of every read, and may fail it.
	Sectors func(path string, position, length int64) error

	root     string
	mu       sync.Mutex
	inodes   []inode // the first is the root
	names    names   // as a process sees them
	stable   names   // as they were before all of pending
	pending  []change
	capacity map[string]int64 // by device; without limit if absent
	locks    map[int]bool
}

// inode is a file or directory. Its slices are replaced, never written to.
type inode struct {
	data, syncedData []byte
	attr, syncedAttr vfs.Attr
	device           string
}

// slot is a name in a directory.
type slot struct {
	dir  int
	name string
}

type names map[slot]int

// change is one atomic change of directory entries: a creation, a removal or a rename.
type change struct {
	remove, add slot // either may be zero
	inode       int
	synced      bool
}

func (n names) apply(c change) {
	delete(n, c.remove)
	if c.add != (slot{}) {
		n[c.add] = c.inode
	}
}

// Mount makes the disk the host's until unmount is called.
func (m *FS) Mount() (unmount func()) {
	was := vfs.Host
	vfs.Host = m
	return func() { vfs.Host = was }
}

// New returns an empty disk, whose paths start with root.
func New(root string) *FS {
	attr := vfs.Attr{Mode: fs.ModeDir | 0o755}
	return &FS{root: root, inodes: []inode{{attr: attr, syncedAttr: attr}}, names: names{}, stable: names{}, capacity: map[string]int64{}, locks: map[int]bool{}}
}

// Clone is the disk as the death of the process would leave it: all that was
// written is there, no more of it is synced than before, and no lock is held.
func (m *FS) Clone() *FS {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &FS{root: m.root, inodes: slices.Clone(m.inodes), names: maps.Clone(m.names), stable: maps.Clone(m.stable),
		pending: slices.Clone(m.pending), capacity: maps.Clone(m.capacity), locks: map[int]bool{}}
}

// Node is a file or a directory. Data must not be changed.
type Node struct {
	vfs.Attr
	Data []byte
}

// Tree is everything on the disk, by its slash-separated path under the root.
func (m *FS) Tree() map[string]Node {
	m.mu.Lock()
	defer m.mu.Unlock()
	tree := make(map[string]Node, len(m.names))
	m.walk(0, "", func(path string, id int) { tree[path] = Node{m.inodes[id].attr, m.inodes[id].data} })
	return tree
}

func (m *FS) walk(dir int, prefix string, visit func(path string, id int)) {
	for s, id := range m.names {
		if s.dir != dir {
			continue
		}
		if visit(prefix+s.name, id); m.inodes[id].attr.Mode.IsDir() {
			m.walk(id, prefix+s.name+"/", visit)
		}
	}
}

// find gives path's slot, and the inode in it or −1.
func (m *FS) find(path string) (s slot, id int, err error) {
	rest, ok := strings.CutPrefix(filepath.Clean(path), m.root)
	if !ok {
		return s, -1, syscall.EXDEV
	}
	for name := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == filepath.Separator }) {
		if id < 0 {
			return s, -1, syscall.ENOENT
		} else if !m.inodes[id].attr.Mode.IsDir() {
			return s, -1, syscall.ENOTDIR
		}
		s = slot{id, name}
		if id, ok = m.names[s]; !ok {
			id = -1
		}
	}
	return s, id, nil
}

func (m *FS) existing(path string) (slot, int, error) {
	s, id, err := m.find(path)
	if err == nil && id < 0 {
		err = syscall.ENOENT
	}
	return s, id, err
}

func (m *FS) change(c change) {
	m.names.apply(c)
	m.pending = append(m.pending, c)
}

func (m *FS) create(s slot, mode fs.FileMode) (int, error) {
	device := m.inodes[s.dir].device
	if s.dir == 0 {
		device = s.name
	}
	if m.free(device) < Block {
		return -1, syscall.ENOSPC
	}
	attr := vfs.Attr{Mode: mode, UID: m.inodes[s.dir].attr.UID, GID: m.inodes[s.dir].attr.GID, ModTime: clock}
	m.inodes = append(m.inodes, inode{attr: attr, syncedAttr: attr, device: device})
	m.change(change{add: s, inode: len(m.inodes) - 1})
	return len(m.inodes) - 1, nil
}

// clock is the time of every write.
var clock = time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
