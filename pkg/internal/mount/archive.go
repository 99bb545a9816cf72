package mount

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"logtool/pkg/internal/source"
)

var archiveSuffixes = []string{".tar", ".tar.gz", ".tgz", ".tar.zst"}

func hasArchiveSuffix(name string) bool {
	return slices.ContainsFunc(archiveSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// findArchive splits a path after its first part that is an archive.
func findArchive(t source.Tree, name string) (file, inner string, info source.Info, found bool) {
	if !strings.Contains(name, ".tar") && !strings.Contains(name, ".tgz") {
		return "", "", info, false
	}
	for end := 1; end <= len(name); end++ {
		if (end == len(name) || os.IsPathSeparator(name[end])) && hasArchiveSuffix(name[:end]) {
			if info, err := t.Stat(name[:end]); err == nil && info.Mode.IsRegular() {
				return name[:end], path.Clean("/" + filepath.ToSlash(name[end:])), info, true
			}
		}
	}
	return "", "", info, false
}

// archives holds an *unpacking for each archive's real path.
var archives sync.Map

type unpacking struct {
	sync.Mutex
	of      source.Info
	archive *archive
}

// enterArchive moves a spot into the archive that it names, if it names one.
func enterArchive(at spot) (spot, error) {
	file, inner, info, found := findArchive(at.tree, at.name)
	if !found {
		return at, nil
	}
	real := at.tree.Real(file)
	root := at.root + real
	held, _ := archives.LoadOrStore(root, new(unpacking))
	u := held.(*unpacking)
	u.Lock()
	defer u.Unlock()
	if u.archive == nil || u.archive.holder != at.tree || u.of.Size != info.Size || !u.of.ModTime.Equal(info.ModTime) {
		var err error
		u.of = info
		if u.archive, err = readArchive(at.tree, real); err != nil {
			// Not wrapped: an early end must pass neither for a file's end nor for a missing file.
			return spot{}, errors.New(at.root + file + ": " + err.Error())
		}
	}
	return spot{u.archive, inner, root}, nil
}

// archive is the Tree in a tar file. Its names begin with "/".
type archive struct {
	unlocked
	holder source.Tree
	name   string // in the tree that holds it
	top    *member
}

// member is a file, directory or link in an archive. It has no owner.
type member struct {
	info     source.Info
	holder   source.Opener // of the tar file, or of the temporary one
	position int64
	target   string
	children map[string]*member
}

const maxLinks = 40

var errOutside = errors.New("is a link that leads out of the archive")

// find follows links, the last only if told to, and gives the name that has none.
func (a *archive) find(name string, follow bool) (*member, string, error) {
	trail, real, rest := []*member{a.top}, "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		part := rest[0]
		rest = rest[1:]
		switch m := trail[len(trail)-1].children[part]; {
		case part == "" || part == ".":
		case part == ".." && len(trail) == 1:
			return nil, name, errOutside
		case part == "..":
			trail, real = trail[:len(trail)-1], path.Dir(real)
		case m == nil:
			return nil, name, fs.ErrNotExist
		case m.info.Mode&fs.ModeSymlink == 0 || len(rest) == 0 && !follow:
			trail, real = append(trail, m), path.Join(real, part)
		case path.IsAbs(m.target):
			return nil, name, errOutside
		case links == maxLinks:
			return nil, name, fmt.Errorf("leads through more than %d links", maxLinks)
		default:
			links, rest = links+1, append(strings.Split(m.target, "/"), rest...)
		}
	}
	return trail[len(trail)-1], real, nil
}

// trunk is the directory below which the archive first holds more than a directory.
func (a *archive) trunk() (name string) {
	for m := a.top; len(m.children) == 1; {
		only := slices.Collect(maps.Keys(m.children))[0]
		if m = m.children[only]; m.info.Mode.IsDir() {
			name = path.Join(name, only)
		}
	}
	return name
}

func (a *archive) describe(name string, follow bool) (source.Info, error) {
	m, _, err := a.find(name, follow)
	if err != nil {
		return source.Info{}, err
	}
	return m.info, nil
}

func (a *archive) Stat(name string) (source.Info, error)  { return a.describe(name, true) }
func (a *archive) Lstat(name string) (source.Info, error) { return a.describe(name, false) }

func (a *archive) Real(name string) string {
	_, real, _ := a.find(name, true)
	return real
}

func (a *archive) ReadDir(name string) (entries []source.Entry, err error) {
	m, _, err := a.find(name, true)
	if err != nil {
		return nil, err
	} else if !m.info.Mode.IsDir() {
		return nil, errNotDirectory
	}
	for _, child := range slices.Sorted(maps.Keys(m.children)) {
		entries = append(entries, source.Entry{Name: child, Type: m.children[child].info.Mode.Type()})
	}
	return entries, nil
}

func (a *archive) Open(name string) (source.File, int64, error) {
	m, _, err := a.find(name, true)
	if err != nil {
		return nil, 0, err
	} else if !m.info.Mode.IsRegular() {
		return nil, 0, errNotRegular
	}
	f, _, err := m.holder.Open(a.name)
	if err != nil {
		return nil, 0, err
	}
	return memberFile{io.NewSectionReader(f, m.position, m.info.Size), f, m, a.name}, m.info.Size, nil
}

type memberFile struct {
	data *io.SectionReader
	io.Closer
	*member
	archive string
}

func (f memberFile) Stat() (source.Info, error) { return f.info, nil }

func (f memberFile) ReadAt(p []byte, position int64) (int, error) {
	n, err := f.data.ReadAt(p, position)
	if errors.Is(err, io.EOF) && position >= 0 && position+int64(n) < f.info.Size {
		err = fmt.Errorf("%s: position %d: %w", f.archive, f.position+position, errChanged)
	}
	return n, err
}
