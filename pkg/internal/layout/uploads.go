package layout

import (
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/tiered"
)

// resolveUploads describes a folder of tiered storage, or one file of the partition that it holds.
func resolveUploads(tree source.Tree, dir, file string) (*Target, error) {
	folder, err := tiered.Open(tree, dir, "")
	if err == nil {
		_, err = folder.Stat(filepath.Join(dir, file))
	}
	if err != nil {
		return nil, err
	}
	return &Target{Path: filepath.Join(dir, file), Partitions: []Partition{{Source: folder, Dir: dir, File: file}}}, nil
}

// resolveUpload describes one uploaded log, by itself.
func resolveUpload(tree source.Tree, path string) (*Target, error) {
	folder, err := tiered.OpenOne(tree, path)
	return &Target{Path: path, Partitions: []Partition{{Source: folder, Dir: filepath.Dir(path), File: filepath.Base(path)}}}, err
}

// inUploads is Resolve for a path that a report gave to a segment of tiered storage.
// Otherwise it fails with missing.
func inUploads(tree source.Tree, path string, missing error) (*Target, error) {
	if _, _, numbered := Parse(filepath.Base(path)); numbered && HoldsUploads(tree, filepath.Dir(path)) {
		return resolveUploads(tree, filepath.Dir(path), filepath.Base(path))
	}
	return nil, missing
}

// refuseAboveUploads fails if dir, which is no partition, leads to folders of tiered
// storage. It follows first entries only, since a bucket may be vast.
func refuseAboveUploads(tree source.Tree, dir string, entries []source.Entry) error {
	const levels = 3
	below := dir
	for range levels {
		i := slices.IndexFunc(entries, func(e source.Entry) bool { return e.Type.IsDir() })
		if i < 0 {
			break
		}
		below = filepath.Join(below, entries[i].Name)
		if entries, _ = tree.ReadDir(below); tiered.Holds(entries) {
			return fmt.Errorf("%s: holds tiered storage; name one partition's folder, such as %s", source.Spell(dir), source.Spell(below))
		}
	}
	return nil
}

// Uploaded reports whether the partition is read from tiered storage.
func (p Partition) Uploaded() bool {
	_, is := p.Source.(*tiered.Folder)
	return is
}

// OnlyRead reports whether the partition lies where logtool does not write.
func (p Partition) OnlyRead() bool { return p.Uploaded() || !mount.Local(p.Dir) }

// HoldsUploads reports whether dir is a folder of tiered storage. What cannot be listed is not.
func HoldsUploads(tree source.Tree, dir string) bool {
	entries, _ := tree.ReadDir(dir)
	return tiered.Holds(entries)
}

// RefuseUploads fails if dir, which is to be written to, is such a folder.
func RefuseUploads(tree source.Tree, dir string) error {
	if HoldsUploads(tree, dir) {
		return fmt.Errorf("%s: is a folder of tiered storage, which logtool only reads. For an ordinary partition, use logtool recover with --output DIR", dir)
	}
	return nil
}
