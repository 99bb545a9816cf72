// Package erase finds the records that a selection names in every file of a
// partition's directory, and writes those files anew without them. Nothing that it
// returns holds a record's bytes.
package erase

import (
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/journal"
)

// Kind is what a file that may hold records is to its partition.
type Kind string

// The kinds.
const (
	Segment  Kind = "segment"
	Leftover Kind = "leftover" // of a deletion or a compaction, or a tail that a writer cut
	Undo     Kind = "undo"
	Other    Kind = "other" // which is not logtool's to change
)

// File is a file that may hold records.
type File struct {
	Path string
	Kind Kind
	// Base and Ceiling bound a segment's offsets; the last has a Ceiling of 0.
	Base, Ceiling int64
	Irregular     bool // it is a link, a device or the like, and is not opened
}

// Files lists them for a partition, its segments first.
func Files(l *layout.Listing) (files []File, err error) {
	for i, base := range l.Segments {
		if files = append(files, File{Path: layout.Path(l.Dir, base, layout.Log), Kind: Segment, Base: base}); i > 0 {
			files[i-1].Ceiling = base
		}
	}
	for _, e := range l.Entries {
		var more []File
		path := filepath.Join(l.Dir, e.Name)
		switch _, suffix, _ := layout.Parse(e.Name); {
		case suffix == layout.Log || layout.KindOf(e.Name) != layout.BatchFile && e.Type.IsRegular():
		case e.Name == layout.StateDir && e.Type.IsDir():
			more, err = Kept(l.Source, path)
		case e.Type.IsRegular() && (suffix == layout.Log+layout.Deleted || suffix == layout.Log+layout.Cleaned):
			more = []File{{Path: path, Kind: Leftover}}
		default:
			more, err = others(l.Source, l.Dir, e)
		}
		if files = append(files, more...); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Kept lists those in a directory where logtool keeps a partition's runs.
func Kept(t source.Tree, root string) (files []File, err error) {
	entries, err := t.ReadDir(root)
	if source.Missing(err) {
		return nil, nil
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		e, path := entries[i], filepath.Join(root, entries[i].Name)
		switch {
		case e.Name == layout.PendingDir: // a run is finished or dropped before anything is erased
		case slices.Contains([]string{checkpoint.LedgerFile, layout.SyncedFile, layout.ErasedFile, "marker"}, e.Name):
		case e.Type.IsDir() && journal.IsRun(e.Name):
			var logs []string
			logs, err = journal.KeptLogs(t, path)
			for _, log := range logs {
				files = append(files, File{Path: log, Kind: Undo})
			}
		case e.Type.IsRegular() && strings.HasPrefix(e.Name, "cut"):
			files = append(files, File{Path: path, Kind: Leftover})
		default:
			var more []File
			more, err = others(t, root, e)
			files = append(files, more...)
		}
	}
	return files, err
}

// others lists an entry, or all under it.
func others(t source.Tree, dir string, e source.Entry) (files []File, err error) {
	path := filepath.Join(dir, e.Name)
	if !e.Type.IsDir() {
		return []File{{Path: path, Kind: Other, Irregular: !e.Type.IsRegular()}}, nil
	}
	entries, err := t.ReadDir(path)
	for i := 0; i < len(entries) && err == nil; i++ {
		if inner := entries[i]; !inner.Type.IsRegular() || layout.KindOf(inner.Name) == layout.BatchFile {
			var more []File
			more, err = others(t, path, inner)
			files = append(files, more...)
		}
	}
	return files, err
}
