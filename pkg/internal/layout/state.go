package layout

import (
	"fmt"
	"io/fs"
	"path/filepath"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// Neighbours gives the owner and mode for a new file in the listed partition.
func (l *Listing) Neighbours() (vfs.Attr, error) {
	var names []string
	if n := len(l.Segments); n > 0 {
		names = append(names, Name(l.Segments[n-1], Log))
	}
	return vfs.Like(l.Dir, append(names, checkpoint.EpochFile, checkpoint.TopicIDFile)...)
}

// MakeStateDir makes a directory under a partition's StateDir, or that itself.
func MakeStateDir(dir string, sub ...string) (string, error) {
	for _, name := range append([]string{StateDir}, sub...) {
		dir = filepath.Join(dir, name)
		if err := RefuseLink(dir); err != nil {
			return "", err
		}
	}
	return dir, vfs.MkdirAll(dir)
}

// RefuseLink fails if path is a symbolic link, through which nothing is written.
func RefuseLink(path string) error {
	info, err := vfs.Host.Lstat(path)
	if err == nil && info.Mode&fs.ModeSymlink != 0 {
		return fmt.Errorf("%s: is a symbolic link, and logtool writes through none inside a partition", path)
	}
	if source.Missing(err) {
		return nil
	}
	return err
}

// Interrupted reports whether a repair was committed in the partition and not finished.
func (p Partition) Interrupted() (bool, error) {
	return source.Exists(p.Source, filepath.Join(StatePath(p.Dir, PendingDir), JournalFile))
}
