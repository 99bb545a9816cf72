package recover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/recover/internal/space"
)

// freeing is a trim that is to free so many bytes of one disk.
type freeing struct {
	*job
	Trimming
	path   string
	whole  bool // path holds partitions
	device uint64

	choice *space.Choice
}

func free(ctx context.Context, path string, t Trimming) (*Outcome, error) {
	j, err := newJob(ctx, []string{path}, Options{Depth: Quick, MetadataDir: t.MetadataDir})
	if err != nil {
		return nil, err
	}
	f := &freeing{job: j, Trimming: t, path: path, whole: j.dirs[0].Whole}
	// The log directory's own files are not this call's to mend.
	j.scope.Narrow, j.dirs[0].Whole = true, false
	if err := f.prepare(); err != nil {
		return nil, err
	}
	before, _ := vfs.Host.Free(path)  // only for a warning
	choose := sync.OnceFunc(f.choose) // at the first decision, so under the lock
	o, err := j.write("trim", t.Writing, func(d *check.Diagnosis, _ *mend.Peers) (mend.Result, error) {
		choose()
		bound, trims := f.choice.Before[d.Dir]
		if !trims {
			return mend.Untrimmed(d)
		}
		return Trimming{Writing: t.Writing, Before: &bound}.plan(d)
	})
	if o != nil {
		choose()
		f.conclude(o, before)
	}
	return o, err
}

func (f *freeing) prepare() error {
	if err := f.validate(f.job, f.path); err != nil {
		return err
	}
	if *f.Free <= 0 {
		return errors.New("--free must be above 0")
	} else if len(f.dirs[0].Named) > 0 {
		return fmt.Errorf("%s: is a file; name the log directory", f.path)
	} else if f.whole && f.allowed().Has(mend.TrimCompacted|mend.TrimTiered|mend.InternalLoss) {
		return errors.New("--free on a log directory takes only from topics that need no --force; to trim another, name its partition")
	}
	info, err := mount.Tree.Stat(mount.Inside(f.path))
	if f.device = info.Device; err != nil || f.UndoDir == "" || !mount.Local(f.path) {
		return err
	}
	undoDir, _ := filepath.Abs(f.UndoDir)
	for info, err = vfs.Host.Stat(undoDir); source.Missing(err) && undoDir != filepath.Dir(undoDir); info, err = vfs.Host.Stat(undoDir) {
		undoDir = filepath.Dir(undoDir)
	}
	if err == nil && info.Device == f.device && f.device != 0 {
		return fmt.Errorf("%s: is on the same disk as %s, so keeping the segments there would free nothing; give an --undo-dir on another, or --no-undo", f.UndoDir, f.path)
	}
	return err
}

// choose looks at every partition, and picks the segments.
func (f *freeing) choose() {
	f.choice = space.NewChoice(f.device, f.allowed())
	wanted := *f.Free
	var copies []*task // the job's own are being decided meanwhile
	for _, t := range f.tasks {
		copies = append(copies, &task{Partition: t.Partition, home: t.home})
		if r := t.resumed; r != nil && r.Command == "trim" && !f.DryRun { // it has just been finished
			for _, l := range r.Lost {
				wanted -= l.Bytes
			}
		}
	}
	f.each(copies, func(t *task) error {
		d, err := f.env.Examine(t.Partition, &t.home.LogDir, f.scope)
		if err == nil { // else its own task fails alike
			f.choice.Offer(d)
		}
		return err
	})
	f.choice.Take(wanted)
}

// conclude adds what the user must know of the whole.
func (f *freeing) conclude(o *Outcome, freeBefore int64) {
	size := func(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }
	var removed int64
	for _, l := range o.Lost {
		removed += l.Bytes
	}
	o.Warnings = append(o.Warnings, f.choice.Warnings()...)
	if f.choice.Short {
		what := fmt.Sprintf("only %s of %s can be removed", size(removed), size(*f.Free))
		if removed == 0 {
			what = "nothing can be removed"
		}
		var flags []string
		if f.MetadataDir != "" {
			flags = []string{"--metadata", say.QuotePath(f.MetadataDir)}
		}
		o.Refusals = slices.Concat(o.Refusals, []string{fmt.Sprintf("%s: %s: %s. For what else would help: %s",
			f.path, what, cmp.Or(f.choice.Obstacles(), "it holds no other records"), say.Command("stat", f.path, append([]string{"--retention"}, flags...)...))})
		o.OK = false
	}
	const noticeable = 1 << 20
	if now, err := vfs.Host.Free(f.path); err == nil && !f.DryRun && removed >= noticeable && now-freeBefore < removed/2 {
		o.Warnings = append(o.Warnings, fmt.Sprintf("%s was removed, but the disk has gained only %s so far. A hard link, a snapshot or a process that has the files open keeps their space, and blocks reserved for root are refilled first", size(removed), size(now-freeBefore)))
	}
}
