package journal

import (
	"fmt"
	"path/filepath"
	"syscall"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

const block = 4096

// needs is the bytes that a run writes before it frees any.
type needs struct {
	staged    int64
	near, far int64 // what it keeps, on the partition's disk or on another
}

// room fails if the changes would not fit on the disks, and says what would. A run
// that keeps nothing and fits only without a journal becomes bare, unless it is patient.
func (r *run) room() error {
	if err := r.findRenames(); err != nil {
		return err
	}
	dir, home, err := nearest(r.place.Dir)
	if err != nil {
		return err
	}
	free, err := vfs.Host.Free(dir)
	if err != nil {
		return err
	}
	n := r.needs(home.Device)
	undoDir, undo := dir, home
	if r.UndoDir != "" && !r.NoUndo {
		if undoDir, undo, err = nearest(r.UndoDir); err != nil {
			return err
		}
	}
	if r.Frugal && !r.NoUndo {
		n.staged = 0
	}
	need, left := n.staged, free
	switch {
	case r.NoUndo:
	case undo.Device == home.Device:
		need += n.near
	case need <= free:
		dir, need = undoDir, n.far
		if left, err = vfs.Host.Free(dir); err != nil {
			return err
		}
	}
	if need <= left {
		return nil
	}
	advice := fmt.Sprintf("Free %d bytes there", need-left)
	if n.staged <= free && !r.NoUndo {
		advice += fmt.Sprintf(", or give an --undo-dir on another disk with %d bytes free", n.far)
	}
	switch {
	case n.staged > free && !r.fitsBare(free):
	case r.NoUndo && !r.patient:
		r.bare = true
		return nil
	case r.UndoDir != "":
		advice += ", or keep nothing: give --no-undo in the place of --undo-dir"
	default:
		advice += ", or keep nothing: add --no-undo"
	}
	return fmt.Errorf("%s: this needs %s and %s is free (%w); nothing was changed. %s",
		dir, humanize.IBytes(uint64(need)), humanize.IBytes(uint64(max(left, 0))), syscall.ENOSPC, advice)
}

// nearest finds a path, or the closest directory above it that exists.
func nearest(path string) (string, source.Info, error) {
	info, err := vfs.Host.Stat(path)
	if source.Missing(err) && path != filepath.Dir(path) {
		return nearest(filepath.Dir(path))
	}
	return path, info, err
}

func (r *run) needs(device uint64) needs {
	n := needs{4 * block, 4 * block, 4 * block} // directories, journal and record
	var rewritten int64                         // checkpoints, one at a time
	for _, c := range r.changes {
		old, _ := vfs.Host.Lstat(c.Path) // staging reports any failure
		if c.Line != nil {
			rewritten = max(rewritten, old.Size)
			continue
		}
		linked := false
		if c.whole != "" {
			source, _ := vfs.Host.Lstat(c.whole)
			linked = source.Device == device
		}
		if !c.Remove && !c.cuts() && !linked {
			n.staged += c.Size() + block
		}
		if c.movesTo != nil {
			continue
		}
		kept := old.Size + block
		for _, p := range c.Content.Pieces() {
			if p.Path == c.Path {
				kept -= p.Length
			}
		}
		if n.far += kept; !c.Remove && c.Write == nil && phaseOf(r.nameOf(c.Path)) == logs { // others are kept by a link
			n.near += kept
		}
	}
	n.staged += rewritten
	return n
}
