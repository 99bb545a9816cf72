package journal

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
)

// phase orders steps so that a broker started between any two loses no more
// than it would have before the run.
type phase int

const (
	// A loss is on record before its witnesses go.
	stateFirst phase = iota
	markerFirst
	// A log start above the log end makes a broker delete every segment.
	lowerStart
	// An empty offset index is right for any log. A missing one is not: it makes
	// a broker check the segment and cut it at the first damage.
	emptyIndexes
	logs
	markerAfter
	sidecars
	// Last, because without one a broker rebuilds the other two itself.
	offsetIndexes
	// A bare run records a loss once it has freed space, while the lines still show it.
	stateBare
	// Lower recovery points widen what a broker checks, so the logs are mended by now.
	lines
	// A broker does not start until an unreadable checkpoint is rewritten.
	sharedFiles
	// An undo brings the witnesses back before it takes the record away.
	stateLast
)

func phaseOf(n name) phase {
	switch kind := layout.KindOf(n.Name); {
	case n.State:
		return stateFirst
	case n.Shared:
		return sharedFiles
	case kind == layout.BatchFile:
		return logs
	case kind == layout.OffsetIndexFile:
		return offsetIndexes
	}
	return sidecars
}

func linePhase(c change) phase {
	if filepath.Base(c.Path) == checkpoint.LogStart && c.Line.Offset < c.Was {
		return lowerStart
	}
	return lines
}

// emptyIndex adds the step that goes before a log changes, given the last one on its offset index.
func (r *run) emptyIndex(j *journal, last step) error {
	s, path := step{name: last.name, Op: opCut, phase: emptyIndexes}, last.path(r.place)
	exists, err := source.Exists(vfs.Host, path)
	if !exists {
		return err
	}
	if r.bare {
		s.Size, err = last.unstaged.agreeing(path)
	} else {
		s.Op, s.Staged = opInstall, r.nextName()
		err = vfs.WriteFile(filepath.Join(r.pending, s.Staged), bytes.NewReader(nil), r.attr)
	}
	j.Steps = append(j.Steps, s)
	return err
}

// order adds the steps that guard the others, and sorts them all.
func (r *run) order(j *journal) error {
	changed := map[string]step{}
	for i, s := range j.Steps {
		if changed[s.Name] = s; s.State && r.undoes != "" {
			j.Steps[i].phase = stateLast
		} else if s.State && r.bare {
			j.Steps[i].phase = stateBare
		}
	}
	for _, s := range j.Steps {
		stem, isLog := strings.CutSuffix(s.Name, layout.Log)
		if index, changes := changed[stem+layout.Index]; isLog && s.Op != opRemove && changes {
			if err := r.emptyIndex(j, index); err != nil {
				return err
			}
		}
	}
	if r.Marker != Never && r.place.LogDir != "" {
		s := step{name: name{Name: layout.Marker, Shared: true}, Op: opRemove, phase: markerFirst}
		if r.Marker == AfterLogs {
			s.phase = markerAfter
		}
		if j.Steps = append(j.Steps, s); j.Report != nil {
			var err error
			if j.Report.Marker, err = source.Exists(vfs.Host, s.path(r.place)); err != nil {
				return err
			}
		}
	}
	slices.SortStableFunc(j.Steps, func(a, b step) int { return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.growth(), b.growth())) })
	for i := range j.Steps {
		j.Steps[i].Sync = i == len(j.Steps)-1 || j.Steps[i].phase == logs || j.Steps[i].phase != j.Steps[i+1].phase
	}
	return nil
}
