package layout

import (
	"fmt"
	"path/filepath"
	"strings"

	"logtool/pkg/internal/source"
)

// Revived is the partition that a set-aside directory is once it has its name
// back. It can be read under that name before the rename, and after.
func (a Aside) Revived(t source.Tree) Partition {
	logDir := filepath.Dir(a.Dir)
	dir := filepath.Join(logDir, fmt.Sprintf("%s-%d", a.Topic, a.Number))
	return Partition{Partition: a.Partition, Source: revived{t, a.Dir, dir}, Dir: dir, LogDir: logDir}
}

// Holder is where a path of the partition lies now: elsewhere only if the
// partition is Revived, and has yet to be renamed.
func (p Partition) Holder(path string) string {
	if r, is := p.Source.(revived); is {
		return r.at(path)
	}
	return path
}

// Scaffold reports whether it is a directory that logtool was building or taking apart.
func (a Aside) Scaffold() bool {
	return strings.HasPrefix(filepath.Base(a.Dir), fmt.Sprintf("logtool-0.%x", "logtool"))
}

type revived struct {
	source.Tree
	from, to string
}

func (r revived) at(path string) string {
	if path != r.to && !strings.HasPrefix(path, r.to+string(filepath.Separator)) {
		return path
	}
	if _, err := r.Tree.Lstat(r.from); source.Missing(err) {
		return path
	}
	return r.from + path[len(r.to):]
}

func (r revived) Open(path string) (source.File, int64, error) { return r.Tree.Open(r.at(path)) }
func (r revived) Stat(path string) (source.Info, error)        { return r.Tree.Stat(r.at(path)) }
func (r revived) Lstat(path string) (source.Info, error)       { return r.Tree.Lstat(r.at(path)) }
func (r revived) ReadDir(path string) ([]source.Entry, error)  { return r.Tree.ReadDir(r.at(path)) }
