package layout

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
)

var logDirFiles = append([]string{MetaProperties, Bootstrap, checkpoint.ReadOffsetFile}, checkpoint.OffsetFiles...)

// IsLogDir reports whether dir holds one of the files that mark a log directory,
// or only the metadata log, as a controller's does that has lost them.
func IsLogDir(tree source.Tree, dir string) (bool, error) {
	for _, name := range logDirFiles {
		if found, err := source.Exists(tree, filepath.Join(dir, name)); found || err != nil {
			return found, err
		}
	}
	if found, err := source.Exists(tree, filepath.Join(dir, MetadataLog)); !found {
		return false, err
	}
	entries, err := tree.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(e source.Entry) bool { return e.Name != MetadataLog && e.Name != LockFile }), err
}

// RefuseVolume fails if dir, which is no log directory, is no partition either
// but has log directories below it, as a volume's root has.
func RefuseVolume(tree source.Tree, dir string) error {
	const levels, named = 2, 4
	found := logDirsBelow(tree, dir, levels)
	switch {
	case len(found) == 0:
		return nil
	case len(found) == 1:
		return fmt.Errorf("%s: is not a log directory, but there is one below it: %s", dir, found[0])
	case len(found) > named:
		found = append(found[:named], "and more")
	}
	return fmt.Errorf("%s: is not a log directory, but there are some below it: %s", dir, strings.Join(found, ", "))
}

// logDirsBelow passes over what it cannot read, such as lost+found.
func logDirsBelow(tree source.Tree, dir string, levels int) (found []string) {
	entries, _ := tree.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e source.Entry) bool { _, _, numbered := Parse(e.Name); return numbered }) {
		return nil
	}
	for _, e := range entries {
		if e.Type&(fs.ModeDir|fs.ModeSymlink) == 0 {
			continue
		}
		child := filepath.Join(dir, e.Name)
		if is, _ := IsLogDir(tree, child); is {
			found = append(found, child)
		} else if levels > 1 {
			found = append(found, logDirsBelow(tree, child, levels-1)...)
		}
	}
	return found
}
