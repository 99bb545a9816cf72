package journal

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/segment/segfile"
)

// rootOf is the directory that holds a partition's runs. In an undo directory,
// the partition's path keeps apart those of the same name.
func rootOf(place layout.Partition, undoDir string) string {
	if undoDir == "" {
		return layout.StatePath(place.Dir, "")
	}
	dir := vfs.Host.Real(place.Dir)
	dir = filepath.Join(vfs.Host.Real(filepath.Dir(dir)), filepath.Base(dir)) // it may not exist yet
	return filepath.Join(undoDir, fmt.Sprintf("%s.%08x", filepath.Base(dir), crc32.ChecksumIEEE([]byte(dir))))
}

// makeRoot makes a partition's part of an undo directory, and gives it to the
// partition's owner even if an earlier run has not.
func makeRoot(root, partition string) error {
	if err := layout.RefuseLink(root); err != nil {
		return err
	}
	if err := vfs.MkdirAllLike(root, partition); err != nil {
		return err
	}
	like, err := vfs.Host.Stat(partition)
	if err != nil {
		return err
	}
	return vfs.Host.SetAttr(root, vfs.Attr{Mode: like.Mode, UID: like.UID, GID: like.GID})
}

// Store reads the runs that are kept in an undo directory, or with none in the partitions.
type Store struct {
	undoDir string
	roots   func() (map[string][]string, error) // by the partition's name
}

// NewStore lists undoDir once at most.
func NewStore(undoDir string) *Store {
	return &Store{undoDir, sync.OnceValues(func() (map[string][]string, error) {
		entries, err := vfs.Host.ReadDir(undoDir)
		roots := map[string][]string{}
		for _, e := range entries {
			roots[stem(e.Name)] = append(roots[stem(e.Name)], filepath.Join(undoDir, e.Name))
		}
		return roots, err
	})}
}

func stem(name string) string { return strings.TrimSuffix(name, filepath.Ext(name)) }

// findRoot is rootOf, or for a partition that has been moved the only root with its name.
// It fails if one of that name has a journal, which may as well be another replica's.
func (s *Store) findRoot(place layout.Partition) (string, error) {
	root := rootOf(place, s.undoDir)
	if found, err := source.Exists(vfs.Host, root); found || err != nil || s.undoDir == "" {
		return root, err
	}
	roots, err := s.roots()
	alike := roots[stem(filepath.Base(root))]
	for _, other := range alike {
		if found, err := source.Exists(vfs.Host, filepath.Join(other, layout.PendingDir, layout.JournalFile)); err != nil {
			return "", err
		} else if found {
			return "", fmt.Errorf("%s: holds the segments of an interrupted trim of a partition with this name and another path. If that is another replica, finish its trim first. If it is %s, which has moved since, first rename that directory to %s",
				other, place.Dir, root)
		}
	}
	if len(alike) == 1 {
		root = alike[0]
	}
	return root, err
}

type runEntry struct {
	dir      string
	number   int
	complete bool
}

// listRuns lists the runs under root, oldest first.
func listRuns(root string) (runs []runEntry, err error) {
	entries, err := vfs.Host.ReadDir(root)
	if source.Missing(err) {
		return nil, nil
	}
	for _, e := range entries {
		if match := runName().FindStringSubmatch(e.Name); match != nil && e.Type.IsDir() && err == nil {
			run := runEntry{dir: filepath.Join(root, e.Name)}
			run.number, _ = strconv.Atoi(match[1])
			run.complete, err = source.Exists(vfs.Host, filepath.Join(run.dir, recordFile))
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b runEntry) int { return cmp.Compare(a.number, b.number) })
	return runs, err
}

// removeRun removes the record first, so that half a run is never taken for one.
func removeRun(dir string) error {
	if err := vfs.Remove(filepath.Join(dir, recordFile)); err != nil {
		return err
	}
	if err := vfs.SyncDir(dir); err != nil && !source.Missing(err) {
		return err
	}
	return vfs.RemoveDir(dir)
}

// Kept is a run that can be undone, or a tail that a writer cut.
type Kept struct {
	Path    string
	Command string
	Time    time.Time
	Bytes   int64
	Files   []string // that the run changed
	Damaged bool     // undoing it puts back damage that intact batches follow
}

// List lists what is kept for a partition, oldest first. It changes nothing.
func (s *Store) List(place layout.Partition) ([]Kept, error) {
	root, err := s.findRoot(place)
	if err != nil {
		return nil, err
	}
	runs, err := listRuns(root)
	if err != nil {
		return nil, err
	}
	var list []Kept
	for _, run := range runs {
		if !run.complete {
			continue
		}
		rec := new(record)
		if err := load(filepath.Join(run.dir, recordFile), rec); err != nil {
			return nil, err
		}
		list = append(list, rec.summary(run.dir, place))
	}
	cuts, err := listCuts(root)
	return append(list, cuts...), err
}

func (r *record) summary(dir string, place layout.Partition) Kept {
	k := Kept{Path: dir, Command: r.Command, Time: r.Time, Damaged: r.Damaged}
	for _, f := range r.Files {
		k.Bytes, k.Files = k.Bytes+f.Digest.Size, append(k.Files, f.path(place))
	}
	return k
}

func listCuts(root string) (list []Kept, err error) {
	entries, err := vfs.Host.ReadDir(root)
	if source.Missing(err) {
		return nil, nil
	}
	for _, e := range entries {
		if path := filepath.Join(root, e.Name); strings.HasPrefix(e.Name, segfile.CutPrefix) && err == nil {
			var info source.Info
			info, err = vfs.Host.Lstat(path)
			list = append(list, Kept{Path: path, Command: "append", Time: info.ModTime.UTC(), Bytes: info.Size})
		}
	}
	return list, err
}

// Discard frees all that is kept for a partition, even what it cannot read, and
// says what that was. The caller holds the lock, and has resumed the partition.
func Discard(place layout.Partition, undoDir string) ([]Kept, error) {
	root := rootOf(place, undoDir) // never another partition's of the same name
	runs, err := listRuns(root)
	if err != nil {
		return nil, err
	}
	var freed []Kept
	for _, run := range runs {
		rec := new(record)
		_ = load(filepath.Join(run.dir, recordFile), rec) // only to say what goes
		if err := removeRun(run.dir); err != nil {
			return freed, err
		}
		freed = append(freed, rec.summary(run.dir, place))
	}
	cuts, err := listCuts(root)
	for _, cut := range cuts {
		if err == nil {
			freed, err = append(freed, cut), vfs.Remove(cut.Path)
		}
	}
	_ = vfs.Remove(root) // goes only if it is empty
	return freed, err
}
