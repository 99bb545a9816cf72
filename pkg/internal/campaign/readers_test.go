package campaign

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"logtool/pkg/partition"
	"logtool/pkg/segment/batch"
)

type recordRow struct {
	Offset, Timestamp int64
	Value, Control    string
}

type batchRow struct {
	Base     int64 `json:"base_offset"`
	Last     int64 `json:"last_offset"`
	MaxTime  int64 `json:"max_timestamp"`
	Producer int64 `json:"producer_id"`
	Size     int
	Valid    bool `json:"crc_valid"`
	Damaged  bool
}

type location struct{ Offset *int64 }

type statistics struct {
	Partitions []struct {
		End int64 `json:"end_offset"`
	}
}

type appended struct {
	First int64 `json:"first_offset"`
}

// reading is the damaged log as the readers give it.
type reading struct {
	batches []batchRow
	end     int64 // −1 if there is no answer
}

func (l location) offset() int64 {
	if l.Offset == nil {
		return -1
	}
	return *l.Offset
}

// read runs the readers, and holds them against the truth and each other.
func (t *trial) read() reading {
	dump := t.run("dump", t.partition)
	records := rows[recordRow](t, dump)
	batches := slices.DeleteFunc(rows[batchRow](t, t.run("dump", t.partition, "--batches")), func(b batchRow) bool { return !b.Valid || b.Damaged })
	t.checkDumpExit(dump.exit)
	t.checkRecords(records, batches)
	t.checkView(records)
	t.checkLookups(records)
	return reading{batches, t.checkEnd(batches)}
}

func (t *trial) checkDumpExit(exit int) {
	i := slices.IndexFunc(t.first.errors(), func(f span) bool { return slices.Contains(recordCodes, f.Code) && !t.aboutSibling(f) })
	if i >= 0 && exit == 0 {
		t.fail("dump's exit disagrees", "0, but verify finds %s", t.first.errors()[i].Code)
	} else if exit == 1 && t.first.exit == 0 {
		t.fail("dump's exit disagrees", "1, but verify finds no error")
	}
}

func (t *trial) genuine(r recordRow) bool {
	b := t.victim.holding(r.Offset)
	return b != nil && slices.ContainsFunc(b.records, func(w batch.Record) bool {
		return w.Offset == r.Offset && w.Timestamp == r.Timestamp && (b.control && r.Control != "" || string(w.Value) == r.Value)
	})
}

// checkRecords holds that dump gives the victim's records, in order, and just
// those of the batches that it lists.
func (t *trial) checkRecords(records []recordRow, batches []batchRow) {
	var got, want []int64
	for i, r := range records {
		if !t.genuine(r) && !slices.ContainsFunc(t.credible, func(b stored) bool { return b.holds(r.Offset) }) {
			t.fail("dump invents", "a record at offset %d", r.Offset)
			return
		}
		if got = append(got, r.Offset); i > 0 && r.Offset <= got[i-1] {
			t.fail("dump is out of order", "offset %d after %d", r.Offset, got[i-1])
		}
	}
	for _, b := range batches {
		if w := t.victim.holding(b.Base); w != nil {
			for _, r := range w.records {
				want = append(want, r.Offset)
			}
		}
	}
	if how := difference(got, want); how != "" && len(t.credible) == 0 {
		t.fail("dump --batches disagrees", "records against batches: %s", how)
	}
}

func (t *trial) checkView(dumped []recordRow) {
	view, err := partition.OpenView(t.partition)
	if err != nil {
		t.fail("View disagrees", "%v", err)
		return
	}
	var viewed []recordRow
	for r, err := range view.Records(t.test.Context(), 0, math.MaxInt64) {
		if err == nil {
			viewed = append(viewed, recordRow{Offset: r.Offset, Timestamp: r.Timestamp, Value: string(r.Value)})
		}
	}
	if how := difference(viewed, slices.DeleteFunc(slices.Clone(dumped), func(r recordRow) bool { return r.Control != "" })); how != "" {
		t.fail("View disagrees", "against dump: %s", how)
	}
}

// checkLookups asks for a time at random, and for times in and after the damage.
func (t *trial) checkLookups(dumped []recordRow) {
	targets := []*written{pick(t.r, t.victim.batches...)}
	if touched := slices.DeleteFunc(slices.Clone(t.victim.batches), t.untouched); len(touched) > 0 {
		targets = append(targets, pick(t.r, touched...), touched[len(touched)-1])
	}
	for i, b := range targets {
		time, want := b.maxTime+int64(i/2), int64(-1)
		if at := slices.IndexFunc(dumped, func(r recordRow) bool { return r.Timestamp >= time }); at >= 0 {
			want = dumped[at].Offset
		}
		args := []string{"lookup-ts", t.partition, fmt.Sprint(time)}
		if slices.ContainsFunc(t.stories, func(s string) bool { return strings.Contains(s, "index at ") }) {
			args = append(args, "--scan") // a lookup may believe an entry with a flipped bit
		}
		if got := row[location](t, t.run(args...)).offset(); got != want {
			t.fail("lookup-ts disagrees", "time %d gives offset %d, but dump has %d", time, got, want)
		}
	}
}

func (t *trial) checkEnd(batches []batchRow) int64 {
	end := row[location](t, t.run("lookup-ts", t.partition, "latest")).offset()
	if stat := row[statistics](t, t.run("stat", t.partition)).Partitions; len(stat) != 1 || stat[0].End != end {
		t.fail("log end disagrees", "lookup-ts gives %d, and stat %v", end, stat)
	}
	least := int64(0)
	if n := len(batches); n > 0 {
		least = batches[n-1].Last + 1
	}
	if end < least || end > max(least, t.victim.end) {
		t.fail("log end disagrees", "lookup-ts gives %d; dump ends at %d, and the log ended at %d", end, least, t.victim.end)
	}
	return end
}

func (t *trial) checkAppend(end int64) {
	if out := t.attempt("append", t.partition); out.exit == 0 {
		if first := row[appended](t, out).First; first != end {
			t.fail("append disagrees", "it wrote offset %d, but the log end is %d", first, end)
		}
	}
	t.checkUntouched("append loses a batch", t.survivors(readDisk(t.logs)))
}

// checkAgainstSalvage holds that the readers gave what --salvage alone keeps.
func (t *trial) checkAgainstSalvage(seen reading) {
	t.damaged.write(t.logs)
	doubts := t.first.has("doubtful-batches")
	flags := []string{"--salvage"}
	if doubts {
		flags = append(flags, "--doubtful", "drop")
	}
	m := &mending{}
	if t.recover(m, flags...); m.last.exit != 0 {
		dumped := present{}
		for _, b := range seen.batches {
			dumped[t.victim.holding(b.Base)] = true
		}
		if !doubts {
			t.checkUntouched("dump omits an untouched batch", dumped)
		}
		return
	}
	log := t.repairedLog(readDisk(t.logs))
	have, kept := t.checkKept(log)
	if !doubts {
		t.checkUntouched("untouched batch lost", have)
	}
	t.checkReported("loss not in verify", t.first.errors(), have)
	t.checkReported("loss not in recover", m.lost, have)
	var want []batchRow
	for _, b := range kept {
		want = append(want, batchRow{b.base, b.last, b.maxTime, b.producer, len(b.raw), true, false})
	}
	touchedMarker := func(b batchRow) bool { // one that is written back can match to the byte
		w := t.victim.holding(b.Base)
		return w != nil && w.control && w.maxTime == b.MaxTime && !t.untouched(w)
	}
	if how := difference(slices.DeleteFunc(seen.batches, touchedMarker), slices.DeleteFunc(want, touchedMarker)); how != "" {
		t.fail("dump and --salvage disagree", "%s", how)
	}
}

// difference describes where two lists part; "" if they do not.
func difference[T comparable](a, b []T) string {
	for i := range max(len(a), len(b)) {
		if i >= len(a) || i >= len(b) || a[i] != b[i] {
			return fmt.Sprintf("%d and %d entries, parting at %.80s and %.80s", len(a), len(b), fmt.Sprint(a[i:min(i+1, len(a))]), fmt.Sprint(b[i:min(i+1, len(b))]))
		}
	}
	return ""
}
