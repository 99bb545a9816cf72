package journal

import (
	"fmt"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// A run may end by renaming its partition's directory, with the journal still in
// it. So a broker sees the directory under its new name only once it is mended.

func renamed(place layout.Partition, name string) layout.Partition {
	if name != "" {
		place.Dir = filepath.Join(filepath.Dir(place.Dir), name)
	}
	return place
}

// noteMove puts the rename in the journal, and its inverse in the record.
func (r *run) noteMove(j *journal, rec *record) error {
	if r.movesTo == "" {
		return nil
	}
	if name := filepath.Base(r.place.Dir); !plain(name) {
		return fmt.Errorf("%s: is to be renamed %s, so name it from outside", r.place.Dir, r.movesTo)
	}
	j.MovesTo, rec.MovedFrom = r.movesTo, filepath.Base(r.place.Dir)
	return refuseTaken(renamed(r.place, r.movesTo).Dir)
}

func refuseTaken(dir string) error {
	if taken, err := source.Exists(vfs.Host, dir); !taken {
		return err
	}
	return fmt.Errorf("%s: is in the way of a directory that is to get this name", dir)
}

// move takes that last step, unless it has been taken.
func (p *Progress) move() error {
	if p.movesTo == "" {
		return nil
	}
	from := p.place.Dir
	if p.place = renamed(p.place, p.movesTo); filepath.Base(from) != p.movesTo {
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
