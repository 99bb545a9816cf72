package recover

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/recover/internal/journal"
	"logtool/pkg/recover/internal/mend"
	"logtool/pkg/recover/internal/say"
)

// The clean-shutdown file and the recovery points cover a whole log directory.
// Without them a broker's next start checks other partitions too, and deletes all
// that follows any damage there. So a repair that takes them away first checks
// what that start would read.

// guard holds back the repairs that would expose damage, and lists the log
// directory's own findings that may be mended.
func (w *writer) guard(d *logDir) (mendable []*check.Finding, err error) {
	others := slices.DeleteFunc(slices.Clone(d.findings), func(f *check.Finding) bool {
		_, broken := f.Fact.(check.BrokenCheckpoint)
		return broken && filepath.Base(f.Path) == checkpoint.RecoveryPoint
	})
	dropsPoints := len(others) < len(d.findings)
	dropsMarker := d.Files.Marker && slices.ContainsFunc(sound(d.tasks), func(t *task) bool { return t.Plan.AltersLog })
	if w.allowed().Has(mend.ExposedDamage) || !dropsMarker && !dropsPoints {
		return d.findings, nil
	}
	exposed, err := w.exposedIn(d)
	if len(exposed) == 0 || err != nil {
		return d.findings, err
	}
	why := fmt.Sprintf("a broker's next start could then cut %s at any damage and delete all after it", say.Few(exposed))
	if dropsPoints {
		w.extra.Refusals = append(w.extra.Refusals, fmt.Sprintf("%s: %s was not rewritten, which loses recovery points: %s. Mend that first, or add %s", d.Path, checkpoint.RecoveryPoint, why, mend.ExposedDamage.Flag()))
	}
	if d.keepsMarker = dropsMarker && w.allowed().Has(mend.StaleMarker); d.keepsMarker {
		w.extra.Warnings = append(w.extra.Warnings, fmt.Sprintf("%s: the clean-shutdown file stays, since %s. Mend that before the broker starts, which removes that file: with it, a broker trusts producer state that may now be stale", d.Path, why))
	} else if dropsMarker {
		w.block(d, why)
	}
	return others, nil
}

// unblockAdvice lets the commands for single partitions work in any order, where
// the guard would hold each back for another's damage.
func (j *job) unblockAdvice() {
	for _, d := range j.dirs {
		exposed := those(d.tasks, func(t *task) bool { return t.Exposed != "" })
		stays := d.Files.Marker && !slices.ContainsFunc(d.tasks, func(t *task) bool { return t.marker != journal.Never })
		for _, t := range d.tasks {
			if stays && (len(exposed) > 1 || len(exposed) == 1 && exposed[0] != t) {
				t.Allow(t.Dir, mend.StaleMarker)
			}
		}
	}
}

// block plans anew each partition whose plan would remove the marker.
func (w *writer) block(d *logDir, why string) {
	tasks := those(d.tasks, func(t *task) bool { return t.Plan.AltersLog && !t.applied })
	for _, t := range tasks {
		t.marker = journal.Never
	}
	w.plan(tasks, func(d *check.Diagnosis, _ *mend.Peers) (mend.Result, error) { return mend.KeepingMarker(d, why) })
}

// exposedIn lists the logs, of every partition in the directory, that a start
// without the marker would cut once the plans are applied.
func (w *writer) exposedIn(d *logDir) (exposed []string, err error) {
	all, err := d.All()
	if err != nil {
		return nil, err
	}
	asked := map[checkpoint.Partition]*task{}
	for _, t := range d.tasks {
		asked[t.Partition.Partition] = t
	}
	var others []*task
	for _, place := range all.Partitions {
		switch t := asked[place.Partition]; {
		case t == nil || t.err != nil:
			others = append(others, &task{Partition: place})
		case t.Exposed != "":
			exposed = append(exposed, t.Exposed)
		case t.Partial:
			t.Unpack()
			others = append(others, &task{Partition: t.Plan.Over(), Result: mend.Result{Scope: t.Scope}})
			others[len(others)-1].File = ""
			t.Pack()
		}
	}
	w.each(others, func(other *task) (err error) {
		other.Exposed, err = d.env.Exposed(other.Partition, &d.LogDir, cmp.Or(other.Scope, new(check.Scope)).Edited)
		return err
	})
	for _, other := range others {
		if other.err != nil {
			exposed = append(exposed, other.Dir+" (which could not be checked)")
			if t := asked[other.Partition.Partition]; t == nil || t.err == nil {
				w.unchecked = errors.Join(w.unchecked, other.err)
			}
		} else if other.Exposed != "" {
			exposed = append(exposed, other.Exposed)
		}
	}
	return exposed, nil
}
