package recover

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"logtool/pkg/internal/layout"
	"logtool/pkg/internal/mount"
	"logtool/pkg/internal/source"
	"logtool/pkg/internal/vfs"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/plan"
	"logtool/pkg/recover/internal/say"
	"logtool/pkg/segment/batch"
	"logtool/pkg/segment/evidence"
)

// Adoption says what Adopt may do.
type Adoption struct {
	// Options are for the check of the source, which is never Quick. MetadataDir
	// is the targets' metadata log.
	Options
	Writing
	// Replace removes the records that the targets hold.
	Replace bool
	// Partial goes ahead without some replicas. They must get the same source and
	// Transactions before any node starts.
	Partial bool
	// Transactions says, by the source's producer id, how one that is open at its
	// end is to end. The others are Aborted.
	Transactions map[int64]Ending
}

// Adopt copies a partition from anywhere into the targets, which are the replicas
// of one partition of an existing topic. Offsets and timestamps stay. The topic
// id, leader epochs and producer ids become safe for the targets' cluster, and
// every target gets the same bytes. The source is only read. If one target is
// refused none changes, and one that has been adopted into is left as it is.
func Adopt(ctx context.Context, from string, targets []string, how Adoption) (_ *Outcome, err error) {
	a := &adoption{Adoption: how, endings: map[int64]batch.ControlType{}}
	for producer, ending := range how.Transactions {
		if a.endings[producer] = endings[ending]; ending != Committed && ending != Aborted {
			return nil, fmt.Errorf("producer %d: %q is not commit or abort", producer, ending)
		}
	}
	if err := a.open(ctx, from, targets); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, a.w.lock.Release()) }()
	for _, step := range []func() error{a.lock, a.place, a.w.resume, a.w.err, a.plan, a.guard} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	err = a.apply()
	return a.w.outcome(errors.Join(a.w.unchecked, a.w.err(), err))
}

// adoption is one call of Adopt.
type adoption struct {
	Adoption
	endings map[int64]batch.ControlType
	source  *job
	w       *writer // of the targets
	home    placement
	orphan  *mend.Orphan
}

func (a *adoption) open(ctx context.Context, from string, targets []string) (err error) {
	options := a.Options
	if options.MetadataDir = ""; options.Depth == Quick {
		options.Depth = Full
	}
	if _, err := mount.Tree.Stat(from); err != nil {
		return err
	}
	if a.source, err = newJob(ctx, []string{from}, options); err != nil {
		return err
	}
	if len(a.source.tasks) != 1 || a.source.dirs[0].Whole || a.source.tasks[0].File != "" {
		return fmt.Errorf("%s: is not one partition; name a partition's directory", from)
	}
	j, err := newJob(ctx, targets, Options{Depth: Quick, Jobs: a.Jobs, MaxBatchBytes: a.MaxBatchBytes, MetadataDir: a.MetadataDir})
	if err != nil {
		return err
	}
	j.scope.Narrow, a.w = true, &writer{job: j, Writing: a.Writing, command: "adopt"}
	return errors.Join(checkTargets(j, from), a.w.validate())
}

// lock takes the targets' locks. The source may lie beside one, so it is asked first.
func (a *adoption) lock() error {
	from := a.source.tasks[0]
	live := from.Live()
	if err := a.w.start(!a.DryRun); err != nil {
		return err
	}
	for _, d := range a.w.dirs {
		if d.readOnly != nil {
			return d.readOnly
		}
	}
	if live && !a.DryRun {
		return fmt.Errorf("%s: the %w by a broker or another logtool; stop that first, or adopt a copy", from.Dir, vfs.ErrLocked)
	}
	a.source.env.Held = !live
	return a.source.readLogDirs()
}

func (a *adoption) refuse(format string, args ...any) {
	a.w.extra.Refusals = append(a.w.extra.Refusals, fmt.Sprintf(format, args...))
}

func (a *adoption) refused() bool {
	return len(a.w.extra.Refusals) > 0 || slices.ContainsFunc(a.w.tasks, func(t *task) bool { return len(t.Refusals) > 0 })
}

// plan reads the source, and plans for every target.
func (a *adoption) plan() error {
	from, first := a.source.tasks[0], a.w.tasks[0]
	if a.refused() { // before the long read
		return nil
	}
	d, err := a.source.env.Examine(from.Partition, &from.home.LogDir, a.source.scope)
	if err != nil {
		return err
	}
	if first.Findings, err = mend.Unfit(d); len(first.Findings) > 0 || err != nil {
		a.refuse("%s: the source is damaged. Mend it, or a copy of it, as the findings say, and adopt again", from.Dir)
		return err
	}
	if a.orphan, err = mend.NewOrphan(d, a.home.image.NextProducerID, a.endings); err != nil {
		return err
	}
	a.orphan.WarnOfSettings(a.home.image, first.Topic, a.home.nodes[0])
	for _, d := range a.w.dirs {
		a.orphan.WarnOfStrays(&d.LogDir, first.Partition.Partition)
	}
	a.w.each(a.w.tasks, a.planTarget)
	return a.w.err()
}

func (a *adoption) planTarget(t *task) error {
	if t.resumed != nil && a.DryRun {
		t.Plan.Actions = []plan.Action{{Action: "finish", Path: t.Dir, Message: "finish the interrupted " + t.resumed.Command + "; the rest of this plan may then differ"}}
		return nil
	}
	exists, err := source.Exists(t.Source, t.Dir)
	none := new(layout.Listing)
	d := &check.Diagnosis{Partition: t.Partition, Listing: none, Files: evidence.OfPartition(t.Partition.Partition, none, t.home.Files), Absent: true}
	if exists {
		d, err = a.w.env.Examine(t.Partition, &t.home.LogDir, a.w.scope)
	}
	if err == nil {
		err = a.home.checkID(t, a.orphan.TopicID)
	}
	if err == nil {
		t.Result, err = a.orphan.Adopt(d, a.home.topic.ID, a.Replace)
	}
	return err
}

// guard refuses where the loss of a clean-shutdown file would cost another partition.
func (a *adoption) guard() error {
	for _, t := range a.w.tasks {
		if a.refused() || !t.Plan.AltersLog || !t.home.Files.Marker || a.allowed().Has(mend.ExposedDamage) {
			continue
		}
		exposed, err := a.w.exposedIn(t.home)
		if err != nil {
			return err
		} else if len(exposed) > 0 {
			a.refuse("%s: adopting removes the clean-shutdown file, and a broker's next start could then cut %s at any damage and delete all after it. Add %s, or first see to that: %s",
				t.LogDir, say.Few(exposed), mend.ExposedDamage.Flag(), say.Command("verify", t.LogDir))
		}
	}
	return nil
}

// apply changes one target after another, once it is sure that all have room.
func (a *adoption) apply() error {
	w := a.w
	if a.refused() {
		w.extra.Warnings, w.extra.NodesLeft = nil, nil
		for _, t := range w.tasks {
			t.Plan, t.Warnings = plan.Plan{}, nil
		}
		return nil
	}
	w.extra.Warnings = slices.Concat(a.orphan.Warnings, w.extra.Warnings)
	tasks := those(w.tasks, func(t *task) bool { return t.Plan.AltersLog })
	var err error
	for _, t := range tasks {
		if t.marker = journal.First; a.DryRun {
			w.extra.RereadBytes = new(a.orphan.Bytes() * int64(len(tasks))) // for its producers
		} else if err == nil {
			err = journal.Room(t.Plan, journal.Options{UndoDir: a.UndoDir, NoUndo: a.NoUndo})
		}
	}
	for _, t := range tasks {
		if err != nil {
			t.Plan, t.marker = plan.Plan{}, journal.Never
		} else {
			w.apply([]*task{t})
			err = t.err
		}
	}
	if err != nil && slices.ContainsFunc(w.tasks, func(t *task) bool { return t.changed || !slices.Contains(tasks, t) }) {
		err = errors.Join(err, errors.New("the replicas now differ: start no node until the same command has finished"))
	}
	return err
}
