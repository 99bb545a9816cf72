package journal

import (
	"errors"
	"syscall"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

// setLinesEarly raises the log start before a run without a journal removes
// segments. A log start that is left below the first segment is the sign of a
// tiered topic, so the next run would not finish the work.
//
// On a full disk the offset indexes of those segments make the room. If that is
// too little, the lines wait for their own steps.
func setLinesEarly(place layout.Partition, steps []step) error {
	take := func(wanted phase) error {
		for _, s := range steps {
			if s.phase == wanted {
				if err := s.take(place, "", s.path(place)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := take(lines)
	if errors.Is(err, syscall.ENOSPC) {
		if err = take(offsetIndexes); err == nil {
			err = take(lines)
		}
	}
	_ = vfs.Remove(layout.StatePath(place.Dir, "")) // goes only if it is empty
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	}
	return err
}
