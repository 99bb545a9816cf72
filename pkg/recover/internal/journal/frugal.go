package journal

import (
	"errors"
	"syscall"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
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
			var err error
			if s.phase == wanted && s.Op == opLine {
				err = (&rewrite{lines: []checkpoint.Offset{*s.Line}, runs: []*Progress{{place: place}}}).apply(s.path(place))
			} else if s.phase == wanted {
				err = s.take(place, "")
			}
			if err != nil {
				return err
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
	if errors.Is(err, syscall.ENOSPC) {
		return nil
	}
	return err
}
