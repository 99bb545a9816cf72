package journal

import (
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// IsRun reports whether a directory has the name of a run's.
func IsRun(name string) bool { return runName().MatchString(name) }

// Root is the directory in which the store keeps a partition's runs. It need not exist.
func (s *Store) Root(place layout.Partition) (string, error) { return s.findRoot(place) }

// KeptLogs lists the files of a run's directory that hold bytes of logs. Where no
// record tells, that is any of them.
func KeptLogs(t source.Tree, dir string) (paths []string, err error) {
	others := map[string]bool{recordFile: true, draftFile: true, tempFile: true}
	rec := new(record)
	if data, err := source.ReadFile(t, filepath.Join(dir, recordFile)); err == nil && decode(data, rec) == nil {
		for _, f := range rec.Files {
			others[f.Kept] = phaseOf(f.name) != logs
		}
	}
	entries, err := t.ReadDir(dir)
	for _, e := range entries {
		if !others[e.Name] {
			paths = append(paths, filepath.Join(dir, e.Name))
		}
	}
	return paths, err
}

// RemoveRun frees one run, for good. The caller holds the lock.
func RemoveRun(dir string) error {
	if err := removeRun(dir); err != nil {
		return err
	}
	if err := vfs.SyncDir(filepath.Dir(dir)); err != nil {
		return err
	}
	_ = vfs.Remove(filepath.Dir(dir)) // goes only if it is empty
	return nil
}
