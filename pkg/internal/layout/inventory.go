package layout

import (
	"path/filepath"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
)

// Inventory is what the paths of one call stand for, each thing once.
type Inventory []*LogDir

// LogDir is a broker's log directory, as far as it was asked for. One with no
// path holds the partitions that lie in none.
type LogDir struct {
	Source source.Tree
	Path   string
	Whole  bool        // all of it was asked for
	Named  []string    // its own files that were asked for
	Asked  []Partition // and its partitions
	// All is everything in it, asked for or not.
	All func() (*Target, error)
}

// Take takes the inventory of some paths.
func Take(tree source.Tree, paths []string) (inventory Inventory, err error) {
	dirs, seen := map[string]*LogDir{}, map[string]bool{}
	logDir := func(path string) *LogDir {
		key := path
		if path != "" {
			key = tree.Real(path)
		}
		if dirs[key] == nil {
			dirs[key] = NewLogDir(tree, path)
			inventory = append(inventory, dirs[key])
		}
		return dirs[key]
	}
	for _, path := range paths {
		target, err := Resolve(tree, path)
		if source.Missing(err) { // a check says whether it should be there
			if p, _ := PartitionAt(tree, path); p.LogDir != "" && p.Topic != "" {
				target, err = &Target{Path: path, LogDir: p.LogDir, Partitions: []Partition{p}}, nil
			}
		}
		if err != nil {
			return nil, err
		}
		if p := target.Partitions; len(p) == 1 && p[0].File != "" {
			if isLogDir, err := IsLogDir(tree, p[0].Dir); err != nil {
				return nil, err
			} else if isLogDir && p[0].File == checkpoint.ReadOffsetFile { // it goes with the journal
				if target, err = Resolve(tree, p[0].Dir); err != nil {
					return nil, err
				}
			} else if isLogDir && KindOf(p[0].File) != BatchFile {
				logDir(p[0].Dir).Named = append(logDir(p[0].Dir).Named, p[0].File)
				continue
			}
		}
		dir := logDir(target.LogDir)
		if dir.Whole = dir.Whole || target.Whole; target.Whole && dir.Path != "" {
			dir.All = func() (*Target, error) { return target, nil }
		}
		for _, place := range target.Partitions {
			if key := tree.Real(filepath.Join(place.Dir, place.File)); !seen[key] {
				seen[key], dir.Asked = true, append(dir.Asked, place)
			}
		}
	}
	return inventory, nil
}

// NewLogDir is a log directory of which nothing has been asked for yet.
func NewLogDir(tree source.Tree, path string) *LogDir {
	return &LogDir{Source: tree, Path: path, All: sync.OnceValues(func() (*Target, error) {
		if path == "" {
			return &Target{}, nil
		}
		return Resolve(tree, path)
	})}
}
