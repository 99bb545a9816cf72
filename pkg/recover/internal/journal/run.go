package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"time"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/plan"
)

// change is a change of a plan, or of an undo.
type change struct {
	plan.Change
	whole   string // a kept file that is the content, or if renamed another log
	renamed bool
	movesTo *change   // the change that gives this log another name
	attr    *vfs.Attr // unless it is the replaced file's
}

// When says at which point a run removes the clean-shutdown file.
type When int

// Without the marker a broker cuts at any damage that it reads, so a run that
// mends such damage removes it AfterLogs. Any other does so First.
const (
	Never When = iota
	First
	AfterLogs
)

// Options say how a run works.
type Options struct {
	Command string
	UndoDir string // where to keep what is removed, if not in the partition
	NoUndo  bool
	// Frugal writes nothing to the partition's disk before it has freed space.
	// It takes only removals and lines.
	Frugal bool
	Marker When
	// Continues means that it is one change with the run before, and is undone with it.
	Continues bool
}

// run is one change to one partition, whose lock the caller holds.
type run struct {
	Options
	place            layout.Partition
	home             layout.Partition // place, or its scaffold
	creates, removes bool             // the partition's directory
	move             *move            // of that directory, at the end
	report           *report
	changes          []change
	damaged          bool   // undoing it puts back damage that intact batches follow
	pending          string // the directory of staged files, once made
	runDir           string // of kept bytes, once made
	bare             bool   // it has no room for a journal
	patient          bool   // it may get room from the journals of other runs
	serial           int
	undoes           string
	attr             vfs.Attr
}

func newRun(p plan.Plan, options Options) *run {
	r := &run{Options: options, place: p.Place, home: p.Place, creates: p.Creates, damaged: p.MendsInside, report: reportOf(p), move: moveOf(p)}
	if r.creates {
		r.home.Dir = scaffoldOf(r.place)
	}
	if p.Moves() {
		p = p.InHolder()
		r.place, r.home = p.Place, p.Place
	}
	for _, c := range p.Changes {
		r.changes = append(r.changes, change{Change: c})
	}
	return r
}

// ApplyAlone replaces the files of a log directory that has no partition, and so
// no place for a journal or for what they held.
func ApplyAlone(ctx context.Context, p plan.Plan) error {
	for _, c := range p.Changes {
		attr, err := vfs.Like(filepath.Dir(c.Path), filepath.Base(c.Path))
		if err == nil {
			err = vfs.Replace(c.Path, c.Path+".tmp", io.NewSectionReader(source.Cancellable(ctx, c.Content.Open()), 0, c.Content.Size()), attr)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Room fails if a plan would not fit on the disks.
func Room(p plan.Plan, options Options) error {
	return newRun(p, options).room()
}

// abandon removes what a run that will not be applied has staged.
func (r *run) abandon() (err error) {
	for _, dir := range []string{r.pending, r.runDir} {
		if dir != "" {
			err = errors.Join(err, vfs.RemoveDir(dir))
			_ = vfs.Remove(filepath.Dir(dir)) // goes only if it is empty
		}
	}
	if r.creates {
		err = errors.Join(err, removeScaffold(r.home.Dir))
	}
	return err
}

// commit stages the run and stores its journal. Unless it fails with
// ErrInterrupted, a failure leaves the partition as it was.
func (r *run) commit(ctx context.Context) (*Progress, error) {
	j, err := r.prepare(ctx)
	if err == nil {
		err = ctx.Err()
	}
	if err == nil && r.pending != "" {
		if err = store(filepath.Join(r.pending, layout.JournalFile), j, r.attr); err != nil && vfs.Remove(filepath.Join(r.pending, layout.JournalFile)) != nil {
			return nil, errors.Join(err, ErrInterrupted)
		}
	}
	if err == nil && r.creates {
		err = r.moveIn(j)
	}
	if err != nil {
		return nil, errors.Join(err, r.abandon())
	}
	p := j.start(r.place, r.pending)
	p.move = r.move
	if p.inPlace = r.bare && !r.Frugal; r.bare && r.Frugal && p.Err == nil {
		p.fail(setLinesEarly(r.place, p.steps))
	}
	return p, nil
}

func (r *run) prepare(ctx context.Context) (*journal, error) {
	if err := r.room(); err != nil {
		return nil, err
	}
	if err := errors.Join(r.move.clear(r.place), r.makeDirs()); err != nil {
		return nil, err
	}
	if err := r.syncActive(); err != nil {
		return nil, err
	}
	j := &journal{Command: r.Command, Creates: r.creates, Removes: r.removes, Report: r.report}
	odd := digests{}
	for _, c := range r.changes {
		if filepath.Base(c.Path) == r.place.File && layout.KindOf(r.place.File) == layout.BatchFile {
			odd[r.place.File] = digest{}
		} else if c.renamed || c.movesTo != nil {
			odd[filepath.Base(c.Path)] = digest{}
		}
	}
	var err error
	if j.Before, err = digestLogs(r.place.Dir, odd); err != nil {
		return nil, err
	}
	j.After = maps.Clone(j.Before)
	rec := &record{Command: r.Command, Time: time.Now().UTC().Truncate(time.Second), Segments: j.After, Damaged: r.damaged, Created: r.creates, Move: r.move, Continues: r.Continues}
	if j.MovesTo, err = r.move.journaled(r.place); err != nil {
		return nil, err
	}
	for _, c := range r.inOrder() {
		if err := errors.Join(ctx.Err(), r.prepareChange(ctx, *c, j, rec)); err != nil {
			return nil, err
		}
	}
	if err := r.order(j); err != nil {
		return nil, err
	}
	if r.pending != "" {
		if err := vfs.SyncDir(r.pending); err != nil {
			return nil, err
		}
	}
	if dir := r.undoes + r.runDir; dir != "" { // at most one is set
		j.Run, j.Undoes = filepath.Base(dir), r.undoes != ""
		if r.UndoDir != "" {
			j.RunRoot, err = filepath.Abs(filepath.Dir(dir))
		}
	}
	if r.runDir != "" && err == nil {
		attr := r.attr
		attr.ModTime = rec.Time // a copy of the directory shows by having another
		err = store(filepath.Join(r.runDir, draftFile), rec, attr)
	}
	return j, err
}

// syncActive syncs the last log, which a writer that was killed leaves unsynced.
// The journal's digests and any new index count on its bytes.
func (r *run) syncActive() error {
	listing, err := list(r.place.Dir)
	if err != nil || len(listing.Segments) == 0 || r.bare && r.Frugal {
		return err
	}
	return vfs.SyncFile(layout.Path(r.place.Dir, listing.Segments[len(listing.Segments)-1], layout.Log))
}

func store[D document](path string, doc D, attr vfs.Attr) error {
	data, err := encode(doc)
	if err != nil {
		return err
	}
	return vfs.Replace(path, filepath.Join(filepath.Dir(path), tempFile), bytes.NewReader(data), attr)
}

func (r *run) makeDirs() error {
	listing, err := list(r.place.Dir)
	if err == nil && r.creates {
		err = r.makeScaffold()
	} else if err == nil {
		r.attr, err = listing.Neighbours()
	}
	if err != nil || r.bare {
		return err
	}
	root := rootOf(r.home, "")
	if r.UndoDir != "" && !r.NoUndo {
		root = rootOf(r.move.destination(r.place), r.UndoDir)
		if err := makeRoot(root, r.home.Dir); err != nil {
			return err
		}
	}
	if r.Frugal && !r.NoUndo {
		r.pending = filepath.Join(root, layout.PendingDir)
		err = vfs.MkdirAll(r.pending)
	} else {
		r.pending, err = layout.MakeStateDir(r.home.Dir, layout.PendingDir)
	}
	if err != nil || r.NoUndo {
		return err
	}
	runs, err := listRuns(root)
	if err != nil {
		return err
	}
	number := 1
	if n := len(runs); n > 0 {
		number = runs[n-1].number + 1
	}
	r.runDir = filepath.Join(root, fmt.Sprintf("undo-%06d", number))
	return vfs.MkdirAll(r.runDir)
}
