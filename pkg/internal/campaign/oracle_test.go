package campaign

import (
	"bytes"
	"path"
	"slices"
	"strconv"
	"strings"
)

// present is a set of the victim's batches.
type present map[*written]bool

// survivors are the victim's batches that lie anywhere in its logs.
func (t *trial) survivors(d disk) present {
	have := present{}
	for _, name := range d.logs(t.victim.name) {
		found, _ := carve(d[name])
		for _, b := range found {
			have[t.own(b)] = true
		}
		for _, b := range t.victim.batches { // a foreign batch may end over its first zeros
			have[b] = have[b] || b.end() <= len(d[name]) && bytes.Equal(d[name][b.position:b.end()], b.raw)
		}
	}
	return have
}

func (t *trial) checkUntouched(property string, have present) {
	lost := slices.DeleteFunc(slices.Clone(t.victim.batches), func(b *written) bool { return have[b] || !t.untouched(b) })
	if len(lost) > 0 {
		t.fail(property, "%d batches within offsets %d-%d", len(lost), lost[0].base, lost[len(lost)-1].last)
	}
}

// checkReported holds that spans cover each record that is gone and has a witness.
func (t *trial) checkReported(property string, spans []span, have present) {
	spans = slices.DeleteFunc(slices.Clone(spans), t.aboutSibling)
	for _, b := range t.victim.batches {
		if have[b] || t.silent[b] || len(t.credible) > 0 {
			continue
		}
		for _, r := range b.records {
			if !slices.ContainsFunc(spans, func(s span) bool { return s.covers(r.Offset) }) {
				t.fail(property, "offset %d", r.Offset)
				return
			}
		}
	}
}

func (t *trial) aboutSibling(s span) bool {
	return slices.ContainsFunc(t.partitions, func(h *history) bool { return h != t.victim && strings.Contains(s.Path, h.name) })
}

// repairedLog reads the victim as a broker would, and holds that all of it is in order.
func (t *trial) repairedLog(d disk) (log []stored) {
	next := int64(0)
	for _, name := range d.logs(t.victim.name) {
		base, err := strconv.ParseInt(strings.TrimSuffix(path.Base(name), ".log"), 10, 64)
		found, junk := carve(d[name])
		if err != nil || base < next || junk > 0 {
			t.fail("repaired log is unsound", "%s follows offset %d, and has %d bad bytes", name, next-1, junk)
		}
		next = base
		for _, b := range found {
			if b.base < next {
				t.fail("repaired log is unsound", "%s has offset %d where %d is due", name, b.base, next)
			}
			next = b.last + 1
		}
		log = append(log, found...)
	}
	return log
}

// checkKept holds a repaired log against the truth. It returns the batches that
// are there, and the log without the markers that the repair wrote.
func (t *trial) checkKept(log []stored) (have present, kept []stored) {
	have = present{}
	for _, b := range log {
		have[t.own(b)] = true
	}
	for _, b := range log {
		switch w := t.own(b); {
		case w != nil && t.untouched(w) && w.epoch != b.epoch:
			t.fail("invented", "batch %d went from epoch %d to %d", b.base, w.epoch, b.epoch)
		case w != nil && w.epoch != b.epoch && !t.warnedOfEpoch():
			t.fail("invented", "batch %d has epoch %d for %d, with no warning", b.base, b.epoch, w.epoch)
		case w != nil || slices.ContainsFunc(t.credible, b.sameAs):
		case t.replaces(b, have):
			continue
		default:
			t.fail("invented", "a batch at offsets %d-%d", b.base, b.last)
		}
		kept = append(kept, b)
	}
	return have, kept
}

func (t *trial) warnedOfEpoch() bool {
	return !t.intact(t.victim.name+epochFile) || slices.ContainsFunc(t.first.Findings, func(f span) bool {
		return f.Severity != "note" && strings.Contains(f.Code, "epoch")
	})
}

// replaces reports whether b stands for a lost marker: it has the same producer
// and outcome, and lies in the same gap. That marker then counts as present if
// b has its offset.
func (t *trial) replaces(b stored, have present) bool {
	if !b.control || t.wasOnDisk(b) {
		return false
	}
	for _, marker := range t.victim.batches {
		if !marker.control || have[marker] || marker.producer != b.producer || marker.aborts() != b.aborts() {
			continue
		}
		low, high := min(marker.base, b.base), max(marker.base, b.base)
		if !slices.ContainsFunc(t.victim.batches, func(w *written) bool {
			return have[w] && !w.control && low <= w.last && w.base <= high
		}) {
			have[marker] = marker.base == b.base
			return true
		}
	}
	return len(t.credible) > 0 // an impostor's transaction may need an end
}

func (t *trial) wasOnDisk(b stored) bool {
	return slices.ContainsFunc(t.victim.segments, func(s *segment) bool { return bytes.Contains(t.log(s), b.raw) })
}

// checkRestored holds that a replica gave back every batch, byte for byte.
func (t *trial) checkRestored(log []stored) {
	exact := present{}
	for _, b := range log {
		if w := t.own(b); w != nil && w.epoch == b.epoch {
			exact[w] = true
		}
	}
	for _, b := range t.victim.batches {
		if !exact[b] && !t.silent[b] && len(t.credible) == 0 {
			t.fail("replica does not restore", "offsets %d-%d", b.base, b.last)
		}
	}
}

func (t *trial) checkSiblings(after disk) {
	for _, name := range t.damaged.differences(after) {
		if isLog(name) && path.Dir(name) != t.victim.name {
			t.fail("sound partition changed", "%s", name)
		}
	}
}
