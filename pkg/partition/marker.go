package partition

import (
	"errors"
	"path/filepath"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

// A broker that finds its clean-shutdown marker checks nothing, so the marker
// must not be there while the log may have a torn tail.

const keptMarker = "marker"

func (p *Partition) setMarkerAside(found bool) error {
	// One that a crashed writer left says nothing of the log as it is now.
	if err := vfs.Remove(p.statePath(keptMarker)); err != nil || !found {
		return err
	}
	if _, err := layout.MakeStateDir(p.place.Dir); err != nil {
		return err
	}
	if err := vfs.Move(filepath.Join(p.place.LogDir, layout.Marker), p.statePath(keptMarker)); err != nil {
		return err
	}
	p.markerKept = true
	return vfs.SyncDir(p.place.LogDir)
}

func (p *Partition) restoreMarker(clean bool) error {
	if !clean {
		return vfs.Remove(p.statePath(keptMarker))
	}
	return errors.Join(vfs.Move(p.statePath(keptMarker), filepath.Join(p.place.LogDir, layout.Marker)), vfs.SyncDir(p.place.LogDir))
}
