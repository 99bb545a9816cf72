package journal

import (
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/plan"
)

// Compact is the command whose runs leave the clean-shutdown file true, done or undone.
const Compact = "compact"

// Undoing is the inverse of a partition's last run, ready to apply.
type Undoing struct {
	Kept
	Shared bool // it puts back a whole checkpoint of the log directory
	// Continues means that the run before is part of the same change.
	Continues bool
	run       *run
}

// PlanUndo plans to undo the last run; nil if there is none. It fails if a
// segment, or what was kept, has changed since.
func (s *Store) PlanUndo(place layout.Partition) (*Undoing, error) {
	root, err := s.findRoot(place)
	if err != nil {
		return nil, err
	}
	runs, err := listRuns(root)
	if runs = slices.DeleteFunc(runs, func(r runEntry) bool { return !r.complete }); err != nil || len(runs) == 0 {
		return nil, err
	}
	dir, rec := runs[len(runs)-1].dir, new(record)
	if err := load(filepath.Join(dir, recordFile), rec); err != nil {
		return nil, err
	}
	if err := rec.checkUnchanged(place, dir); err != nil {
		return nil, err
	}
	u := &Undoing{Kept: rec.summary(dir, place), Continues: rec.Continues}
	u.run = &run{Options: Options{Command: "undo", UndoDir: s.undoDir, NoUndo: true}, place: place, home: place, undoes: dir, removes: rec.Created, move: rec.Move.inverse()}
	for _, f := range slices.Backward(rec.Files) {
		if f.Shared && place.LogDir == "" {
			continue
		}
		c, err := f.inverse(place, dir, rec.Segments)
		if err != nil {
			return nil, err
		}
		if _, wasLog := rec.Segments[f.Name]; wasLog && f.Line == nil && rec.Command != Compact {
			u.run.Marker, u.run.place.File = First, f.Name
		}
		u.run.changes, u.Shared = append(u.run.changes, c), u.Shared || f.Shared && f.Line == nil
	}
	return u, nil
}

func (r *record) checkUnchanged(place layout.Partition, dir string) error {
	now, err := digestLogs(place.Dir, r.Segments)
	if err != nil {
		return err
	}
	info, err := vfs.Host.Lstat(filepath.Join(dir, recordFile))
	if err != nil {
		return err
	}
	changed := now.stranger(r.Segments)
	for name, then := range r.Segments {
		if copied := !info.ModTime.Equal(r.Time); changed == "" && !copied && !then.ModTime.IsZero() && then.ModTime.Unix() != now[name].ModTime.Unix() {
			changed = name
		}
	}
	if changed != "" {
		return fmt.Errorf("%s: has changed since the %s of %s, so that cannot be undone; what it removed is still in %s",
			filepath.Join(place.Dir, changed), r.Command, r.Time.Format("2006-01-02 15:04:05 MST"), dir)
	}
	return nil
}

func (f saved) inverse(place layout.Partition, dir string, logs digests) (change, error) {
	c := change{Change: plan.Change{Path: f.path(place), Line: f.Line}, attr: &f.Attr}
	if f.Line != nil {
		c.Was = f.Became
		return c, nil
	}
	if f.Moved != "" {
		c.Content = plan.Range(vfs.Host, filepath.Join(place.Dir, f.Moved), 0, logs[f.Moved].Size)
		return c, nil
	}
	if c.Remove = f.Kept == ""; c.Remove {
		return c, nil
	}
	kept := filepath.Join(dir, f.Kept)
	now, err := digestFile(kept, f.Pieces != nil)
	if err != nil {
		return c, err
	}
	if !now.same(f.Digest) {
		return c, fmt.Errorf("%s: the bytes kept of %s have changed", kept, f.Name)
	}
	if f.Pieces == nil {
		c.whole, c.Content = kept, plan.Range(vfs.Host, kept, 0, now.Size)
	}
	for _, p := range f.Pieces {
		from := c.Path
		if p.Kept {
			from = kept
		}
		c.Content.Append(plan.Range(vfs.Host, from, p.Position, p.Length))
	}
	return c, nil
}
