package layout

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
)

// AsideKind says why a broker does not serve a directory. It ends the name.
type AsideKind string

// The kinds.
const (
	Stray  AsideKind = "stray"  // the metadata did not put it here
	Delete AsideKind = "delete" // it is about to go
	Future AsideKind = "future" // a copy that is to take the partition's place
)

// Aside is a directory that a broker loads and does not serve.
type Aside struct {
	checkpoint.Partition // that it was, or is to be
	Dir                  string
	Kind                 AsideKind
}

var asideName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\S+-\S+\.\S+-(stray|delete|future)$`) })

// Loadable reports whether a broker can parse the name of a directory in its log directory.
func Loadable(name string) bool {
	_, _, ok := parseDirectory(name)
	return ok
}

// parseDirectory reads a name in a log directory as a broker does.
func parseDirectory(name string) (id checkpoint.Partition, kind AsideKind, ok bool) {
	if match := asideName().FindStringSubmatch(name); match != nil {
		name, kind = name[:strings.LastIndexByte(name, '.')], AsideKind(match[1])
	}
	id, ok = parsePartition(name)
	return id, kind, ok
}

func parsePartition(name string) (checkpoint.Partition, bool) {
	dash := strings.LastIndexByte(name, '-')
	number, err := strconv.ParseInt(name[dash+1:], 10, 32)
	if dash <= 0 || err != nil {
		return checkpoint.Partition{}, false
	}
	return checkpoint.Partition{Topic: name[:dash], Number: int32(number)}, true
}

// Bytes is the size of its logs. What a broker removes meanwhile has none.
func (a Aside) Bytes(t source.Tree) (size int64, err error) {
	entries, err := t.ReadDir(a.Dir)
	for _, e := range entries {
		if strings.Contains(e.Name, Log) && e.Type.IsRegular() && (err == nil || source.Missing(err)) {
			var info source.Info
			info, err = t.Stat(filepath.Join(a.Dir, e.Name))
			size += info.Size
		}
	}
	if source.Missing(err) {
		return size, nil
	}
	return size, err
}
