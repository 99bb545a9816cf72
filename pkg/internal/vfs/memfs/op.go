package memfs

import (
	"errors"
	"io/fs"
)

// Kind is a kind of operation.
type Kind string

// The kinds.
const (
	Open     Kind = "open"
	Stat     Kind = "stat"
	ReadDir  Kind = "readdir"
	Read     Kind = "read"
	Free     Kind = "statfs"
	Lock     Kind = "lock"
	Close    Kind = "close" // of a file that was open for writing
	Create   Kind = "create"
	Mkdir    Kind = "mkdir"
	Rename   Kind = "rename"
	Link     Kind = "link"
	Remove   Kind = "remove"
	SetAttr  Kind = "chown"
	Write    Kind = "write"
	Truncate Kind = "truncate"
	Sync     Kind = "sync"
	SyncDir  Kind = "syncdir"
)

// Changes reports whether such an operation can alter what a crash leaves.
func (k Kind) Changes() bool {
	switch k {
	case Open, Stat, ReadDir, Read, Free, Lock, Close:
		return false
	}
	return true
}

// Op is an operation that is about to happen. The Path of a rename or a link is
// the new name.
type Op struct {
	Kind Kind
	Path string
}

// ErrSkip, from a Hook, makes an operation report success and do nothing.
var ErrSkip = errors.New("skip the operation")

// Short, from a Hook, lets half of a write through before it fails.
type Short struct{ Cause error }

func (s Short) Error() string { return s.Cause.Error() }

func (m *FS) hook(kind Kind, path string) error {
	if m.Hook == nil {
		return nil
	}
	return m.Hook(Op{kind, path})
}

// do runs an operation, if the hook lets it.
func (m *FS) do(kind Kind, path string, work func() error) error {
	err := m.hook(kind, path)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		err = work()
	}
	if err == nil || errors.Is(err, ErrSkip) {
		return nil
	}
	return &fs.PathError{Op: string(kind), Path: path, Err: err}
}

// at runs an operation on something that exists.
func (m *FS) at(kind Kind, path string, work func(s slot, id int) error) error {
	return m.do(kind, path, func() error {
		s, id, err := m.existing(path)
		if err != nil {
			return err
		}
		return work(s, id)
	})
}
