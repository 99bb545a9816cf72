package plan

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
)

// Over is the partition as the plan would leave it, but for lines of checkpoints
// and for indexes that are yet to be derived.
func (p Plan) Over() layout.Partition {
	o := overlay{p.Place.Source, map[string]Change{}}
	if p.Creates {
		o.changes[p.Place.Dir] = Change{}
	}
	for _, c := range p.Changes {
		if c.Line == nil && c.Derive == nil && c.Write == nil {
			o.changes[c.Path] = c
		}
	}
	place := p.Place
	place.Source = o
	return place
}

// Content is what a log holds under the plan; size is its size if the plan leaves it.
func (p Plan) Content(path string, size int64) Content {
	if i := slices.IndexFunc(p.Changes, func(c Change) bool { return c.Path == path }); i >= 0 {
		return p.Changes[i].Content
	}
	return Range(p.Place.Source, path, 0, size)
}

type overlay struct {
	source.Tree
	changes map[string]Change
}

func (o overlay) Open(path string) (source.File, int64, error) {
	c, changed := o.changes[path]
	if !changed {
		return o.Tree.Open(path)
	}
	info, err := o.Stat(path)
	return planned{c.Content.Open(), info}, info.Size, err
}

func (o overlay) Lstat(path string) (source.Info, error) { return o.stat(path, o.Tree.Lstat) }
func (o overlay) Stat(path string) (source.Info, error)  { return o.stat(path, o.Tree.Stat) }

func (o overlay) stat(path string, under func(string) (source.Info, error)) (source.Info, error) {
	c, changed := o.changes[path]
	if c.Remove {
		return source.Info{}, &fs.PathError{Op: "stat", Path: path, Err: fs.ErrNotExist}
	}
	info, err := under(path)
	if changed && source.Missing(err) { // it will be like its directory
		for info, err = o.Stat(filepath.Dir(path)); source.Missing(err) && path != filepath.Dir(path); path = filepath.Dir(path) {
			info, err = o.Stat(filepath.Dir(path))
		}
		info.Mode &= 0o664
	}
	if changed {
		info.Size = c.Content.Size()
	}
	return info, err
}

func (o overlay) ReadDir(dir string) ([]source.Entry, error) {
	entries, err := o.Tree.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(e source.Entry) bool {
		_, changed := o.changes[filepath.Join(dir, e.Name)]
		return changed
	})
	for path, c := range o.changes {
		if !c.Remove && filepath.Dir(path) == dir {
			if entries = append(entries, source.Entry{Name: filepath.Base(path)}); source.Missing(err) {
				err = nil // the plan makes the directory
			}
		}
	}
	slices.SortFunc(entries, func(a, b source.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

type planned struct {
	*Reader
	info source.Info
}

func (f planned) Stat() (source.Info, error) { return f.info, nil }

func (f planned) Close() error {
	f.Reader.Close()
	return nil
}
