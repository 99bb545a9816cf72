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

// room fails if the changes would not fit on the disks.
func (r *run) room() error {
	if err := r.findRenames(); err != nil {
		return err
	}
	dir := r.place.Dir
	if r.creates {
		dir = filepath.Dir(dir)
	}
	home, err := vfs.Host.Stat(dir)
	if err != nil {
		return err
	}
	undoDir, undo := dir, home
	if r.UndoDir != "" && !r.NoUndo {
		for undoDir = r.UndoDir; ; undoDir = filepath.Dir(undoDir) {
			if undo, err = vfs.Host.Stat(undoDir); !source.Missing(err) || undoDir == filepath.Dir(undoDir) {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	staged, kept := int64(4*block), int64(4*block) // directories, journal and record
	var rewritten int64                            // checkpoints, one at a time
	for _, c := range r.changes {
		old, _ := vfs.Host.Lstat(c.Path) // staging reports any failure
		if c.Line != nil {
			rewritten = max(rewritten, old.Size)
			continue
		}
		linked := false
		if c.whole != "" {
			source, _ := vfs.Host.Lstat(c.whole)
			linked = source.Device == home.Device
		}
		if !c.Remove && !c.cuts() && !linked {
			staged += c.Content.Size() + block
		}
		removed, linkable := old.Size, undo.Device == home.Device && (c.Remove || phaseOf(r.nameOf(c.Path)) != logs)
		for _, p := range c.Content.Pieces() {
			if p.Path == c.Path {
				removed -= p.Length
			}
		}
		if !linkable && c.movesTo == nil {
			kept += removed + block
		}
	}
	switch staged += rewritten; {
	case r.NoUndo:
		return fits(dir, staged)
	case r.Frugal:
		return fits(undoDir, kept)
	case undo.Device == home.Device:
		return fits(dir, staged+kept)
	}
	if err := fits(dir, staged); err != nil {
		return err
	}
	return fits(undoDir, kept)
}

func fits(dir string, need int64) error {
	free, err := vfs.Host.Free(dir)
	if err == nil && free < need {
		err = fmt.Errorf("%s: this needs %s and %s is free (%w); nothing was changed. logtool trim frees space, and --undo-dir keeps removed bytes on another disk",
			dir, humanize.IBytes(uint64(need)), humanize.IBytes(uint64(free)), syscall.ENOSPC)
	}
	return err
}
