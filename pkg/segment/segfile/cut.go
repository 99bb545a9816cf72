package segfile

import (
	"fmt"
	"io"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// CutPrefix begins the names of the files in which KeepAndCut keeps bytes.
const CutPrefix = "cut-"

// KeepAndCut cuts a log at position, once the bytes from there on are safe in a
// file of the partition's state directory, whose path it returns.
func KeepAndCut(path string, position int64) (kept string, err error) {
	log, size, err := vfs.Host.Open(path)
	if err != nil {
		return "", err
	}
	defer log.Close()
	dir := filepath.Dir(path)
	attr, err := vfs.Like(dir, filepath.Base(path))
	if err != nil {
		return "", err
	}
	state, err := layout.MakeStateDir(dir)
	if err != nil {
		return "", err
	}
	for n, taken := 1, true; taken; n++ {
		kept = filepath.Join(state, fmt.Sprintf("%s%s-at-%d.%d", CutPrefix, filepath.Base(path), position, n))
		if taken, err = source.Exists(vfs.Host, kept); err != nil {
			return "", err
		}
	}
	if err := vfs.Replace(kept, filepath.Join(state, "cutting"), io.NewSectionReader(log, position, size-position), attr); err != nil {
		return "", err
	}
	return kept, vfs.Cut(path, position)
}
