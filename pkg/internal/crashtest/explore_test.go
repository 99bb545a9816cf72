package crashtest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"logtool/pkg/internal/vfs/memfs"
)

// moment is the disk just before one operation, or after the last.
type moment struct {
	disk *memfs.FS
	name string
	// promised is how much the work had reported as durable by then.
	promised int64
}

// subject is work to be crashed, and what must hold afterwards.
type subject interface {
	// run does the work, or finishes it on a disk where it was interrupted, and
	// keeps promised up to date.
	run(disk *memfs.FS, promised *int64) error
	// crashed checks a disk as a crash has left it, and does not change it.
	crashed(disk *memfs.FS, promised int64) error
	// finished checks a disk after run, and may change it.
	finished(disk *memfs.FS) error
}

// counts is how much has been tried.
type counts struct{ points, secondPoints, images, reruns int }

// effort is how many power cuts are tried at each moment, and on which share of
// the crashed disks the work is run again, and is crashed again.
type effort struct{ seeds, rerunEvery, againEvery int }

var (
	quick    = effort{seeds: 2, rerunEvery: 4, againEvery: 150}
	thorough = effort{seeds: 8, rerunEvery: 1}
)

// Crashing every recovery everywhere costs the square of a run's length. So the long
// version takes one crashed disk in n/againSpread of a run that has n crash points.
const againSpread = 8

// explorer crashes a subject at every operation, and again while it recovers.
type explorer struct {
	subject
	counts
	effort
	skip     func(memfs.Op) bool // operations that silently do nothing
	random   *rand.Rand
	seen     map[uint64]bool
	sound    map[uint64]bool // disks that have passed finished
	failures []string
}

func newExplorer(s subject) *explorer {
	e := &explorer{subject: s, effort: quick, random: rand.New(rand.NewPCG(1, 2)), seen: map[uint64]bool{}, sound: map[uint64]bool{}}
	if long {
		e.effort = thorough
	}
	return e
}

func (e *explorer) chance(oneIn int) bool { return e.random.IntN(oneIn) == 0 }

func (e *explorer) fail(where string, err error) bool {
	if err != nil {
		e.failures = append(e.failures, fmt.Sprintf("%s:\n  %v", where, err))
	}
	return err != nil
}

// record runs the subject, and returns every moment at which it could crash if all is set.
func (e *explorer) record(disk *memfs.FS, promised int64, all bool) (moments []moment, err error) {
	disk.Hook = func(op memfs.Op) error {
		if e.skip != nil && e.skip(op) {
			return memfs.ErrSkip
		}
		if all && op.Kind.Changes() {
			moments = append(moments, moment{disk.Clone(), fmt.Sprintf("before %d, %s %s", len(moments), op.Kind, strings.TrimPrefix(op.Path, root)), promised})
		}
		return nil
	}
	err = e.run(disk, &promised)
	disk.Hook = nil
	return append(moments, moment{disk.Clone(), "at the end", promised}), err
}

// cuts are the ways in which power fails at one moment.
func (e *explorer) cuts(m moment, seeds int) []moment {
	list := []moment{{m.disk.PowerCut(none), "power cut " + m.name + ", keeping nothing unsynced", m.promised}}
	for range seeds {
		list = append(list, moment{m.disk.PowerCut(func() bool { return e.random.IntN(2) == 0 }), "power cut " + m.name + ", keeping some", m.promised})
	}
	return list
}

// explore crashes one run of the subject everywhere.
func (e *explorer) explore(disk *memfs.FS) {
	moments, err := e.record(disk.Clone(), 0, true)
	if e.fail("without a crash", err) || !e.durable(moments[len(moments)-1], "without a crash") {
		return
	}
	if long {
		e.againEvery = max(len(moments)/againSpread, 1)
	}
	for _, m := range moments {
		if e.points++; len(e.failures) >= 2 {
			return
		}
		e.recover(moment{m.disk.Clone(), "kill " + m.name, m.promised}, e.chance(e.againEvery))
		for _, cut := range e.cuts(m, e.seeds) {
			if e.fresh(cut) {
				e.recover(cut, e.chance(e.againEvery))
			}
		}
	}
}

func (e *explorer) fresh(m moment) bool {
	key := fingerprint(m.disk) + uint64(m.promised)
	defer func() { e.seen[key] = true }()
	return !e.seen[key]
}

// recover checks a crashed disk and runs the subject again, which with again is
// itself crashed everywhere.
func (e *explorer) recover(m moment, again bool) {
	if e.images++; e.fail(m.name, e.crashed(m.disk, m.promised)) || !again && !e.chance(e.rerunEvery) {
		return
	}
	e.reruns++
	moments, err := e.record(m.disk, m.promised, again)
	if e.fail(m.name+"; run again", err) || !e.durable(moments[len(moments)-1], m.name+"; run again") || !again {
		return
	}
	for _, second := range moments {
		e.secondPoints++
		for _, cut := range e.cuts(second, 1) {
			if cut.name = m.name + "; run again; " + cut.name; len(e.failures) < 2 && e.fresh(cut) {
				e.recover(cut, false)
			}
		}
	}
}

// durable checks the result of a run that ended, as it is and after a power cut.
func (e *explorer) durable(end moment, name string) bool {
	for _, m := range append(e.cuts(end, 1), end) {
		key := fingerprint(m.disk)
		if !e.sound[key] && e.fail(name+"; "+m.name, e.finished(m.disk.Clone())) {
			return false
		}
		e.sound[key] = true
	}
	return true
}

// crashEverywhere explores a subject, and adds to the total.
func crashEverywhere(t *testing.T, total *counts, s subject, disk *memfs.FS) {
	e := newExplorer(s)
	e.explore(disk)
	for _, failure := range e.failures {
		t.Error(failure)
	}
	*total = counts{total.points + e.points, total.secondPoints + e.secondPoints, total.images + e.images, total.reruns + e.reruns}
}

func (c counts) String() string {
	return fmt.Sprintf("%d crash points, %d more during recovery, %d crashed disks checked, %d of them recovered", c.points, c.secondPoints, c.images, c.reruns)
}
