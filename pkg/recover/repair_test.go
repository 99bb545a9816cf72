package recover_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"logtool/pkg/dump"
	"logtool/pkg/internal/fixture"
	"logtool/pkg/recover"
	"logtool/pkg/segment/batch"
)

// lone is a partition of one segment, with rebuilt indexes and no log directory.
func lone(t *testing.T, log []byte) *world {
	dir := filepath.Join(t.TempDir(), "made-0")
	w := &world{t, dir, dir, map[int64]bool{}}
	fixture.Must(t, os.Mkdir(dir, 0o755))
	fixture.Write(t, w.in("00000000000000000000.log"), log)
	w.recover(recover.Repair{Writing: recover.Writing{NoUndo: true}})
	return w
}

func TestCutAtAnyByteOfTheLastBatch(t *testing.T) {
	kept := slices.Concat(fixture.Batch(t, 0, 50), fixture.Batch(t, 50, 2))
	last := fixture.Encode(t, batch.New(52, batch.None, batch.Record{Value: fixture.Batch(t, 53, 1)[:100]}))
	w := lone(t, append(bytes.Clone(kept), last...))
	for n := 1; n < len(last); n++ {
		fixture.Write(t, w.file(0, ".log"), append(bytes.Clone(kept), last[:n]...))
		if o := w.recover(recover.Repair{Writing: recover.Writing{NoUndo: true}}); !o.OK || o.Lost[0].Bytes != int64(n) || !bytes.Equal(fixture.Read(t, w.file(0, ".log")), kept) {
			t.Fatalf("cut after %d bytes: %+v", n, o)
		}
	}
}

func TestAHoleCostsOnlyTheBatchesThatItTouches(t *testing.T) {
	const from, to = 1<<20 + 17, 9<<20 + 17
	var log, want []byte
	for offset := int64(0); len(log) < 10<<20; offset += 200 {
		b := fixture.Batch(t, offset, 200)
		if len(log)+len(b) <= from || len(log) >= to {
			want = append(want, b...)
		}
		log = append(log, b...)
	}
	w := lone(t, log)
	clear(log[from:to])
	fixture.Write(t, w.file(0, ".log"), log)
	if o := w.recover(salvage); !o.OK || !bytes.Equal(fixture.Read(t, w.file(0, ".log")), want) {
		t.Errorf("%+v", o)
	}
}

// Under random damage a salvage keeps every untouched batch and invents none,
// though records hold batches of their own.
func TestSalvageUnderRandomDamage(t *testing.T) {
	underRandomDamage(t, func(t *testing.T, w *world, made []madeBatch) {
		if o := w.recover(recover.Repair{Salvage: true, Doubtful: recover.KeepDoubtful, Writing: recover.Writing{NoUndo: true}}); !o.OK {
			t.Fatalf("%+v", o)
		}
		var kept [][]byte
		for _, path := range fixture.Glob(t, w.dir, "*.log") {
			kept = append(kept, frames(t, path)...)
		}
		for _, b := range made {
			// A batch whose offset or epoch alone was hit may stay or go.
			if len(kept) > 0 && bytes.Equal(kept[0][checkedFrom:], b.sound[checkedFrom:]) && (b.hit() || bytes.Equal(kept[0], b.sound)) {
				kept = kept[1:]
			} else if !b.hit() {
				t.Fatalf("the untouched batch at %d of %s is lost", b.position, b.path)
			}
		}
		if len(kept) > 0 {
			t.Fatalf("%d batches are invented", len(kept))
		}
	})
}

func committed(t *testing.T, dir string) string {
	var out strings.Builder
	_, err := dump.Write(t.Context(), &out, []string{dir}, dump.Options{Format: dump.JSON, ReadCommitted: true})
	fixture.Must(t, err)
	return out.String()
}

func TestLostMarkers(t *testing.T) {
	log := fixture.Encode(t,
		fixture.Transactional(7, 0, 3), fixture.Transactional(8, 3, 3), fixture.Marker(7, 6, batch.Commit), fixture.Marker(8, 7, batch.Abort),
		fixture.Transactional(7, 8, 2), fixture.Transactional(7, 10, 2), fixture.Marker(7, 12, batch.Abort),
		fixture.Transactional(8, 13, 2), fixture.Marker(8, 15, batch.Commit))
	for name, c := range map[string]struct {
		batch int
		told  map[int64]recover.Ending // nil if there is no doubt
	}{
		"commit marker": {2, map[int64]recover.Ending{7: recover.Committed}},
		"abort marker":  {3, nil},
		"aborted data":  {5, nil},
	} {
		w := lone(t, log)
		want, b := committed(t, w.dir), w.batches(0)[c.batch]
		w.zero(0, b)
		if before := w.tree(); c.told != nil {
			if o := w.recover(salvage); o.OK || len(o.Refusals) != 1 || !strings.Contains(o.Refusals[0], "--transaction 7=") || strings.Contains(o.Refusals[0], "8=") {
				t.Errorf("%s, in doubt: %+v", name, o)
			}
			fixture.SameTree(t, w.tree(), before)
		}
		o := w.recover(recover.Repair{Salvage: true, Transactions: c.told})
		if got := committed(t, w.dir); !o.OK || got != want || strings.Count(got, "\n") != 5 || alarms(w.verify(recover.Deep).Findings) != "" {
			t.Errorf("%s: %+v leaves\n%s", name, o, got)
		}
	}
}

func TestReplicaIsRefused(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"another topic": func(r *world) { r.write(r.in("partition.metadata"), "version: 0\ntopic_id: AAAAAAAAAAAAAAAAAAAABA") },
		"has diverged":  func(r *world) { r.harm(1, 4, 15, 8) },
		"same place":    func(r *world) { r.harm(1, 3, 80, 0xff) },
		"lacks the batch": func(r *world) {
			for range 2 {
				r.remove(r.file(0, ".log"))
			}
		},
	} {
		w, other := newWorld(t, orders), newWorld(t, orders)
		w.harm(1, 3, 70, 0xff)
		spoil(other)
		before := w.tree()
		o, err := recover.Recover(t.Context(), []string{w.dir}, recover.Repair{Replica: other.dir})
		if o.OK || !strings.Contains(fmt.Sprint(err, o.Refusals), want) {
			t.Errorf("%s: %+v, %v", want, o, err)
		}
		fixture.SameTree(t, w.tree(), before)
	}
}

func TestPipedReplica(t *testing.T) {
	w := newWorld(t, orders)
	logs := [][]byte{fixture.Read(t, w.file(0, ".log")), fixture.Read(t, w.file(1, ".log"))}
	w.harm(0, -1, 70, 0xff)
	w.harm(1, 1, 70, 0xff)
	o, err := recover.Recover(t.Context(), []string{w.dir}, recover.Repair{ReplicaStream: bytes.NewReader(slices.Concat(logs...))})
	if err != nil || !o.OK || len(o.Lost) > 0 || !bytes.Equal(fixture.Read(t, w.file(0, ".log")), logs[0]) || !bytes.Equal(fixture.Read(t, w.file(1, ".log")), logs[1]) {
		t.Errorf("%+v, %v", o, err)
	}
}

func TestForce(t *testing.T) {
	// Damage in the middle of a neighbour's active segment, which the marker hides.
	hidden := func(w *world) {
		neighbour := &world{w.T, w.logDir, w.top("orders-1"), nil}
		neighbour.harm(-1, 1, 70, 0xff)
	}
	for name, c := range map[string]struct {
		partition, names, risk string
		harm                   func(*world)
	}{
		"an internal topic": {"clean/__consumer_offsets-0", "__consumer_offsets", "internal-loss", func(w *world) { w.harm(0, 2, 70, 0xff) }},
		"the marker":        {orders, "orders-1", "stale-marker", func(w *world) { hidden(w); w.resize(w.file(-1, ".log"), 99) }},
		"recovery points":   {orders, "orders-1", "exposed-damage", func(w *world) { hidden(w); w.write(w.top("recovery-point-offset-checkpoint"), "\x00") }},
	} {
		w := newWorld(t, c.partition)
		c.harm(w)
		before := fixture.Tree(t, w.logDir)
		o, err := recover.Recover(t.Context(), []string{w.dir}, salvage)
		if fixture.Must(t, err); o.OK || len(o.Refusals) != 1 || !strings.Contains(o.Refusals[0], "--allow "+c.risk) || !strings.Contains(o.Refusals[0], c.names) {
			t.Errorf("%s: %+v", name, o)
		}
		fixture.SameTree(t, fixture.Tree(t, w.logDir), before)
		if o, err := recover.Recover(t.Context(), []string{w.dir}, recover.Repair{Salvage: true, Writing: recover.Writing{Force: true}}); err != nil || !o.OK || !o.Changed {
			t.Errorf("%s, forced: %+v, %v", name, o, err)
		}

		w = newWorld(t, c.partition)
		c.harm(w)
		risk, err := recover.ParseRisks(c.risk)
		fixture.Must(t, err)
		for _, allowed := range []recover.Risks{recover.TrimTiered | recover.InternalLoss&^risk, risk} {
			o, err := recover.Recover(t.Context(), []string{w.dir}, recover.Repair{Salvage: true, Writing: recover.Writing{Allow: allowed}})
			if fixture.Must(t, err); o.OK != (allowed == risk) || o.Changed != o.OK {
				t.Errorf("%s, allowing %b: %+v", name, allowed, o)
			}
		}
		if _, err := os.Stat(w.top(".kafka_cleanshutdown")); (err == nil) != (risk != recover.InternalLoss) {
			t.Errorf("%s: the marker: %v", name, err)
		}
	}
}

func TestOnlyChangedLogsRemoveTheMarker(t *testing.T) {
	w := newWorld(t, orders)
	w.remove(w.file(0, ".index"))
	w.recover(plain)
	if _, err := os.Stat(w.top(".kafka_cleanshutdown")); err != nil {
		t.Errorf("after an index was rebuilt: %v", err)
	}
	w.harm(-1, 1, 70, 1)
	o := w.recover(heal)
	if _, err := os.Stat(w.top(".kafka_cleanshutdown")); err == nil || o.RereadBytes == nil || *o.RereadBytes == 0 {
		t.Errorf("after a log was healed: %+v, %v", o, err)
	}
}
