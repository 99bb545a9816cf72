package journal

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/recover/internal/plan"
)

// report is what a run would have told, for the one that finishes it. Its paths
// are relative to the partition, which the two may reach by different ways.
type report struct {
	Actions []action `json:"actions,omitempty"`
	Lost    []loss   `json:"lost,omitempty"`
	Marker  bool     `json:"marker,omitempty"` // the run found the clean-shutdown file, and removes it
}

type action struct {
	Action  string `json:"action"`
	Path    string `json:"path"`
	Message string `json:"message"`
}

type loss struct {
	Path        string `json:"path"`
	Bytes       int64  `json:"bytes"`
	FirstOffset *int64 `json:"first_offset,omitempty"`
	LastOffset  *int64 `json:"last_offset,omitempty"`
}

func reportOf(p plan.Plan) *report {
	relative := func(path string) string {
		if short, err := filepath.Rel(p.Place.Dir, path); err == nil {
			return short
		}
		return path
	}
	r := new(report)
	for _, a := range p.Actions {
		r.Actions = append(r.Actions, action{a.Action, relative(a.Path), a.Message})
	}
	for _, l := range p.Lost {
		r.Lost = append(r.Lost, loss{relative(l.Path), l.Bytes, l.FirstOffset, l.LastOffset})
	}
	return r
}

// Resumed is an interrupted run.
type Resumed struct {
	*Progress // nil from Peek
	Command   string
	Undoes    bool
	// Stranger names a log that somebody has changed since. The remaining steps
	// would then be wrong, and were dropped; what the run removed is still kept.
	Stranger string
	// Actions and Lost are the whole run's. With a Stranger there are no Actions,
	// and Lost leaves out the logs that are as they were.
	Actions []plan.Action
	Lost    []plan.Loss
	Marker  bool // it removes the clean-shutdown file
	// Undoable says that it keeps what it removes: in UndoDir, or else in the partition.
	Undoable bool
	UndoDir  string
}

// resumed tells of a journal, given its partition's logs.
func (j *journal) resumed(place layout.Partition, now digests) *Resumed {
	r := &Resumed{Command: j.Command, Undoes: j.Undoes, Stranger: now.stranger(j.Before, j.After)}
	if j.Undoes {
		return r
	}
	told := j.Report
	if told == nil {
		told = &report{Lost: j.shrinkage()}
	}
	full := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(place.Dir, path)
	}
	for _, l := range told.Lost {
		if r.Stranger == "" || !now[l.Path].same(j.Before[l.Path]) {
			r.Lost = append(r.Lost, plan.Loss{Path: full(l.Path), Bytes: l.Bytes, FirstOffset: l.FirstOffset, LastOffset: l.LastOffset})
		}
	}
	if r.Stranger != "" {
		return r
	}
	for _, a := range told.Actions {
		r.Actions = append(r.Actions, plan.Action{Action: a.Action, Path: full(a.Path), Message: a.Message})
	}
	if r.Marker, r.Undoable = told.Marker, j.Run != ""; j.RunRoot != "" {
		r.UndoDir = filepath.Dir(j.RunRoot)
	}
	return r
}

// shrinkage is the bytes that the logs lose, by their digests. Where a broker's
// swap is finished, only a cut is a loss.
func (j *journal) shrinkage() (lost []loss) {
	ops, swaps := map[string]string{}, false
	for _, s := range j.Steps {
		ops[s.Name] = s.Op
	}
	for name := range ops {
		log, isSwap := strings.CutSuffix(name, layout.Log+layout.Swap)
		swaps = swaps || isSwap && ops[log+layout.Log] == opInstall
	}
	for _, name := range slices.Sorted(maps.Keys(j.Before)) {
		if bytes := j.Before[name].Size - j.After[name].Size; bytes > 0 && (!swaps || ops[name] == opCut) {
			lost = append(lost, loss{Path: name, Bytes: bytes})
		}
	}
	return lost
}

// Peek tells of a run that was interrupted in the partition, and changes nothing.
// It gives nil if there is none.
func Peek(place layout.Partition) (*Resumed, error) {
	if !mount.Local(place.Dir) { // a run can be finished only where it was made
		return nil, nil
	}
	j, now, err := loadJournal(place, layout.StatePath(place.Dir, layout.PendingDir))
	if j == nil {
		return nil, err
	}
	return j.resumed(place, now), nil
}

// loadJournal gives the journal in pending, if any, and the partition's logs.
func loadJournal(place layout.Partition, pending string) (*journal, digests, error) {
	j := new(journal)
	if err := load(filepath.Join(pending, layout.JournalFile), j); source.Missing(err) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	now, err := digestLogs(place.Dir, j.Before, j.After)
	if err != nil {
		return nil, nil, err
	}
	return j, now, nil
}
