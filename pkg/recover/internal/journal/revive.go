package journal

import (
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// A -delete directory comes back by one rename, with the journal still in it. So a
// broker sees it under its new name only once it is mended.

// journaled is the name that such a move gives; "" for any other.
func (m *move) journaled(place layout.Partition) (string, error) {
	if m == nil || m.Aside != "" {
		return "", nil
	}
	name := map[bool]string{true: m.From, false: m.To}[m.back]
	if !plain(filepath.Base(place.Dir)) {
		return "", fmt.Errorf("%s: is to be renamed %s, so name it from outside", place.Dir, name)
	}
	return name, refuseTaken(filepath.Join(filepath.Dir(place.Dir), name))
}

func refuseTaken(dir string) error {
	if taken, err := source.Exists(vfs.Host, dir); !taken {
		return err
	}
	return fmt.Errorf("%s: is in the way of a directory that is to get this name", dir)
}

// rename takes that last step, unless it has been taken.
func (p *Progress) rename() error {
	if p.movesTo == "" {
		return nil
	}
	from := p.place.Dir
	if p.place.Dir = filepath.Join(filepath.Dir(from), p.movesTo); filepath.Base(from) != p.movesTo {
		if err := refuseTaken(p.place.Dir); err != nil {
			return err
		}
		if err := vfs.Host.Rename(from, p.place.Dir); err != nil {
			return err
		}
	}
	if p.pending != "" {
		p.pending = layout.StatePath(p.place.Dir, layout.PendingDir)
	}
	return vfs.SyncDir(filepath.Dir(p.place.Dir))
}

// closeMoved ends an undo that was interrupted just after it gave a directory its
// -delete name back, where no other command would come upon it.
func closeMoved(dir string) error {
	j, pending := new(journal), layout.StatePath(dir, layout.PendingDir)
	if load(filepath.Join(pending, layout.JournalFile), j) == nil && j.MovesTo == filepath.Base(dir) {
		return (&Progress{place: layout.Partition{Dir: dir}, pending: pending, movesTo: j.MovesTo}).close()
	}
	if err := vfs.SyncDir(pending); !source.Missing(err) { // its journal may have gone unsynced
		return err
	}
	return nil
}

func checkMove(name string) error {
	if name != "" && !plain(name) {
		return fmt.Errorf("%q is not the name of a directory", name)
	}
	return nil
}
