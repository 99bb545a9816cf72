package space

import (
	"fmt"
	"math"
	"slices"

	"logtool/pkg/internal/checkpoint"
	"logtool/pkg/recover/internal/check"
	"logtool/pkg/segment/derive"
)

// explainCleaner divides a compacted log as the cleaner does: what it has cleaned,
// what it may clean, and what it may not yet.
func (x *explainer) explainCleaner(logs []segment) error {
	rolled := logs[:len(logs)-1]
	cleanedTo, _ := x.Files.Line(checkpoint.Cleaner)
	if cleanedTo > x.End() {
		cleanedTo = 0
	}
	clean, dirty := cut(rolled, func(s segment) bool { return s.Base >= cleanedTo })
	x.add(compacted, sizeOf(clean), "", "this has been compacted; each key's last value stays until a tombstone deletes it")

	if i := slices.IndexFunc(x.Findings, func(f *check.Finding) bool { return f.Code == check.OpenTransaction }); i >= 0 {
		var held []segment
		first := *x.Findings[i].First
		dirty, held = cut(dirty, func(s segment) bool { return s.end > first })
		x.add(openTransaction, sizeOf(held), derive.AbortCommand(x.Topic, x.Number, first),
			"a transaction has been open since offset %d, and the cleaner stops before it. If it is still open after the producers' timeout", first)
	}
	if lag := x.policy.number(minLag); lag > 0 {
		var young []segment
		dirty, young = cut(dirty, func(s segment) bool { return x.Now-s.newest < lag })
		x.add(compactionLag, sizeOf(young), x.policy.alter(minLag.name, "0"), "min.compaction.lag.ms keeps the cleaner off records for %s. To lift that", span(lag))
	}
	if sizeOf(dirty) == 0 {
		return nil
	}
	ratio := float64(sizeOf(dirty)) / float64(sizeOf(dirty)+sizeOf(clean))
	due, err := x.cleaningDue(dirty[0], ratio)
	if err != nil {
		return err
	} else if !due {
		x.add(cleanerWaiting, sizeOf(dirty), x.policy.alter(dirtyRatio.name, fmt.Sprintf("%.2g", ratio/2)),
			"%.0f%% is not compacted yet, and the cleaner waits for more than %.0f%%. To have it start now", 100*ratio, 100*x.policy.ratio(dirtyRatio))
		return nil
	}
	return x.explainBehind(dirty, ratio)
}

// cut divides segments before the first for which at holds.
func cut(logs []segment, at func(segment) bool) (before, from []segment) {
	if i := slices.IndexFunc(logs, at); i >= 0 {
		return logs[:i], logs[i:]
	}
	return logs, nil
}

func (x *explainer) cleaningDue(oldest segment, ratio float64) (bool, error) {
	if ratio > x.policy.ratio(dirtyRatio) {
		return true, nil
	}
	lag := x.policy.number(maxLag)
	if lag == math.MaxInt64 {
		return false, nil
	}
	first, err := x.firstStamp(oldest)
	return first >= 0 && x.Now-first > lag, err
}

// explainBehind tells of a cleaner that should have run. Only a full read shows
// the damage at which it gives a partition up.
func (x *explainer) explainBehind(dirty []segment, ratio float64) error {
	scope := x.Scope
	scope.Everything = true
	whole, err := x.Again(x.Partition, scope)
	if err != nil {
		return err
	}
	end := dirty[len(dirty)-1].end
	if i := slices.IndexFunc(whole.Damage, func(d *check.Damage) bool { return d.Length > 0 && d.Segment.Base < end }); i >= 0 {
		d := whole.Damage[i]
		x.usage.Damaged = true
		x.add(damage, sizeOf(dirty), x.command("verify", x.Dir),
			"segment %d is damaged at position %d. The cleaner gives a partition up at bytes that it cannot parse, and checks no checksum in those that it can. To see how to mend it", d.Segment.Base, d.Position)
		return nil
	}
	why := "a working cleaner takes it up within seconds of a start; if it does not, look for \"uncleanable\" or a dead thread in log-cleaner.log"
	if x.policy.cleanerOff() {
		why = x.Properties.Path + " switches the cleaner off"
	}
	flags := []string{"--no-undo"}
	if !x.Settings().Compacted { // only server.properties says so
		flags = append(flags, "--force")
	}
	x.add(cleanerBehind, sizeOf(dirty), x.writable(x.command("compact", x.Dir, flags...)),
		"%.0f%% is not compacted, which is enough for the cleaner: %s. To compact it without the broker%s", 100*ratio, why, x.whenStopped())
	return nil
}
