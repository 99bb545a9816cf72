package campaign

import (
	"slices"
	"strings"
)

// mending is the runs of recover on one copy.
type mending struct {
	last        result
	flags       []string // of the last run
	changedLogs bool     // in the last run
	lost        []span
	runs        int // that changed something
}

// recover runs the command, and again for as long as it asks what has a true answer.
func (t *trial) recover(m *mending, flags ...string) {
	for named := false; ; {
		before := readDisk(t.logs)
		m.last, m.flags = t.check("recover", flags...), flags
		changed := before.differences(readDisk(t.logs))
		m.lost, m.changedLogs = append(m.lost, m.last.Lost...), slices.ContainsFunc(changed, isLog)
		if m.last.Changed || len(changed) > 0 {
			m.runs++
		}
		if m.last.has("topic-id-wrong") && !named {
			if named = true; row[result](t, t.run("recover", t.partition, "--topic-id", t.topicID)).Changed {
				m.runs++
				continue
			}
		}
		more := t.answers(m.last.text, flags)
		if m.last.exit != 1 || len(more) == 0 {
			return
		}
		flags = slices.Concat(flags, more)
	}
}

func (t *trial) checkRepair() {
	t.damaged.write(t.logs)
	m := &mending{}
	way := pick(t.r, "heal", "heal", "heal", "heal", "heal", "heal", "salvage", "plain", "replica", "replica")
	t.stories = append(t.stories, "mended by "+way)
	switch way {
	case "heal":
		t.recover(m, "--heal", "--salvage")
	case "salvage":
		t.recover(m, "--salvage")
	case "replica":
		t.sound.write(t.replica)
		t.recover(m, "--from-replica", t.replica)
	case "plain": // that it leaves a decision is no refusal: the decision follows
		if t.recover(m); m.last.exit == 1 {
			t.checkUntouched("untouched batch lost", t.survivors(readDisk(t.logs)))
			t.recover(m, "--heal", "--salvage")
		}
	}
	after := readDisk(t.logs)
	t.checkSiblings(after)
	switch {
	case m.last.exit == 0:
		t.checkRepaired(m, after, way == "replica")
	case m.last.exit == 1 && m.changedLogs:
		t.fail("repair half done", "%s", m.last.complaint())
	case m.last.exit == 1:
		t.refusal = new(t.verdict(t.refusalKind(m), m.last.complaint()))
	}
	if again := t.check("recover", m.flags...); m.last.exit < 2 && (again.Changed || len(after.differences(readDisk(t.logs))) > 0) {
		t.fail("second recover changes", "%v", after.differences(readDisk(t.logs)))
		m.runs++
	}
	t.checkUndo(m.runs)
}

func (t *trial) refusalKind(m *mending) string {
	if slices.Contains(m.flags, "--from-replica") {
		return "with a replica"
	}
	if strings.Contains(m.last.text, "--doubtful") {
		return "doubtful batches"
	}
	return "other"
}

func (t *trial) checkRepaired(m *mending, after disk, fromReplica bool) {
	log := t.repairedLog(after)
	have, _ := t.checkKept(log)
	t.checkUntouched("untouched batch lost", have)
	t.checkReported("loss not in verify", t.first.errors(), have)
	if fromReplica {
		t.checkRestored(log)
	} else {
		t.checkReported("loss not in recover", m.lost, have)
	}
	if r := t.verify(); r.exit == 1 && (len(t.credible) == 0 || !r.has("doubtful-batches")) { // a rebuilt witness may show up an impostor
		t.fail("error after repair", "%s", r.complaint())
	}
	if t.kind != "transactional" || len(log) == 0 || len(t.credible) > 0 {
		return
	}
	delivered, end := present{}, int64(0)
	for _, r := range rows[recordRow](t, t.run("dump", t.partition, "--read-committed")) {
		b := t.victim.holding(r.Offset)
		if delivered[b], end = true, r.Offset; t.genuine(r) && !b.control && b.txn.aborted {
			t.fail("aborted record delivered", "offset %d", r.Offset)
		}
	}
	for _, b := range t.victim.batches {
		if have[b] && !b.control && !b.txn.aborted && b.base < end && !delivered[b] {
			t.fail("committed record withheld", "offset %d", b.base)
		}
	}
}

func (t *trial) checkUndo(runs int) {
	for range runs {
		t.run("undo", t.logs)
	}
	changed := slices.DeleteFunc(t.damaged.differences(readDisk(t.logs)), func(name string) bool { return name == cleanMarker })
	if len(changed) > 0 {
		t.fail("undo is not exact", "%v", changed)
	} else if runs > 0 && t.first.has("missing-offsets") && !t.verify().has("missing-offsets") {
		t.fail("undo is not exact", "the loss is still taken as accepted")
	}
}
