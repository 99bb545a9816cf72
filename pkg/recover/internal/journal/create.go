package journal

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// A partition's directory comes and goes by one rename. It is built, and taken
// apart, as a scaffold: under a name that has a broker delete it, since any other
// would stop a start or be served.

var scaffoldName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^logtool-0\.6c6f67746f6f6c[0-9a-f]{18}-delete$`) })

func scaffoldOf(place layout.Partition) string {
	sum := sha256.Sum256([]byte(filepath.Base(place.Dir)))
	return filepath.Join(filepath.Dir(place.Dir), fmt.Sprintf("logtool-0.%x%x-delete", "logtool", sum[:9]))
}

// Sweep removes the scaffolds that interrupted runs left in a log directory. The
// caller holds the lock.
func Sweep(logDir string) error {
	entries, err := vfs.Host.ReadDir(logDir)
	for _, e := range entries {
		if scaffoldName().MatchString(e.Name) && e.Type.IsDir() {
			err = errors.Join(err, removeScaffold(filepath.Join(logDir, e.Name)))
		} else if strings.HasSuffix(e.Name, "-"+string(layout.Delete)) && e.Type.IsDir() {
			err = errors.Join(err, closeMoved(filepath.Join(logDir, e.Name)))
		}
	}
	return err
}

func removeScaffold(dir string) error {
	if err := layout.RefuseLink(dir); err != nil {
		return err
	}
	if err := vfs.RemoveTree(dir); err != nil {
		return err
	}
	return vfs.SyncDir(filepath.Dir(dir))
}

// makeScaffold makes the run's home, with the owner and mode of another partition.
func (r *run) makeScaffold() (err error) {
	parent := filepath.Dir(r.place.Dir)
	entries, err := vfs.Host.ReadDir(parent)
	if err != nil {
		return err
	}
	like := parent
	for _, e := range entries {
		if e.Name == filepath.Base(r.place.Dir) {
			return fmt.Errorf("%s: has appeared since it was found missing", r.place.Dir)
		}
		if last := e.Name[len(e.Name)-1]; like == parent && e.Type.IsDir() && '0' <= last && last <= '9' {
			like = filepath.Join(parent, e.Name)
		}
	}
	sibling, err := vfs.Host.Stat(like)
	if err != nil {
		return err
	}
	if r.attr, err = vfs.Like(parent, append([]string{layout.MetaProperties}, checkpoint.OffsetFiles...)...); err != nil {
		return err
	}
	if err := removeScaffold(r.home.Dir); err != nil {
		return err
	}
	if err := vfs.Host.Mkdir(r.home.Dir); err != nil {
		return err
	}
	return vfs.Host.SetAttr(r.home.Dir, vfs.Attr{Mode: sibling.Mode, UID: sibling.UID, GID: sibling.GID})
}

// moveIn fills the scaffold and gives it the partition's name, which commits the run.
func (r *run) moveIn(j *journal) error {
	own := slices.DeleteFunc(slices.Clone(j.Steps), func(s step) bool { return s.phase >= lines || s.Op == opLine })
	if err := takeSteps(r.home, r.pending, own); err != nil {
		return err
	}
	if err := vfs.Host.Rename(r.home.Dir, r.place.Dir); err != nil {
		return err
	}
	r.pending = layout.StatePath(r.place.Dir, layout.PendingDir)
	return nil
}

// moveOut removes a partition's directory, journal and all, unless something
// else has been put there.
func moveOut(place layout.Partition) (gone bool, err error) {
	for _, dir := range []string{place.Dir, layout.StatePath(place.Dir, "")} {
		if entries, err := vfs.Host.ReadDir(dir); err != nil || len(entries) > 1 {
			return false, err
		}
	}
	scaffold := scaffoldOf(place)
	if err := removeScaffold(scaffold); err != nil {
		return false, err
	}
	if err := vfs.Host.Rename(place.Dir, scaffold); err != nil {
		return false, err
	}
	if err := vfs.SyncDir(filepath.Dir(scaffold)); err != nil {
		return false, err
	}
	return true, removeScaffold(scaffold)
}

// list lists a partition that need not exist.
func list(dir string) (*layout.Listing, error) {
	listing, err := layout.List(vfs.Host, dir)
	if source.Missing(err) {
		return &layout.Listing{Source: vfs.Host, Dir: dir}, nil
	}
	return listing, err
}
