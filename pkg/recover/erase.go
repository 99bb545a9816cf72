package recover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/recover/internal/erase"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/segment/batch"
)

// Matcher is conditions on what a record holds. A *dump.Matcher is one.
type Matcher interface {
	// Matches reports whether a record meets them.
	Matches(*batch.Record) bool
	// Within reports whether bytes that do not parse show what they look for.
	Within([]byte) bool
}

// OffsetRange is the offsets from First to Last, both included.
type OffsetRange struct{ First, Last int64 }

// Erasure says which records Erase removes: those that meet both Match and Offsets,
// of which at least one is set.
type Erasure struct {
	// Match gives a Matcher for one partition of a topic. Calls may overlap.
	Match func(topic string) Matcher
	// Offsets go with the replicas of one partition only.
	Offsets []OffsetRange
	// Yes removes the records. Without it they are only listed, and no lock is taken.
	Yes bool
	// Allow needs InternalLoss for Kafka's own topics. The metadata log is never changed.
	Allow Risks
	// UndoDir is one that earlier runs were given, to be searched too.
	UndoDir       string
	MaxBatchBytes int64
}

// Erased is what Erase found and removed. It holds none of a record's bytes.
type Erased struct {
	// OK means that no match is left, and that all of the directories could be read.
	OK      bool `json:"ok"`
	Changed bool `json:"changed"`
	DryRun  bool `json:"dry_run"`
	// Matches has the files that hold or held selected records.
	Matches []Match `json:"matches"`
	// Refusals say which of those stay, and what to do about them.
	Refusals []string `json:"refusals"`
	// Unsearched says what could not be read as records, and so may hold more.
	Unsearched []string `json:"unsearched"`
	Warnings   []string `json:"warnings"`
	// Unreachable names the places outside the directories that may have copies.
	Unreachable []string `json:"unreachable"`
}

// Match is a file with selected records.
type Match struct {
	Path string `json:"path"`
	// Kind is segment, leftover, undo or other; or for a segment of a directory
	// that a broker has set aside, stray, delete or future.
	Kind    string  `json:"kind"`
	Records int64   `json:"records"`
	Offsets []int64 `json:"offsets"` // of the first 10,000
	// DamagedBytes do not read as batches, and show a match all the same.
	DamagedBytes int64 `json:"damaged_bytes"`
	Erased       bool  `json:"erased"`
}

// Erase removes records for good from partitions and log directories, and from the
// other copies there: undo data, leftovers and set-aside directories. Every batch
// keeps its offsets, its producer's sequences and its place in a transaction, so the
// same Erasure gives the same bytes on each replica. Only files with a match are
// rewritten. If it is interrupted, the same call finishes the work.
func Erase(ctx context.Context, paths []string, e Erasure) (_ *Erased, err error) {
	j, err := newJob(ctx, paths, Options{Depth: Quick, MaxBatchBytes: e.MaxBatchBytes})
	if err != nil {
		return nil, err
	}
	if err := e.validate(j); err != nil {
		return nil, err
	}
	j.scope.Narrow = true
	defer func() { err = errors.Join(err, j.lock.Release()) }()
	if err := j.start(e.Yes); err != nil {
		return nil, err
	}
	result := &Erased{DryRun: !e.Yes, Matches: []Match{}, Refusals: []string{}, Unsearched: []string{}, Warnings: []string{}, Unreachable: []string{
		"the disk's freed blocks, where logtool carve can find the old bytes until they are overwritten",
		"other replicas and other log directories: run the same command on each",
		"the remote tier, backups, file system snapshots and any --undo-dir that was not given here",
		"whatever consumers and mirrors have read",
	}}
	erasers, err := e.erasers(j, result)
	if err == nil && e.Yes {
		err = j.finishInterrupted(e.UndoDir)
	}
	if err != nil {
		return nil, err
	}
	store := journal.NewStore(e.UndoDir)
	j.each(j.tasks, func(t *task) error { return erasers[t].search(store) })
	for _, t := range sound(j.tasks) { // one at a time, since each counts on the free space
		t.err = erasers[t].erase()
	}
	err = j.err()
	result.Changed = slices.ContainsFunc(j.tasks, func(t *task) bool { return t.changed })
	result.OK = err == nil && len(result.Unsearched) == 0 && !slices.ContainsFunc(result.Matches, func(m Match) bool { return !m.Erased })
	return result, err
}

func (e *Erasure) validate(j *job) error {
	if e.Match == nil && len(e.Offsets) == 0 {
		return errors.New("say which records, with --key, --offset or --grep")
	} else if !mount.Local(e.UndoDir) {
		return errors.New("--undo-dir must be a directory on this machine")
	} else if e.UndoDir != "" {
		if _, err := mount.Tree.Stat(e.UndoDir); err != nil {
			return err
		}
	}
	for _, r := range e.Offsets {
		if r.First < 0 || r.Last < r.First {
			return fmt.Errorf("--offset: %d to %d is not a range of offsets", r.First, r.Last)
		}
	}
	for _, d := range j.dirs {
		if len(d.Named) > 0 || slices.ContainsFunc(d.tasks, func(t *task) bool { return t.File != "" }) {
			return errors.New("a file has copies beside it, so erase takes directories: name the partition's")
		} else if len(e.Offsets) > 0 && (d.Whole || slices.ContainsFunc(d.tasks, func(t *task) bool { return t.Partition.Partition != j.tasks[0].Partition.Partition })) {
			return errors.New("an offset is another record in each partition: with --offset, name one partition's directory, or several replicas of it")
		}
	}
	return nil
}

// erasers adds the set-aside directories to the job, and gives each task its eraser.
func (e *Erasure) erasers(j *job, result *Erased) (map[*task]*eraser, error) {
	erasers := map[*task]*eraser{}
	for _, d := range j.dirs {
		all, err := d.All()
		if err != nil {
			return nil, err
		}
		asides := map[*task]layout.Aside{}
		for _, a := range all.Aside {
			if i := slices.IndexFunc(d.tasks, func(t *task) bool { return d.Source.Real(t.Dir) == d.Source.Real(a.Dir) }); i >= 0 {
				asides[d.tasks[i]] = a
			} else if (!a.Scaffold() || !e.Yes) && (d.Whole || slices.ContainsFunc(d.tasks, func(t *task) bool { return e.copies(a, t) })) {
				t := &task{Partition: layout.Partition{Source: d.Source, Dir: a.Dir, LogDir: d.Path}, home: d}
				d.tasks, j.tasks, asides[t] = append(d.tasks, t), append(j.tasks, t), a
			}
		}
		for _, t := range d.tasks {
			r := &eraser{Erasure: e, job: j, task: t, result: result, aside: asides[t]}
			r.selection = erase.Selection{Source: t.Source, MaxBytes: e.MaxBatchBytes}
			for _, offsets := range e.Offsets {
				r.selection.Offsets = append(r.selection.Offsets, checkpoint.Range(offsets))
			}
			erasers[t] = r
		}
		for i := 0; d.Whole && i < len(all.Foreign); i++ {
			result.Unsearched = append(result.Unsearched, all.Foreign[i]+": is not a partition's directory; if it holds segments, name it too")
		}
	}
	return erasers, nil
}
