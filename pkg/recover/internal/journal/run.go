package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
)

// Change is what becomes of one file of a partition or of its log directory.
type Change struct {
	Path    string
	Remove  bool
	Content Content
	// Derive, if set, gives the content only when it is needed.
	Derive func() ([]byte, error)
	// Line, if set, changes one line of an offset checkpoint, which held Was.
	Line *checkpoint.Offset
	Was  int64

	whole string    // a kept file that is the content
	attr  *vfs.Attr // unless it is the replaced file's
}

// When says at which point a run removes the clean-shutdown marker.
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
	Frugal  bool
	Marker  When
	Damaged bool // undoing this run puts back damage that intact batches follow
}

// Run is one change to one partition, whose lock the caller holds.
type Run struct {
	Options
	place   layout.Partition
	pending string            // the directory of staged files, once made
	runDir  string            // of kept bytes, once made
	staged  map[string]string // path → name in pending, of files written by Tee
	serial  int
	undoes  string
	attr    vfs.Attr
}

// New starts a run. Nothing is written before Tee or Apply.
func New(place layout.Partition, options Options) *Run {
	return &Run{Options: options, place: place, staged: map[string]string{}}
}

// Abandon removes what a run that will not be applied has staged.
func (r *Run) Abandon() (err error) {
	for _, dir := range []string{r.pending, r.runDir} {
		if dir != "" {
			err = errors.Join(err, vfs.RemoveDir(dir))
			_ = vfs.Remove(filepath.Dir(dir)) // goes only if it is empty
		}
	}
	r.pending, r.runDir = "", ""
	return err
}

// ErrInterrupted marks a failure after the commit: the next run finishes the work.
var ErrInterrupted = errors.New("the change is half done and nothing is lost; run the command again to finish it")

// Apply makes the changes. Logs change in the order given.
func (r *Run) Apply(ctx context.Context, changes []Change) error {
	j, err := r.prepare(ctx, changes)
	if err == nil {
		err = ctx.Err()
	}
	if err == nil && r.pending != "" {
		if err = store(filepath.Join(r.pending, layout.JournalFile), j, r.attr); err != nil && vfs.Remove(filepath.Join(r.pending, layout.JournalFile)) != nil {
			return errors.Join(err, ErrInterrupted)
		}
	}
	if err != nil {
		return errors.Join(err, r.Abandon())
	}
	if r.pending == "" {
		err = setLinesEarly(r.place, j.Steps)
	}
	if err == nil {
		err = finish(r.place, r.pending, j)
	}
	if err != nil {
		return errors.Join(err, ErrInterrupted)
	}
	return nil
}

func (r *Run) prepare(ctx context.Context, changes []Change) (*journal, error) {
	if err := r.Room(changes); err != nil {
		return nil, err
	}
	if err := r.makeDirs(); err != nil {
		return nil, err
	}
	if err := r.syncActive(); err != nil {
		return nil, err
	}
	j := &journal{Command: r.Command}
	odd := digests{}
	for _, c := range changes {
		if filepath.Base(c.Path) == r.place.File && layout.KindOf(r.place.File) == layout.BatchFile {
			odd[r.place.File] = digest{}
		}
	}
	var err error
	if j.Before, err = digestLogs(r.place.Dir, odd); err != nil {
		return nil, err
	}
	j.After = maps.Clone(j.Before)
	rec := &record{Command: r.Command, Time: time.Now().UTC().Truncate(time.Second), Segments: j.After, Damaged: r.Damaged}
	for _, c := range changes {
		if err := errors.Join(ctx.Err(), r.prepareChange(ctx, c, j, rec)); err != nil {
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
	run := r.undoes + r.runDir // at most one is set
	if run != "" {
		j.Run, j.Undoes = filepath.Base(run), r.undoes != ""
		if r.UndoDir != "" {
			j.RunRoot, err = filepath.Abs(filepath.Dir(run))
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
func (r *Run) syncActive() error {
	listing, err := layout.List(vfs.Host, r.place.Dir)
	if err != nil || len(listing.Segments) == 0 || r.pending == "" {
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

func (r *Run) makeDirs() error {
	if r.pending != "" || r.Frugal && r.NoUndo {
		return nil
	}
	listing, err := layout.List(vfs.Host, r.place.Dir)
	if err != nil {
		return err
	}
	if r.attr, err = listing.Neighbours(); err != nil {
		return err
	}
	root := rootOf(r.place, r.UndoDir)
	if r.Frugal {
		r.pending = filepath.Join(root, layout.PendingDir)
		err = vfs.MkdirAll(r.pending)
	} else {
		r.pending, err = layout.MakeStateDir(r.place.Dir, layout.PendingDir)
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

func (r *Run) nameOf(path string) name {
	return name{Name: filepath.Base(path), Shared: filepath.Dir(path) != r.place.Dir}
}

func (n name) path(place layout.Partition) string {
	if n.Shared {
		return filepath.Join(place.LogDir, n.Name)
	}
	return filepath.Join(place.Dir, n.Name)
}
