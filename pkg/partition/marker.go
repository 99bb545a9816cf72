package partition

import (
	"errors"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// A broker that finds its clean-shutdown marker checks nothing, so the marker
// must not be there while any log may have a torn tail. One of the log directory's
// open partitions keeps it, and the last to close puts it back.

const keptMarker = "marker"

func (p *Partition) setMarkerAside() error {
	// One that a crashed writer left says nothing of the log as it is now.
	if err := vfs.Remove(p.statePath(keptMarker)); err != nil || p.home == nil {
		return err
	}
	h, marker := p.home, filepath.Join(p.place.LogDir, layout.Marker)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.writers = append(h.writers, p)
	if found, err := source.Exists(vfs.Host, marker); !found {
		return err
	}
	if err := p.keepMarker(marker); err != nil {
		return err
	}
	return vfs.SyncDir(p.place.LogDir)
}

func (p *Partition) keepMarker(from string) error {
	if _, err := layout.MakeStateDir(p.place.Dir); err != nil {
		return err
	}
	if err := vfs.Move(from, p.statePath(keptMarker)); err != nil {
		return err
	}
	p.home.keeper = p
	return nil
}

// giveUpMarker hands the marker on or puts it back. Unless this log is clean, it
// is gone for good.
func (p *Partition) giveUpMarker(clean bool) error {
	h := p.home
	if h == nil {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.writers = slices.DeleteFunc(h.writers, func(w *Partition) bool { return w == p })
	if h.keeper == nil || clean && h.keeper != p {
		return nil
	}
	kept := h.keeper.statePath(keptMarker)
	switch h.keeper = nil; {
	case !clean:
		return vfs.Remove(kept)
	case len(h.writers) > 0:
		return h.writers[len(h.writers)-1].keepMarker(kept)
	}
	return errors.Join(vfs.Move(kept, filepath.Join(p.place.LogDir, layout.Marker)), vfs.SyncDir(p.place.LogDir))
}
