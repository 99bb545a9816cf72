// Package mount decides where a path lies: on this machine, in a tar archive, on
// a host or in a bucket. Tree reads them all, so one call may mix them.
//
// A path has no handle to close. A connection, or an unpacked archive, is made at
// the first use and serves the rest of the process.
package mount

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Tree holds every path that can be read.
var Tree source.Tree = router{}

// spot is a name in the tree that holds it.
type spot struct {
	tree source.Tree
	name string
	root string // the archive or server, as a path; "" on this machine
}

// locate is the one place where a source is chosen.
func locate(path string) (spot, error) {
	u, remote := source.ParseURL(path)
	if !remote {
		return enterArchive(spot{tree: vfs.Host, name: path})
	}
	if err := checkURL(u); err != nil {
		return spot{}, err
	}
	s := serverOf(u)
	return enterArchive(spot{s, u.Name, s.root})
}

// ask puts a question to the tree that holds path, and names path in a failure.
func ask[T any](op, path string, question func(source.Tree, string) (T, error)) (answer T, err error) {
	at, err := locate(path)
	if err != nil {
		return answer, err
	}
	if answer, err = question(at.tree, at.name); err != nil && at.root != "" && !errors.As(err, new(lost)) {
		err = &fs.PathError{Op: op, Path: source.Spell(path), Err: err}
	}
	return answer, err
}

type router struct{}

type opened struct {
	source.File
	size int64
}

func (router) Open(path string) (source.File, int64, error) {
	f, err := ask("open", path, func(t source.Tree, name string) (f opened, err error) {
		f.File, f.size, err = t.Open(name)
		return f, err
	})
	return f.File, f.size, err
}

func (router) Stat(path string) (source.Info, error)  { return ask("stat", path, source.Tree.Stat) }
func (router) Lstat(path string) (source.Info, error) { return ask("lstat", path, source.Tree.Lstat) }

func (router) ReadDir(path string) ([]source.Entry, error) {
	return ask("list", path, source.Tree.ReadDir)
}

// ReadDirTelling keeps the parts that source.ReadDirTelling has on this machine.
func (router) ReadDirTelling(path string, tell func([]source.Entry)) ([]source.Entry, error) {
	return ask("list", path, func(t source.Tree, name string) ([]source.Entry, error) { return source.ReadDirTelling(t, name, tell) })
}

func (router) Real(path string) string {
	at, err := locate(path)
	switch {
	case err != nil: // reading says why
		return path
	case at.root == "":
		return at.tree.Real(path)
	}
	return source.Spell(filepath.Join(at.root, at.tree.Real(at.name)))
}

func (router) Locked(path string) bool {
	at, err := locate(path)
	return err == nil && at.tree.Locked(at.name)
}

// ReadEnd keeps the short cut that source.ReadEnd has on this machine.
func (router) ReadEnd(path string, buf []byte) (int64, bool) {
	at, err := locate(path)
	if err != nil {
		return 0, false
	}
	return source.ReadEnd(at.tree, at.name, buf)
}

// Local reports whether path, which need not exist, lies in this machine's file system.
// It neither connects nor unpacks.
func Local(path string) bool {
	if _, remote := source.ParseURL(path); remote {
		return false
	}
	_, _, _, archived := findArchive(vfs.Host, path)
	return !archived
}

// RefuseWrite fails, with an error that is syscall.EROFS, unless path is Local.
func RefuseWrite(path string) error {
	if Local(path) {
		return nil
	}
	if u, remote := source.ParseURL(path); remote {
		if err := checkURL(u); err != nil {
			return err
		}
	}
	return readOnly(source.Spell(path))
}

type readOnly string

func (readOnly) Is(target error) bool { return target == syscall.EROFS }

func (path readOnly) Error() string {
	return fmt.Sprintf("%s: logtool only reads archives, hosts and buckets. For a mended copy on this machine, use logtool recover with --output DIR", string(path))
}

// Inside is path, unless that is an archive whose content lies in one directory,
// such as var/lib/kafka. Then it is that directory.
func Inside(path string) string {
	if !hasArchiveSuffix(strings.TrimRight(path, `/\`)) {
		return path
	}
	at, _ := locate(path) // reading reports a failure
	if a, is := at.tree.(*archive); is {
		return filepath.Join(path, a.trunk())
	}
	return path
}

var (
	errNotDirectory = errors.New("not a directory")
	errNotRegular   = errors.New("not a regular file")
	errChanged      = errors.New("the file changed while it was read")
)

// plainName reports whether a name from a listing stays in its directory.
func plainName(name string) bool {
	return filepath.IsLocal(name) && name != "." && filepath.Base(name) == name
}

// unlocked is part of a tree in which no lock can be seen.
type unlocked struct{}

func (unlocked) Locked(string) bool { return false }
